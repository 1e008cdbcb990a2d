"""Statistics of a picture from a few of its pixels, so that they cost the same at any size."""

import functools

import numpy as np

SAMPLES = 64  # along a line: enough for a median and for shares to a tenth


@functools.lru_cache(maxsize=64)
def spaced(start: int, stop: int) -> np.ndarray:
    """`SAMPLES` evenly spaced indices. They repeat if there are fewer to choose from."""
    return start + np.arange(1, 2 * SAMPLES, 2) * (stop - start) // (2 * SAMPLES)


def grid(pixels: np.ndarray) -> np.ndarray:
    """(SAMPLES, SAMPLES) int32 levels from all over the picture."""
    rows, columns = pixels.shape
    return pixels[spaced(0, rows)].take(spaced(0, columns), axis=1).astype(np.int32)


def steps(pixels: np.ndarray, apart: int) -> np.ndarray:
    """A `grid` of how much pixels differ from those `apart` further down and to the right."""
    return abs(grid(pixels[apart:, apart:]) - grid(pixels[:-apart, :-apart]))


def ranked(values: np.ndarray, *shares: float) -> list[float]:
    """The values below which these shares lie. It is many times as fast as `np.quantile` on a few thousand."""
    ordered = np.sort(values.astype(np.int32, copy=False), axis=None)
    return [float(ordered[min(int(share * ordered.size), ordered.size - 1)]) for share in shares]


def middle(values: np.ndarray) -> float:
    """The median of whole numbers."""
    return ranked(values, 0.5)[0]
