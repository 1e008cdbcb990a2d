"""From a camera's pixels to the belt and the robot's millimetres."""
