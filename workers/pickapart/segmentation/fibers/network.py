"""Runs the small network that sees where fibers run.

The frame is cut into cells of 4×4 pixels, and the half circle into six bearings. For each cell and bearing the
network says whether a centre line passes, and if so where, in which direction and how wide: a vote. Fibers that cross
fall into different bearings, so both carry on through the crossing. tuning/ makes the weights.
"""

import math
import threading
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from pickapart.kernels import kernel

WEIGHTS = Path(__file__).with_name("network.onnx")
CELL_PX = 4
BEARINGS = 6
BEARING_STEP = math.pi / BEARINGS
PRESENCE, OFFSET, TURN, WIDTH, CLEAR = range(5)
"""The network's outputs: the log odds of a centre line; its distance from the cell's middle, in cells; its angle from
the bearing, in bearing steps; the log of its width over `USUAL_WIDTH_PX`; and the log odds that nothing covers it."""
USUAL_WIDTH_PX = 10.0
LEAST_LOG_ODDS = -2.5  # fainter votes are not kept
COARSEST_PX = 32  # the network's largest stride, of which a tile's sides are multiples
TILE_PX = 1280
TILE_MARGIN_PX = 32
LINEAR_SPREADS = 2.5  # grey levels are compressed beyond about this many standard deviations from the median

VOTE = np.dtype([("cell", "i4")] + [(name, "f4") for name in ("x", "y", "cos", "sin", "width", "chance", "clear")])
"""A point on a centre line, with its direction. Cells are numbered row by row."""

_loaded = threading.local()  # an OpenCV network holds its activations, so threads cannot share one


def cast_votes(pixels: np.ndarray) -> np.ndarray:
    """The votes for an 8- or 16-bit image, in the order of their cells."""
    if not hasattr(_loaded, "network"):
        _loaded.network = cv2.dnn.readNetFromONNX(np.fromfile(WEIGHTS, np.uint8))
    table, found = level_table(pixels), []
    (height, row_spans), (width, column_spans) = (_tiling(size) for size in pixels.shape)
    cells = np.empty((1, CELL_PX**2, height // CELL_PX, width // CELL_PX), np.float32)
    for rows, columns in product(row_spans, column_spans):
        _fill_cells(pixels[rows[0] :, columns[0] :][:height, :width].astype(np.uint16, order="C"), table, cells[0])
        _loaded.network.setInput(cells)
        output = _loaded.network.forward()[0]
        votes = np.empty(np.count_nonzero(output[:BEARINGS] > LEAST_LOG_ODDS), VOTE)
        found.append(votes[: _read_votes(output, rows, columns, cells_across(pixels.shape[1]), votes)])
    if len(found) == 1:
        return found[0]
    votes = np.concatenate(found)
    return votes.take(np.argsort(votes["cell"], kind="stable"))


def level_table(pixels: np.ndarray, spread_factor: float = 1) -> np.ndarray:
    """The network's input for each grey level: its distance from the median, with the extremes compressed."""
    sample = pixels[::5, ::5].astype(np.float32)
    levels = np.arange(np.iinfo(pixels.dtype).max + 1, dtype=np.float32)
    spread = LINEAR_SPREADS * max(float(sample.std()), 1) * spread_factor
    return np.arcsinh((levels - float(np.median(sample))) / spread)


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


@kernel
def _fill_cells(tile: np.ndarray, table: np.ndarray, cells: np.ndarray) -> None:
    """One channel for each pixel of a cell. Beyond the image lies the median."""
    for y in range(CELL_PX * cells.shape[1]):
        for within in range(CELL_PX):
            line = cells[y % CELL_PX * CELL_PX + within, y // CELL_PX]
            for column in range(len(line)):
                x = CELL_PX * column + within
                line[column] = table[tile[y, x]] if y < tile.shape[0] and x < tile.shape[1] else 0.0


@kernel
def _read_votes(
    output: np.ndarray, rows: tuple[int, int, int], columns: tuple[int, int, int], per_row: int, votes: np.ndarray
) -> int:
    count, middle = 0, (CELL_PX - 1) / 2
    for row in range(rows[1], rows[2]):
        for column in range(columns[1], columns[2]):
            y, x = row - rows[0] // CELL_PX, column - columns[0] // CELL_PX
            for bearing in range(BEARINGS):
                if output[bearing, y, x] <= LEAST_LOG_ODDS:
                    continue
                vote, angle = votes[count], BEARING_STEP * (bearing + output[TURN * BEARINGS + bearing, y, x])
                vote.cell, vote.cos, vote.sin = row * per_row + column, math.cos(angle), math.sin(angle)
                offset = output[OFFSET * BEARINGS + bearing, y, x]
                vote.x = CELL_PX * (column - offset * vote.sin) + middle
                vote.y = CELL_PX * (row + offset * vote.cos) + middle
                vote.width = USUAL_WIDTH_PX * math.exp(output[WIDTH * BEARINGS + bearing, y, x])
                vote.chance = 1 / (1 + math.exp(-output[bearing, y, x]))
                vote.clear = 1 / (1 + math.exp(-output[CLEAR * BEARINGS + bearing, y, x]))
                count += 1
    return count
