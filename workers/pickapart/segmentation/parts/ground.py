"""The brightness of the bare belt all over a frame, under the objects too."""

import functools
import math
from typing import NamedTuple

import cv2
import numpy as np

from pickapart.kernels.lean import entry, inner

CELLS = 3000
"""The ground is fitted to about so many evenly spread pixels."""
LEAST_WALL = 0.04
"""A step between neighbouring cells of this share of the frame's range, or more, parts two regions."""
LIGHT_STEP = 0.15
"""Uneven light may change a bright ground by this share from one cell to the next, so there a wall must be higher."""
ROUGH_WALL = 0.15
"""Where the ground's own steps reach this share of the range, an object may fail to stand out all round."""
LEAST_BELT_SHARE = 0.35
"""Of the frame, for the bare stretch of a belt between rails. A bar that lies across the whole frame has less."""
DEVIATIONS_PER_MEDIAN = 1.48
"""A Gaussian's standard deviation over the median size of its values."""
LEAST_DEVIATION = 0.7
"""In grey levels: what rounding leaves of a clipped or drawn ground."""
_SQUARE = np.ones((3, 3), np.uint8)


class Ground(NamedTuple):
    level: np.ndarray
    """uint8, the size of the image."""
    deviation: float
    """Of the bare ground's pixels about that level: noise and pattern together."""
    rough: bool
    """Whether the ground's pattern rivals the contrast of objects."""
    mean: float
    """Of its level."""


def fit_ground(image: np.ndarray) -> Ground:
    """Of a uint8 image. The ground is the smooth region that has most of the border, and whatever is as bright."""
    rows, columns = image.shape
    step = math.isqrt(image.size // CELLS) + 1
    cells = image.take(_evenly(rows, step), axis=0).take(_evenly(columns, step), axis=1)
    darkest, brightest = cv2.minMaxLoc(image)[:2]
    smooth, like_border = np.empty((2, *cells.shape), bool)
    rise, fall = cv2.dilate(cells, _SQUARE) - cells, cells - cv2.erode(cells, _SQUARE)
    # The rise and the fall from a cell to its neighbours cancel on a slope of light, but not beside a step.
    kinks, counts = cv2.dilate(cv2.absdiff(rise, fall), _SQUARE), np.zeros((3, 256), np.int64)
    wall = _find_smooth(cells, rise + fall, kinks, brightest - darkest, smooth, like_border, counts)
    rough, bare = wall > ROUGH_WALL * (brightest - darkest), _bare_region(smooth, like_border)
    if rough:
        apart = np.abs(cells - np.float32(_median(cells[bare])))
        bare &= apart <= 2.5 * DEVIATIONS_PER_MEDIAN * _median(apart[bare])
    apart = np.abs(_spread(cells, bare) - cells)
    deviation = max(DEVIATIONS_PER_MEDIAN * _median(apart[bare]), LEAST_DEVIATION)
    level = cv2.convertScaleAbs(_spread(cells, apart <= max(2.5 * deviation, LEAST_WALL * (brightest - darkest))))
    return Ground(cv2.resize(level, (columns, rows)), deviation, rough, cv2.mean(level)[0])


@entry
def _find_smooth(
    cells: np.ndarray,
    steps: np.ndarray,
    kinks: np.ndarray,
    span: float,
    smooth: np.ndarray,
    like_border: np.ndarray,
    counts: np.ndarray,
) -> float:
    """Mark the cells with no wall beside them, and those of the border with its usual grey. Returns a wall's height."""
    rows, columns = cells.shape
    for row in range(rows):
        for column in range(columns):
            is_border = like_border[row, column] = not (0 < row < rows - 1 and 0 < column < columns - 1)
            counts[0, steps[row, column]] += 1
            counts[1, steps[row, column]] += is_border
            counts[2, cells[row, column]] += is_border
    wall = max(3.0 * min(_level_at(counts[0], 0.3), 1.5 * _level_at(counts[1], 0.5)), LEAST_WALL * span)
    usual = _level_at(counts[2], 0.5)
    for row in range(rows):
        for column in range(columns):
            height = max(min(LIGHT_STEP * cells[row, column], LIGHT_STEP * span), wall)
            smooth[row, column] = min(float(steps[row, column]), 2.0 * kinks[row, column]) <= height
            like_border[row, column] &= abs(cells[row, column] - usual) <= height
    return wall


@inner
def _level_at(counts: np.ndarray, share: float) -> float:
    """The quantile of a histogram."""
    total = seen = 0
    for count in counts:
        total += count
    for level in range(len(counts)):
        seen += counts[level]
        if seen > share * total:
            return float(level)
    return 0.0


@functools.lru_cache
def _evenly(length: int, step: int) -> np.ndarray:
    """The middles of stretches of about `step` pixels, but for the first and the last, which are on the border."""
    count = max(length // step, 2)
    places = np.arange(length, 2 * count * length, 2 * length, dtype=np.intp) // (2 * count)
    places[0], places[-1] = 0, length - 1
    return places


def _median(values: np.ndarray) -> float:
    """Reorders them."""
    values.partition(len(values) // 2)
    return float(values[len(values) // 2])


def _bare_region(smooth: np.ndarray, border: np.ndarray) -> np.ndarray:
    """The connected part of `smooth` that reaches `border` and has most cells, the border counting for half.

    Or else a belt between rails, which are then most of the border.
    """
    count, labels = cv2.connectedComponents(smooth.view(np.uint8), connectivity=4)
    best, widest = _best_regions(labels, border, np.zeros((2, count)))
    if not best:
        return border
    return labels == (widest if widest and _runs_through(labels == widest) else best)


@entry
def _best_regions(labels: np.ndarray, border: np.ndarray, cells: np.ndarray) -> tuple[int, int]:
    """The best that reaches the border, and a wider one that could be a belt; or 0. `cells` is room for counting."""
    on_border = 0
    for row in range(labels.shape[0]):
        run = 0
        for column in range(labels.shape[1]):
            label, run = labels[row, column], run + 1
            if border[row, column]:
                cells[1, label], on_border = cells[1, label] + 1, on_border + 1
            if column + 1 == labels.shape[1] or labels[row, column + 1] != label:
                cells[0, label], run = cells[0, label] + run, 0
    best, widest, most, cells[0, 0] = 0, 0, 0.0, 0
    for label in range(1, cells.shape[1]):
        merit = (cells[0, label] / labels.size + cells[1, label] / max(on_border, 1)) * (cells[1, label] > 0)
        best, most = (label, merit) if merit > most else (best, most)
        widest = label if cells[0, label] > cells[0, widest] else widest
    return best, widest * (cells[0, widest] > max(cells[0, best], LEAST_BELT_SHARE * labels.size))


def _runs_through(region: np.ndarray) -> bool:
    """Whether it reaches two opposite sides of the frame, one of them broadly, and neither of the other two."""
    across, down = sorted([region[[0, -1]].mean(axis=1), region[:, [0, -1]].mean(axis=0)], key=max)
    return not across.any() and down.min() > 0 and down.max() > LEAST_BELT_SHARE


def _spread(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """A local mean of the known values, which reaches further where none is near."""
    weights = known.view(np.uint8)
    near = cv2.boxFilter(cv2.merge([values * weights, weights]), cv2.CV_32F, (7, 7))
    level = np.empty(values.shape, np.float32)
    _weigh(near, cv2.blur(near, (21, 21)), *cv2.mean(near)[:2], level)
    return level


@entry
def _weigh(near: np.ndarray, far: np.ndarray, total: float, weight: float, level: np.ndarray) -> None:
    """Of three means, each a sum and a weight. Each counts only where the one before has next to no cells."""
    for row in range(level.shape[0]):
        for column in range(level.shape[1]):
            sums = near[row, column, 0] + 0.03 * far[row, column, 0] + 1e-4 * total
            level[row, column] = sums / (near[row, column, 1] + 0.03 * far[row, column, 1] + 1e-4 * weight)
