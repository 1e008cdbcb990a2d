"""Excluded areas as rings and as pixels.

Rings are in the whole frame's pixels, whose centres are at integers, and are read by the even-odd rule. A pixel is
excluded if its centre is, so the rings' area is about the count of their pixels.
"""

import cv2
import numpy as np

from pickapart.kernels import kernel
from pickapart.records.frame import Region, Ring

SLACK_PX = 1.3  # the stairs of a slanted edge stray a pixel from it, and need no corners


def excluded_mask(region: Region, excluded: list[Ring]) -> np.ndarray | None:
    """(height, width) bool, true where the region is not the specimen. None if there are no rings."""
    rings = [np.array(ring, float) - region[:2] for ring in excluded if len(ring)]
    if not rings:
        return None
    starts, ends = np.vstack(rings), np.vstack([np.roll(ring, -1, axis=0) for ring in rings])
    mask = np.zeros((region[3], region[2]), bool)
    _paint(mask, np.sort(_crossings(starts, ends, *mask.shape)))
    return mask


@kernel
def _crossings(starts: np.ndarray, ends: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """For each row that each edge crosses, the first pixel past the edge, as row × (columns + 1) + column."""
    places = []
    for edge in range(len(starts)):
        x, y = starts[edge, 0], starts[edge, 1]
        first, stop = np.ceil(min(y, ends[edge, 1])), np.ceil(max(y, ends[edge, 1]))
        for row in range(max(int(first), 0), min(int(stop), rows)):
            column = np.ceil(x + (row - y) * (ends[edge, 0] - x) / (ends[edge, 1] - y))
            places.append(row * (columns + 1) + min(max(int(column), 0), columns))
    return np.array(places)


@kernel
def _paint(mask: np.ndarray, crossings: np.ndarray) -> None:
    pitch = mask.shape[1] + 1
    for pair in range(0, len(crossings), 2):
        mask[crossings[pair] // pitch][crossings[pair] % pitch : crossings[pair + 1] % pitch] = True


def rings_around(mask: np.ndarray, left: int, top: int) -> list[Ring]:
    """Few-cornered rings for a bool mask whose first pixel is at `left`, `top`. Gaps of one pixel close."""
    # Outlines of the pixels' corners run along their edges; outlines of the pixels would run half a pixel inside.
    padded = cv2.copyMakeBorder(mask.view(np.uint8), 0, 1, 0, 1, cv2.BORDER_CONSTANT, value=0)
    corners = cv2.dilate(padded, np.ones((2, 2), np.uint8))
    rings = []
    for outline in cv2.findContours(corners, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        exact = _squared(outline[:, 0], corners)
        few = cv2.approxPolyDP(exact, SLACK_PX, True)[:, 0]
        rings.append([(x + left - 0.5, y + top - 0.5) for x, y in (few if len(few) > 3 else exact).tolist()])
    return rings


def _squared(outline: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """With the inner corners put back, which the tracing cuts."""
    following = np.roll(outline, -1, axis=0)
    cut = np.flatnonzero((abs(following - outline) == 1).all(axis=1))
    one, other = (
        np.column_stack([outline[cut, 0], following[cut, 1]]),
        np.column_stack([following[cut, 0], outline[cut, 1]]),
    )
    return np.insert(outline, cut + 1, np.where(corners[one[:, 1], one[:, 0], None] > 0, one, other), axis=0)
