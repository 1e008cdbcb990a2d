"""One level of a frame as the directions of its edges, laid out so that a sweep adds up whole rows at once.

After Hinterstoisser and others (IEEE PAMI, 2012). A sweep steps two pixels at a time, so each pixel answers for the
square of four that it starts, and the pixels are dealt into four sheets by the evenness of their row and column.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from pickapart.kernels.lean import entry, tiny
from pickapart.segmentation.parts.noise import quiet_slope

DIRECTIONS = 8
"""In half a turn: the sweep ignores which side of an edge is the brighter."""
SAME, NEXT, UNSEEN = 7, 5, 3
"""What an edge of the model earns where the frame's runs its way, runs nearly so, or lies beyond the border."""
LANES = 32
"""So many places are summed at once."""
SOBEL_GAIN = 4.0
"""The answer of Sobel's filter to a step of one grey level."""
LEAST_STEP, QUIET_SHARE, SIGNIFICANCE = 3.0, 0.25, 2.0
"""An edge is a step of at least so many grey levels, and `SIGNIFICANCE` times the slope of the frame's quiet share."""
MOST_FLOOR = 12.0
"""In grey levels. A frame that is edges all over has no quiet share."""
NOISE_SAMPLES = 1500
UNIT = 1 << 12


class Directions(NamedTuple):
    across: np.ndarray
    down: np.ndarray
    """The level's gradients, int16. Each is `UNIT` long, or less in proportion where it is too faint for an edge."""
    sheets: np.ndarray
    """uint8 (direction, even or odd row, even or odd column, rows, columns): what an edge earns."""
    margin: int
    """The sheets start so many of their own pixels before the frame."""


def least_step(level: np.ndarray) -> float:
    """The least step that is an edge, in grey levels."""
    return min(max(SIGNIFICANCE * quiet_slope(level, NOISE_SAMPLES, QUIET_SHARE), LEAST_STEP), MOST_FLOOR)


def find_directions(level: np.ndarray, floor: float, reach: float) -> Directions:
    """`reach` is how far, in the level's pixels, an edge of a model may be from its origin."""
    across, down = cv2.spatialGradient(level, borderType=cv2.BORDER_REPLICATE)
    margin = math.ceil(reach / 2) + 1
    rows, columns = ((side + 1) // 2 for side in level.shape)
    sheets = np.full((DIRECTIONS, 2, 2, rows + 2 * margin, columns + 2 * margin + LANES), UNSEEN, np.uint8)
    bits = np.zeros((2 * rows + 1, 2 * columns + 1), np.uint8)
    _mark(across, down, np.float32((floor * SOBEL_GAIN) ** 2), bits)
    _deal(bits, margin, np.empty(columns, np.uint8), sheets)
    return Directions(across, down, sheets, margin)


@tiny
def direction_of(x: np.float32, y: np.float32) -> np.uint8:
    """Of a normal, whichever way it points: 0 along x, and counting towards y. Doubling its angle drops the sign."""
    cosine, sine = x * x - y * y, np.float32(2) * x * y
    eighth = np.float32(math.tan(math.pi / 8))
    if abs(sine) <= eighth * abs(cosine):
        return np.uint8(0 if cosine > 0 else 4)
    if abs(cosine) <= eighth * abs(sine):
        return np.uint8(2 if sine > 0 else 6)
    if sine > 0:
        return np.uint8(1 if cosine > 0 else 3)
    return np.uint8(7 if cosine > 0 else 5)


@entry
def _mark(across: np.ndarray, down: np.ndarray, least_square: np.float32, bits: np.ndarray) -> None:
    """Set a bit for the direction of each edge, and scale the gradients as `Directions` holds them."""
    for row in range(across.shape[0]):
        xs, ys, marks = across[row], down[row], bits[row]
        for column in range(len(xs)):
            x, y = np.float32(xs[column]), np.float32(ys[column])
            bit = np.uint8(np.uint32(1) << np.uint32(direction_of(x, y)))
            marks[column] = bit if x * x + y * y > least_square else np.uint8(0)
            gain = np.float32(UNIT) / np.sqrt(max(x * x + y * y, least_square))
            xs[column], ys[column] = np.int32(x * gain), np.int32(y * gain)


@entry
def _deal(bits: np.ndarray, margin: int, line: np.ndarray, sheets: np.ndarray) -> None:
    for row in range(bits.shape[0] - 1):
        for odd in range(2):
            upper, lower = bits[row, odd:], bits[row + 1, odd:]
            for column in range(len(line)):
                line[column] = upper[2 * column] | upper[2 * column + 1] | lower[2 * column] | lower[2 * column + 1]
            for direction in range(DIRECTIONS):
                same = np.uint8(1 << direction)
                near = np.uint8(1 << (direction + 1) % DIRECTIONS | 1 << (direction - 1) % DIRECTIONS)
                sheet = sheets[direction, row & 1, odd, margin + row // 2, margin:]
                for column in range(len(line)):
                    earned = np.uint8(NEXT) if line[column] & near else np.uint8(0)
                    sheet[column] = np.uint8(SAME) if line[column] & same else earned
