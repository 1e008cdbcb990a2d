"""How the belt and the things on it look to the camera."""

import functools
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from pickapart.geometry.coverage import Patch
from pickapart.simulation.belt.faces import printed
from pickapart.simulation.camera import smooth_noise

SHADOW_SHIFT_PX = (4, 5)
SHADOW_BLUR_PX = 3.0
SHADOW_REACH_PX = 14
"""How far from its part a shadow still shows."""
TILE_PX = 512
"""The belt's own marks repeat after this length."""


class Look(NamedTuple):
    """Greys are on a scale of 0 to 255."""

    front_lit: bool = False
    """Textured parts, dark and bright, that cast shadows on a patterned belt. Otherwise silhouettes."""
    noise: float = 2.0
    blur_px: float = 0.8
    wear_px: float = 0.0
    """The most by which a part's outline strays from its model's."""
    pattern: float = 6.0
    """The strength of a front-lit belt's weave and stains."""
    bits: int = 8
    belt_grey: float = 110.0
    """This and the rest are for front light."""
    clutter: int = 0
    """Lines, boxes and letters that are printed on the belt."""
    wall_px: tuple[float, float] = (0.0, 0.0)
    """Parts have a height, and show their sides this far to the right and down."""
    shadow: float = 0.35
    gloss: float = 0.0
    """The strength of highlights, which lie elsewhere on every part."""
    streaks: float = 0.0
    """The strength of streaks along the belt, as of wear or brushed steel."""


BACK_LIT = Look()
FRONT_LIT = Look(front_lit=True, noise=3.0)


def ground(look: Look, shape: tuple[int, int], seed: int, travel_px: float) -> np.ndarray:
    """The empty belt, after it has moved `travel_px` to the right."""
    if not look.front_lit:
        return np.full(shape, 220, np.float32)
    marks = look.pattern * _belt_marks(seed)
    if look.streaks:
        marks = marks + look.streaks * _streaks(seed)
    if look.clutter:
        marks = marks + printed(np.random.default_rng(seed), marks.shape, look.clutter, look.belt_grey) - look.belt_grey
    return look.belt_grey + _moved(marks, (travel_px % TILE_PX, 0), shape, cv2.BORDER_WRAP)


def lay(
    light: np.ndarray, patch: Patch, look: Look, matrix: np.ndarray, rng: np.random.Generator, face: np.ndarray | None
) -> None:
    """Put one thing on top of all that is in `light`. Its marks move with its pose, `matrix`."""
    if not look.front_lit:
        patch.paint(light, 30)
        return
    shadow = cv2.GaussianBlur(_moved(patch.alpha, SHADOW_SHIFT_PX, patch.alpha.shape), (0, 0), SHADOW_BLUR_PX)
    light[patch.window] *= 1 - look.shadow * shadow
    grey = rng.uniform(155, 215) if rng.random() < 0.65 else rng.uniform(30, 60)
    size = (256, 256)
    brushing, sheen = smooth_noise(rng, size, (2, 40)), smooth_noise(rng, size, 60)
    to_patch = matrix - [[0, 0, patch.left], [0, 0, patch.top]]

    def placed(image: np.ndarray) -> np.ndarray:
        return cv2.warpAffine(image, to_patch, patch.alpha.shape[::-1], borderMode=cv2.BORDER_REFLECT)

    surface = placed(1 + 0.03 * brushing + 0.08 * sheen) * (grey if face is None else placed(face))
    if look.gloss:
        surface += look.gloss * placed(smooth_noise(rng, size, (rng.uniform(10, 40), rng.uniform(10, 40))) - 1).clip(0)
    if any(look.wall_px):
        sides = np.max(
            [_moved(patch.alpha, np.multiply(look.wall_px, n / 4), patch.alpha.shape) for n in range(1, 5)], 0
        )
        patch._replace(alpha=sides).paint(
            light, float(np.average(surface, weights=patch.alpha + 1e-6)) * rng.uniform(0.5, 1.2)
        )
    patch.paint(light, surface)


def falloff(shape: tuple[int, int]) -> np.ndarray:
    """The share of the light that each pixel gets: the lens dims the corners."""
    down, across = (1 - 0.06 * np.linspace(-1, 1, length, dtype=np.float32) ** 2 for length in shape)
    return np.outer(down, across)


@functools.lru_cache(maxsize=4)
def _belt_marks(seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    half = (TILE_PX // 2, TILE_PX // 2)
    stains = np.pad(0.6 * smooth_noise(rng, half, 40) + 0.4 * smooth_noise(rng, half, 3), (0, half[0]), "symmetric")
    threads = np.sin(np.arange(TILE_PX, dtype=np.float32) * (2 * np.pi / 16))
    return stains + 1.4 * np.outer(threads, threads)


def _streaks(seed: int) -> np.ndarray:
    rng, half = np.random.default_rng(seed), TILE_PX // 2
    across = rng.uniform(3, 16)
    return np.pad(smooth_noise(rng, (half, half), (across, across * rng.uniform(3, 12))), (0, half), "symmetric")


def _moved(
    image: np.ndarray, shift: ArrayLike, shape: tuple[int, ...], border: int = cv2.BORDER_CONSTANT
) -> np.ndarray:
    return cv2.warpAffine(image, np.column_stack([np.eye(2), shift]), shape[::-1], borderMode=border)
