"""Parts dropped at random, so that they lie on one another."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pickapart.records.shape import Shape
from pickapart.simulation.belt.lighting import BACK_LIT, Look
from pickapart.simulation.belt.models import scrap
from pickapart.simulation.belt.scenes import VGA, Placement, Scene, Size, draw_scene

TYPICAL_REACH_PX = 75
"""From centroid to tip, of the tools at their usual size. Scrap is sized against it."""


class Mix(NamedTuple):
    """What is dropped, and how."""

    scrap: int = 0
    """Pieces that are in no catalogue, besides the parts."""
    face_down: float = 0.0
    """The chance that a part is flipped."""
    scale_range: tuple[float, float] = (1.0, 1.0)
    heaping: float = 0.7
    """The chance that a thing lands on an earlier one. The others land where there is most room."""


PLAIN = Mix()


def random_scene(
    shapes: Mapping[str, Shape], seed: int, count: int = 5, size: Size = VGA, look: Look = BACK_LIT, mix: Mix = PLAIN
) -> Scene:
    """`count` parts drawn from `shapes`, whole in the frame where it is large enough."""
    return draw_scene(scatter(shapes, np.random.default_rng(seed), count, size, mix), size, look, seed)


def scatter(shapes: Mapping[str, Shape], rng: np.random.Generator, count: int, size: Size, mix: Mix) -> list[Placement]:
    choices = list(shapes.values())
    things = [choices[index] for index in rng.integers(len(choices), size=count)]
    things += [
        scrap(rng, np.mean([reach(shape) for shape in choices[:14]]) / TYPICAL_REACH_PX) for _ in range(mix.scrap)
    ]
    placed: list[Placement] = []
    for index in rng.permutation(len(things)):
        shape, scale = things[index], rng.uniform(*mix.scale_range)
        x, y = _landing_place(reach(shape) * scale, placed, rng, size, mix.heaping).tolist()
        placed.append(Placement(shape, x, y, rng.uniform(0, 360), scale, rng.random() < mix.face_down))
    return placed


def reach(shape: Shape) -> float:
    """From its centroid to its farthest point."""
    return float(np.hypot(*(shape.rings[0] - shape.centroid).T).max())


def _landing_place(
    radius: float, placed: list[Placement], rng: np.random.Generator, size: Size, heaping: float
) -> np.ndarray:
    low = np.minimum(radius + 4, np.divide(size, 2))
    places = rng.uniform(low, size - low, (60, 2))
    if not placed:
        return places[0]
    spans = np.array([radius + reach(other.shape) * other.scale for other in placed])
    gaps = (np.linalg.norm(places[:, None] - [(other.x, other.y) for other in placed], axis=2) / spans).min(axis=1)
    # At 0.4 of their joint reach two things nearly always cross, and seldom hide each other whole.
    return places[np.abs(gaps - 0.4).argmin() if rng.random() < heaping else gaps.argmax()]
