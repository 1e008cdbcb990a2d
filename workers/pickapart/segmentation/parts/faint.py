"""Matter that is too faint for the frame's threshold, told from shade and glare by its sharp border.

An edge is sharp if its steepest slope is steep for its own depth, so a faint part counts beside a bright one.
"""

from typing import NamedTuple

import cv2
import numpy as np

from pickapart.records.outlines import CELL
from pickapart.segmentation.parts.ground import Ground
from pickapart.segmentation.parts.relief import Relief
from pickapart.segmentation.parts.silhouettes import snap_borders

LEAST_DEVIATIONS, LEAST_SHARE, LEAST_LEVELS = 4.5, 0.06, 6.0
"""It differs from the ground by so many deviations, this share of the ground's level, and so many grey levels."""
FRINGE_CELLS = 3
"""Blur and glare reach so far from stronger matter."""
LEAST_BORDER_CELLS = 24
"""Of a border that is clear of stronger matter. Any less is dust, or the tip of a shadow."""
SHARP = 0.42
"""Slope over depth. A step under a blur of 1.3 px has 0.57, and the edge of a shadow, with 3 px, has 0.29."""
LEAST_SHARP_SHARE = 0.55
MOST_THINGS = 200
"""More than this are the pattern of the ground."""
_FRINGE = np.ones((2 * FRINGE_CELLS + 1,) * 2, np.uint8)


class Faint(NamedTuple):
    """Masks of what differs from the ground as most matter does, and of what differs the other way."""

    usual: np.ndarray
    opposite: np.ndarray
    threshold: float


def least_matter(ground: Ground) -> float:
    """The least difference from the ground that may be matter, in grey levels."""
    return max(LEAST_DEVIATIONS * ground.deviation, LEAST_SHARE * ground.mean, LEAST_LEVELS)


def faint_matter(pixels: np.ndarray, ground: Ground, relief: Relief, matter: np.ndarray) -> Faint | None:
    """What the mask `matter` lacks, if anything. All but `pixels` are in cells."""
    near: np.ndarray = cv2.dilate(matter, _FRINGE)
    threshold = least_matter(ground)
    if near.size - cv2.countNonZero(relief.between(-threshold, threshold) | near) < LEAST_BORDER_CELLS:
        return None
    masks = np.zeros((2, *matter.shape), np.uint8)
    for mask, sign in zip(masks, (1, -1), strict=True):
        beyond = relief.beyond(sign * threshold)
        borders = cv2.findContours(beyond & ~near, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
        borders = [border for border in borders if len(border) >= LEAST_BORDER_CELLS]
        for border in borders if len(borders) <= MOST_THINGS else []:
            if cv2.contourArea(border, oriented=True) > 0:  # a hole
                continue
            free = border[_is_free(border, near)]
            slopes = snap_borders(pixels, [free], CELL, threshold, (sign > 0) == relief.bright).contrast
            if len(free) < LEAST_BORDER_CELLS or len(slopes) < LEAST_SHARP_SHARE * len(free):
                continue
            x, y, width, height = cv2.boundingRect(border)
            left, top = max(x - FRINGE_CELLS, 0), max(y - FRINGE_CELLS, 0)
            window = np.s_[top : y + height + FRINGE_CELLS, left : x + width + FRINGE_CELLS]
            own = relief._replace(heights=relief.heights[window])
            thing = cv2.fillPoly(np.zeros_like(own.heights), [border], 255, offset=(-left, -top)) & beyond[window]
            depth = 2 * abs(cv2.mean(own.heights, thing & ~near[window])[0] - 128)
            if np.count_nonzero(slopes > SHARP * depth) > LEAST_SHARP_SHARE * len(free):
                mask[window] |= cv2.dilate(thing, _FRINGE) & own.beyond(sign * max(threshold, depth / 3))
    return Faint(masks[0], masks[1], min(threshold, relief.threshold)) if masks.any() else None


def _is_free(border: np.ndarray, near: np.ndarray) -> np.ndarray:
    """Which cells of a border lie against the ground: not against stronger matter, nor at the end of the frame."""
    (x, y), (rows, columns) = border[:, 0].T, near.shape
    within = (x > 0) & (y > 0) & (x < columns - 1) & (y < rows - 1)
    x, y = x.clip(1, columns - 2), y.clip(1, rows - 2)
    return within & (near[y - 1, x] | near[y + 1, x] | near[y, x - 1] | near[y, x + 1] == 0)
