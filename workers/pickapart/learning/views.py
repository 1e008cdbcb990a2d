"""The squares of a lab's fields that the network practises on: warped, and laid over one another, at random."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from pickapart.fibers.eyes import Eyes, in_colour
from pickapart.geometry.curves import resample
from pickapart.geometry.sleeves import Course
from pickapart.learning.courses import smooth_line, width_and_sign
from pickapart.learning.labels import LabelledField
from pickapart.learning.targets import KNOWN, WIDEST_PX, Example, Marked, targets_of
from pickapart.records.traces import Traces
from pickapart.segmentation.fibers.fields import hue_levels
from pickapart.segmentation.fibers.levels import HIGHEST, LINEAR_BELOW, local_levels
from pickapart.segmentation.fibers.network import CELL_PX, PRESENCE
from pickapart.segmentation.fibers.pyramid import pyramid, without_thin
from pickapart.segmentation.fibers.specimen import excluded_mask, specimen_pixels

SIDE_PX = 128  # four of the network's largest strides: a larger square is mostly bare ground
LEVEL_STEP = HIGHEST / 127  # levels are kept in a byte, as the network reads them
FIBER, MISTAKE = range(2)
FIRST_SHARES, SECOND_SHARES = (0.5, 0.3, 0.2), (0.3, 0.2, 0.5)
"""How often a square is taken round each of those, or anywhere; and the same for the square that is laid over it."""
OVERLAID_SHARE = 0.8
"""So each fiber is seen on every ground. Without it, the few grounds that they lie on are learnt by heart."""
MOST_OVERLAID = 3  # a square with more fibers has variety enough, and marking them takes most of its time
ZOOM_SPREAD, STRETCH_SPREAD, GAIN_SPREAD, HUE_SPREAD = 0.5, 0.2, 0.15, 0.3  # logs, and radians
UNTURNED_SHARE = 0.3  # turning by any angle smooths the noise, which the network must also see as it is
GREY_SHARE = 0.1  # so that it can do without colour, and be asked whether that helps
COARSE_SHARE = 0.25  # of the mistakes come from the reduced levels, whose lines are few and wide
NARROWEST_PX, NARROWEST_COARSE_PX = 1.4, 5.0
"""The network marks fibers from the first width on. A reduced level answers for them from about the second."""
OFF_CENTRE = 0.35
BORDER_PX = 4.0  # and a radius: a label that ends so near to the border is no end of a fiber


class Square(NamedTuple):
    levels: np.ndarray
    """(rows, columns, planes)."""
    fibers: list[Marked]
    known: np.ndarray
    """For each cell."""


class Study:
    """A labelled field as the network sees it. Places are those of the analysed region."""

    def __init__(self, field: LabelledField, colour: bool) -> None:
        self.field = field
        grey, traces = Eyes().trace(field.image, field.frame.region, field.mask)
        self.region, (x, y, width, height) = traces.region, traces.region
        hues = hue_levels(in_colour(field.image) if colour else None, traces.region, traces.excluded)
        pixels = pyramid(specimen_pixels(grey, traces.region, traces.excluded))
        self.zooms, self.thin = [lines.zoom for lines in traces.levels], [lines.thin for lines in traces.levels]
        self.levels = [
            np.rint(np.dstack([local_levels(without_thin(level, thin)), *hues.get(zoom, ())]) / LEVEL_STEP).astype(
                np.int8
            )
            for (zoom, level), thin in zip(pixels, self.thin, strict=True)
        ]
        excluded = excluded_mask(traces.region, traces.excluded)
        self.specimen = np.ones((height, width), bool) if excluded is None else ~excluded
        self.known = self.specimen.astype(np.uint8)
        self.fibers: list[Marked] = []
        self.diameters: list[float] = []
        """Of each label: the person's, or our estimate."""
        for fiber in field.fibers or ():
            line = smooth_line(np.array(fiber.centerline) - (x, y))
            diameter, sign = width_and_sign(line, pixels[0][1], traces.levels)
            self.diameters.append(diameter := fiber.diameter_px or diameter)
            if fiber.doubtful:
                cv2.polylines(self.known, [line.astype(np.int32)], False, (0,), int(diameter + 2 * CELL_PX))
            elif len(line) > CELL_PX:
                course = Course(line, diameter)
                cut = self._is_cut(course, 0), self._is_cut(course, -1)
                self.fibers.append(Marked(course, np.ones(len(line)), sign, cut))
        boxes = [(each.course.points.min(axis=0), each.course.points.max(axis=0)) for each in self.fibers]
        self._boxes = np.reshape(boxes, (-1, 2, 2))
        self.traced = [np.empty((0, 2)) for _ in self.zooms]
        """For each level, where a network has seen lines. Those that have no label are its mistakes."""
        self.note(traces, 1)

    def note(self, traces: Traces, weight: int) -> None:
        self.traced = [
            np.concatenate([places, *[lines.stations[:, :2]] * weight])
            for places, lines in zip(self.traced, traces.levels, strict=True)
        ]

    def _is_cut(self, course: Course, end: int) -> bool:
        """Whether its first end (0) or its last (-1) lies on the border of the specimen."""
        x, y = course.points[end] + (BORDER_PX + course.diameter / 2) * course.tangents[end] * (1 if end else -1)
        rows, columns = self.specimen.shape
        return not (0 <= y < rows and 0 <= x < columns and self.specimen[int(y), int(x)])

    def square(self, rng: np.random.Generator, level: int, place: np.ndarray) -> Square:
        """Round a place in a level's pixels."""
        zoom, stretch = np.exp(rng.uniform(-1, 1, 2) * (ZOOM_SPREAD, STRETCH_SPREAD))
        first, second = rng.uniform(0, 2 * math.pi, 2)
        if rng.random() < UNTURNED_SHARE:
            zoom, stretch, first, second = 1, 1, 0, math.pi / 2 * rng.integers(4)
        turn = _turning(second) * (zoom * stretch, zoom / stretch * rng.choice([-1, 1])) @ _turning(first)
        shift = np.rint(SIDE_PX * (0.5 + rng.uniform(-OFF_CENTRE, OFF_CENTRE, 2)) - turn @ place)
        reach = int(1.25 * SIDE_PX / zoom * max(stretch, 1 / stretch))
        left, top = corner = np.clip(place.astype(int) - reach, 0, np.subtract(self.levels[level].shape[1::-1], 1))
        window = self.levels[level][top : top + 2 * reach, left : left + 2 * reach] * np.float32(LEVEL_STEP)
        levels = cv2.warpAffine(window, np.c_[turn, shift + turn @ corner], (SIDE_PX, SIDE_PX), flags=cv2.INTER_CUBIC)
        # From here on, the move is from the pixels of the finest level.
        reduced = self.zooms[level]
        turn, shift, zoom = turn / reduced, shift + turn.sum(axis=1) * (0.5 / reduced - 0.5), zoom / reduced
        to_cells = np.c_[turn, shift - (CELL_PX - 1) / 2] / CELL_PX
        known = cv2.warpAffine(self.known, to_cells, (SIDE_PX // CELL_PX,) * 2, flags=cv2.INTER_NEAREST)
        fibers, narrowest = [], NARROWEST_COARSE_PX if self.thin[level] else NARROWEST_PX * (level > 0)
        low, high = reduced * (place - reach - 4 * CELL_PX), reduced * (place + reach + 4 * CELL_PX)
        for number in np.flatnonzero(((self._boxes[:, 0] < high) & (low < self._boxes[:, 1])).all(axis=1)):
            (points, diameter), _, sign, cut = self.fibers[number]
            moved = points @ turn.T + shift
            if (
                diameter * zoom >= narrowest
                and (abs(moved - SIDE_PX / 2) < SIDE_PX / 2 + 2 * CELL_PX).all(axis=1).any()
            ):
                moved = resample(moved, 1)  # what a stretch adds to its length, it takes from its width
                fibers.append(
                    Marked(Course(moved, diameter * zoom**2 * len(points) / len(moved)), np.ones(len(moved)), sign, cut)
                )
        return Square(levels.reshape(SIDE_PX, SIDE_PX, -1), fibers, known)


class Views:
    """Draws examples from some studies, of which one at least has a fiber."""

    def __init__(self, studies: Sequence[Study], seed: int) -> None:
        self._studies, self._rng = studies, np.random.default_rng(seed)
        self._labelled = [study for study in studies if study.fibers]

    def plain(self) -> Example:
        return _example(self._square(FIRST_SHARES))

    def varied(self) -> Example:
        rng, (levels, fibers, known) = self._rng, self._square(FIRST_SHARES)
        if rng.random() < OVERLAID_SHARE and len(fibers) <= MOST_OVERLAID:
            other, angle = self._square(SECOND_SHARES), rng.uniform(0.3, 0.8)  # the sum keeps its contrast
            heights = math.cos(angle) * _heights(levels) + math.sin(angle) * _heights(other.levels)
            levels = heights / np.sqrt(abs(heights) + LINEAR_BELOW)
            # Where one square is bare padding, the fibers of the other still count.
            fibers, known = (
                fibers + other.fibers,
                known & (other.known | ~other.levels[::CELL_PX, ::CELL_PX].any(axis=2)),
            )
        levels = levels * np.exp(rng.normal(0, GAIN_SPREAD, levels.shape[2])).astype(np.float32)
        if levels.shape[2] > 1:
            levels[..., 1:] = levels[..., 1:] @ _turning(rng.normal(0, HUE_SPREAD)) * (rng.random() > GREY_SHARE)
        return _example(Square(levels, fibers, known))

    def _square(self, shares: Sequence[float]) -> Square:
        rng = self._rng
        if (kind := rng.choice(len(shares), p=shares)) == FIBER:
            study = self._labelled[rng.integers(len(self._labelled))]
            points, diameter = study.fibers[rng.integers(len(study.fibers))].course
            widths = diameter / np.array(study.zooms)
            fitting = np.flatnonzero(
                (widths <= WIDEST_PX[0]) & ((widths >= NARROWEST_COARSE_PX) | (widths == diameter))
            )
            level = int(rng.choice(fitting)) if len(fitting) else len(widths) - 1
            return study.square(rng, level, (points[rng.integers(len(points))] + 0.5) / study.zooms[level] - 0.5)
        study = self._studies[int(rng.integers(len(self._studies)))]
        level = int(rng.integers(1, len(study.zooms))) if len(study.zooms) > 1 and rng.random() < COARSE_SHARE else 0
        if kind == MISTAKE and len(places := study.traced[level]):
            return study.square(rng, level, places[rng.integers(len(places))])
        return study.square(rng, 0, rng.uniform(0, study.known.shape[::-1]))


def _example(square: Square) -> Example:
    votes, traits = targets_of(square.fibers, SIDE_PX)
    votes[PRESENCE] *= square.known
    traits[KNOWN] = square.known
    return Example(square.levels.transpose(2, 0, 1), votes, traits)


def _turning(angle: float) -> np.ndarray:
    return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])


def _heights(levels: np.ndarray) -> np.ndarray:
    """Undoes the compression of `local_levels`."""
    return levels * (abs(levels) + np.sqrt(levels * levels + 4 * LINEAR_BELOW)) / 2
