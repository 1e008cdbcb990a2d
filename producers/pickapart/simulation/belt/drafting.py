"""The few drafting tools that the parts are drawn with. Lengths are in pixels."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from pickapart.geometry.curves import resample

STEP_PX = 1.0
"""Between a drawn outline's points. A chord of this length strays 0.03 px from a circle of radius 4."""


def arc(x: float, y: float, radius: float, start_deg: float, end_deg: float) -> np.ndarray:
    """Angles run from the x axis towards the y axis."""
    count = 2 + int(np.radians(abs(end_deg - start_deg)) * radius / STEP_PX)
    angles = np.radians(np.linspace(start_deg, end_deg, count))
    return np.column_stack([x + radius * np.cos(angles), y + radius * np.sin(angles)])


def circle(x: float, y: float, radius: float) -> np.ndarray:
    return arc(x, y, radius, 0, 360)[:-1]


def polygon(x: float, y: float, radius: float, sides: int) -> np.ndarray:
    return repeated([(radius, 0)], sides) + np.array([x, y])


def bend(start: ArrayLike, control: ArrayLike, end: ArrayLike) -> np.ndarray:
    """A parabola that leaves `start` towards `control`, and comes from there to `end`."""
    share = np.linspace(0, 1, 40)
    return np.column_stack([(1 - share) ** 2, 2 * share * (1 - share), share**2]) @ np.array([start, control, end])


def join(*pieces: ArrayLike) -> np.ndarray:
    """Single points and curves, one after the other."""
    return np.concatenate([np.reshape(piece, (-1, 2)) for piece in pieces]).astype(np.float64)


def mirrored(*pieces: ArrayLike) -> np.ndarray:
    """The ring of which the pieces are the half on one side of the x axis."""
    half = join(*pieces)
    return join(half, half[::-1] * (1, -1))


def repeated(piece: ArrayLike, times: int) -> np.ndarray:
    """The piece turned about the origin in equal steps."""
    turned = np.outer(np.exp(2j * np.pi * np.arange(times) / times), join(piece) @ (1, 1j)).ravel()
    return np.column_stack([turned.real, turned.imag])


def finished(rings: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Evenly spaced points that a distortion can move, and corners eased by under half a step."""
    return [resample(ring, STEP_PX, closed=True) for ring in rings]
