"""Random values, wobbles, outlines and grain."""

from functools import cache

import numpy as np

from pickapart.simulation.camera import smooth_noise

TILE_PX = 1024  # a power of two, so that a mask wraps an index
TILE_GRAIN_PX = 6


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def sign(rng: np.random.Generator, positive: float = 0.5) -> int:
    return 1 if rng.random() < positive else -1


def wobble(rng: np.random.Generator, count: int, period: float) -> np.ndarray:
    """`count` values of about unit variance, which change smoothly over `period` steps."""
    place = np.arange(count) / period + rng.random()
    knots = rng.normal(0, 1.15, int(place[-1]) + 2)
    before = place.astype(int)
    share = place - before
    return knots[before] + (knots[before + 1] - knots[before]) * share**2 * (3 - 2 * share)


def ring(rng: np.random.Generator, corners: int, unevenness: float, period: float) -> np.ndarray:
    """A closed outline about the origin, as x + iy, of radius near 1 and at most twice as long as wide."""
    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    bumps = wobble(rng, corners, period)
    bumps -= (bumps[-1] - bumps[0]) * angles / (2 * np.pi)
    points = np.exp(unevenness * (bumps - bumps.mean()) + 1j * angles)
    return points.real + 1j * points.imag * (1 - min(0.5, 3 * unevenness) * rng.random())


def outline_of_grain(rng: np.random.Generator) -> np.ndarray:
    """The `ring` of a bead, a faceted grain or a ragged flake."""
    corners, unevenness = [(24, 0.03), (int(rng.integers(5, 10)), 0.18), (40, 0.3)][rng.integers(3)]
    return ring(rng, corners, unevenness, period=max(corners / 12, 1))


def grain(rng: np.random.Generator, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A texture of unit variance at the places given, whose grains are one unit wide."""
    left, top = rng.integers(TILE_PX, size=2).tolist()
    rows, columns = (y * TILE_GRAIN_PX + top).astype(np.int32), (x * TILE_GRAIN_PX + left).astype(np.int32)
    return _tile()[rows & (TILE_PX - 1), columns & (TILE_PX - 1)]


@cache
def _tile() -> np.ndarray:
    return smooth_noise(np.random.default_rng(0), (TILE_PX, TILE_PX), TILE_GRAIN_PX)
