"""Grey levels as the network sees them: each pixel's height over the ground nearby, in units of the contrast nearby.

So gain, offset and bit depth make no difference, and nor does what lies far away in the frame.
"""

import math

import cv2
import numpy as np

from pickapart.kernels import kernel
from pickapart.kernels.lean import entry

BLOCK_PX = 16
"""The ground and the contrast are worked out for blocks of this side, and interpolated."""
GROUND_BLOCKS, CONTRAST_BLOCKS = 2.0, 2.5
"""The spreads of the neighbourhoods: about the widest fiber that one level of the pyramid has to see."""
FRAME_SHARE = 0.3
"""A quiet place is taken to have at least this share of the frame's mean contrast, lest its noise be blown up."""
LINEAR_BELOW, HIGHEST = 0.5, 4.0
"""Heights beyond the first are compressed towards their square root, and then clipped at the second."""


def local_levels(pixels: np.ndarray, frame_share: float = FRAME_SHARE) -> np.ndarray:
    """The float32 levels of a grey picture."""
    pixels, (rows, columns) = np.ascontiguousarray(pixels, np.float32), pixels.shape
    down, across = -(-rows // BLOCK_PX), -(-columns // BLOCK_PX)
    means, variances = np.zeros((2, down, across))
    _survey_blocks(pixels, means, variances)
    ground = cv2.GaussianBlur(means, (0, 0), GROUND_BLOCKS)
    power = cv2.GaussianBlur(variances + (means - ground) ** 2, (0, 0), CONTRAST_BLOCKS)
    contrast = np.sqrt(power + (frame_share * np.sqrt(power).mean()) ** 2 + (1e-6 * means.max()) ** 2 + 1e-12)
    ground, gain = (cv2.resize(each.astype(np.float32), (across * BLOCK_PX, down)) for each in (ground, 1 / contrast))
    levels = np.empty_like(pixels)
    _level_rows(pixels, ground, gain, levels)
    return levels


@kernel
def _survey_blocks(pixels: np.ndarray, means: np.ndarray, variances: np.ndarray) -> None:
    """Columns are summed first, in a loop that vectorises."""
    for down in range(means.shape[0]):
        band = pixels[BLOCK_PX * down : BLOCK_PX * (down + 1)]
        totals, squares = np.zeros(band.shape[1]), np.zeros(band.shape[1])
        for y in range(len(band)):
            for x in range(band.shape[1]):
                level = np.float64(band[y, x])
                totals[x], squares[x] = totals[x] + level, squares[x] + level * level
        for across in range(means.shape[1]):
            left, right = BLOCK_PX * across, min(BLOCK_PX * (across + 1), band.shape[1])
            mean = square = 0.0
            for x in range(left, right):
                mean, square = mean + totals[x], square + squares[x]
            mean, square = mean / (len(band) * (right - left)), square / (len(band) * (right - left))
            means[down, across], variances[down, across] = mean, max(square - mean**2, 0.0)


@entry
def _level_rows(pixels: np.ndarray, ground: np.ndarray, gain: np.ndarray, levels: np.ndarray) -> None:
    """`ground` and `gain` have a column for each pixel, and a row for each block."""
    for y in range(pixels.shape[0]):
        place = min(max((y + 0.5) / BLOCK_PX - 0.5, 0.0), len(ground) - 1.0)
        above, below, share = int(place), min(int(place) + 1, len(ground) - 1), np.float32(place % 1)
        for x in range(pixels.shape[1]):
            height = pixels[y, x] - (ground[above, x] + share * (ground[below, x] - ground[above, x]))
            height *= gain[above, x] + share * (gain[below, x] - gain[above, x])
            level = height / math.sqrt(abs(height) + np.float32(LINEAR_BELOW))
            levels[y, x] = min(max(level, np.float32(-HIGHEST)), np.float32(HIGHEST))
