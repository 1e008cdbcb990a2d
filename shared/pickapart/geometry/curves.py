"""Curves as (n, 2) arrays of x and y. A closed curve, or ring, does not repeat its first point."""

from collections.abc import Sequence

import numpy as np


def _path(curve: np.ndarray, closed: bool) -> np.ndarray:
    curve = np.asarray(curve, np.float64)
    return np.concatenate([curve, curve[:1]]) if closed else curve


def arc_lengths(curve: np.ndarray, closed: bool = False) -> np.ndarray:
    """The distance along the curve to each point. A closed curve has one more entry: the way back to its start."""
    return np.concatenate([[0.0], np.hypot(*np.diff(_path(curve, closed), axis=0).T).cumsum()])


def curve_length(curve: np.ndarray, closed: bool = False) -> float:
    return float(arc_lengths(curve, closed)[-1])


def resample(curve: np.ndarray, step: float, closed: bool = False) -> np.ndarray:
    """Evenly spaced points, as near `step` apart as fits. The first point stays, and so does an open curve's last."""
    path, along = _path(curve, closed), arc_lengths(curve, closed)
    steps = max(round(along[-1] / step), 3 if closed else 1)
    at = np.linspace(0, along[-1], steps + (not closed), endpoint=not closed)
    return np.column_stack([np.interp(at, along, path[:, 0]), np.interp(at, along, path[:, 1])])


def cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Positive where `second` points clockwise of `first` as seen."""
    return first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0]


def signed_area(ring: np.ndarray) -> float:
    """Positive for a ring that runs clockwise as seen."""
    path = _path(ring, closed=True)
    return float(cross(path[:-1], path[1:]).sum() / 2)


def area_and_centroid(rings: Sequence[np.ndarray]) -> tuple[float, tuple[float, float]]:
    """Of the first ring less the others, which are its holes. The rings may run either way."""
    area, moment = 0.0, np.zeros(2)
    for index, ring in enumerate(rings):
        path = _path(ring, closed=True)
        triangles = cross(path[:-1], path[1:]) / 2
        triangles *= np.sign(triangles.sum()) * (-1 if index else 1)
        area += triangles.sum()
        moment += triangles @ (path[:-1] + path[1:]) / 3
    x, y = moment / area if area else np.mean(rings[0], axis=0)
    return float(area), (float(x), float(y))


def distance_to_curve(points: np.ndarray, curve: np.ndarray, closed: bool = False) -> np.ndarray:
    """From each point to the nearest of the curve's segments. Every pair is tried, so thin out long curves first."""
    path = _path(curve, closed or len(curve) == 1)
    run_x, run_y = np.diff(path, axis=0).T
    x, y = points[:, :1] - path[:-1, 0], points[:, 1:] - path[:-1, 1]
    share = np.clip((x * run_x + y * run_y) / np.maximum(run_x**2 + run_y**2, 1e-12), 0, 1)
    return np.sqrt(((x - share * run_x) ** 2 + (y - share * run_y) ** 2).min(axis=1))
