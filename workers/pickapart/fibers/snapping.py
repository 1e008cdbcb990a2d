"""Moves traced lines onto the middle between their edges, wherever those are firm."""

from typing import NamedTuple

import numpy as np

from pickapart.fibers.runs import CHANCE, WIDTH, X, Y, arm_at, bend_of, heading_at, turn_at
from pickapart.fibers.sides import FALL, LEFT, PLACE, RIGHT, both_show, find_sides
from pickapart.kernels import kernel

FIRM_STATIONS = 5
FIRM_PX, FIRM_SHARE = 1.3, 0.03
"""A station is firm if the widths of the FIRM_STATIONS around it differ by less than this, plus this share."""
EVEN_PX, EVEN_SHARE, STRAIGHT = 0.3, 0.015, 0.07
"""Glass changes its width over some 20 px by less than the first two, and its course by less than so many radians."""


class Snapped(NamedTuple):
    run: np.ndarray
    """The firm stations are exact, and the rest as they were traced."""
    firm: np.ndarray
    chance: float
    """The network's mean."""
    bend: float
    """Its `bend_of`: near 0 for glass, and a few tenths for cotton."""
    regularity: float
    """The share along which it has firm edges that keep their distance and their course."""


@kernel
def snap(image: np.ndarray, run: np.ndarray, noise: float) -> Snapped:
    sides, exact = find_sides(image, run), run.copy()
    firm = np.zeros(len(run), np.bool_)
    for at in range(len(run)):
        least, most, count = np.inf, 0.0, 0
        first = max(min(at - FIRM_STATIONS // 2, len(run) - FIRM_STATIONS), 0)
        for other in range(first, min(first + FIRM_STATIONS, len(run))):
            if both_show(sides[other, RIGHT, FALL], sides[other, LEFT, FALL], noise):
                width = sides[other, RIGHT, PLACE] + sides[other, LEFT, PLACE]
                least, most, count = min(least, width), max(most, width), count + 1
        steady = count >= FIRM_STATIONS - 1 and most - least < FIRM_PX + FIRM_SHARE * least
        firm[at] = steady and both_show(sides[at, RIGHT, FALL], sides[at, LEFT, FALL], noise)
        if firm[at]:
            along_x, along_y = heading_at(run, at)
            aside = (sides[at, RIGHT, PLACE] - sides[at, LEFT, PLACE]) / 2
            exact[at, X], exact[at, Y] = run[at, X] - aside * along_y, run[at, Y] + aside * along_x
            exact[at, WIDTH] = sides[at, RIGHT, PLACE] + sides[at, LEFT, PLACE]
    regular = 0
    for at in range(len(run)):
        before, after = arm_at(exact, at)
        even = abs(exact[after, WIDTH] - exact[before, WIDTH]) < EVEN_PX + EVEN_SHARE * exact[at, WIDTH]
        regular += firm[before] and firm[after] and even and turn_at(exact, at) < STRAIGHT
    return Snapped(exact, firm, run[:, CHANCE].mean(), bend_of(exact), regular / len(run))
