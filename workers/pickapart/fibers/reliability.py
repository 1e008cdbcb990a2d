"""Whether a field can be counted: how crowded it is, and how much of it the finds leave unexplained."""

import math

import cv2
import numpy as np

from pickapart.fibers.field import Field
from pickapart.fibers.ridges import PLAIN, SQUARE_PX, Ridge, Standard, unexplained_ridges
from pickapart.fibers.vetting import Vetted

CROWDED_COVER = 0.3
"""The fibers' area over the field's. Beyond this a fiber meets another about every five widths."""
CROWDED_DENSITY = 0.028
"""Their length over the field's area, in 1/px. Beyond this even the thinnest meets another about every 50 px."""
CROWDED_SIDES = 8.0
"""Their length in sides of the field. With less there are too few crossings to lose count, however wide they are."""
UNEXPLAINED_SHARE, UNEXPLAINED_SIDES = 0.25, 0.4
"""A field is unreliable if over this share of its lines' length is unexplained, and that is so many of its sides."""
FRACTION_BITS = 4
STRIDE = 4
"""So many of a line's points make one straight stroke."""

Band = tuple[np.ndarray, float]
"""A centre line and its width."""


def is_crowded(vetted: list[Vetted], ridges: list[Ridge], area: float) -> bool:
    """Ridges add their length, since in a packed field the network is sure of few lines."""
    length = sum(each.real * each.length for each in vetted) + sum(ridge.length for ridge in ridges)
    cover = sum(each.real * each.length * each.width for each in vetted)
    return (cover > CROWDED_COVER * area or length > CROWDED_DENSITY * area) and length > CROWDED_SIDES * math.sqrt(
        area
    )


def is_unreliable(found: list[Vetted], ridges: list[Ridge], area: float) -> bool:
    left = sum(ridge.length for ridge in ridges)
    whole = left + sum(each.length for each in found)
    return left > max(UNEXPLAINED_SHARE * whole, UNEXPLAINED_SIDES * math.sqrt(area))


def left_unexplained(field: Field, found: list[Vetted], standard: Standard = PLAIN) -> list[Ridge]:
    explained = _painted(
        field.pixels.shape, [(each.run[:, :2], each.width) for each in found], bool(standard.clearance)
    )
    if field.excluded is not None:
        explained |= field.excluded[::SQUARE_PX, ::SQUARE_PX]
    return unexplained_ridges(field.pixels, explained, standard)


def outlines_of(field: Field, ridges: list[Ridge]) -> list[np.ndarray]:
    """Rings round the ridges, in pixels. Ridges that touch share one."""
    if not ridges:
        return []
    painted = _painted(field.pixels.shape, [(ridge.line, ridge.width) for ridge in ridges], spare_squares=3)
    rings = cv2.findContours(painted, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return [SQUARE_PX * (cv2.approxPolyDP(ring, 1, closed=True)[:, 0] + 0.5) - 0.5 for ring in rings]


def _painted(shape: tuple[int, ...], bands: list[Band], spare_squares: int) -> np.ndarray:
    squares = np.zeros([-(-side // SQUARE_PX) for side in shape], np.uint8)
    for line, width in bands:
        points = ((np.concatenate([line[:-1:STRIDE], line[-1:]]) + 0.5) / SQUARE_PX - 0.5) * 2**FRACTION_BITS
        thickness = math.ceil(width / SQUARE_PX) + spare_squares
        cv2.polylines(squares, [points.astype(np.int32)], False, (1,), thickness, cv2.LINE_8, FRACTION_BITS)
    return squares
