"""Section 2: each contour's polygon, and whether it is convex."""

import numpy as np

from pickapart.geometry.curves import cross
from pickapart.segmentation.borders import split


def approximate(contour: np.ndarray, epsilon_px: float) -> np.ndarray:
    """The vertices that the recursive split finds, starting from the upper-leftmost and lower-rightmost pixels."""
    diagonal = contour.sum(axis=1)
    return contour[split(contour, [int(diagonal.argmin()), int(diagonal.argmax())], epsilon_px)]


def edges_of(vertices: np.ndarray) -> np.ndarray:
    """(n, 2, 2): each edge's start and end, in the contour's order."""
    return np.stack([vertices, np.roll(vertices, -1, axis=0)], axis=1)


def is_convex(vertices: np.ndarray) -> bool:
    """Of a polygon that runs clockwise as seen."""
    runs = np.roll(vertices, -1, axis=0) - vertices
    return bool((cross(runs, np.roll(runs, -1, axis=0)) >= 0).all())
