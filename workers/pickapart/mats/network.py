"""What the centre lines of a picture say by themselves: how often they cross, and how long the fibers are.

The mean of the lengths in view is too short, since the border cuts long fibers most. But wherever a frame is laid, it
holds on average one fiber's length for every two ends, whatever the fibers' size and shape. So the mean length is twice
the length in the frame over the ends in it.
"""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from pickapart.counting.areas import CountedArea
from pickapart.records.fibers import Fiber

GUARD_PX, GUARD_WIDTHS = 16, 3  # nearer to the border, a stub is not traced and a trace may stop short
MOST_COVER = 0.35  # the fibers' area over the picture's. Beyond this, most traces end by going under another fiber
LEAST_CONFIDENCE = 0.35  # the same holds if the mean chance that a trace is a whole fiber is under this
JOINED_PX, BLURRED_PX, BROKEN = 30, 4.5, 0.012
"""Two wires that meet nearly in line are traced as one, which loses two ends. That befalls an end if another lies in an
area so many pixels long and a fiber wide, and blur makes no fiber narrower than the second figure. And the third is the
share of crossings that break a trace, which adds two. They are set on simulated wires."""


class Network(NamedTuple):
    """Within a frame that keeps clear of the border. Sizes are in pixels."""

    area: float
    length: float
    crossings: int
    ends: float | None
    """Corrected for joined and broken traces. None if the ends of traces are not those of fibers."""


def network_of(fibers: Sequence[Fiber], view: CountedArea) -> Network:
    """There must be a fiber."""
    lengths, diameters, chances = np.array([(f.length_px, f.diameter_px, f.confidence) for f in fibers]).T
    width = statistics.median(diameters.tolist())
    guard = min(max(GUARD_PX, GUARD_WIDTHS * width), math.sqrt(view.area_px) / 10)
    frame = view.shape.buffer(-guard, join_style="mitre")
    if frame.is_empty:
        return Network(0, 0, 0, None)
    shapely.prepare(frame)
    lines = np.array([shapely.LineString(fiber.centerline) for fiber in fibers])
    length = float(shapely.length(shapely.intersection(lines, frame)).sum())
    hidden = lengths @ diameters > MOST_COVER * view.area_px or np.average(chances, weights=lengths) < LEAST_CONFIDENCE
    if hidden:
        lines = np.array([_carried_on(fiber, width) for fiber in fibers])
    crossings = int(shapely.contains_xy(frame, *_crossings(lines, width).T).sum()) if len(lines) > 1 else 0
    if hidden:
        return Network(frame.area, length, crossings, None)
    tips = np.array([(fiber.centerline[0], fiber.centerline[-1]) for fiber in fibers]).reshape(-1, 2)
    ends = int(shapely.contains_xy(frame, *tips.T).sum())
    joined = ends / frame.area * JOINED_PX * max(width, BLURRED_PX)
    return Network(frame.area, length, crossings, max(ends * (1 + joined) - 2 * BROKEN * crossings, 0))


def _carried_on(fiber: Fiber, reach: float) -> shapely.LineString:
    """So that it meets the fiber under which it goes."""
    line = np.array(fiber.centerline)
    onward = line[[0, -1]] - line[[1, -2]]
    line[[0, -1]] += reach * onward / np.maximum(np.hypot(*onward.T), 1e-9)[:, None]
    return shapely.LineString(line)


def _crossings(lines: np.ndarray, width: float) -> np.ndarray:
    """(n, 2). Those within half a width are one, as where both pieces of a broken trace meet the fiber on top."""
    from scipy.spatial import KDTree

    first, second = shapely.STRtree(lines).query(lines, "intersects")
    met = shapely.get_parts(shapely.intersection(lines[first[first < second]], lines[second[first < second]]))
    points = shapely.get_coordinates(shapely.centroid(met))
    return np.delete(points, KDTree(points).query_pairs(width / 2, output_type="ndarray")[:, 1], axis=0)


def stands_for(extents: np.ndarray, size: Sequence[int]) -> np.ndarray:
    """How many things each stands for that lies whole in a picture, from their (n, 2) widths and heights.

    It is one over the share of places where such a thing would miss the border (Miles and Lantuéjoul).
    """
    room = np.maximum(1 - extents / np.array(size), 0.2)  # or one that just fits would outweigh all the rest
    return 1 / room.prod(axis=1)
