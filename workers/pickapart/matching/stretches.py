"""A stretch of outline as eight numbers that a turn, a shift or a scaling leaves alone.

The stretch is cut into twelve chords. Their headings, less the mean, are the way it bends, and the first cosine
coefficients of that are its signature. Two stretches with like signatures give a pose, by their centres and axes.
"""

import math

import numpy as np

from pickapart.geometry.vectors import Record, cross, dot, times
from pickapart.kernels.lean import entry, inner, tiny

CHORDS = 12
TERMS = 8
UNIT_RAD = 0.0125
"""One count of a signature. The distance between two signatures is the root mean square difference in heading."""
LEAST_BEND_RAD, WOBBLE_PX = 0.04, 1.6
"""A stretch that bends less than the first, plus the second over its length, is straight and fits anywhere."""
LEAST_BROAD_SHARE = 0.6
"""Of a signature's power, in its first half. The rest is noise or a corner at the very end: a poor pose."""
MOST_OF_A_LOOP = 0.7
SHORTEST_PX = 20.0
GROWTH = 1.8
"""Stretches come in levels, each so many times as long as the last."""

CURVE = np.dtype([("first", "i4"), ("count", "i4"), ("closed", "?"), ("spacing", "f4")], align=True)
"""A run of evenly spaced points, with the object on its right as seen."""
STRETCH = np.dtype(
    [(name, "i4") for name in ("curve", "level", "middle", "is_tile")]
    + [(name, "f4") for name in ("start", "span", "length")]
)
"""`span` points of a curve from `start`, which make `length` px. `middle` is a point's number among all the curves',
and the tiles of one level follow each other without overlap."""
SIGNATURE = np.dtype([("centre", "c8"), ("axis", "c8"), ("terms", "f4", TERMS), ("headings", "f4", CHORDS)], align=True)
"""The mean of a stretch's points, their spread along its mean heading, and how it bends."""

_COSINES = np.cos(np.outer(np.arange(CHORDS) + 0.5, np.arange(1, TERMS + 1)) * np.pi / CHORDS)
_COSINES = (_COSINES * 2**0.5 / CHORDS / UNIT_RAD).astype(np.float32)


def length_of(level: int) -> float:
    return SHORTEST_PX * GROWTH**level


def lay_stretches(curves: np.ndarray, plan: np.ndarray) -> np.ndarray:
    """Stretches along all the curves. Each row of `plan` is a level, a length and a step in px."""
    stretches = np.empty(_most_stretches(curves, plan), STRETCH)
    return stretches[: _lay(curves, plan, stretches)]


def distinct_signatures(
    points: np.ndarray, curves: np.ndarray, stretches: np.ndarray, least_change: float
) -> tuple[np.ndarray, np.ndarray]:
    """The bent stretches that differ by `least_change` from the last one kept, and their signatures."""
    stretches, signatures = stretches.copy(), np.empty(len(stretches), SIGNATURE)
    count = _sign_distinct(points, curves, stretches, least_change, signatures)
    return stretches[:count], signatures[:count]


@entry
def _most_stretches(curves: np.ndarray, plan: np.ndarray) -> int:
    count = 0
    for row in range(len(plan)):
        for curve in curves:
            count += int(curve.count * curve.spacing / plan[row, 2]) + 3
    return count


@entry
def _lay(curves: np.ndarray, plan: np.ndarray, stretches: np.ndarray) -> int:
    count = 0
    for row in range(len(plan)):
        for number in range(len(curves)):
            curve = curves[number]
            span = plan[row, 1] / curve.spacing
            slack = float(curve.count) if curve.closed else curve.count - 1.01 - span
            if slack < 0 or (curve.closed and span > MOST_OF_A_LOOP * curve.count):
                continue
            gaps, tiled = int(slack * curve.spacing / plan[row, 2]) + 1, 0.0
            for place in range(gaps + (not curve.closed)):
                stretch = stretches[count]
                stretch.curve, stretch.level, stretch.length = number, plan[row, 0], plan[row, 1]
                stretch.start, stretch.span = place * slack / gaps, span
                stretch.is_tile = stretch.start >= tiled - slack / gaps / 2
                tiled = stretch.start + span if stretch.is_tile else tiled
                stretch.middle = curve.first + int(stretch.start + span / 2 + 0.5) % curve.count
                count += 1
    return count


@entry
def _sign_distinct(
    points: np.ndarray, curves: np.ndarray, stretches: np.ndarray, least_change: float, signatures: np.ndarray
) -> int:
    count = 0
    for number in range(len(stretches)):
        if not sign(points, curves, stretches[number], signatures[count]):
            continue
        change = 0.0
        for term in range(TERMS):
            change += (signatures[count].terms[term] - signatures[max(count - 1, 0)].terms[term]) ** 2
        if not count or change >= least_change**2 or not stretches[number].start:
            stretches[count] = stretches[number]
            count += 1
    return count


@inner
def sign(points: np.ndarray, curves: np.ndarray, stretch: Record, signature: Record) -> float:
    """Fill in a stretch's signature. Returns how much it bends (the length of its terms), or 0 if it is of no use."""
    curve = curves[stretch.curve]
    origin = last = _point_at(points, curve, float(stretch.start))
    last_chord, total, heading, squares, mean_heading = 1 + 0j, 0j, 0.0, 0.0, 0.0
    for chord in range(CHORDS):
        point = _point_at(points, curve, stretch.start + stretch.span * (chord + 1) / CHORDS)
        heading += _angle(cross(last_chord, point - last), dot(last_chord, point - last))
        signature.headings[chord] = heading
        mean_heading += heading / CHORDS
        total, squares = total + (point - origin), squares + dot(point - origin, point - origin)
        last_chord, last = point - last, point
    mean = times(total, 1 / (CHORDS + 1))
    spread = math.sqrt(max(squares / (CHORDS + 1) - dot(mean, mean), 1e-6))
    signature.centre = origin + mean
    signature.axis = complex(spread * math.cos(mean_heading), spread * math.sin(mean_heading))
    bend = broad = 0.0
    for term in range(TERMS):
        value = np.float32(0)
        for chord in range(CHORDS):
            value += _COSINES[chord, term] * signature.headings[chord]
        signature.terms[term] = min(max(value, -127), 127)
        bend += float(value) ** 2
        broad = bend if term < TERMS // 2 else broad
    least = (LEAST_BEND_RAD + WOBBLE_PX / stretch.length) / UNIT_RAD
    return math.sqrt(bend) if broad > max(least * least, LEAST_BROAD_SHARE * bend) else 0.0


@tiny
def _point_at(points: np.ndarray, curve: Record, place: float) -> complex:
    whole = int(place)
    here = min(whole if whole < curve.count else whole - curve.count, curve.count - 1)
    ahead = here + 1 if here + 1 < curve.count else 0
    point = points[curve.first + here]
    return point + times(points[curve.first + ahead] - point, place - whole)


@tiny
def _angle(y: float, x: float) -> float:
    """atan2 to within 0.002 rad, several times faster."""
    ratio = min(abs(x), abs(y)) / (max(abs(x), abs(y)) + 1e-20)
    angle = ratio * (math.pi / 4 + (1 - ratio) * (0.2447 + 0.0663 * ratio))
    angle = math.pi / 2 - angle if abs(y) > abs(x) else angle
    return math.copysign(math.pi - angle if x < 0 else angle, y)
