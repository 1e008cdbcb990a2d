"""The figures of a count and of a diameter distribution."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

DETECTION_FIBERS = 3  # a count of none is 95% sure to come from fewer than this
A22_FIBERS = 300  # that the method asks for
ORIENTATION_BINS = 18


class Estimate(NamedTuple):
    """A count, or a count scaled to an area or a volume, with its 95% limits."""

    value: float
    lower: float
    upper: float
    detection_limit: float

    def scaled(self, factor: float) -> "Estimate":
        return Estimate(*(factor * figure for figure in self))


class Diameters(NamedTuple):
    """Weighted by length, in the unit of the diameters given."""

    mean: float
    deviation: float
    d10: float
    d50: float
    d90: float
    geometric_mean: float
    a22: float | None
    """The geometric mean less two standard errors; None for a single fiber."""
    effective_count: float
    """How many fibers of equal length would give the same standard error."""


class Orientation(NamedTuple):
    mean_deg: float
    alignment: float
    """0 if no direction is preferred, 1 if all fibers are parallel."""
    shares: np.ndarray
    """Of the length, in equal bins from 0° to 180°."""


def poisson_estimate(count: float) -> Estimate:
    """Garwood's exact limits. For no fiber the upper one is one-sided, and a half alone is taken as one."""
    from scipy.special import gammaincinv

    if count == 0:
        return Estimate(0, 0, -math.log(0.05), DETECTION_FIBERS)
    count = max(count, 1)
    return Estimate(count, float(gammaincinv(count, 0.025)), float(gammaincinv(count + 1, 0.975)), DETECTION_FIBERS)


def weigh_diameters(diameters: np.ndarray, lengths: np.ndarray) -> Diameters:
    shares = lengths / lengths.sum()
    mean, logs = shares @ diameters, np.log(diameters)
    log_mean, effective = shares @ logs, 1 / (shares @ shares)
    log_variance = shares @ (logs - log_mean) ** 2
    a22 = math.exp(log_mean - 2 * math.sqrt(log_variance / (effective - 1))) if effective > 1 else None
    d10, d50, d90 = np.percentile(diameters, [10, 50, 90], weights=shares, method="inverted_cdf")
    deviation = math.sqrt(shares @ (diameters - mean) ** 2)
    return Diameters(mean, deviation, d10, d50, d90, math.exp(log_mean), a22, effective)


def weigh_orientation(steps: Sequence[np.ndarray]) -> Orientation:
    """From (n, 2) steps along centre lines, so that a curved fiber lends its length to each direction it takes."""
    right, down = np.concatenate(steps).T
    lengths, angles = np.hypot(right, down), np.arctan2(-down, right) % np.pi
    shares = lengths / (lengths.sum() or 1)
    resultant = shares @ np.exp(2j * angles)
    histogram = np.histogram(angles, ORIENTATION_BINS, (0, np.pi), weights=shares)[0]
    return Orientation(float(np.degrees(np.angle(resultant)) / 2 % 180), float(abs(resultant)), histogram)
