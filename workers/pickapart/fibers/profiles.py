"""Measures a fiber from the grey levels across it."""

import math

import numpy as np

from pickapart.fibers.runs import STRENGTH, WIDTH, X, Y, grey_at, heading_at, is_inside, quantile
from pickapart.kernels import kernel

PITCH = 0.5


@kernel
def find_sides(image: np.ndarray, run: np.ndarray) -> np.ndarray:
    """For each station and side: the distance to the edge, and the rise in grey levels a pixel there."""
    sides = np.zeros((len(run), 2, 2))
    greys = np.empty(200)
    for at in range(len(run)):
        along_x, along_y = heading_at(run, at)
        half = run[at, WIDTH] / 2
        nearest = max(half - 1.5 - 0.15 * half, 0.0) - 2 * PITCH
        count = min(int((half + 1.5 + 0.15 * half - nearest) / PITCH) + 3, len(greys))
        for side in range(2):
            out_x, out_y = (1 - 2 * side) * -along_y, (1 - 2 * side) * along_x
            if not is_inside(image, run[at, X] + (half + 2) * out_x, run[at, Y] + (half + 2) * out_y):
                continue
            for k in range(count):
                x, y = run[at, X] + (nearest + k * PITCH) * out_x, run[at, Y] + (nearest + k * PITCH) * out_y
                greys[k] = grey_at(image, x, y)
            for k in range(2, count - 2):
                before, fall, after = greys[k - 2] - greys[k], greys[k - 1] - greys[k + 1], greys[k] - greys[k + 2]
                if fall > sides[at, side, 1] and fall > before and fall >= after:
                    sides[at, side, 0] = nearest + PITCH * (k + 0.5 * (before - after) / (before - 2 * fall + after))
                    sides[at, side, 1] = fall
    return sides


@kernel
def measure(run: np.ndarray, sides: np.ndarray) -> tuple[float, float, float, float, float]:
    """Diameter, its spread, the weaker and stronger side's rise, and the share seen. Centres the run."""
    widths, falls, count = np.empty(len(run)), np.empty(len(run)), 0
    for at in range(len(run)):
        falls[at] = min(sides[at, 0, 1], sides[at, 1, 1])
    least = 0.5 * quantile(falls, 0.75)
    highs = np.empty(len(run))
    for at in range(len(run)):
        if min(sides[at, 0, 1], sides[at, 1, 1]) > max(least, 0.0):
            widths[count], falls[count] = sides[at, 0, 0] + sides[at, 1, 0], min(sides[at, 0, 1], sides[at, 1, 1])
            highs[count] = max(sides[at, 0, 1], sides[at, 1, 1])
            count += 1
    if count < 3:
        return 0.0, 0.0, 0.0, 0.0, 0.0
    width = quantile(widths[:count], 0.5)
    spread = (quantile(widths[:count], 0.75) - quantile(widths[:count], 0.25)) / 1.35
    return width, spread, quantile(falls[:count], 0.5), quantile(highs[:count], 0.5), count / len(run)


def unblurred(width: float, blur: float) -> float:
    """The width of a bar whose steepest places are `width` apart after a Gaussian blur."""
    ratio = width / (2 * blur)
    low, high = 0.3, ratio
    for _ in range(12):
        half = (low + high) / 2
        low, high = (low, half) if ratio * math.tanh(ratio * half) < half else (half, high)
    return blur * (low + high)
