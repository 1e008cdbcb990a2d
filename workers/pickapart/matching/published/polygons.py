"""A border's polygon: curvature maxima, then split and merge."""

from typing import NamedTuple

import numpy as np

from pickapart.geometry.poses import angle_between
from pickapart.segmentation.borders import farthest_from_chord, split

LEAST_BEND_DEG = 15
"""A curvature maximum below this is the staircase of a straight border."""
ADJUSTMENTS = 2
"""Passes over the vertices. Those on a smooth curve never quite come to rest."""


class Polygon(NamedTuple):
    """Segment i runs from vertex i to the next. Angles are in degrees, counter-clockwise as seen."""

    middles: np.ndarray
    lengths: np.ndarray
    headings: np.ndarray
    turns: np.ndarray
    """The angle between each segment and its successor."""


def approximate(border: np.ndarray, smoothing: int, tolerance_px: float) -> Polygon:
    return polygon_of(border[split_and_merge(border, curvature_maxima(border, smoothing) or [0], tolerance_px)])


def curvature_maxima(border: np.ndarray, smoothing: int) -> list[int]:
    """The pixels where the border bends more than anywhere else within half the smoothing factor.

    The paper names no measure of curvature. This is the angle between the chords to the pixels `smoothing` before
    and after.
    """
    arriving = _headings(border - np.roll(border, smoothing, axis=0))
    bends = np.abs(angle_between(np.roll(arriving, -smoothing), arriving))
    reach = smoothing // 2
    nearby = np.lib.stride_tricks.sliding_window_view(np.pad(bends, reach, "wrap"), 2 * reach + 1)
    return np.flatnonzero((nearby.argmax(axis=1) == reach) & (bends > LEAST_BEND_DEG)).tolist()


def split_and_merge(border: np.ndarray, vertices: list[int], tolerance_px: float) -> list[int]:
    """The paper gives no details. As in Pavlidis and Horowitz's method, the vertices are also adjusted."""
    vertices = adjust(border, merge(border, split(border, vertices, tolerance_px), tolerance_px))
    return merge(border, split(border, vertices, tolerance_px), tolerance_px)


def merge(border: np.ndarray, vertices: list[int], tolerance_px: float) -> list[int]:
    """Join neighbouring segments for as long as the joined one is within the tolerance, the best fit first."""
    vertices = list(vertices)
    misfits = [_corner(border, vertices, index)[1] for index in range(len(vertices))]
    while len(vertices) > 3 and min(misfits) <= tolerance_px:
        best = int(np.argmin(misfits))
        del vertices[best], misfits[best]
        for neighbour in (best - 1, best % len(vertices)):
            misfits[neighbour] = _corner(border, vertices, neighbour)[1]
    return vertices


def adjust(border: np.ndarray, vertices: list[int]) -> list[int]:
    """Slide each vertex to the corner between its neighbours."""
    vertices = list(vertices)
    for index in list(range(len(vertices))) * ADJUSTMENTS:
        vertices[index] = _corner(border, vertices, index)[0]
    return vertices


def polygon_of(vertices: np.ndarray) -> Polygon:
    runs = np.roll(vertices, -1, axis=0) - vertices
    headings = _headings(runs)
    return Polygon(vertices + runs / 2, np.hypot(*runs.T), headings, angle_between(np.roll(headings, -1), headings))


def _corner(border: np.ndarray, vertices: list[int], index: int) -> tuple[int, float]:
    return farthest_from_chord(border, vertices[index - 1], vertices[(index + 1) % len(vertices)])


def _headings(runs: np.ndarray) -> np.ndarray:
    return np.degrees(np.arctan2(-runs[:, 1], runs[:, 0]))
