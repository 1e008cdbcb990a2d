"""Where fibers run."""

import numpy as np

from pickapart.geometry.curves import resample
from pickapart.geometry.sleeves import Course
from pickapart.simulation.microscope.chance import log_uniform, sign, wobble
from pickapart.simulation.microscope.specimens import Specimen

MAX_TRIES = 200


class NoRoomError(ValueError):
    """The fibers asked for do not fit the field."""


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


def _turn(length: int, at: float, spread: float, angle: float) -> np.ndarray:
    return angle * np.exp(-0.5 * ((np.arange(length) - at) / spread) ** 2) / (spread * np.sqrt(2 * np.pi))


def _propose(rng: np.random.Generator, specimen: Specimen, earlier: list[Course], meeting_share: float) -> Course:
    diameter = log_uniform(rng, *specimen.diameter_px)
    length = int(max(log_uniform(rng, *specimen.length_px), specimen.least_aspect * diameter)) + 1
    if earlier and rng.random() < specimen.side_by_side:
        return _beside(rng, earlier[-1], diameter, length, specimen.least_aspect)
    parent = None
    if earlier and specimen.frayed and rng.random() < specimen.frayed:
        parent = earlier[rng.integers(len(earlier))]
        diameter = max(min(diameter, parent.diameter), specimen.diameter_px[0])
    bend = (
        max(log_uniform(rng, *specimen.bend_px), specimen.least_bend * diameter)
        if rng.random() < specimen.curved
        else np.inf
    )
    kinks = int(rng.integers(1, 3 + length // 200)) if rng.random() < specimen.kinked else 0
    headings = wander(rng, length, bend, min(rng.uniform(6, 16) * max(diameter, 8), 2.5 * bend), kinks)
    if specimen.wavy and rng.random() < specimen.wavy:
        headings += rng.uniform(0.04, 0.25) * wobble(rng, length, rng.uniform(2, 5) * (diameter + 2))
    if parent:
        return _peeled(rng, parent, diameter, headings)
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


def _peeled(rng: np.random.Generator, parent: Course, diameter: float, headings: np.ndarray) -> Course:
    """A course that starts in another's side, and leaves it at a shallow angle."""
    at, side, way = rng.integers(len(parent.points)), sign(rng), sign(rng)
    along = way * parent.tangents[at]
    start = parent.points[at] + side * parent.diameter / 2 * along[::-1] * (-1, 1)
    heading = np.arctan2(along[1], along[0]) + side * rng.uniform(0.12, 0.7)
    return Course(walk(headings - headings[0] + heading) + start, diameter)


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
