"""What picking learns from a model: its pick point, points along its outline, and a map of distances from it."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from msgspec.structs import replace

from pickapart.config.grips import Tool
from pickapart.geometry.coverage import cover
from pickapart.geometry.curves import resample, signed_area
from pickapart.picking.fingers import Jaws, place_jaws
from pickapart.records.shape import Shape

MOST_CELLS = 400  # along a map's side; a larger model gets larger cells
MARGIN_CELLS = 10
STEPS_A_CELL = 4  # distances are stored as int8, in these steps
SAMPLE_STEP_PX = 2.5  # four to the longest gap that an outline may have
ROOMY = 0.85  # of the widest circle's radius: among such places, the nearest to the centroid balances best
NO_TOOL = Tool()

MODEL = np.dtype(
    [(name, np.int64) for name in ("first_sample", "end_sample", "first_cell", "columns", "rows")]
    + [(name, np.float64) for name in ("left", "top", "cell_px", "pick_x", "pick_y", "reach", "play")]
)


class Grip(NamedTuple):
    """The pick point in the model's pixels, and the radius of the widest circle around it that is all part."""

    x: float
    y: float
    radius_px: float


class Hold(NamedTuple):
    """A tool on a model."""

    tool: Tool
    grip: Grip
    fits: bool | None
    """None where the tool has neither a cup nor fingers."""
    jaws: Jaws | None = None


class Catalogue(NamedTuple):
    models: np.ndarray
    """One MODEL a shape. `reach` is from the pick point to the outline's farthest point."""
    samples: np.ndarray
    """(n, 4) float32: x, y, and the normal that points off the part."""
    distances: np.ndarray
    """The maps end to end, row by row: negative on the part."""


class _Map(NamedTuple):
    corner: np.ndarray
    cell_px: float
    distances: np.ndarray
    """In cells."""


def grip_of(shape: Shape, tool: Tool = NO_TOOL) -> Grip:
    return _grip(shape, _map(shape), tool)


def hold_of(shape: Shape, tool: Tool) -> Hold:
    return _hold(shape, _map(shape), tool)


def _hold(shape: Shape, grid: _Map, tool: Tool) -> Hold:
    grip = _grip(shape, grid, tool)
    if tool.fingers:
        rows, columns = (grid.distances < 0).nonzero()
        matter = grid.corner + np.column_stack([columns, rows]) * grid.cell_px
        jaws = place_jaws(tool.fingers, matter - grip[:2])
        return Hold(tool, grip, jaws.fits, jaws)
    return Hold(tool, grip, None if tool.cup is None else 2 * grip.radius_px >= tool.cup)


def teach_holds(shapes: Sequence[Shape], tools: Sequence[Tool]) -> tuple[list[Hold], Catalogue]:
    models, holds, samples, distances = np.zeros(len(shapes), MODEL), [], bytearray(), bytearray()
    sample = cell = 0
    for index, (shape, tool) in enumerate(zip(shapes, tools, strict=True)):
        grid = _map(shape)
        holds.append(_hold(shape, grid, tool))
        x, y, _ = holds[-1].grip
        if shape.marks and len(shape.rings) > 1:  # its holes may be print, or windows with something behind them
            grid = _map(shape := replace(shape, rings=shape.rings[:1]))
        own = np.vstack([_samples(ring, is_hole=nth > 0) for nth, ring in enumerate(shape.rings)])
        samples += own.astype(np.float32).tobytes()
        distances += np.rint(grid.distances * STEPS_A_CELL).clip(-127, 127).astype(np.int8).tobytes()
        reach = np.hypot(*(shape.rings[0] - (x, y)).T).max()
        end = sample + len(own)
        models[index] = (
            sample,
            end,
            cell,
            *grid.distances.shape[::-1],
            *grid.corner,
            grid.cell_px,
            x,
            y,
            reach,
            shape.play_px,
        )
        sample, cell = end, cell + grid.distances.size
    return holds, Catalogue(
        models, np.frombuffer(samples, np.float32).reshape(-1, 4), np.frombuffer(distances, np.int8)
    )


def _map(shape: Shape) -> _Map:
    low, extent = shape.rings[0].min(axis=0), np.ptp(shape.rings[0], axis=0)
    cell_px = max(1.0, float(extent.max()) / MOST_CELLS)
    corner, (columns, rows) = low - MARGIN_CELLS * cell_px, np.ceil(extent / cell_px).astype(int) + 2 * MARGIN_CELLS
    shares = np.zeros((rows, columns), np.float32)
    cover([(ring - corner) / cell_px for ring in shape.rings], (rows, columns)).paint(shares, 1)
    is_part = shares >= shares.max() / 2
    off, on = (cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 0) for mask in (~is_part, is_part))
    return _Map(corner, cell_px, np.where(is_part, 0.5 - on, off - 0.5))


def _grip(shape: Shape, grid: _Map, tool: Tool) -> Grip:
    if tool.offset is not None or tool.fingers:
        x, y = np.add(shape.centroid, tool.offset or (0, 0)).tolist()
        column, row = np.rint(((x, y) - grid.corner) / grid.cell_px).astype(int)
        is_mapped = 0 <= row < grid.distances.shape[0] and 0 <= column < grid.distances.shape[1]
        return Grip(x, y, max(-float(grid.distances[row, column]) * grid.cell_px, 0.0) if is_mapped else 0.0)
    centroid, widest = (shape.centroid - grid.corner) / grid.cell_px, -grid.distances.min()
    needed = min(max(ROOMY * widest, (tool.cup or 0) / 2 / grid.cell_px), widest)
    cells = np.argwhere(grid.distances <= -needed)[:, ::-1]
    nearest = cells[np.hypot(*(cells - centroid).T).argmin()]
    x, y = shape.centroid if np.abs(nearest - centroid).max() <= 0.5 else grid.corner + nearest * grid.cell_px
    return Grip(float(x), float(y), -float(grid.distances[nearest[1], nearest[0]]) * grid.cell_px)


def _samples(ring: np.ndarray, is_hole: bool) -> np.ndarray:
    points = resample(ring, SAMPLE_STEP_PX, closed=True)
    along = np.roll(points, -1, axis=0) - np.roll(points, 1, axis=0)
    along *= np.sign(signed_area(ring)) * (-1 if is_hole else 1) / np.maximum(np.hypot(*along.T), 1e-9)[:, None]
    return np.column_stack([points, along[:, 1], -along[:, 0]])
