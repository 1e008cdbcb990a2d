"""Following parts from frame to frame, so that each is counted and offered once.

Places and shifts are complex numbers, x + iy, in pixels: the frame's, or under a calibration the robot's millimetres
over the plan's pixel size.

`tracker` takes each frame: `pairing` finds the belt's shift and each find's track, `belt` and `tracks` take them in,
`settling` counts and forgets, and `offers` says what a robot must hear. `evidence` gathers what leads to a part's
verdict, and `history` makes its record. `foreign` follows the objects that are no parts.
"""
