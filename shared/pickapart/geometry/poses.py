"""A pose as a 2×3 matrix: mirror x if flipped, scale, turn counter-clockwise as seen, shift."""

import math

import numpy as np
from numpy.typing import ArrayLike


def pose_matrix(
    angle_deg: float, scale: float = 1.0, flipped: bool = False, pivot: ArrayLike = (0, 0), target: ArrayLike = (0, 0)
) -> np.ndarray:
    """The pose that puts the model's point `pivot` on the frame's point `target`."""
    cos, sin = scale * math.cos(math.radians(angle_deg)), scale * math.sin(math.radians(angle_deg))
    mirror = -1 if flipped else 1
    linear = np.array([[mirror * cos, sin], [-mirror * sin, cos]])
    return np.column_stack([linear, np.asarray(target) - linear @ np.asarray(pivot)])


def pose_of(matrix: ArrayLike) -> tuple[float, float, bool]:
    """The angle in [0, 360), the scale and the flip of the pose that is nearest to an affine map."""
    (xx, xy, _), (yx, yy, _) = np.asarray(matrix, np.float64).tolist()
    flipped = xx * yy < xy * yx
    mirror = -1 if flipped else 1
    cos, sin = (mirror * xx + yy) / 2, (xy - mirror * yx) / 2
    return (math.degrees(math.atan2(sin, cos)) + 360) % 360, math.hypot(cos, sin), flipped


def transform_points(matrix: ArrayLike, points: ArrayLike) -> np.ndarray:
    """Apply a 2×3 matrix to one point or to an array of them."""
    matrix = np.asarray(matrix)
    return np.asarray(points) @ matrix[:, :2].T + matrix[:, 2]


def as_transform(matrix: np.ndarray) -> tuple[tuple[float, float, float], tuple[float, float, float]]:
    """The matrix as a `Part` holds it."""
    top, bottom = matrix.tolist()
    return tuple(top), tuple(bottom)


def angle_between(first_deg: ArrayLike, second_deg: ArrayLike, period_deg: float = 360) -> np.ndarray:
    """`first_deg` less `second_deg`, the short way round: within half a period of zero."""
    return (np.subtract(first_deg, second_deg) + period_deg / 2) % period_deg - period_deg / 2
