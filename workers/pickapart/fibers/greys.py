"""Grey levels on and beside a fiber."""

import numpy as np

from pickapart.fibers.runs import STRENGTH, WIDTH, X, Y, heading_at
from pickapart.kernels import kernel


@kernel
def grey_at(image: np.ndarray, x: float, y: float) -> float:
    """Bilinear. Beyond the border, the border's value."""
    x, y = min(max(x, 0.0), image.shape[1] - 1.001), min(max(y, 0.0), image.shape[0] - 1.001)
    column, row = int(x), int(y)
    right, down = x - column, y - row
    upper = image[row, column] + right * (image[row, column + 1] - image[row, column])
    lower = image[row + 1, column] + right * (image[row + 1, column + 1] - image[row + 1, column])
    return upper + down * (lower - upper)


@kernel
def is_inside(image: np.ndarray, x: float, y: float) -> bool:
    return -0.5 <= x <= image.shape[1] - 0.5 and -0.5 <= y <= image.shape[0] - 0.5


@kernel
def body_at(image: np.ndarray, x: float, y: float, along_x: float, along_y: float, width: float) -> float:
    """The brightest of three places across a fiber, since its core or one side may be as dark as the ground."""
    side_x, side_y = -0.33 * width * along_y, 0.33 * width * along_x
    return max(grey_at(image, x, y), grey_at(image, x + side_x, y + side_y), grey_at(image, x - side_x, y - side_y))


@kernel
def flanks_at(
    image: np.ndarray, x: float, y: float, along_x: float, along_y: float, width: float
) -> tuple[float, float]:
    """The grey levels just outside a fiber, the darker first."""
    side_x, side_y = -(0.55 * width + 2) * along_y, (0.55 * width + 2) * along_x
    one, other = grey_at(image, x + side_x, y + side_y), grey_at(image, x - side_x, y - side_y)
    return min(one, other), max(one, other)


@kernel
def brightness_of(image: np.ndarray, run: np.ndarray) -> float:
    """By how much a run is brighter than its flanks, summed over its length."""
    total = 0.0
    for at in range(0, len(run), 4):
        along_x, along_y = heading_at(run, at)
        x, y, width = run[at, X], run[at, Y], run[at, WIDTH]
        darker, brighter = flanks_at(image, x, y, along_x, along_y, width)
        side_x, side_y = -0.3 * width * along_y, 0.3 * width * along_x
        body = grey_at(image, x + side_x, y + side_y) + grey_at(image, x - side_x, y - side_y)
        total += run[at, STRENGTH] * (body - darker - brighter)
    return total
