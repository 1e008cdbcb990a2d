"""Cuts traced lines where they might pass from one fiber to another. The linker mends the cuts that were needless.

A soft or crooked line is kept whole, but for the stations at a junction where it kinks or swells. A regular one, as of
glass, is cut at the least doubt: its edges tell more than the network can. Either is cut where the network sees
a fiber end.
"""

import math
from typing import NamedTuple

import numpy as np

from pickapart.fibers.ends import SURE_END
from pickapart.fibers.field import Field
from pickapart.fibers.rafts import with_rafts
from pickapart.fibers.runs import END, STEP, WIDTH, X, Y, arm_at, heading_at, resample, turn_at, width_of
from pickapart.fibers.snapping import Snapped
from pickapart.kernels import kernel
from pickapart.kernels.lean import entry, inner

NOBODY, SHARED = 0, -1
SQUARE_PX = 4
"""The side of a square of the map of junctions."""
OVERSHOOT_PX = 10.0
"""A line may stop this short of the fiber that it meets."""
JUNCTION_STATIONS = 3
"""A junction bends a line for so many stations before they touch."""
SURE_CHANCE = 0.45
"""A line of a lower mean chance is probably clutter, and makes no junction."""
REGULAR, FIELD_SHARE = 0.33, 0.6
"""A line is regular if its regularity, of which this share is taken from its field's, reaches the first. Glass gives
about 0.6, and soft or crooked fibers under 0.2."""
CRISP = 0.15
"""In a field of less regularity the sides are too soft or crooked to show a raft's steps."""
BENDS = 2.0
"""A kink is so many times a line's usual bend, beyond the tolerance."""
JUNCTION_PX = 30.0
"""An uneven stretch that is longer than this and two widths is no junction but a bend, and becomes a piece."""
LEAST_STATIONS = 3


class Tolerance(NamedTuple):
    turn: float
    """Radians between the chords before and after a station."""
    swell: float
    """The log of the ratio of the widths at those chords' far ends."""
    strict: bool
    """Whether they hold away from junctions too, and loose edges are a reason to cut."""


STRICT, LENIENT = Tolerance(0.1, 0.2, True), Tolerance(0.2, 0.4, False)


def pieces_of(field: Field) -> list[np.ndarray]:
    owners = np.zeros([side // SQUARE_PX + 1 for side in field.pixels.shape], np.int32)
    for number, line in enumerate(field.lines, 1):
        if line.chance > SURE_CHANCE:
            _own(owners, line.run, number)
    pieces, seeds = [], []
    for line in field.lines:
        tolerance = _tolerance(field, line)
        cut = _cut(owners, line, tolerance)
        pieces += cut or [line.run]
        if field.regularity > CRISP and not field.dense:
            seeds += cut if tolerance.strict else _cut(owners, line, STRICT)
    return with_rafts(field, seeds, pieces) if seeds else pieces


def _cut(owners: np.ndarray, line: Snapped, tolerance: Tolerance) -> list[np.ndarray]:
    return [
        resample(line.run[start:stop]) for start, stop in _stretches(owners, line.run, line.firm, tolerance).tolist()
    ]


def _tolerance(field: Field, line: Snapped) -> Tolerance:
    if line.chance > SURE_CHANCE and line.regularity + FIELD_SHARE * (field.regularity - line.regularity) > REGULAR:
        return STRICT._replace(turn=STRICT.turn + BENDS * min(line.bend, field.bend))
    return LENIENT._replace(turn=LENIENT.turn + BENDS * line.bend)


@entry
def _own(owners: np.ndarray, line: np.ndarray, number: int) -> None:
    """Mark the squares on a line, beside it and just beyond its tips. Those that another has marked become SHARED."""
    beyond = int(OVERSHOOT_PX / STEP)
    for place in range(-beyond, len(line) + beyond):
        at = min(max(place, 0), len(line) - 1)
        along_x, along_y = heading_at(line, at)
        x, y = line[at, X] + STEP * (place - at) * along_x, line[at, Y] + STEP * (place - at) * along_y
        half = int(line[at, WIDTH] / 2) + 1
        for aside in range(-half, half + 1, 2):
            row, column = _square(owners, x - aside * along_y, y + aside * along_x)
            owners[row, column] = number if owners[row, column] in (NOBODY, number) else SHARED


@inner
def _square(owners: np.ndarray, x: float, y: float) -> tuple[int, int]:
    rows, columns = owners.shape
    return min(max(int(y / SQUARE_PX), 0), rows - 1), min(max(int(x / SQUARE_PX), 0), columns - 1)


@kernel
def _stretches(owners: np.ndarray, line: np.ndarray, firm: np.ndarray, tolerance: Tolerance) -> np.ndarray:
    """The start and stop of each piece."""
    doubtful, margin = np.zeros(len(line), np.bool_), int(4 + width_of(line) / 2)
    doubtful[margin : len(line) - margin] = tolerance.strict  # an end may be round or frayed
    for at in range(len(line)):
        along_x, along_y = heading_at(line, at)
        for side in (-0.5, 0.0, 0.5):
            aside = side * line[at, WIDTH]
            if owners[_square(owners, line[at, X] - aside * along_y, line[at, Y] + aside * along_x)] == SHARED:
                doubtful[max(at - JUNCTION_STATIONS, 0) : at + JUNCTION_STATIONS + 1] = True
    for at in range(len(line)):
        doubtful[at] = doubtful[at] and _is_uneven(line, firm, at, tolerance)
    for at in range(margin, len(line) - margin):
        doubtful[at] |= max(line[at - 1, END], SURE_END) < line[at, END] >= line[at + 1, END]
    stretches, count, start = np.empty((len(line), 2), np.int64), 0, 0
    for at in range(1, len(line) + 1):
        if at < len(line) and doubtful[at] == doubtful[start]:
            continue
        if at - start >= (JUNCTION_PX / STEP + line[start, WIDTH] if doubtful[start] else LEAST_STATIONS):
            stretches[count, 0], stretches[count, 1] = start, at
            count += 1
        start = at
    return stretches[:count]


@inner
def _is_uneven(line: np.ndarray, firm: np.ndarray, at: int, tolerance: Tolerance) -> bool:
    before, after = arm_at(line, at)
    swell = abs(math.log((line[after, WIDTH] + 1) / (line[before, WIDTH] + 1)))
    return (tolerance.strict and not firm[at]) or swell > tolerance.swell or turn_at(line, at) > tolerance.turn
