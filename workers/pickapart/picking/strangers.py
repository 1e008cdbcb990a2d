"""Edges that lie on no found part's outline. They limit a part's clearance, and may touch it or lie on it."""

import math
from typing import Any

import numpy as np

from pickapart.kernels.lean import inner
from pickapart.picking.lookups import FAR, SHADOW_PX, Evidence, distance_from, is_matter
from pickapart.records.outlines import CELL

JUNCTION_PX = 6.0  # beyond the slack: where objects meet, a traced edge can stop this short of another
RUN_ON = 8  # points by which a strange edge is followed past its end, where it may only be crossing another outline
GLINT_PX = 25.0  # an edge within a part that is no longer is a glint or a scratch
FAINT = 0.4  # of the contrast of the parts' outlines: a fainter edge is texture, unless it borders matter


@inner
def mind_strangers(scene: Evidence, parts: np.ndarray, distances: np.ndarray, is_strange: np.ndarray) -> None:
    """`is_strange` has room for a flag a point."""
    points, normals, starts, matter = scene.points, scene.normals, scene.starts, scene.matter
    owner = 0
    outline_contrast = outline_points = 0.0
    for index in range(len(points)):
        x, y = float(points[index, 0]), float(points[index, 1])
        is_strange[index] = True
        for _ in range(len(parts)):  # from the part that had the last point, which nearly always has this one
            if abs(distance_from(parts[owner], distances, x, y)) <= parts[owner].slack + 1:
                is_strange[index] = False
                outline_contrast, outline_points = outline_contrast + scene.contrast[index], outline_points + 1
                break
            owner = owner + 1 if owner + 1 < len(parts) else 0
    for chain in range(len(starts) - 1):
        start, stop = int(starts[chain]), int(starts[chain + 1])
        first = start + 0
        for end in range(start, stop + 1):
            if end < stop and is_strange[end]:
                continue
            solid = 0
            for index in range(first, end):
                x, y = float(points[index, 0]), float(points[index, 1])
                across_x, across_y = CELL * float(normals[index, 0]), CELL * float(normals[index, 1])
                is_border = is_matter(matter, x + across_x, y + across_y) != is_matter(
                    matter, x - across_x, y - across_y
                )
                solid += is_border or scene.contrast[index] * outline_points > FAINT * outline_contrast
            if 2 * solid > end - first:
                for part in parts:
                    _mind_stretch(
                        part, distances, points, first, end, max(first - RUN_ON, start), min(end + RUN_ON, stop)
                    )
            first = end + 1


@inner
def _mind_stretch(
    part: Any, distances: np.ndarray, points: np.ndarray, first: int, end: int, before: int, after: int
) -> None:
    """The stretch is `points[first:end]`, and `points[before:after]` with its run-on."""
    nearest, farthest, deepest, least = FAR, -FAR, FAR, part.clearance**2
    for index in range(before, after):
        x, y = float(points[index, 0]), float(points[index, 1])
        distance = distance_from(part, distances, x, y)
        if index <= first or index >= end - 1:
            nearest = min(nearest, abs(distance))
        if first <= index < end and distance > 0:
            least, farthest = min(least, (x - part.x) ** 2 + (y - part.y) ** 2), max(farthest, distance)
        deepest = min(deepest, distance)
    if deepest < -part.slack - SHADOW_PX:
        length = 0.0
        for index in range(first + 1, end):
            length += math.hypot(points[index, 0] - points[index - 1, 0], points[index, 1] - points[index - 1, 1])
        part.marks += length if length > GLINT_PX else 0.0
    if farthest > part.slack + SHADOW_PX:
        part.clearance = math.sqrt(least)
        part.touches_unknown |= nearest <= part.slack + JUNCTION_PX
