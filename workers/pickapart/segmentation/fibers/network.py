"""Runs the small network that sees where fibers run.

The frame is cut into cells of 4×4 pixels, and the half circle into six bearings. For each cell and bearing the
network says whether a centre line passes, and if so where, in which direction and how wide: a vote. Fibers that cross
fall into different bearings, so both carry on through the crossing. tuning/ makes the shipped weights, and
`pickapart.learning` those of a profile.
"""

import functools
import math
from itertools import product
from pathlib import Path

import numpy as np

from pickapart.kernels.lean import entry, tiny
from pickapart.segmentation.fibers.runtime import Runner, open_network

WEIGHTS = Path(__file__).with_name("network.onnx")
CELL_PX = 4
BEARINGS = 6
BEARING_STEP = math.pi / BEARINGS
PRESENCE, OFFSET, TURN, WIDTH, CLEAR = range(5)
"""The network's outputs: the log odds of a centre line; its distance from the cell's middle, in cells; its angle from
the bearing, in bearing steps; the log of its width over `USUAL_WIDTH_PX`; and the log odds that nothing covers it."""
BRIGHT, END = (CLEAR + 1) * BEARINGS, (CLEAR + 1) * BEARINGS + 1
"""Two more for the whole cell: the log odds that its fiber is brighter than the ground, and that one ends there."""
USUAL_WIDTH_PX = 10.0
FINENESS = (
    3.5  # offset, turn and width leave the network so many times enlarged, since all outputs share one 8-bit step
)
LEAST_LOG_ODDS = -1.8  # fainter votes are not kept: they could not keep the walker going
COARSEST_PX = 32  # the network's largest stride, of which a tile's sides are multiples
TILE_PX = 1280
TILE_MARGIN_PX = 32

VOTE = np.dtype(
    [("cell", "i4")] + [(name, "f4") for name in ("x", "y", "cos", "sin", "width", "chance", "clear", "bright", "end")]
)
"""A point on a centre line, with its direction. Cells are numbered row by row."""


def cast_votes(*planes: np.ndarray, network: Runner | None = None) -> np.ndarray:
    """The votes for the `local_levels` of a picture, in the order of their cells.

    The shipped network takes one plane, the grey. A profile's `network` may take the two of hue after it.
    """
    shape = planes[0].shape
    (height, row_spans), (width, column_spans), found = *(_tiling(size) for size in shape), []
    cells = np.empty((1, height // CELL_PX, width // CELL_PX, len(planes) * CELL_PX**2), np.float32)
    for rows, columns in product(row_spans, column_spans):
        for number, levels in enumerate(planes):
            _fill_cells(levels, rows[0], columns[0], number * CELL_PX**2, cells[0])
        output = (network or _network())(cells)[0]
        votes = np.empty(_count_votes(output), VOTE)
        found.append(votes[: _read_votes(output, rows, columns, cells_across(shape[1]), votes)])
    if len(found) == 1:
        return found[0]
    votes = np.concatenate(found)
    return votes.take(np.argsort(votes["cell"], kind="stable"))


@functools.cache
def _network() -> Runner:
    return open_network(WEIGHTS.read_bytes())


def cells_across(size_px: int) -> int:
    return -(-size_px // CELL_PX)


def _tiling(size: int) -> tuple[int, list[tuple[int, int, int]]]:
    """The side of equal tiles along one axis. For each, its first pixel and the range of cells that it answers for."""
    overlap = 2 * TILE_MARGIN_PX
    count = max(math.ceil((size - overlap) / (TILE_PX - overlap)), 1)
    side = COARSEST_PX * math.ceil((size + (count - 1) * overlap) / count / COARSEST_PX)
    starts = [tile * (side - overlap) for tile in range(count)]
    bounds = [0, *((start + TILE_MARGIN_PX) // CELL_PX for start in starts[1:]), cells_across(size)]
    return side, list(zip(starts, bounds, bounds[1:], strict=False))


@entry
def _fill_cells(levels: np.ndarray, top: int, left: int, channel: int, cells: np.ndarray) -> None:
    """One channel for each pixel of a cell, from `channel` on. Beyond the picture lies the ground's level."""
    for row in range(CELL_PX * cells.shape[0]):
        line = levels[min(top + row, len(levels) - 1), left:]
        shown, first = len(line) * (top + row < len(levels)), channel + row % CELL_PX * CELL_PX
        for column in range(cells.shape[1]):
            for within in range(CELL_PX):
                x = CELL_PX * column + within
                cells[row // CELL_PX, column, first + within] = line[x] if x < shown else 0.0


@entry
def _count_votes(output: np.ndarray) -> int:
    count = 0
    for row in range(output.shape[0]):
        for column in range(output.shape[1]):
            for bearing in range(BEARINGS):
                count += output[row, column, bearing] > LEAST_LOG_ODDS
    return count


@entry
def _read_votes(
    output: np.ndarray, rows: tuple[int, int, int], columns: tuple[int, int, int], per_row: int, votes: np.ndarray
) -> int:
    count, middle = 0, (CELL_PX - 1) / 2
    for row in range(rows[1], rows[2]):
        for column in range(columns[1], columns[2]):
            cell = output[row - rows[0] // CELL_PX, column - columns[0] // CELL_PX]
            for bearing in range(BEARINGS):
                if cell[bearing] <= LEAST_LOG_ODDS:
                    continue
                vote, turn = votes[count], cell[TURN * BEARINGS + bearing] / FINENESS
                angle = np.float32(BEARING_STEP * (bearing + turn))
                vote.cell, vote.cos, vote.sin = row * per_row + column, math.cos(angle), math.sin(angle)
                offset = cell[OFFSET * BEARINGS + bearing] / FINENESS
                vote.x = CELL_PX * (column - offset * vote.sin) + middle
                vote.y = CELL_PX * (row + offset * vote.cos) + middle
                vote.width = USUAL_WIDTH_PX * math.exp(np.float32(cell[WIDTH * BEARINGS + bearing] / FINENESS))
                vote.chance, vote.clear = _chance(cell[bearing]), _chance(cell[CLEAR * BEARINGS + bearing])
                vote.bright, vote.end = _chance(cell[BRIGHT]), _chance(cell[END])
                count += 1
    return count


@tiny
def _chance(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))
