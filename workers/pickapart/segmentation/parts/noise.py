"""How steep an image is where it shows nothing."""

import math

import numpy as np

from pickapart.kernels.lean import entry

OCTAVE_BITS = 5
"""Squared slopes are counted in 32 bins an octave, which gives a slope to 1%."""
_SHIFT = 23 - OCTAVE_BITS
"""The bits of a positive float32 sort as the number does. Those above this many are its bin."""


def quiet_slope(image: np.ndarray, samples: int, share: float) -> float:
    """The gradient that this share of about so many pixels stay under, as a difference between pixels two apart.

    The image is uint8 or float32. One with no inner pixel gives 0.
    """
    counts = np.zeros(256 << OCTAVE_BITS, np.int32)
    return _quiet_slope(np.ascontiguousarray(image), math.isqrt(image.size // samples) + 1, share, counts)


@entry
def _quiet_slope(image: np.ndarray, step: int, share: float, counts: np.ndarray) -> float:
    total = seen = 0
    for row in range(1, image.shape[0] - 1, step):
        above, here, below = image[row - 1], image[row], image[row + 1]
        for column in range(1, len(here) - 1, step):
            across = np.float32(here[column + 1]) - np.float32(here[column - 1])
            down = np.float32(below[column]) - np.float32(above[column])
            counts[(np.float32(across * across + down * down).view(np.uint32) >> _SHIFT) % len(counts)] += 1
            total += 1
    for number in range(len(counts)):
        seen += counts[number]
        if seen > share * total:
            return math.sqrt(np.uint32(number << _SHIFT).view(np.float32))
    return 0.0
