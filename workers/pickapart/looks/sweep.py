"""Try a view at every second pixel of a coarse level, at every angle, and keep the places where its edges agree."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from pickapart.geometry.vectors import Record, dot, size
from pickapart.kernels.lean import entry, inner, on_stack, tiny, trailing_zeros
from pickapart.looks.directions import LANES, SAME, UNIT, Directions, direction_of
from pickapart.looks.lanes import RUNS, add_runs
from pickapart.looks.views import SWEPT, Views

TURN_PX, MOST_TURN = 1.8, 0.26
"""From one angle to the next the model's far end moves by the first, or it turns by the second, in radians."""
MOST_ANGLES = 360
LEAST_SUM = int(0.64 * SAME * SWEPT)
LEAST_HALF_SUM = int(0.52 * SAME * RUNS)
"""Of every second edge, which is summed first. Neighbours fare alike, so the others rarely earn so much more."""
LEAST_AGREEMENT = 0.5
"""The mean cosine between the model's normals and the frame's gradients, for a place to be looked at more closely."""
RIVALS, RIVAL_MARGIN, SAME_PLACE = 4, 0.15, 0.3
"""Within this share of the radius, so many angles are kept, if their agreement is within the margin of the best."""
GATE_PX = 16
LEAST_GIRTH_SHARE = 0.45
"""Of a model's outline. No place is tried that has less unexplained edge within reach."""

HIT = np.dtype([("of", "i4"), ("angle", "f4"), ("at", "c8"), ("agreement", "f4"), ("is_kept", "?")], align=True)
"""`at` is in the level's pixels. The agreement is negative under reversed contrast."""
X, Y, ACROSS, DOWN, OFFSET = range(5)
"""The rows of a view's edges at one angle: their places, their normals, which are `UNIT` long, and where they read."""


class Room(NamedTuple):
    turned: np.ndarray
    sums: np.ndarray
    passed: np.ndarray
    hits: np.ndarray


def new_room(most_hits: int) -> Room:
    return Room(
        np.empty((MOST_ANGLES, 5, SWEPT), np.int32),
        np.empty((MOST_ANGLES, LANES), np.uint8),
        np.empty(MOST_ANGLES, np.int64),
        np.empty(most_hits, HIT),
    )


def gate_of(points: np.ndarray, spacing_px: float, width: int, height: int) -> np.ndarray:
    """Where to seek, from complex points that are evenly spaced along the edges that nothing explains."""
    gate = np.zeros((height // GATE_PX + 2, width // GATE_PX + 2))
    _add_up(points.astype("c8", copy=False), spacing_px, gate)
    return gate


@entry
def _add_up(points: np.ndarray, spacing_px: float, gate: np.ndarray) -> None:
    rows, columns = gate.shape
    for point in points:
        row, column = min(int(point.imag / GATE_PX) + 1, rows - 1), min(int(point.real / GATE_PX) + 1, columns - 1)
        gate[row, column] += spacing_px
    for row in range(1, rows):
        total = 0.0
        for column in range(columns):
            total += gate[row, column]
            gate[row, column] = gate[row - 1, column] + total


@entry
def sweep(views: Views, numbers: np.ndarray, frame: Directions, gate: np.ndarray, may_reverse: bool, room: Room) -> int:
    """Fill `room.hits` for the views of these numbers, and return how many, which is all the room if it ran out.

    `gate` is the integral image of the length of unexplained edge, in squares of `GATE_PX`.
    """
    count = 0
    for number in numbers:
        view, first = views.table[number], count
        zoom = 1 << view.level
        radius = view.radius * view.scale / zoom
        angles = min(max(math.ceil(view.period / min(TURN_PX / radius, MOST_TURN)), 1), MOST_ANGLES)
        is_turned = False
        for y in range(0, frame.across.shape[0], 2):
            x = 0
            while x < frame.across.shape[1]:
                if not _is_open(gate, view, x * zoom, y * zoom):
                    x += max(GATE_PX // zoom // 2, 1) * 2
                    continue
                if not is_turned:
                    _turn(views, view, frame, angles, room)
                    is_turned = True
                if _sum_lanes(frame, x, y, angles, room):
                    count = _check_peaks(frame, x, y, angles, may_reverse, room, count)
                x += 2 * LANES
        for hit in room.hits[first:count]:
            hit.of, hit.angle = number, hit.angle * view.period / angles
        if count == len(room.hits):
            return count
        count = first + _keep_best(room.hits[first:count], view.period, angles, max(SAME_PLACE * radius, 2.5))
    return count


@tiny
def _sum_lanes(frame: Directions, x: int, y: int, angles: int, room: Room) -> bool:
    """Fill `room.sums` and `room.passed` for `LANES` places from this one on. Returns whether any has passed."""
    sheets, turned, sums, passed, any_passed = frame.sheets, room.turned, room.sums, room.passed, False
    start = (frame.margin + y // 2) * sheets.shape[4] + frame.margin + x // 2
    for angle in range(angles):
        passed[angle] = add_runs(sheets, start, turned[angle, OFFSET], LEAST_HALF_SUM, sums[angle], False)
    for angle in range(angles):
        if passed[angle]:
            passed[angle] = add_runs(sheets, start, turned[angle, OFFSET, RUNS:], LEAST_SUM, sums[angle], True)
            any_passed |= passed[angle] != 0
    return any_passed


@tiny
def _is_open(gate: np.ndarray, view: Record, x: int, y: int) -> bool:
    reach, rows, columns = view.radius * view.scale / GATE_PX + 0.5, gate.shape[0] - 1, gate.shape[1] - 1
    left, right = max(int(x / GATE_PX - reach + 0.5), 0), min(int(x / GATE_PX + reach + 1), columns)
    top, bottom = max(int(y / GATE_PX - reach + 0.5), 0), min(int(y / GATE_PX + reach + 1), rows)
    length = gate[bottom, right] - gate[bottom, left] - gate[top, right] + gate[top, left]
    return length >= LEAST_GIRTH_SHARE * view.girth * view.scale


@inner
def _turn(views: Views, view: Record, frame: Directions, angles: int, room: Room) -> None:
    """Fill `room.turned`. Every second edge comes first."""
    rows, columns = frame.sheets.shape[3:]
    edges, zoom = on_stack(4, SWEPT), view.scale / (1 << view.level)
    for place in range(SWEPT):
        edge = views.edges[view.first[view.level + 1] + 2 * (place % RUNS) + place // RUNS]
        edges[X, place], edges[Y, place] = zoom * edge.at.real, zoom * edge.at.imag
        edges[ACROSS, place], edges[DOWN, place] = UNIT * edge.normal.real, UNIT * edge.normal.imag
    turn, step = 1 + 0j, cmath.rect(1.0, view.period / angles)
    for angle in range(angles):
        turned = room.turned[angle].reshape(5 * SWEPT)  # flat, so that the compiler sees that its rows are apart
        for place in range(SWEPT):
            at = turn * complex(edges[X, place], edges[Y, place])
            normal = turn * complex(edges[ACROSS, place], edges[DOWN, place])
            x, y = np.int32(np.floor(at.real + 0.5)), np.int32(np.floor(at.imag + 0.5))
            turned[X * SWEPT + place], turned[Y * SWEPT + place] = x, y
            turned[ACROSS * SWEPT + place], turned[DOWN * SWEPT + place] = normal.real, normal.imag
            sheet = (direction_of(np.float32(normal.real), np.float32(normal.imag)) * 2 + (y & 1)) * 2 + (x & 1)
            turned[OFFSET * SWEPT + place] = (np.int64(sheet) * rows + (y >> 1)) * columns + (x >> 1)
        turn *= step


@inner
def _check_peaks(frame: Directions, x: int, y: int, angles: int, may_reverse: bool, room: Room, count: int) -> int:
    """Add a hit for each sum that beats its neighbours in angle and along the row, and agrees in sign as well."""
    for angle in range(angles):
        rest, sums = room.passed[angle], room.sums[angle]
        before, after = room.sums[angle - 1 if angle else angles - 1], room.sums[angle + 1 if angle + 1 < angles else 0]
        while rest and count < len(room.hits):
            lane, rest = trailing_zeros(rest), rest & (rest - 1)
            if max(before[lane], after[lane], sums[max(lane - 1, 0)], sums[min(lane + 1, LANES - 1)]) > sums[lane]:
                continue
            hit = room.hits[count]
            hit.agreement, hit.angle = 0.0, angle
            for corner in range(4):
                column, row = x + 2 * lane + (corner & 1), y + (corner >> 1)
                agreement = _agreement(frame, room.turned[angle], column, row)
                if abs(agreement) > abs(hit.agreement) and (may_reverse or agreement > 0):
                    hit.agreement, hit.at = agreement, complex(column, row)
                if abs(agreement) < LEAST_AGREEMENT / 3:
                    break
            count += abs(hit.agreement) > LEAST_AGREEMENT
    return count


@tiny
def _agreement(frame: Directions, edges: np.ndarray, x: int, y: int) -> float:
    total = seen = 0
    rows, columns = np.uint32(frame.across.shape[0]), np.uint32(frame.across.shape[1])
    for place in range(SWEPT):
        column, row = np.uint32(x + edges[X, place]), np.uint32(y + edges[Y, place])
        if row < rows and column < columns:
            total += frame.across[row, column] * edges[ACROSS, place] + frame.down[row, column] * edges[DOWN, place]
            seen += 1
    return 2 * total / (UNIT**2 * (seen + SWEPT))


@inner
def _keep_best(hits: np.ndarray, period: float, angles: int, reach: float) -> int:
    """Move to the front the hits that no neighbour outdoes. They are in the order of their rows, to within one."""
    first = 0
    for number in range(len(hits)):
        hit, better = hits[number], 0
        while hits[first].at.imag < hit.at.imag - reach - 1:
            first += 1
        for other in range(first, len(hits)):
            rival = hits[other]
            if rival.at.imag > hit.at.imag + reach + 1 or better >= 3 * RIVALS:
                break
            lead = abs(rival.agreement) - abs(hit.agreement) + 1e-6 * (number - other)
            if lead > 0 and dot(rival.at - hit.at, rival.at - hit.at) < reach * reach:
                turn = abs(rival.angle - hit.angle)
                is_same = min(turn, period - turn) <= 2.5 * period / angles and size(rival.at - hit.at) < 3
                better += 3 * RIVALS if is_same or lead > RIVAL_MARGIN else 1
        hit.is_kept = better < 3 * RIVALS
    count = 0
    for number in range(len(hits)):
        hits[count] = hits[number]
        count += hits[count].is_kept
    return count
