"""An inspection for each part of a frame."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from msgspec.structs import replace

from pickapart.geometry.curves import resample
from pickapart.inspection.calipers import look_up, measure, measure_hole
from pickapart.inspection.covers import CELL_PX, Footprint, map_cover
from pickapart.inspection.flaws import Findings
from pickapart.inspection.gauges import Pattern, Reference, learn_pattern
from pickapart.inspection.readings import EMPTY, JOINED, WITHIN, Room, new_room
from pickapart.records.inspection import ALL_ZONES, Flaw, Hole, Inspection, Verdict
from pickapart.records.parts import Part
from pickapart.records.shape import Shape

CORNER_STEP_PX = 4
LEAST_SHOWN_SHARE = 0.25
"""Of a part's edges must be where they belong. Less fixes its pose too poorly to hold the rest against it."""
GUARD_SHARE = 0.1
"""A deviation within this share of the tolerance proves neither verdict: the gauge maker's tenth."""
AGREEING_PX = 2.0
LEAST_AGREEING_SHARE, MOST_JOINED_SHARE = 0.5, 0.1
"""A doubtful find is a flawed part if the first share of its edges are within that distance, or the tolerance, and
under the second lie within a larger object."""


class Shot(NamedTuple):
    """One frame."""

    image: np.ndarray
    """uint8 grey."""
    border: np.ndarray
    """(n, 2) float32, around what the camera sees."""
    is_lit: bool
    """Whether it shows more than silhouettes."""


class Inspector:
    """Inspects the models that have a reference. Threads may share one. `pixel_mm` gives sizes in millimetres too."""

    def __init__(
        self, shapes: Mapping[str, Shape], references: Mapping[str, Reference], pixel_mm: float | None = None
    ) -> None:
        self._patterns = {name: learn_pattern(shapes[name], reference) for name, reference in references.items()}
        self._pixel_mm = pixel_mm
        self._corners = {}
        for name, shape in shapes.items():
            rings = [resample(ring, CORNER_STEP_PX, closed=True) for ring in shape.rings]
            self._corners[name] = np.vstack(rings)[:, None], np.cumsum([0, *map(len, rings)]).tolist()

    def warm(self) -> None:
        for pattern in list(self._patterns.values())[:1]:
            room, cover = new_room(pattern.gauge), np.zeros(len(pattern.points), np.uint8)
            room.fit["zoom"], room.fit["mirror"] = 1, 1
            measure(np.zeros((8, 8), np.uint8), pattern.gauge, cover, room)
            measure_hole(pattern.gauge.probes, room.readings, 1.0)
            look_up(np.zeros((1, 1), np.uint8), pattern.points[:0], room.fit, 0j, CELL_PX, cover)

    def add_inspections(self, parts: Sequence[Part], shot: Shot) -> list[Part]:
        inspected, footprints = [], [self._footprint(part) for part in parts]
        for part, own in zip(parts, footprints, strict=True):
            if pattern := self._patterns.get(part.model):
                room, cover = _measured(pattern, part, own, footprints, shot)
                findings = Findings(pattern, room, cover, shot.image)
                part = replace(part, inspection=self._inspection(part, room, findings))
            inspected.append(part)
        return inspected

    def likeness(self, part: Part, others: Sequence[Part], shot: Shot) -> float:
        """The share of a doubtful find's edges that are where they belong, if it is a flawed part; or else 0."""
        if not (pattern := self._patterns.get(part.model)):
            return 0.0
        room, _ = _measured(pattern, part, self._footprint(part), list(map(self._footprint, others)), shot)
        states, offsets = room.readings["state"], np.abs(room.readings["offset"])
        agreeing = np.count_nonzero((states == WITHIN) | ((states < EMPTY) & (offsets < AGREEING_PX))) / len(states)
        is_own = np.count_nonzero(states == JOINED) < MOST_JOINED_SHARE * len(states)
        return float(agreeing) * bool(agreeing > LEAST_AGREEING_SHARE and is_own)

    def _footprint(self, part: Part) -> Footprint:
        corners, ends = self._corners[part.model]
        cells = np.rint(cv2.transform(corners, np.divide(part.transform, CELL_PX))).astype(np.int32)
        return Footprint([cells[first:end] for first, end in itertools.pairwise(ends)], cv2.boundingRect(cells))

    def _inspection(self, part: Part, room: Room, findings: Findings) -> Inspection:
        pattern, fit = self._patterns[part.model], findings.fit
        within, deviation = fit.within, fit.deviation
        unseen = int(np.bitwise_or.reduce(pattern.zones[findings.is_unseen]))
        if within < LEAST_SHOWN_SHARE * len(room.readings) and unseen:
            return Inspection(verdict="unsure", deviation_px=0.0, deviation_mm=self._mm(0), unseen=ALL_ZONES)
        is_in_doubt = max(deviation, fit.resized) > (1 - GUARD_SHARE) * pattern.gauge.tolerance or (
            part.pick and part.pick.overlaid
        )
        if is_in_doubt and not findings.flaws:
            unseen = ALL_ZONES

        def place(at: complex) -> dict[str, float]:
            at = findings.in_frame(at)
            return {"x": round(at.real, 3), "y": round(at.imag, 3)}

        flaws = [
            Flaw(kind=flaw.kind, **place(flaw.at), size_px=round(float(flaw.size), 2), size_mm=self._mm(flaw.size))
            for flaw in sorted(findings.flaws, key=lambda flaw: -flaw.size)
        ]
        holes = [
            Hole(number=number, **place(at), diameter_px=round(diameter, 3), diameter_mm=self._mm(diameter))
            for number, at, diameter in findings.holes
        ]
        deviation = max(flaws[0].size_px, pattern.gauge.tolerance) if flaws else deviation
        verdict: Verdict = "bad" if flaws else "unsure" if unseen else "good"
        return Inspection(
            verdict=verdict,
            deviation_px=round(deviation, 2),
            deviation_mm=self._mm(deviation),
            flaws=flaws,
            holes=holes,
            unseen=unseen,
        )

    def _mm(self, pixels: float) -> float | None:
        return round(float(pixels) * self._pixel_mm, 4) if self._pixel_mm else None


def _measured(
    pattern: Pattern, part: Part, own: Footprint, footprints: list[Footprint], shot: Shot
) -> tuple[Room, np.ndarray]:
    """Also gives what covers each point of the pattern."""
    room, cover = new_room(pattern.gauge), np.zeros(len(pattern.points), np.uint8)
    fit, zoom = room.fit[0], complex(part.transform[1][1], -part.transform[0][1])
    fit["zoom"], fit["shift"], fit["mirror"] = zoom, complex(part.x, part.y), -1 if part.flipped else 1
    others = [each for each in footprints if each is not own]
    if covered := map_cover(own, others, pattern.gauge.reach, shot.border, shot.is_lit):
        look_up(covered[0], pattern.points, room.fit, covered[1], CELL_PX, cover)
    measure(shot.image, pattern.gauge, cover, room)
    return room, cover
