"""Maps of the ground that runs lie on, and in which direction.

A map has a 16-bit word for each cell of 2×2 pixels, and a bit for each sixteenth of the half circle. So a fiber that
crosses another does not fall on its claim, and one that repeats another does.
"""

import math

import numpy as np

from pickapart.fibers.runs import STRENGTH, X, Y, heading_at
from pickapart.kernels.lean import entry

DIRECTIONS = 16
_SLOPES = tuple(math.tan((step + 0.5) * math.pi / DIRECTIONS) for step in range(DIRECTIONS // 2))
"""Those at which one direction gives way to the next, in a quarter circle."""


def no_claims(image: np.ndarray) -> np.ndarray:
    return np.zeros((image.shape[0] // 2 + 1, image.shape[1] // 2 + 1), np.uint16)


@entry
def claim(claims: np.ndarray, run: np.ndarray, width: float) -> None:
    """Claim a band along a resampled run, for its own direction and the two next to it."""
    half = int(width / 2 + 0.5)
    for at in range(len(run)):
        along_x, along_y = heading_at(run, at)
        direction = _direction(along_x, along_y)
        bits = 1 << direction | 1 << (direction + 1) % DIRECTIONS | 1 << (direction - 1) % DIRECTIONS
        for aside in range(-half, half + 1):
            column, row = int(run[at, X] - aside * along_y + 0.5) // 2, int(run[at, Y] + aside * along_x + 0.5) // 2
            if 0 <= column < claims.shape[1] and 0 <= row < claims.shape[0]:
                claims[row, column] |= bits


@entry
def is_claimed(claims: np.ndarray, x: float, y: float, along_x: float, along_y: float) -> bool:
    column = min(max(int(x + 0.5) // 2, 0), claims.shape[1] - 1)
    row = min(max(int(y + 0.5) // 2, 0), claims.shape[0] - 1)
    return claims[row, column] != 0 and claims[row, column] >> _direction(along_x, along_y) & 1 != 0


@entry
def claimed_share(claims: np.ndarray, run: np.ndarray) -> float:
    """The share of a run that lies on claims. Inferred stations count for a tenth."""
    taken = total = 0.0
    for at in range(len(run)):
        along_x, along_y = heading_at(run, at)
        weight = run[at, STRENGTH] + 0.1
        total += weight
        taken += weight * is_claimed(claims, run[at, X], run[at, Y], along_x, along_y)
    return taken / total


@entry
def flanked_share(claims: np.ndarray, run: np.ndarray, width: float) -> float:
    """The share of a run that has a claim, in its own direction, on it or just beside it."""
    flanked = 0
    for at in range(0, len(run), 4):
        along_x, along_y = heading_at(run, at)
        for aside in range(0, int(0.6 * width) + 3, 2):
            right = is_claimed(claims, run[at, X] - aside * along_y, run[at, Y] + aside * along_x, along_x, along_y)
            if right or is_claimed(
                claims, run[at, X] + aside * along_y, run[at, Y] - aside * along_x, along_x, along_y
            ):
                flanked += 1
                break
    return flanked / ((len(run) + 3) // 4)


@entry
def _direction(along_x: float, along_y: float) -> int:
    """The nearest, by comparisons, which take a fraction of the time of `math.atan2`."""
    steps = 0
    for slope in _SLOPES:
        steps += abs(along_y) > slope * abs(along_x)
    return (steps if along_x * along_y >= 0 else DIRECTIONS - steps) % DIRECTIONS
