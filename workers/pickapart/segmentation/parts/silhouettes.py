"""The borders of a mask, moved onto the image's sub-pixel edges."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from pickapart.geometry.walks import steepest_rise
from pickapart.kernels.lean import entry, inner, on_stack, tiny
from pickapart.records.outlines import Outlines
from pickapart.segmentation.parts.chains import Chains, put_point, room_for

REACH = 4
"""How many pixels from the mask's border the edge is looked for."""
MARGIN = REACH + 3
"""The pixels that the search reads on either side of the border."""
LEVELS = 2 * MARGIN + 1
STEP_GAIN = 14.0
"""The slope filter's answer to a unit step under a sharp lens."""
LEAST_POINTS = 5
LONGEST_GAP = 3
"""A chain goes on across so many border pixels without an edge, as at the tip of a sharp corner."""
_NO_CELLS = np.empty((0, 1, 2), np.int32)


def trace_silhouettes(
    pixels: np.ndarray, mask: np.ndarray, zoom: int, least_contrast: float, bright: bool = True
) -> Outlines:
    """The outlines of the bright (or dark) regions of a uint8 image, which `mask` marks at one cell to `zoom` pixels.

    Chains run as those of `trace_edges` do, and are closed unless they meet the frame's border, which is no edge.
    """
    borders = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    return snap_borders(pixels, [each for each in borders if len(each) >= LEAST_POINTS], zoom, least_contrast, bright)


def snap_borders(
    pixels: np.ndarray, borders: Sequence[np.ndarray], zoom: int, least_contrast: float, bright: bool = True
) -> Outlines:
    """The same, from borders as `cv2.findContours` gives them."""
    cells = np.concatenate([*borders, _NO_CELLS]).reshape(-1, 2)
    counts = np.fromiter(map(len, borders), np.intp, len(borders))
    if not bright:
        cells, counts = cells.view(np.int64)[::-1].copy().view(np.int32), counts[::-1].copy()
    edges, chains = np.zeros((len(cells), 5), np.float32), room_for(len(cells))
    count = _trace(pixels.ravel(), pixels.shape, cells, counts, zoom, float(least_contrast), edges, chains)
    return Outlines(region=(0, 0, pixels.shape[1], pixels.shape[0]), noise=0.0, **chains.first(count))


@entry
def _trace(
    pixels: np.ndarray,
    shape: tuple[int, int],
    cells: np.ndarray,
    counts: np.ndarray,
    zoom: int,
    least_contrast: float,
    edges: np.ndarray,
    chains: Chains,
) -> int:
    """`pixels` are flat, and the borders have these `counts` of cells. Returns how many chains."""
    first = count = np.int64(0)
    for length in counts:
        _snap(pixels, shape, cells[first : first + length], zoom, least_contrast, edges[first : first + length])
        first, count = first + length, _chain(edges[first : first + length], chains, count)
    return count


@tiny
def _grey(pixels: np.ndarray, at: int) -> int:
    return np.int64(pixels[np.uint64(at)])  # unsigned: no test for a negative index


@inner
def _snap(
    pixels: np.ndarray, shape: tuple[int, int], cells: np.ndarray, zoom: int, least_contrast: float, edges: np.ndarray
) -> None:
    """Fill each cell's row of `edges` with x, y, normal and contrast, at the steepest rise along its row or column."""
    (rows, columns), count, slopes = shape, len(cells), on_stack(1, LEVELS)[0]
    for cell in range(count * (count > 2)):
        ahead, behind = cell + 2 - count, cell - 2  # which count from the end if negative
        inward_x, inward_y = cells[ahead, 1] - cells[behind, 1], cells[behind, 0] - cells[ahead, 0]
        in_row = abs(inward_x) >= abs(inward_y)
        sign = 1 if (inward_x if in_row else inward_y) > 0 else -1
        step_x, step_y = sign * in_row, sign * (1 - in_row)
        x, y = cells[cell, 0] * zoom, cells[cell, 1] * zoom
        room_x, room_y = 1 + (MARGIN - 1) * in_row, MARGIN - (MARGIN - 1) * in_row
        if not (room_x <= x < columns - room_x and room_y <= y < rows - room_y):
            continue
        at, along, aside = y * columns + x, step_y * columns + step_x, 1 + (columns - 1) * in_row
        far = near = here = next_level = 0
        for place in range(LEVELS):
            pixel = at + (place - MARGIN) * along
            level = 2 * _grey(pixels, pixel) + _grey(pixels, pixel - aside) + _grey(pixels, pixel + aside)
            slopes[place] = level - far + 2 * (next_level - near)
            far, near, here, next_level = near, here, next_level, level
        shift, steepest = steepest_rise(slopes[4:], REACH, least_contrast * STEP_GAIN / 2, 0.0, 0.0)
        if not steepest:
            continue
        at += (int(shift + MARGIN + 0.5) - MARGIN) * along
        slope_x = slope_y = 0
        for side in range(-1, 2):
            beside, below = at + side * columns, at + side
            slope_x += (2 - abs(side)) * (_grey(pixels, beside + 1) - _grey(pixels, beside - 1))
            slope_y += (2 - abs(side)) * (_grey(pixels, below + columns) - _grey(pixels, below - columns))
        slope = math.sqrt(slope_x * slope_x + slope_y * slope_y)
        if slope_x * step_x + slope_y * step_y > 0.3 * slope:
            edges[cell, 0], edges[cell, 1] = x + shift * step_x, y + shift * step_y
            edges[cell, 2], edges[cell, 3] = slope_x / slope, slope_y / slope
            edges[cell, 4] = steepest / STEP_GAIN


@inner
def _chain(edges: np.ndarray, chains: Chains, count: int) -> int:
    """Add a border's edges to `count` chains, cut at long gaps and with no step backwards. Returns the new count."""
    length, points, normals, starts = len(edges), chains.points, chains.normals, chains.starts
    if length < LEAST_POINTS:
        return count
    start, gap, whole = 0, 0, True
    for cell in range(-length, LONGEST_GAP):
        gap = 0 if edges[cell, 4] else gap + 1
        if gap > LONGEST_GAP:
            start, whole = cell + length * (cell < 0), False
    end, gap = starts[count], 0
    for cell in range(start, start - length, -1):  # OpenCV runs the other way round
        gap = 0 if edges[cell, 4] else gap + 1
        if not gap:
            last = max(end - 1, 0)
            step_x, step_y = edges[cell, 0] - points[last, 0], edges[cell, 1] - points[last, 1]
            forward = step_x * (edges[cell, 3] + normals[last, 1]) - step_y * (edges[cell, 2] + normals[last, 0])
            if end == starts[count] or forward > 0.5 or step_x * step_x + step_y * step_y > 9:
                put_point(chains, end, edges, cell)
                end += 1
        if gap > LONGEST_GAP or cell == start - length + 1:
            if end - starts[count] >= LEAST_POINTS:
                chains.closed[count] = whole
                count += 1
                starts[count] = end
            end = starts[count]
    return count
