"""Moves traced lines onto the middle between their edges, and reads from that how regular a field's fibers are."""

from typing import NamedTuple

import numpy as np

from pickapart.fibers.runs import STEP, STRENGTH, WIDTH, X, Y, heading_at
from pickapart.fibers.sides import FALL, LEFT, PLACE, RIGHT, both_show, find_sides
from pickapart.kernels import kernel

FIRM_STATIONS = 5
FIRM_PX, FIRM_SHARE = 1.3, 0.03
"""A station is firm if the widths of the FIRM_STATIONS around it differ by less than this, plus this share."""
SMOOTH_WIGGLE, ROUGH_WIGGLE = 0.55, 0.95
"""The wiggles of glass stay below the first, and those of textile fibers reach the second."""
MOST_ROUGHNESS = 3.0


class Snapped(NamedTuple):
    run: np.ndarray
    """The firm stations are exact, and the rest as they were traced."""
    firm: np.ndarray
    wiggles: np.ndarray
    """(n, 2): how irregular the line is, over what noise would explain, and the weight of that reading."""


def snap(image: np.ndarray, run: np.ndarray, noise: float) -> Snapped:
    exact, shows, firm = run.copy(), np.zeros(len(run), np.bool_), np.zeros(len(run), np.bool_)
    sides = find_sides(image, run)
    _centre(run, sides, noise, exact, shows, firm)
    return Snapped(np.where(firm[:, None], exact, run), firm, _wiggles(exact, sides, shows, noise))


def roughness_of(lines: list[Snapped]) -> float:
    """1 where fibers are as regular as glass, up to MOST_ROUGHNESS where they bend and twist like cotton."""
    wiggles, weights = np.concatenate([line.wiggles for line in lines]).T
    if len(wiggles) < 20:
        return 1.0
    usual = np.quantile(wiggles, 0.3, weights=weights, method="inverted_cdf")  # junctions make the upper tail
    return float(np.interp(usual, [SMOOTH_WIGGLE, ROUGH_WIGGLE], [1, MOST_ROUGHNESS]))


@kernel
def _centre(
    run: np.ndarray, sides: np.ndarray, noise: float, exact: np.ndarray, shows: np.ndarray, firm: np.ndarray
) -> None:
    for at in range(len(run)):
        shows[at] = both_show(sides[at, RIGHT, FALL], sides[at, LEFT, FALL], noise)
        along_x, along_y = heading_at(run, at)
        aside = (sides[at, RIGHT, PLACE] - sides[at, LEFT, PLACE]) / 2
        exact[at, X], exact[at, Y] = run[at, X] - aside * along_y, run[at, Y] + aside * along_x
        exact[at, WIDTH] = sides[at, RIGHT, PLACE] + sides[at, LEFT, PLACE]
    for at in range(len(run)):
        least, most, count = np.inf, 0.0, 0
        first = max(min(at - FIRM_STATIONS // 2, len(run) - FIRM_STATIONS), 0)
        for other in range(first, min(first + FIRM_STATIONS, len(run))):
            if shows[other]:
                least, most, count = min(least, exact[other, WIDTH]), max(most, exact[other, WIDTH]), count + 1
        firm[at] = shows[at] and count >= FIRM_STATIONS - 1 and most - least < FIRM_PX + FIRM_SHARE * least


@kernel
def _wiggles(run: np.ndarray, sides: np.ndarray, shows: np.ndarray, noise: float) -> np.ndarray:
    """From four stations some 20 px apart: mostly the change of curvature, and some of the bend and of the taper."""
    wiggles, count = np.empty((len(run), 2)), 0
    for last in range(len(run)):
        arm = int(10 + run[last, WIDTH] / 6)
        first, second, third = last - 3 * arm, last - 2 * arm, last - arm
        if first < 0 or not (shows[first] and shows[second] and shows[third] and shows[last]):
            continue
        along_x = (run[third, X] - run[second, X]) / (STEP * arm)
        along_y = (run[third, Y] - run[second, Y]) / (STEP * arm)
        before = (run[first, X] - run[second, X]) * along_y - (run[first, Y] - run[second, Y]) * along_x
        after = (run[last, X] - run[third, X]) * along_y - (run[last, Y] - run[third, Y]) * along_x
        taper = abs(run[third, WIDTH] - run[second, WIDTH])
        right, left = sides[last, RIGHT, FALL], sides[last, LEFT, FALL]
        expected = 0.025 * STEP * arm + 1.5 * noise / min(right, left)
        wiggles[count, 0] = (abs(after - before) + 0.3 * abs(after + before) + 0.4 * taper) / expected
        wiggles[count, 1] = max(right, left) * (run[last, STRENGTH] + 1e-6)
        count += 1
    return wiggles[:count]
