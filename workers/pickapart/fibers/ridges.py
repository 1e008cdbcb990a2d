"""Finds line-like structure without the network, to learn what the finds leave unexplained.

At each of several scales, a walker follows crests and troughs that stand clear of both their flanks. It knows nothing
of fibers, so a long scratch or crack is such a line too. The edge of a plate, which has one flank only, is not.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from pickapart.fibers.greys import grey_at, greys_aside, is_inside
from pickapart.kernels.lean import entry, inner
from pickapart.segmentation.fibers.levels import local_levels

SQUARE_PX = 4
"""The side of a square of the map of what is explained."""
SMALL_FIELD_PX = 400
"""Only a field whose shorter side is under this is also searched at full size."""
SMALLEST_SIDE_PX = 40
WIDTH_PX, FLANK_PX = 2.0, 2.5
STRIDE_PX = 1.5
LATTICE_PX = 6
"""Walkers start on rows and columns this far apart, several of which any long ridge crosses."""
START_HEIGHT, LEAST_HEIGHT, MEAN_HEIGHT = 0.5, 0.22, 0.68
"""Over its higher flank, in `local_levels`, in which smoothed noise has a spread of about 0.3: where a walker starts,
where it goes on, and on average along a ridge that counts."""
BALANCE = 0.33
"""The height over the higher flank is at least this share of that over the lower."""
MOST_MISSES = 2


class Standard(NamedTuple):
    """What counts as a ridge. Lengths are in the pixels of one scale, at which a ridge is 2 to 4 wide."""

    shortest: float
    steering: float
    """Radians for each pixel that the walker had to move aside."""
    clearance: float
    """How far a ridge must stay from what is explained."""
    faintness: float
    """The share of the usual heights that is asked for."""
    only_sign: int = 0
    """1 for crests alone, and -1 for troughs."""


PLAIN = Standard(shortest=21.0, steering=0.12, clearance=FLANK_PX, faintness=1.0)
"""Mottle and dust seldom line up so straight for so long, and a trough beside a find is its shadow or a gap."""
FIBRIL = Standard(shortest=9.0, steering=0.25, clearance=0.0, faintness=0.55)
"""For a field that is known to be full of them."""


class Ridge(NamedTuple):
    line: np.ndarray
    width: float
    length: float


class Search(NamedTuple):
    levels: np.ndarray
    zoom: int
    explained: np.ndarray
    visited: np.ndarray
    standard: Standard


def unexplained_ridges(pixels: np.ndarray, explained: np.ndarray, standard: Standard) -> list[Ridge]:
    """The ridges that lie off the nonzero squares of `explained`. They are added to it."""
    ridges, zoom = [], 1
    while min(pixels.shape) >= SMALLEST_SIDE_PX:
        if zoom > 1 or min(pixels.shape) < SMALL_FIELD_PX:
            levels = cv2.GaussianBlur(local_levels(pixels), (3, 3), 0)
            points, starts = np.empty((levels.size // 2, 2), np.float32), np.zeros(levels.size // 16, np.int64)
            count = _search(Search(levels, zoom, explained, np.zeros(levels.shape, np.bool_), standard), points, starts)
            ridges += [
                Ridge(zoom * (points[start:stop] + 0.5) - 0.5, zoom * WIDTH_PX, zoom * STRIDE_PX * (stop - start))
                for start, stop in pairwise(starts[: count + 1].tolist())
            ]
        rows, columns = pixels.shape[0] // 2, pixels.shape[1] // 2
        pixels, zoom = (
            cv2.resize(pixels[: 2 * rows, : 2 * columns], (columns, rows), interpolation=cv2.INTER_AREA),
            2 * zoom,
        )
    return ridges


@entry
def _search(search: Search, points: np.ndarray, starts: np.ndarray) -> int:
    levels, count = search.levels, 0
    for y in range(2, levels.shape[0] - 2):
        for x in range(2, levels.shape[1] - 2, 1 if y % LATTICE_PX == 0 else LATTICE_PX):
            middle = levels[y, x]
            one, other = (
                (levels[y, x - 2], levels[y, x + 2]) if y % LATTICE_PX == 0 else (levels[y - 2, x], levels[y + 2, x])
            )
            sign = 1.0 if middle > one else -1.0
            if (
                min(sign * (middle - one), sign * (middle - other)) < START_HEIGHT * search.standard.faintness
                or search.visited[y, x]
            ):
                continue
            if sign == -search.standard.only_sign:
                continue
            across_x = sign * (2 * middle - levels[y, x - 2] - levels[y, x + 2])
            across_y = sign * (2 * middle - levels[y - 2, x] - levels[y + 2, x])
            slant = levels[y - 2, x + 2] + levels[y + 2, x - 2] - levels[y - 2, x - 2] - levels[y + 2, x + 2]
            heading = (math.atan2(sign * slant / 2, across_x - across_y) + math.pi) / 2
            found = _ridge(search, x, y, heading, sign, points[starts[count] :])
            if found and count + 1 < len(starts):
                starts[count + 1], count = starts[count] + found, count + 1
    return count


@inner
def _ridge(search: Search, x: int, y: int, heading: float, sign: float, points: np.ndarray) -> int:
    """Fill `points` with the ridge through a place, and return how many there are: none if it is short or faint."""
    first, first_height = _walk(search, x, y, heading, sign, points)
    for at in range(first // 2):
        for axis in range(2):
            points[at, axis], points[first - 1 - at, axis] = points[first - 1 - at, axis], points[at, axis]
    second, second_height = _walk(search, x, y, heading + math.pi, sign, points[first:])
    count = first + second
    long = (
        STRIDE_PX * count >= search.standard.shortest
        and first_height + second_height > MEAN_HEIGHT * search.standard.faintness * count
    )
    for at in range(count):
        search.visited[int(points[at, 1] + 0.5), int(points[at, 0] + 0.5)] = True
        if long:
            search.explained[_square(search, points[at, 0], points[at, 1])] = 1
    return count * long


@inner
def _walk(
    search: Search, start_x: int, start_y: int, heading: float, sign: float, points: np.ndarray
) -> tuple[int, float]:
    """How many of `points` lead along the ridge, and the sum of their heights."""
    x, y, count, total = float(start_x), float(start_y), 0, 0.0
    for at in range(len(points)):
        along_x, along_y = math.cos(heading), math.sin(heading)
        x, y = x + STRIDE_PX * along_x, y + STRIDE_PX * along_y
        middle = sign * grey_at(search.levels, x, y)
        right, left = greys_aside(search.levels, x, y, along_x, along_y, 1.0)
        aside = min(max(sign * (right - left) / max(4 * middle - 2 * sign * (right + left), 0.5), -0.6), 0.6)
        x, y, heading = x - aside * along_y, y + aside * along_x, heading + search.standard.steering * aside
        if (
            at - count > MOST_MISSES
            or not is_inside(search.levels[1:, 1:], x, y)
            or _is_explained(search, x, y, along_x, along_y)
        ):
            break
        right, left = greys_aside(search.levels, x, y, along_x, along_y, FLANK_PX)
        height = middle - max(sign * right, sign * left)
        points[at, 0], points[at, 1] = x, y
        if height > max(LEAST_HEIGHT * search.standard.faintness, BALANCE * (middle - min(sign * right, sign * left))):
            count, total = at + 1, total + height
        if at > 8 and abs(x - start_x) + abs(y - start_y) < 2:  # a ring
            break
    return count, total


@inner
def _is_explained(search: Search, x: float, y: float, along_x: float, along_y: float) -> bool:
    for aside in (0.0, search.standard.clearance, -search.standard.clearance):
        if search.explained[_square(search, x - aside * along_y, y + aside * along_x)]:
            return True
    return False


@inner
def _square(search: Search, x: float, y: float) -> tuple[int, int]:
    (rows, columns), scale = search.explained.shape, search.zoom / SQUARE_PX
    return min(max(int((y + 0.5) * scale), 0), rows - 1), min(max(int((x + 0.5) * scale), 0), columns - 1)
