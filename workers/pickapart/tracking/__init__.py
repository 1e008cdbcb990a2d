"""Following parts along a moving belt, so that each is counted and picked once.

Places and shifts are complex numbers, x + iy, in pixels: the frame's, or under a calibration the robot's millimetres
over the plan's pixel size.
"""
