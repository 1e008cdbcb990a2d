"""Each found object as rings in its frame, and as the pixels within them."""

from collections.abc import Mapping

import numpy as np
import shapely

from pickapart.geometry.coverage import cover
from pickapart.geometry.poses import transform_points
from pickapart.records.fibers import Fiber
from pickapart.records.result import Result
from pickapart.records.shape import Shape

LEAST_DIAMETER_PX = 0.1  # so that a fiber whose width could not be read still has an outline


def outlines_of(result: Result, shapes: Mapping[str, Shape]) -> list[list[np.ndarray]]:
    """For each part or fiber, its outer ring and then its holes. A part's are its whole model's, at its pose."""
    parts = [
        [transform_points(part.transform, ring) for ring in shapes[part.model].rings] for part in result.parts or ()
    ]
    return parts + [_rings_of(fiber) for fiber in result.fibers or ()]


def _rings_of(fiber: Fiber) -> list[np.ndarray]:
    """A fiber that crosses itself has a hole."""
    line, radius = shapely.LineString(fiber.centerline), max(fiber.diameter_px, LEAST_DIAMETER_PX) / 2
    body = line.buffer(radius, quad_segs=2, cap_style="flat" if line.length else "round")
    body = max(shapely.get_parts(body), key=lambda piece: piece.area)
    return [shapely.get_coordinates(ring)[:-1] for ring in shapely.get_rings(body)]


def mask_of(rings: list[np.ndarray], shape: tuple[int, ...]) -> tuple[tuple[slice, slice], np.ndarray]:
    """A window of a frame of (rows, columns), and which of its pixels are at least half within the rings.

    An object that fills no pixel keeps those that it covers half as well as its best.
    """
    patch = cover(rings, (shape[0], shape[1]))
    return patch.window, patch.alpha > 0.499 * max(patch.alpha.max(initial=0), 1e-3)
