"""Walks along a path and across an edge, for kernels. Each is compiled into its caller, with that one's arithmetic."""

import math

import numpy as np

from pickapart.kernels import kernel


@kernel(inline="always")
def space_evenly(path: np.ndarray, closed: bool, length: float, even: np.ndarray) -> None:
    """Fill `even` with rows at equal steps over `length` of a path. A row is x, y, and whatever else goes with them.

    `curves.resample` does this outside kernels, for the processes that must start without numba.
    """
    gaps, sides = len(even) - 1 + closed, len(path) - 1 + closed
    at, ahead, before, after = 0, 0, 0.0, 0.0
    for station in range(len(even)):
        wanted = length * station / gaps
        while at == 0 or (after < wanted and at < sides):
            at, before = at + 1, after
            ahead = at if at < len(path) else 0
            run, rise = path[ahead, 0] - path[at - 1, 0], path[ahead, 1] - path[at - 1, 1]
            after += math.sqrt(run * run + rise * rise)
        share = (wanted - before) / max(after - before, 1e-9)
        for column in range(even.shape[1]):
            even[station, column] = path[at - 1, column] + share * (path[ahead, column] - path[at - 1, column])


@kernel(inline="always")
def steepest_rise(slopes: np.ndarray, reach: int, least: float, fading: float, flanks: float) -> tuple[float, float]:
    """The best peak among the slopes across an edge: its offset from the middle one, and its strength, or else 0.

    There are `2 * reach + 3` slopes, and one more at each end if `flanks` is given. A peak's strength is its slope less
    that share of the slopes 2 px to either side, and must be over `least`. It is worth less by `fading` a pixel.
    """
    best, most, strength, middle = 0, 0.0, 0.0, reach + 1 + (flanks > 0)
    for place in range(middle - reach, middle + reach + 1):
        if slopes[place] > max(least, most) and slopes[place - 1] <= slopes[place] >= slopes[place + 1]:
            crest = slopes[place] - (flanks * max(slopes[place - 2] + slopes[place + 2], 0.0) if flanks else 0.0)
            worth = crest / (1 + fading * abs(place - middle))
            if crest > least and worth > most:
                best, most, strength = place, worth, crest
    offset = 0.0
    if best:  # a blurred step's slope is a Gaussian, whose logarithm a parabola fits exactly
        before = math.log(max(slopes[best - 1] / slopes[best], 0.05))
        after = math.log(max(slopes[best + 1] / slopes[best], 0.05))
        offset = best - middle + 0.5 * (before - after) / min(before + after, -1e-6)
    return offset, strength
