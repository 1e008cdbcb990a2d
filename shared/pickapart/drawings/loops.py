"""Loose curves to closed loops, and loops to parts. Messages give places in the drawing's own coordinates."""

from collections import defaultdict
from collections.abc import Iterable

import cv2
import numpy as np
from scipy.spatial import KDTree

from pickapart.records.errors import UsageError

SAME_POINT = 1e-7  # of the drawing's size: rounding in the file
WIDEST_GAP = 5e-4  # of the drawing's size: half a pixel for a part 1,000 px long
MAX_LOOPS = 2_000
PLACES_NAMED = 6
PROBES = 32  # points of a loop that are tried against another

Rings = list[np.ndarray]
"""One part: its outline, then its holes. No ring repeats its first point."""


def find_parts(curves: list[np.ndarray]) -> list[Rings]:
    """The parts that the curves enclose, largest first. Raises UsageError where an outline is open or crosses."""
    points = np.vstack(curves)
    corner, size = points.min(axis=0), float(np.ptp(points, axis=0).max()) or 1.0
    loops = _close(_distinct(curves, corner, size), corner, size)
    if len(loops) > MAX_LOOPS:
        raise UsageError(f"the drawing has {len(loops):,} closed loops, and the limit is {MAX_LOOPS:,}")
    return _nest(loops, corner, size)


def describe_parts(parts: list[Rings]) -> str:
    boxes = [(rings[0].min(axis=0), rings[0].max(axis=0)) for rings in parts]
    return _list(
        f"{number}: {high[0] - low[0]:.4g}×{high[1] - low[1]:.4g} around {_place((low + high) / 2)}"
        for number, (low, high) in enumerate(boxes, 1)
    )


def _place(point: np.ndarray) -> str:
    return "({:.6g}, {:.6g})".format(*(point.round(4) + 0.0))


def _list(items: Iterable[str]) -> str:
    words = list(items)
    rest = f" and {len(words) - PLACES_NAMED} more" if len(words) > PLACES_NAMED else ""
    return "; ".join(words[:PLACES_NAMED]) + rest


def _grid(points: np.ndarray, corner: np.ndarray, size: float) -> list[tuple[int, int]]:
    return list(map(tuple, np.rint((points - corner) / (size * SAME_POINT)).astype(np.int64).tolist()))


def _distinct(curves: list[np.ndarray], corner: np.ndarray, size: float) -> list[np.ndarray]:
    """Without the copies that lie exactly on another curve, in either direction, and without dots."""
    kept = {}
    for curve in curves:
        low, high, *ends = _grid(np.array([curve.min(axis=0), curve.max(axis=0), curve[0], curve[-1]]), corner, size)
        if low != high:
            middle = _grid((curve[(len(curve) - 1) // 2] + curve[len(curve) // 2])[None] / 2, corner, size)[0]
            kept[low, high, *(() if ends[0] == ends[1] else (middle, *sorted(ends)))] = curve
    return list(kept.values())


def _pair_ends(curves: list[np.ndarray], corner: np.ndarray, size: float) -> dict[int, int]:
    """Which end meets which. The ends of curve k are 2k and 2k + 1."""
    ends = np.array([curve[[0, -1]] for curve in curves]).reshape(-1, 2)
    partner: dict[int, int] = {}
    meeting = defaultdict(list)
    for end, cell in enumerate(_grid(ends, corner, size)):
        meeting[cell].append(end)
    for group in meeting.values():
        closed = [end for end in group if end ^ 1 in group]
        partner |= {end: end ^ 1 for end in closed}
        others = [end for end in group if end not in partner]
        if len(others) > 2:
            raise UsageError(f"the outline branches: {len(others)} curves meet at {_place(ends[others[0]])}")
        if len(others) == 2:
            partner |= {others[0]: others[1], others[1]: others[0]}
    loose = [end for end in range(len(ends)) if end not in partner]
    if loose:
        gaps, nearest = KDTree(ends[loose]).query(ends[loose], k=4, distance_upper_bound=size * WIDEST_GAP)
        for _, one, rank in sorted((gaps[row, rank], row, rank) for row, rank in np.argwhere(np.isfinite(gaps))):
            first, second = loose[one], loose[nearest[one, rank]]
            if first != second and first not in partner and second not in partner:
                partner |= {first: second, second: first}
    if unmet := [end for end in loose if end not in partner]:
        raise UsageError(f"the outline is open: curves end in nothing at {_list(_place(ends[end]) for end in unmet)}")
    return partner


def _close(curves: list[np.ndarray], corner: np.ndarray, size: float) -> list[np.ndarray]:
    partner, loops = _pair_ends(curves, corner, size), []
    unused = set(range(len(curves)))
    for first in range(len(curves)):
        end, pieces = 2 * first, []
        while end // 2 in unused:
            unused.remove(end // 2)
            pieces.append((curves[end // 2][::-1] if end % 2 else curves[end // 2])[:-1])
            end = partner[end ^ 1]
        if sum(map(len, pieces)) >= 3:
            loops.append(np.vstack(pieces))
    return loops


def _nest(loops: list[np.ndarray], corner: np.ndarray, size: float) -> list[Rings]:
    """A loop in a part is a hole. A loop in a hole, or in nothing, is another part."""
    scaled = [((loop - corner) / size).astype(np.float32) for loop in loops]
    areas = np.array([cv2.contourArea(loop) for loop in scaled])
    order = [index for index in np.argsort(-areas, kind="stable") if areas[index] > SAME_POINT**2]
    if not order:
        raise UsageError("the drawing's curves enclose no area")
    lows, highs = (np.array([limit(scaled[index], axis=0) for index in order]) for limit in (np.min, np.max))
    parts: dict[int, Rings] = {}
    for rank, index in enumerate(order):
        holder = None
        for larger in np.flatnonzero(((lows[:rank] < highs[rank]) & (highs[:rank] > lows[rank])).all(axis=1))[::-1]:
            probes = np.linspace(0, len(loops[index]), PROBES, endpoint=False).astype(int)
            depths = np.array([cv2.pointPolygonTest(scaled[order[larger]], scaled[index][at], True) for at in probes])
            if depths.max() > WIDEST_GAP and depths.min() < -WIDEST_GAP:
                raise UsageError(f"two loops cross near {_place(loops[index][probes[np.abs(depths).argmin()]])}")
            if depths.max() > -depths.min():
                holder = order[larger]
                break
        if holder in parts:
            parts[holder].append(loops[index])
        else:
            parts[index] = [loops[index]]
    return list(parts.values())
