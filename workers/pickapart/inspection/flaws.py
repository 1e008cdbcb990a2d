"""One part's readings as flaws, holes, and what was not seen."""

import itertools
import math
from typing import NamedTuple

import cv2
import numpy as np

from pickapart.inspection.calipers import LEAST_FAR_SLOPE, measure_hole
from pickapart.inspection.edges import find_edges
from pickapart.inspection.gauges import STEP_PX, Curve, Pattern
from pickapart.inspection.readings import (
    BEYOND,
    COVERED,
    EMPTY,
    FILTER_PX,
    HIDDEN,
    JOINED,
    PROBE,
    READING,
    SHADED,
    SHORT,
    WITHIN,
    Room,
    fit_of,
    placed,
)
from pickapart.records.inspection import FlawKind

LONGEST_BLIND = 4
"""Probes in a row. A glint, a sharp corner or a point of contact blinds so many, and could hide no flaw to speak of."""
BOUNDED_SHARE = 0.6
"""Of the probes of a run. If fewer find where added matter ends, it is another object that touches the part."""
BRINK_PX = 2.0
GONE_SHARE, LEAST_FLAWED_SHARE = 0.75, 0.5
"""Of the probes of a hole. If so many find no edge it is not there, and if so many do it is measured. The second share
is enough to name its flaw."""
LEAST_MARK_PX = 12.0
"""A shorter gap in a mark is a glint, or wear."""
MARK_CLUSTER_SHARE = 0.3
"""Of the radius: missing marks this near to each other are one flaw."""
BEND_LENGTHS = 2.5
"""A bend puts one side out and the other in, along at least so many times its depth."""
RAYS = np.exp(2j * np.pi * np.arange(12) / 12)
HOLE_RAYS, SHADE_RAYS = 10, 6
"""A patch of the ground's grey is a hole if so many rays from it meet a sharp edge, and mere shade under the second."""
MOST_PATCHES = 20


class Found(NamedTuple):
    """A flaw, at a complex point of the model."""

    kind: FlawKind
    at: complex
    size: float
    length: float = 0.0
    normal: complex = 0j
    goes_on: bool = False
    """Added matter that goes on out of reach is another object, unless it is one side of a bend."""


class Measured(NamedTuple):
    number: int
    at: complex
    diameter: float


class Findings:
    def __init__(self, pattern: Pattern, room: Room, cover: np.ndarray, image: np.ndarray) -> None:
        self._pattern, self._probes, self._readings = pattern, pattern.gauge.probes, room.readings
        self.fit = fit = fit_of(room)
        self._scale, within, bare_spots, resized = abs(fit.zoom), fit.within, fit.bare_spots, fit.resized
        is_hidden = cover[: len(self._probes)] == COVERED
        # The less of a part shows, the less surely its size is known.
        is_resized = resized > pattern.gauge.tolerance and resized * (1 - is_hidden.mean()) > pattern.gauge.tolerance
        self.flaws = [Found("size", 0j, resized)] if is_resized else []
        self.holes: list[Measured] = []
        self.is_unseen = cover == COVERED
        """For each of the pattern's points."""
        is_off = room.readings["state"] != WITHIN if within < len(self._probes) else None
        self._has_stranger = False
        """Whether an object that was not found lies across the outline. Any added matter may then be its."""
        for curve in pattern.curves:
            runs = _runs(is_off[curve.probes], curve) if is_off is not None and is_off[curve.probes].any() else []
            if curve.ring > 0:
                self._judge_hole(curve, runs)
            elif curve.ring:
                self.flaws += filter(None, map(self._gap_in_mark, runs))
            else:
                self._has_stranger = any(self._is_crossed(run) for run in runs)
                self.flaws += filter(None, map(self._flaw_of, runs))
        if len(self.flaws) > 1:
            self.flaws = _with_bends(_with_marks_gathered(self.flaws, MARK_CLUSTER_SHARE * pattern.gauge.radius))
        self.flaws = [flaw for flaw in self.flaws if not flaw.goes_on]
        if bare_spots:
            self._judge_patches(len(self._probes) + np.flatnonzero(room.is_bare), cover, image)

    def in_frame(self, at: complex) -> complex:
        """Where a point of the model lies."""
        return placed.py_func(self.fit, at)  # type: ignore[attr-defined]

    def _is_crossed(self, run: np.ndarray) -> bool:
        counts = np.bincount(self._readings["state"][run], minlength=HIDDEN + 1).tolist()
        return counts[JOINED] > max(LONGEST_BLIND, (1 - BOUNDED_SHARE) * len(run)) and not counts[HIDDEN]

    def _flaw_of(self, run: np.ndarray) -> Found | None:
        readings = self._readings.take(run)
        counts, deviations = np.bincount(readings["state"], minlength=HIDDEN + 1).tolist(), readings["deviation"]
        if counts[SHORT] > 1 and counts[SHORT] >= counts[BEYOND]:
            state, kind = SHORT, "missing"
        elif (
            counts[BEYOND] > max(BOUNDED_SHARE * (len(run) - counts[SHORT] - counts[EMPTY]), 1)
            and not self._has_stranger
        ):
            state, kind = BEYOND, "added"
        elif counts[SHORT] > 1 or counts[EMPTY] > LONGEST_BLIND:
            state, kind = SHORT if counts[SHORT] > 1 else EMPTY, "missing"
        else:
            self.is_unseen[run] |= len(run) > LONGEST_BLIND or counts[BEYOND] > 1
            return None
        own = np.flatnonzero(readings["state"] == state)
        if state == EMPTY:
            probe = self._probes[run[own[len(own) // 2]]]
            return Found("missing", probe["at"], STEP_PX * len(own))
        deepest = own[np.abs(deviations[own]).argmax()]
        at, normal = self._probes[run[deepest]].item()[:2]
        facing = self._probes["normal"][run[own]].sum()
        depth = float(deviations[deepest])
        goes_on = depth > self._pattern.gauge.reach - BRINK_PX and counts[JOINED] > 0
        self.is_unseen[run] |= goes_on
        return Found(kind, at + normal * depth / 2, abs(depth), STEP_PX * len(run), facing, goes_on)  # type: ignore[arg-type]

    def _gap_in_mark(self, run: np.ndarray) -> Found | None:
        points = self._probes["at"][run[self._readings["state"][run] == EMPTY]]
        if STEP_PX * len(points) < max(LEAST_MARK_PX, 3 * self._pattern.gauge.tolerance):
            return None
        return Found("mark_missing", points.mean(), 2 * np.abs(points - points.mean()).max())

    def _judge_hole(self, curve: Curve, runs: list[np.ndarray]) -> None:
        probes, readings = self._probes[curve.probes], self._readings[curve.probes]
        flaws, states = list(filter(None, map(self._flaw_of, runs))), readings["state"]
        shown, growth, middle, taught_middle = measure_hole(probes, readings, self._scale)
        if shown < (LEAST_FLAWED_SHARE if flaws else GONE_SHARE) * len(states):
            is_gone = np.count_nonzero(states == JOINED) > GONE_SHARE * len(states) and (states != HIDDEN).all()
            is_gone &= not self._has_stranger
            self.flaws += [Found("hole_missing", probes["at"].mean(), curve.diameter)] if is_gone else flaws
            return
        diameter = self._scale * curve.diameter * math.sqrt(growth)
        if shown >= GONE_SHARE * len(states):
            self.holes.append(Measured(curve.ring, middle, diameter))
        if flaws:
            moved, grown = abs(middle - taught_middle), abs(diameter - self._scale * curve.diameter) / 2
            if max(moved, grown) > max(flaw.size for flaw in flaws) / 2:
                flaws = [Found("hole_moved" if moved > grown else "hole_size", middle, max(moved, grown))]
        self.flaws += flaws

    def _judge_patches(self, spots: np.ndarray, cover: np.ndarray, image: np.ndarray) -> None:
        """Of spots that have the ground's grey."""
        pattern, fit = self._pattern, self.fit
        points = pattern.points[spots]
        cells = np.rint((points - points[0]).view(float).reshape(-1, 2) / pattern.spot_step).astype(int)
        columns, rows = (cells - cells.min(axis=0)).T
        grid = np.zeros((rows.max() + 1, columns.max() + 1), np.uint8)
        grid[rows, columns] = 1
        labels = cv2.connectedComponents(grid)[1][rows, columns]
        rays, readings = np.zeros(len(RAYS), PROBE), np.zeros(len(RAYS), READING)
        rays["normal"], rays["step"] = RAYS, -LEAST_FAR_SLOPE * fit.gain * pattern.step
        for label in np.argsort(-np.bincount(labels)[1:])[:MOST_PATCHES] + 1:
            middle = points[labels == label].mean()
            radius = np.abs(points[labels == label] - middle).max() + pattern.spot_step
            if any(abs(flaw.at - middle) < flaw.size + flaw.length / 2 + radius for flaw in self.flaws):
                continue
            rays["at"] = self.in_frame(middle) + RAYS * radius / 2
            reach = math.ceil(radius / 2 + pattern.gauge.tolerance + pattern.spot_step)
            find_edges(image, rays, reach, readings, np.empty(2 * (reach + FILTER_PX) + 1))
            offsets = readings["offset"][readings["slope"] > 0]
            if len(offsets) >= HOLE_RAYS and cover[spots[labels == label]].max() < SHADED:
                self.flaws.append(Found("hole_extra", middle, max(float(radius + 2 * offsets.mean()), 1.0)))
            elif len(offsets) >= SHADE_RAYS:
                self.is_unseen[spots[labels == label]] = True


def _runs(is_off: np.ndarray, curve: Curve) -> list[np.ndarray]:
    """The numbers of the probes in each unbroken stretch of two or more."""
    places = np.flatnonzero(is_off)
    cuts = [0, *(np.flatnonzero(places[1:] - places[:-1] > 1) + 1).tolist(), len(places)]
    runs = [places[first:end] for first, end in itertools.pairwise(cuts)]
    if curve.ring >= 0 and len(runs) > 1 and is_off[0] and is_off[-1]:
        runs[0] = np.concatenate([runs.pop(), runs[0]])
    return [run + curve.probes.start for run in runs if len(run) > 1]


def _with_marks_gathered(flaws: list[Found], reach: float) -> list[Found]:
    kept: list[Found] = []
    for flaw in flaws:
        for nth, other in enumerate(kept):
            if flaw.kind == other.kind == "mark_missing" and (gap := abs(flaw.at - other.at)) < reach:
                size = max(flaw.size, other.size, gap + (flaw.size + other.size) / 2)
                kept[nth] = Found(flaw.kind, (flaw.at + other.at) / 2, size)
                break
        else:
            kept.append(flaw)
    return kept


def _with_bends(flaws: list[Found]) -> list[Found]:
    """A bend also carries away the holes and corners in its stretch, and those are no flaws of their own."""
    sides = sorted((flaw for flaw in flaws if flaw.length > flaw.size), key=lambda flaw: -flaw.size)
    for out in (flaw for flaw in sides if flaw.kind == "added"):
        for short in (flaw for flaw in sides if flaw.kind == "missing"):
            length, size = max(out.length, short.length), max(out.size, short.size)
            is_opposite = (out.normal * short.normal.conjugate()).real < 0 and abs(out.at - short.at) < 2 * length
            if is_opposite and length > BEND_LENGTHS * size:
                bend = Found("bend", (out.at + short.at) / 2, size, length)
                is_carried = [flaw.kind != "size" and abs(flaw.at - bend.at) <= 1.5 * length for flaw in flaws]
                return [bend, *(flaw for flaw, carried in zip(flaws, is_carried, strict=True) if not carried)]
    return flaws
