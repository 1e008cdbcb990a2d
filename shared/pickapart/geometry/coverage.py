"""Polygons as pixels: each pixel gets the exact share of its square that the polygon covers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pickapart.geometry.curves import signed_area


class Patch(NamedTuple):
    """The coverage of a box of the frame. The box is empty for a polygon outside the frame."""

    top: int
    left: int
    alpha: np.ndarray
    """(rows, columns) float32, from 0 to 1."""

    @property
    def window(self) -> tuple[slice, slice]:
        rows, columns = self.alpha.shape
        return slice(self.top, self.top + rows), slice(self.left, self.left + columns)

    def paint(self, image: np.ndarray, value: float | np.ndarray) -> None:
        """Lay one grey, or an array of the patch's size, over a float image."""
        image[self.window] += self.alpha * (value - image[self.window])

    def at(self, points: np.ndarray) -> np.ndarray:
        """The coverage of the pixels that the points lie in."""
        places = np.rint(points[:, ::-1]).astype(int) - (self.top, self.left)
        inside = ((places >= 0) & (places < self.alpha.shape)).all(axis=1)
        values = np.zeros(len(points), np.float32)
        values[inside] = self.alpha[*places[inside].T]
        return values


def cover(rings: Sequence[np.ndarray], shape: tuple[int, int], margin: int = 0) -> Patch:
    """Draw an outline and its holes in a frame of (rows, columns), with `margin` spare pixels around them.

    The outline is cut wherever it crosses a pixel's side. Each piece shades the part of its pixel that lies to its
    right, and all the pixels beyond, by its signed height. Summed along a row, these cancel outside the polygon.
    """
    corners = np.array([rings[0].min(axis=0) - margin, rings[0].max(axis=0) + margin + 1]) + 0.5
    (left, top), (right, bottom) = np.clip(np.floor(corners), 0, shape[::-1]).astype(int).tolist()
    rows, columns = bottom - top, right - left
    if not rows * columns:
        return Patch(top, left, np.zeros((rows, columns), np.float32))
    shades = np.zeros((rows + 1, columns + 2))
    for index, ring in enumerate(rings):
        path = np.clip(_cut_at_pixel_sides(ring + 0.5 - (left, top)), 0, (columns, rows))
        heights = np.diff(path[:, 1]) * np.sign(signed_area(ring)) * (1 if index else -1)
        middles = (path[:-1] + path[1:]) / 2
        column, row = middles.astype(int).T
        beyond = heights * (middles[:, 0] - column)
        np.add.at(shades, (row, column), heights - beyond)
        np.add.at(shades, (row, column + 1), beyond)
    return Patch(top, left, shades[:rows, :columns].cumsum(axis=1, dtype=np.float32).clip(0, 1))


def _cut_at_pixel_sides(ring: np.ndarray) -> np.ndarray:
    """The closed path, with a point added wherever x or y is whole."""
    path = np.concatenate([ring, ring[:1]])
    corners = np.arange(len(path), dtype=np.float64)
    cuts = [corners]
    for values in path.T:
        cells = np.floor(values)
        counts = np.abs(np.diff(cells)).astype(int)
        side = np.repeat(np.arange(len(ring)), counts)
        nth = np.arange(len(side)) - (counts.cumsum() - counts)[side]
        whole = np.minimum(cells[side], cells[side + 1]) + 1 + nth
        cuts.append(side + (whole - values[side]) / np.diff(values)[side])
    at = np.sort(np.concatenate(cuts))
    return np.column_stack([np.interp(at, corners, values) for values in path.T])
