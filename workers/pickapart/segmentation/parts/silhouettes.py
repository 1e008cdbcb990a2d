"""The borders of a mask, moved onto the image's sub-pixel edges."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from pickapart.geometry.walks import steepest_rise
from pickapart.kernels.lean import entry, inner, tiny
from pickapart.records.outlines import Outlines
from pickapart.segmentation.parts.chains import Chains, put_point, room_for

REACH = 4
"""How many pixels from the mask's border the edge is looked for."""
MARGIN = REACH + 3
"""The pixels that the search reads on either side of the border."""
SLOPES = 2 * REACH + 3
STEP_GAIN = 14.0
"""The slope filter's answer to a unit step under a sharp lens."""
LEAST_POINTS = 5
LONGEST_GAP = 3
"""A chain goes on across so many border pixels without an edge, as at the tip of a sharp corner."""
PROBE = np.dtype(
    [*[(name, "i4") for name in ("x", "y", "step_x", "step_y")], ("shift", "f4"), ("slopes", "f4", SLOPES)], align=True
)
"""A border's pixel, the step into the region along its row or column, and the slopes that way, or zeros."""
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
    edges, chains = np.empty((len(cells), 5), np.float32), room_for(len(cells))
    probes, least = np.empty(max(map(len, borders), default=0), PROBE), least_contrast * STEP_GAIN / 2
    count = _trace(pixels.ravel(), pixels.shape, cells * np.int32(zoom), counts, least, probes, edges, chains)
    return Outlines(region=(0, 0, pixels.shape[1], pixels.shape[0]), noise=0.0, **chains.first(count))


@entry
def _trace(
    pixels: np.ndarray,
    shape: tuple[int, int],
    cells: np.ndarray,
    counts: np.ndarray,
    least_slope: float,
    probes: np.ndarray,
    edges: np.ndarray,
    chains: Chains,
) -> int:
    """`pixels` are flat, and the borders have these `counts` of cells. Returns how many chains.

    Each step has a loop of its own, since the processor overlaps the turns of a short one.
    """
    first = count = 0
    for length in counts:
        own = edges[first : first + length]
        if length >= LEAST_POINTS:
            _read_slopes(pixels, shape, cells[first : first + length], probes)
            for cell in range(length):
                probes[cell].shift, own[cell, 4] = steepest_rise(probes[cell].slopes, REACH, least_slope, 0.0, 0.0)
            _place(pixels, shape[1], probes, own)
            count = _chain(own, chains, count)
        first += length
    return count


@tiny
def _grey(pixels: np.ndarray, at: int) -> Any:
    return np.int64(pixels[np.uint64(at)])  # unsigned: no test for a negative index


@inner
def _read_slopes(pixels: np.ndarray, shape: tuple[int, int], cells: np.ndarray, probes: np.ndarray) -> None:
    rows, columns = shape
    for cell in range(len(cells)):
        ahead, behind = cell + 2 - len(cells), cell - 2  # which count from the end if negative
        inward_x, inward_y = cells[ahead, 1] - cells[behind, 1], cells[behind, 0] - cells[ahead, 0]
        probe, x, y, in_row = probes[cell], cells[cell, 0], cells[cell, 1], abs(inward_x) >= abs(inward_y)
        sign = 1 if (inward_x if in_row else inward_y) > 0 else -1
        probe.x, probe.y, probe.step_x, probe.step_y = x, y, sign * in_row, sign * (1 - in_row)
        room_x, room_y = 1 + (MARGIN - 1) * in_row, MARGIN - (MARGIN - 1) * in_row
        if not (room_x <= x < columns - room_x and room_y <= y < rows - room_y):
            for place in range(SLOPES):
                probe.slopes[place] = 0
            continue
        along, aside = probe.step_y * columns + probe.step_x, 1 + (columns - 1) * in_row
        far = near = here = next_level = 0
        for offset in range(-MARGIN, MARGIN + 1):
            pixel = y * columns + x + offset * along
            level = 2 * _grey(pixels, pixel) + _grey(pixels, pixel - aside) + _grey(pixels, pixel + aside)
            if offset >= 4 - MARGIN:
                probe.slopes[offset + MARGIN - 4] = level - far + 2 * (next_level - near)
            far, near, here, next_level = near, here, next_level, level


@inner
def _place(pixels: np.ndarray, columns: int, probes: np.ndarray, edges: np.ndarray) -> None:
    """Turn rows of `edges` that end in a probe's steepest slope into x, y, normal and contrast, which is 0 for none."""
    for cell in range(len(edges)):
        if not edges[cell, 4]:
            continue
        probe, steps = probes[cell], int(probes[cell].shift + MARGIN + 0.5) - MARGIN
        at, slope_x, slope_y = (probe.y + steps * probe.step_y) * columns + probe.x + steps * probe.step_x, 0, 0
        for side in range(-1, 2):
            beside, below = at + side * columns, at + side
            slope_x += (2 - abs(side)) * (_grey(pixels, beside + 1) - _grey(pixels, beside - 1))
            slope_y += (2 - abs(side)) * (_grey(pixels, below + columns) - _grey(pixels, below - columns))
        slope = np.sqrt(np.float32(slope_x * slope_x + slope_y * slope_y))
        edges[cell, 0], edges[cell, 1] = probe.x + probe.shift * probe.step_x, probe.y + probe.shift * probe.step_y
        edges[cell, 2], edges[cell, 3] = np.float32(slope_x) / slope, np.float32(slope_y) / slope
        edges[cell, 4] *= (slope_x * probe.step_x + slope_y * probe.step_y > 0.3 * slope) / STEP_GAIN


@inner
def _chain(edges: np.ndarray, chains: Chains, count: int) -> int:
    """Add a border's edges to `count` chains, cut at long gaps and with no step backwards. Returns the new count."""
    length, points, normals, starts = len(edges), chains.points, chains.normals, chains.starts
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
