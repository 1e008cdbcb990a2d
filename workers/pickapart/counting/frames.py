"""The counting frames: for each field, the part in which the ends of fibers are counted.

┌──────────────┬─┬──────────────┐
│ ┌────────────┼─┼────────────┐ │     A frame keeps a guard band from the border of what is in view, so that
│ │   first    │ │   second   │ │     enough shows of any fiber that ends in it. Fields that are joined have
│ └────────────┼─┼────────────┘ │     the band round the two together, and no place is in two frames.
└──────────────┴─┴──────────────┘
"""

import functools
from collections.abc import Mapping, Sequence

import shapely

from pickapart.counting.areas import polygons_of
from pickapart.counting.fields import Field
from pickapart.counting.fitness import FAR_MAGNIFICATION, magnification
from pickapart.counting.joining import RIM_PX, Links
from pickapart.counting.landmarks import CLOSER
from pickapart.counting.rules import LENGTH_DOUBT_PX

REPEATED = 0.9  # a field with so much of it in another adds nothing but the chance of counting a fiber twice
CORNER_SEGMENTS = 4
GRID_PX = 1 / 64  # on a grid, borders that all but coincide cannot make the geometry fail
SLIVER_PX = 2  # a narrower strip is left only because two tiles are not quite in line


def repeats(fields: Sequence[Field], others: Mapping[int, Field], links: Links, usual: Field) -> dict[int, str]:
    """Why some of `fields` add no place of their own, by their numbers. `others` has all that may be linked."""
    reasons: dict[int, str] = {}
    for field in fields:
        if not 1 / CLOSER < (times := magnification(field, usual)) < CLOSER:
            kind = "a close-up" if times > 1 else "an overview"
            shown = [others[n] for n in links[field.number] if 1 / CLOSER < magnification(others[n], usual) < CLOSER]
            if shown := [other for other in shown if _share_in(field, other, links) > 0]:
                reasons[field.number] = f"{kind} of {shown[0].name}"
            elif not 1 / FAR_MAGNIFICATION < times < FAR_MAGNIFICATION:
                reasons[field.number] = f"{kind}, at {times:.2g} times the sample's magnification"
    reasons = {number: reason for number, reason in reasons.items() if not others[number].edits.forced}
    # Of two detectors, the one that shows more of the fibers is kept.
    rest = [field for field in fields if field.number not in reasons]
    kept: dict[int, Field] = {}
    for field in sorted(rest, key=lambda field: (not field.edits.forced, -_traced_um(field))):
        earlier = (n for n in links[field.number] if n in kept and _share_in(field, others[n], links) > REPEATED)
        kept[field.number] = field if field.edits.forced else kept.get(next(earlier, -1), field)
        if kept[field.number] is not field:
            reasons[field.number] = f"the same place as {kept[field.number].name}"
    return reasons


def _traced_um(field: Field) -> float:
    return sum(fiber.length_px for fiber in field.found) * (field.result.pixel_size_um or 0)


def _share_in(field: Field, other: Field, links: Links) -> float:
    """The least that it may be."""
    shapes = (move.of_shape(other.area.shape) for move in links[field.number][other.number].moves)
    return min(float((field.area.shape & shape).area) for shape in shapes) / field.area.area_px


def frames_of(fields: Sequence[Field], links: Links, guard_um: float) -> dict[int, shapely.Geometry]:
    """By field number, in its pixels. A place that several show goes to the first."""
    by_number = {field.number: field for field in fields}
    frames: dict[int, shapely.Geometry] = {}
    inset, trimmed = functools.cache(_inset), functools.cache(_trimmed)  # most fields are alone, and of one shape
    for field in fields:
        size, shape = field.result.pixel_size_um or 1, field.area.shape
        guard = max(guard_um / size + LENGTH_DOUBT_PX, RIM_PX)
        near = {number: link for number, link in links[field.number].items() if number in by_number}
        if joined := [(link.move.of_shape(by_number[n].area.shape), link) for n, link in near.items() if link.move]:
            gap = max(link.slack_um for _, link in joined) / size / 2
            view = shapely.union_all([shape, *(each for each, _ in joined)]).buffer(gap, join_style="mitre")
            frame = _inset(view, gap + guard) & inset(shape, RIM_PX)
        else:
            frame = inset(shape, guard)
        for number, link in near.items():
            for move in link.moves if number in frames else ():
                frame = shapely.difference(polygons_of(frame), move.of_shape(frames[number]), grid_size=GRID_PX)
        frames[field.number] = trimmed(frame)
    return frames


def _inset(shape: shapely.Geometry, depth_px: float) -> shapely.Geometry:
    return shape.buffer(-depth_px, CORNER_SEGMENTS)


def _trimmed(frame: shapely.Geometry) -> shapely.Geometry:
    """Without slivers, and prepared for many points."""
    frame = polygons_of(frame).buffer(-SLIVER_PX / 2, join_style="mitre").buffer(SLIVER_PX / 2, join_style="mitre")
    shapely.prepare(frame := polygons_of(frame))
    return frame
