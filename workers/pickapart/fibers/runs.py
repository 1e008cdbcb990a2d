"""A run is a piece of centre line: an (n, 4) float64 array of stations, each with x, y, width and strength."""

import math

import numpy as np

from pickapart.kernels import kernel

X, Y, WIDTH, STRENGTH = range(4)
"""The columns. Strength goes from 0, where the fiber is only inferred, to 1, where it is plain to see."""
STEP = 2.0
"""Pixels between the stations of a resampled run."""


@kernel
def length_of(run: np.ndarray) -> float:
    length = 0.0
    for at in range(1, len(run)):
        length += math.sqrt((run[at, X] - run[at - 1, X]) ** 2 + (run[at, Y] - run[at - 1, Y]) ** 2)
    return length


@kernel
def resample(run: np.ndarray) -> np.ndarray:
    """The same run with evenly spaced stations, about STEP apart."""
    length = length_of(run)
    even = np.empty((max(int(length / STEP + 0.5), 1) + 1, 4))
    at, before, after = 0, 0.0, 0.0
    for station in range(len(even)):
        wanted = length * station / (len(even) - 1)
        while at == 0 or (after < wanted and at < len(run) - 1):
            at, before = at + 1, after
            after += math.sqrt((run[at, X] - run[at - 1, X]) ** 2 + (run[at, Y] - run[at - 1, Y]) ** 2)
        share = (wanted - before) / max(after - before, 1e-9)
        for column in range(4):
            even[station, column] = run[at - 1, column] + share * (run[at, column] - run[at - 1, column])
    return even


@kernel
def fit_parabola(run: np.ndarray, at: int, reach: int, column: int) -> tuple[float, float, float]:
    """A column's value and two derivatives at a station, fitted to the stations within `reach` of it.

    Weak stations count for less, and a short stretch is held straight.
    """
    s0 = s1 = s2 = s3 = s4 = v0 = v1 = v2 = 0.0
    for other in range(max(at - reach, 0), min(at + reach + 1, len(run))):
        t = float(other - at)
        weight = (run[other, STRENGTH] + 0.02) * (1 - (t / (reach + 1)) ** 2)
        value = weight * (run[other, column] - run[at, column])
        s0, s1, s2, s3, s4 = s0 + weight, s1 + weight * t, s2 + weight * t**2, s3 + weight * t**3, s4 + weight * t**4
        v0, v1, v2 = v0 + value, v1 + value * t, v2 + value * t**2
    t2, t3, t4 = s2 - s1 * s1 / s0 + 1e-9, s3 - s1 * s2 / s0, s4 - s2 * s2 / s0 + 60.0 * s0 / (reach + 1)
    w1, w2 = v1 - v0 * s1 / s0, v2 - v0 * s2 / s0
    bend = (w2 * t2 - w1 * t3) / (t4 * t2 - t3 * t3)
    slope = (w1 - bend * t3) / t2
    return run[at, column] + (v0 - slope * s1 - bend * s2) / s0, slope, 2 * bend


@kernel
def smoothed(run: np.ndarray, reach: int) -> np.ndarray:
    result = run.copy()
    for at in range(len(run)):
        for column in range(2):
            result[at, column] = fit_parabola(run, at, reach, column)[0]
    return result


@kernel
def heading_at(run: np.ndarray, at: int) -> tuple[float, float]:
    """The unit tangent."""
    before, after = max(at - 2, 0), min(at + 2, len(run) - 1)
    x, y = run[after, X] - run[before, X], run[after, Y] - run[before, Y]
    size = max(math.sqrt(x * x + y * y), 1e-9)
    return x / size, y / size


@kernel
def quantile(values: np.ndarray, share: float) -> float:
    """By Hoare's selection, which reorders `values`. numba takes seconds to compile numpy's own."""
    rank, low, high = int(share * (len(values) - 1) + 0.5), 0, len(values) - 1
    while low < high:
        pivot, left, right = values[rank], low, high
        while left <= right:
            while values[left] < pivot:
                left += 1
            while pivot < values[right]:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                left, right = left + 1, right - 1
        if right < rank:
            low = left
        if rank < left:
            high = right
    return values[rank]


@kernel
def width_of(run: np.ndarray) -> float:
    widths = np.empty(len(run))
    for at in range(len(run)):
        widths[at] = run[at, WIDTH]
    return quantile(widths, 0.5)
