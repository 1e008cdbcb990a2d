"""A stretch of outline as eight numbers that a turn, a shift or a scaling leaves alone.

The stretch is cut into twelve chords. Their headings, less the mean, are the way it bends, and the first cosine
coefficients of that are its signature. Two stretches with like signatures give a pose, by their centres and axes.
"""

import math

import numpy as np

from pickapart.matching.compiled import cross, dot, entry, size, times, tiny

CHORDS = 12
TERMS = 8
UNIT_RAD = 0.0125
"""One count of a signature. The distance between two signatures is the root mean square difference in heading."""
LEAST_BEND = 0.06 / UNIT_RAD
"""A stretch that bends less is straight, and fits anywhere."""
SHORTEST_PX = 20.0
GROWTH = 1.8
"""Stretches come in levels, each so many times as long as the last."""

STRETCH = np.dtype([("centre", "c8"), ("axis", "c8"), ("middle", "i4"), ("level", "i4")], align=True)
"""The mean of its points; their spread, along its mean heading; the point at its middle; its level."""
CURVE = np.dtype([("first", "i4"), ("count", "i4"), ("closed", "?"), ("spacing", "f4")], align=True)
"""A run of evenly spaced points, with the object on its right as seen."""

_COSINES = np.cos(np.outer(np.arange(1, TERMS + 1), np.arange(CHORDS) + 0.5) * np.pi / CHORDS) * 2**0.5 / CHORDS


def length_of(level: int) -> float:
    return SHORTEST_PX * GROWTH**level


def describe(
    points: np.ndarray, curves: np.ndarray, level: int, length: float, step: float, least_change: float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """The bent stretches of `length` px, one every `step` px along the curves, and their (n, TERMS) int8 signatures.

    A stretch whose signature is within `least_change` of the last one's is left out.
    """
    room = int(curves["count"] @ curves["spacing"] / step) + 2 * len(curves)
    stretches, signatures = np.empty(room, STRETCH), np.empty((room, TERMS), np.int8)
    count = _describe(points, curves, length, step, least_change, np.empty(CHORDS), stretches, signatures)
    stretches["level"][:count] = level
    return stretches[:count], signatures[:count]


@entry
def _describe(
    points: np.ndarray,
    curves: np.ndarray,
    length: float,
    step: float,
    least_change: float,
    headings: np.ndarray,
    stretches: np.ndarray,
    signatures: np.ndarray,
) -> int:
    count = 0
    for index in range(len(curves)):
        curve = curves[index]
        span = length / curve.spacing
        slack = float(curve.count) if curve.closed else curve.count - 1.001 - span
        if span > curve.count or slack < 0:
            continue
        gaps, first_kept = int(slack * curve.spacing / step) + 1, count
        for place in range(gaps + (not curve.closed)):
            start = place * slack / gaps
            _measure(points, curve, start, span, headings, stretches[count])
            bend = change = 0.0
            for term in range(TERMS):
                value = 0.0
                for chord in range(CHORDS):
                    value += _COSINES[term, chord] * headings[chord] / UNIT_RAD
                signatures[count, term] = math.floor(min(max(value, -127.0), 127.0) + 0.5)
                bend += value * value
                change += (value - signatures[max(count - 1, 0), term]) ** 2
            if bend >= LEAST_BEND**2 and (count == first_kept or change >= least_change**2):
                count += 1
    return count


@tiny
def _measure(points: np.ndarray, curve: np.void, start: float, span: float, headings: np.ndarray, out: np.void) -> None:
    """Fill `headings` for the stretch of `span` points from `start`, and the stretch's own record."""
    origin = last = _point_at(points, curve, start)
    last_chord, total, heading, squares, mean_heading = 1 + 0j, 0j, 0.0, 0.0, 0.0
    for chord in range(CHORDS):
        point = _point_at(points, curve, start + span * (chord + 1) / CHORDS)
        heading += _angle(cross(last_chord, point - last), dot(last_chord, point - last))
        headings[chord] = heading
        mean_heading += heading / CHORDS
        total, squares = total + (point - origin), squares + dot(point - origin, point - origin)
        last_chord, last = point - last, point
    mean = times(total, 1 / (CHORDS + 1))
    spread = math.sqrt(max(squares / (CHORDS + 1) - size(mean) ** 2, 1e-6))
    out.centre = origin + mean
    out.axis = complex(spread * math.cos(mean_heading), spread * math.sin(mean_heading))
    out.middle = curve.first + int(start + span / 2 + 0.5) % curve.count


@tiny
def _point_at(points: np.ndarray, curve: np.void, place: float) -> complex:
    whole = int(place)
    here = whole if whole < curve.count else whole - curve.count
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
