"""Cuts traced lines where they might pass from one fiber to another. The linker mends the cuts that were needless.

A line is kept whole where it runs alone. At a junction it loses the stations at which it kinks or swells, and it is
also cut where the network saw an end in the middle of it.
"""

import math

import numpy as np

from pickapart.fibers.field import Field
from pickapart.fibers.runs import END, STEP, WIDTH, X, Y, arm_at, bend_of, heading_at, resample, turn_at, width_of
from pickapart.fibers.snapping import snap
from pickapart.kernels import kernel
from pickapart.kernels.lean import entry, inner

NOBODY, SHARED = 0, -1
SQUARE_PX = 4
"""The side of a square of the map of junctions."""
OVERSHOOT_PX = 10.0
"""A line may stop this short of the fiber that it meets."""
P = np.array([0.10, 2.0, 0.3, 0.5, 0, 3.0])
LEAST_STATIONS = 3


def cut_into_pieces(field: Field) -> list[np.ndarray]:
    owners = np.zeros([side // SQUARE_PX + 1 for side in field.image.shape], np.int32)
    for number, line in enumerate(field.lines, 1):
        _own(owners, line, number)
    pieces = []
    for line in field.lines:
        run, firm = snap(field.showing(line), line, field.noise)
        pieces += [resample(run[start:stop]) for start, stop in _stretches(owners, line, firm, P).tolist()] or [run]
    return pieces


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
def _stretches(owners: np.ndarray, line: np.ndarray, firm: np.ndarray, P: np.ndarray) -> np.ndarray:
    """The start and stop of each piece."""
    meets = np.zeros(len(line), np.bool_)
    for at in range(len(line)):
        along_x, along_y = heading_at(line, at)
        for side in (-0.5, 0.0, 0.5):
            aside = side * line[at, WIDTH]
            if owners[_square(owners, line[at, X] - aside * along_y, line[at, Y] + aside * along_x)] == SHARED:
                meets[max(at - int(P[5]), 0) : at + int(P[5]) + 1] = True
    stretches, count, start = np.empty((len(line), 2), np.int64), 0, 0
    most_turn, margin = P[0] + P[1] * bend_of(line), int(4 + width_of(line) / 2)
    crisp = firm.sum() > 0.5 * len(line)
    for at in range(len(line) + 1):
        if at < len(line):
            before, after = arm_at(line, at)
            uneven = abs(turn_at(line, at)) > most_turn or abs(math.log((line[after, WIDTH] + 1) / (line[before, WIDTH] + 1))) > P[2]
            uneven = uneven or (P[4] > 0 and crisp and not firm[at])
            ends = margin < at < len(line) - margin and line[at, END] > max(P[3], line[at - 1, END], line[at + 1, END])
            if not (ends or (meets[at] and uneven)):
                continue
        if at - start >= LEAST_STATIONS:
            stretches[count, 0], stretches[count, 1] = start, at
            count += 1
        start = at + 1
    return stretches[:count]
