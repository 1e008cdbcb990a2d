"""Calibrations of the simulated rig, with the belt's millimetres as the robot's."""

import functools

import numpy as np

from pickapart.calibration.board import find_board
from pickapart.calibration.fitting import fit_boards
from pickapart.calibration.robot import tie_to_robot
from pickapart.simulation.rig import SQUARE_MM, TOUCHES, Rig


@functools.cache
def calibrated_rig(aspect=1.0):
    rig = Rig(aspect=aspect)
    boards = [find_board(picture) for picture in rig.boards()]
    untied = fit_boards(boards, rig.size, SQUARE_MM).calibration
    return rig, tie_to_robot(untied, boards[0].squares[list(TOUCHES)] * SQUARE_MM, np.array(list(TOUCHES.values())))
