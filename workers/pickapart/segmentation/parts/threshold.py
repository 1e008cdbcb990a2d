"""A threshold between two classes of grey, however unequal their shares.

As in section 2 of Yáñez-Suárez and Azimi-Sadjadi (IEEE PAMI, 1999): two Gaussians are fitted to the histogram of a
subsampled image by expectation maximisation, and the threshold is where they are equally likely.
"""

import math
from typing import NamedTuple

import numpy as np

from pickapart.kernels.lean import entry, tiny

BINS = 256
TALLIES = 4
"""Neighbours are counted in separate histograms, since each would wait for the last if they shared a bin."""
STRAY_SHARE = 2e-4
"""So many of the darkest and the brightest pixels may be faults of the sensor, and do not steer the first guess."""
LEAST_VARIANCE = 0.25
"""In bins squared, so that a class of one grey level keeps a width."""
MOST_ROUNDS = 30


class TwoClasses(NamedTuple):
    """Pairs are (dark, bright), and levels are in the image's own units."""

    threshold: float
    means: tuple[float, float]
    deviations: tuple[float, float]
    shares: tuple[float, float]


def fit_two_classes(pixels: np.ndarray, step: int = 2) -> TwoClasses:
    """Fit every `step`th row and column of a uint8 or uint16 image. The bright class is `pixels > threshold`."""
    low, width = 0, 1
    if pixels.dtype != np.uint8:
        sample, step = pixels[::step, ::step], 1
        low = int(sample.min())
        width = (int(sample.max()) - low) // BINS + 1
        pixels = ((sample - low) // width).astype(np.uint8)
    fit = np.zeros((3, 2))
    last_dark = _fit(np.require(pixels, None, ["C", "W"]), step, np.zeros((TALLIES, BINS), np.int32), fit)
    shares, (dark, bright), variances = fit.tolist()
    middle = low + (width - 1) / 2
    return TwoClasses(
        threshold=middle + (last_dark + 0.5) * width,
        means=(middle + dark * width, middle + bright * width),
        deviations=(math.sqrt(variances[0]) * width, math.sqrt(variances[1]) * width),
        shares=(shares[0], shares[1]),
    )


@tiny
def _count(pixels: np.ndarray, step: int, tallies: np.ndarray) -> None:
    """Leaves the histogram in the first row."""
    for row in range(0, len(pixels), step):
        line = pixels[row]
        for sample in range((len(line) + step - 1) // step):
            tallies[sample & (TALLIES - 1), line[np.uint64(sample * step)]] += 1
    for tally in range(1, TALLIES):
        for level in range(BINS):
            tallies[0, level] += tallies[tally, level]


@entry
def _fit(pixels: np.ndarray, step: int, tallies: np.ndarray, fit: np.ndarray) -> int:
    """Fill the rows of `fit` with the classes' shares, means and variances. Returns the dark class's last bin."""
    _count(pixels, step, tallies)
    counts, total = tallies[0], 0.0
    for level in range(BINS):
        total += counts[level]
    darkest, brightest, seen = 0, 0, 0.0
    for level in range(BINS):
        darkest = level if seen <= STRAY_SHARE * total else darkest
        brightest = level if seen < (1 - STRAY_SHARE) * total else brightest
        seen += counts[level]
    for done in range(MOST_ROUNDS):
        dark = dark_sum = dark_squares = bright = bright_sum = bright_squares = 1e-9
        for level in range(BINS):
            if counts[level]:
                chance = _chance_bright(level, fit) if done else 1.0 * (2 * level > darkest + brightest)
                here, there = counts[level] * (1 - chance), counts[level] * chance
                dark, dark_sum, dark_squares = dark + here, dark_sum + here * level, dark_squares + here * level**2
                bright, bright_sum = bright + there, bright_sum + there * level
                bright_squares += there * level**2
        moved = abs(dark_sum / dark - fit[1, 0]) + abs(bright_sum / bright - fit[1, 1])
        fit[0, 0], fit[0, 1] = dark / total, bright / total
        fit[1, 0], fit[1, 1] = dark_sum / dark, bright_sum / bright if bright > 0.5 else dark_sum / dark
        fit[2, 0] = max(dark_squares / dark - fit[1, 0] ** 2, LEAST_VARIANCE)
        fit[2, 1] = max(bright_squares / bright - fit[1, 1] ** 2, LEAST_VARIANCE)
        if moved < 0.1:
            break
    level = int(fit[1, 0])
    while level + 1 < fit[1, 1] and _chance_bright(level + 1, fit) < 0.5:
        level += 1
    return level


@tiny
def _chance_bright(level: int, fit: np.ndarray) -> float:
    exponent = (level - fit[1, 1]) ** 2 / (2 * fit[2, 1]) - (level - fit[1, 0]) ** 2 / (2 * fit[2, 0])
    return 1 / (1 + fit[0, 0] / fit[0, 1] * math.sqrt(fit[2, 1] / fit[2, 0]) * math.exp(min(exponent, 500.0)))
