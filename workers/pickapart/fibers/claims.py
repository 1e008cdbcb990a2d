"""Which ground belongs to a fiber already, so that none is reported twice."""

import math

import numpy as np

from pickapart.fibers.runs import STRENGTH, X, Y, heading_at
from pickapart.kernels import kernel


def no_claims(image: np.ndarray) -> np.ndarray:
    return np.zeros((image.shape[0] // 2 + 1, image.shape[1] // 2 + 1), np.uint16)


@kernel
def claim(claims: np.ndarray, run: np.ndarray, width: float) -> None:
    for at in range(len(run)):
        along_x, along_y = heading_at(run, at)
        bit = 1 << int(math.atan2(along_y, along_x) / math.pi * 16 + 16.5) % 16
        half = int(width / 2 + 0.5)
        for k in range(-half, half + 1):
            column, row = int(run[at, X] - k * along_y + 0.5) // 2, int(run[at, Y] + k * along_x + 0.5) // 2
            if 0 <= column < claims.shape[1] and 0 <= row < claims.shape[0]:
                claims[row, column] |= bit


@kernel
def claimed_share(claims: np.ndarray, run: np.ndarray) -> float:
    taken = total = 1e-9
    for at in range(len(run)):
        along_x, along_y = heading_at(run, at)
        direction = int(math.atan2(along_y, along_x) / math.pi * 16 + 16.5)
        bits = 1 << direction % 16 | 1 << (direction + 1) % 16 | 1 << (direction + 15) % 16
        column = min(max(int(run[at, X] + 0.5) // 2, 0), claims.shape[1] - 1)
        row = min(max(int(run[at, Y] + 0.5) // 2, 0), claims.shape[0] - 1)
        total += run[at, STRENGTH] + 0.1
        taken += (run[at, STRENGTH] + 0.1) * (claims[row, column] & bits != 0)
    return taken / total
