"""Where fibers run."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from pickapart.geometry.curves import resample
from pickapart.simulation.microscope.chance import log_uniform, wobble
from pickapart.simulation.microscope.specimens import Specimen

PIECE_PX = 256  # a course is searched in pieces, whose boxes are small and which cannot cross themselves
PIECE_TURN = 2.5  # radians
MAX_TRIES = 200


class NoRoomError(ValueError):
    """The fibers asked for do not fit the field."""


class Course(NamedTuple):
    """A centre line with a point every pixel. It may run on beyond the field."""

    points: np.ndarray
    diameter: float

    @property
    def tangents(self) -> np.ndarray:
        steps = np.gradient(self.points, axis=0)
        return steps / np.hypot(*steps.T)[:, None]

    def inside(self, size: tuple[int, int]) -> np.ndarray:
        """The indices of the points that lie in a field of these columns and rows."""
        return np.flatnonzero(((self.points >= 0) & (self.points <= np.subtract(size, 1))).all(axis=1))


class Sleeve(NamedTuple):
    """Pixels near a line, in the line's own coordinates."""

    rows: np.ndarray
    columns: np.ndarray
    nearest: np.ndarray
    """The index of the line's nearest point."""
    along: np.ndarray
    """The distance from the first point, which is negative before it."""
    across: np.ndarray
    """The distance from the line, positive towards (-tangent y, tangent x)."""


def lay_courses(rng: np.random.Generator, specimen: Specimen) -> list[Course]:
    """`specimen.count` courses from the lowest up, each of which crosses the field in one stretch."""
    if specimen.pitch:
        return _packed(rng, specimen, specimen.pitch)
    courses: list[Course] = []
    meeting_share = rng.uniform(0.3, 0.7)
    for _ in range(specimen.count):
        for _ in range(MAX_TRIES):
            course = _propose(rng, specimen, courses, meeting_share)
            inside = course.inside(specimen.size)
            enough = min(
                max(specimen.least_aspect * course.diameter, 0.7 * specimen.length_px[0]), min(specimen.size) / 2
            )
            if len(inside) >= enough and inside[-1] - inside[0] == len(inside) - 1:
                courses.append(course)
                break
        else:
            raise NoRoomError(f"fibers of {specimen.length_px} px do not fit a field of {specimen.size} px")
    return courses


def wander(rng: np.random.Generator, length: int, bend_px: float, period: float, kinks: int = 0) -> np.ndarray:
    """The headings, in radians, of a line that bends at random."""
    turns = wobble(rng, length, period) / bend_px
    for _ in range(kinks):
        turns += _turn(length, rng.uniform(0, length), period * rng.uniform(0.02, 0.08), rng.normal(0, 0.7))
    return rng.uniform(0, 2 * np.pi) + np.cumsum(turns)


def walk(headings: np.ndarray) -> np.ndarray:
    """The points reached by steps of one pixel."""
    return np.cumsum(np.column_stack([np.cos(headings), np.sin(headings)]), axis=0)


def sleeves(course: Course, reach: float, shape: tuple[int, ...], stride: int = 1) -> Iterator[Sleeve]:
    """The pixels within `reach` of a course, piece by piece. With a stride, pixels are cells that many pixels wide."""
    points, tangents = course.points.astype(np.float32), course.tangents.astype(np.float32)
    middle, last = (stride - 1) / 2, len(points) - 1
    cells = np.rint((points - middle) / stride).astype(np.int32)
    margin = int(reach / stride) + 2
    near = np.flatnonzero(((cells > -margin) & (cells < np.add(shape[::-1], margin))).all(axis=1))
    if not len(near):
        return
    turned = np.cumsum(np.hypot(*np.diff(tangents[near], axis=0, prepend=tangents[near[:1]]).T))
    piece_of = (near - near[0]) // PIECE_PX + turned // PIECE_TURN
    for start, stop in pairwise([near[0], *near[1:][np.diff(piece_of) > 0], near[-1] + 1]):
        indices = np.arange(max(start - 4 * stride, 0), min(stop + 4 * stride, last + 1))
        rows, columns, index = _nearest(cells[indices], margin, shape)
        x, y = (stride * values.astype(np.float32) + middle for values in (columns, rows))
        along = indices[index].astype(np.float32)
        for _ in range(2):  # the distance transform is coarse: slide to the foot of the perpendicular
            index = np.clip(along + 0.5, 0, last).astype(np.int32)
            dx, dy, cos, sin = x - points[index, 0], y - points[index, 1], tangents[index, 0], tangents[index, 1]
            along = index.astype(np.float32) + dx * cos + dy * sin
        across = dy * cos - dx * sin
        kept = np.flatnonzero((index >= start) & (index < stop) & (np.abs(across) <= reach))
        yield Sleeve(rows[kept], columns[kept], index[kept], along[kept], across[kept])


def _nearest(cells: np.ndarray, margin: int, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows and columns within `margin` of some cell, and the index of about the nearest one."""
    corner = cells.min(axis=0) - margin
    x, y = (cells - corner).T
    far = np.ones((y.max() + margin + 1, x.max() + margin + 1), np.uint8)
    far[y, x] = 0
    distance, labels = cv2.distanceTransformWithLabels(far, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
    labels = labels.astype(np.int32, copy=False)
    index_of = np.zeros(len(cells) + 1, np.int32)
    index_of[labels[y, x]] = np.arange(len(cells))
    left, top = np.maximum(-corner, 0)
    window = np.s_[top : max(shape[0] - corner[1], 0), left : max(shape[1] - corner[0], 0)]
    rows, columns = np.nonzero(distance[window] <= margin)
    return rows + top + corner[1], columns + left + corner[0], index_of[labels[window][rows, columns]]


def _turn(length: int, at: float, spread: float, angle: float) -> np.ndarray:
    return angle * np.exp(-0.5 * ((np.arange(length) - at) / spread) ** 2) / (spread * np.sqrt(2 * np.pi))


def _propose(rng: np.random.Generator, specimen: Specimen, earlier: list[Course], meeting_share: float) -> Course:
    diameter = log_uniform(rng, *specimen.diameter_px)
    length = int(max(log_uniform(rng, *specimen.length_px), specimen.least_aspect * diameter)) + 1
    if earlier and rng.random() < specimen.side_by_side:
        return _beside(rng, earlier[-1], diameter, length, specimen.least_aspect)
    bend = (
        max(log_uniform(rng, *specimen.bend_px), specimen.least_bend * diameter)
        if rng.random() < specimen.curved
        else np.inf
    )
    kinks = int(rng.integers(1, 3 + length // 200)) if rng.random() < specimen.kinked else 0
    headings = wander(rng, length, bend, min(rng.uniform(6, 16) * max(diameter, 8), 2.5 * bend), kinks)
    if specimen.level and rng.random() < specimen.level:
        headings += np.pi / 2 * rng.choice([0, 0, 1]) - headings.mean()
    if specimen.rings and rng.random() < specimen.rings:
        length = int(2 * np.pi * (diameter + 3) * rng.uniform(2.5, 8))
        around = np.linspace(0, 2 * np.pi, length, endpoint=False)
        headings = around + rng.uniform(0, 0.35) * np.sin(2 * around) + headings[0]
        headings = np.append(headings, headings[: int(diameter) + 2] + 2 * np.pi)  # so that no joint shows
    elif rng.random() < specimen.looped:
        spread = max(rng.uniform(3, 8) * diameter, 25)
        headings += np.cumsum(_turn(length, length / 2, spread, rng.choice([-1, 1]) * rng.uniform(3, 5.8)))
    points = walk(headings)
    if earlier and rng.random() < specimen.meeting:
        other = earlier[max(len(earlier) - int(rng.integers(1, 3)), 0)]
        inside = other.inside(specimen.size)
        place, anchor = other.points[inside[int(meeting_share * len(inside))]], rng.choice([0, length // 2])
    else:
        place, anchor = rng.uniform(0, specimen.size), rng.integers(length // 4, 3 * length // 4)
    return Course(points - points[anchor] + place, diameter)


def _packed(rng: np.random.Generator, specimen: Specimen, pitch: float) -> list[Course]:
    """Rows of fibers along one gentle curve, each row broken into lengths."""
    reach, diameter = int(0.75 * max(specimen.size)), log_uniform(rng, *specimen.diameter_px)
    headings = wander(rng, 2 * reach, log_uniform(rng, 2 * reach, 40 * reach), reach)
    if rng.random() < specimen.level:
        headings += np.pi / 2 * rng.integers(2) - headings.mean()
    spine, aside = walk(headings), np.column_stack([-np.sin(headings), np.cos(headings)])
    spine += np.divide(specimen.size, 2) - spine[reach]
    courses, stray = [], rng.uniform(0, 0.6) * (pitch - 1) * diameter
    for offset in np.arange(-reach, reach, pitch * diameter):
        row = spine + aside * (offset + stray * wobble(rng, 2 * reach, 8 * diameter))[:, None]
        start = 0
        while start < len(row) - 4 * diameter:
            stop = start + int(max(log_uniform(rng, *specimen.length_px), 4 * diameter))
            courses.append(Course(resample(row[start:stop], 1, False), diameter * rng.uniform(0.85, 1.15)))
            start = stop + int(diameter * rng.uniform(1, 3))
    return [course for course in courses if len(course.inside(specimen.size)) > 2]


def _beside(rng: np.random.Generator, other: Course, diameter: float, length: int, aspect: float) -> Course:
    """A course that follows another for a way, touching it or nearly, and then may leave it."""
    gap = rng.choice([0, 0, 0, rng.uniform(-0.15, 0), rng.uniform(0, 0.8)]) * min(diameter, other.diameter)
    offset = rng.choice([-1, 1]) * ((diameter + other.diameter) / 2 + gap)
    line = (other.points + offset * other.tangents[:, ::-1] * (-1, 1))[:: rng.choice([-1, 1])]
    line = line[int(len(line) * rng.uniform(0, 0.5)) :]
    length = max(len(line), int(aspect * diameter) + 1) if rng.random() < 0.3 else length
    steps = np.diff(line, axis=0)
    travelled = np.cumsum(np.hypot(*steps.T))
    headings = np.interp(np.arange(length), travelled, np.unwrap(np.arctan2(steps[:, 1], steps[:, 0])))
    if rng.random() < 0.45:
        headings += np.cumsum(_turn(length, length * rng.uniform(0.3, 1), 3 * diameter + 10, rng.normal(0, 0.5)))
    return Course(walk(headings) + line[0], diameter)
