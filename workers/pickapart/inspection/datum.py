"""The pose that fits the edges found, at the part's own size and at its model's."""

import numpy as np

from pickapart.geometry.vectors import dot, size, solve, times, unit
from pickapart.inspection.readings import Gauge, Room
from pickapart.kernels.lean import inner, on_stack

DATUM_SHARE = 0.5
"""In the end, only edges within this share of the tolerance place the part. So a bend is not split between its ends."""
LEAST_OUTLIER_PX = 1.0
"""Edges that are nearer than this always do."""
SETTLED_PX, MOST_ROUNDS = 0.01, 12
FREE_PX = 20.0
"""What the edges leave open, such as a washer's angle, stays within about this distance of where it is."""
SIZE_ERROR, EDGE_ERROR_PX = 0.01, 1.5
"""Where the edges that show say little of its size, a part is taken to have the right one. Neighbouring probes err
together, hence so large an error for each."""


@inner
def fit_pose(gauge: Gauge, room: Room, outlier: float, stride: np.int64) -> float:
    """Move the pose and its size to every so many edges, while `outlier` shrinks. Returns how far it moved."""
    fit, moved, least = room.fit[0], 0.0, max(DATUM_SHARE * gauge.tolerance, LEAST_OUTLIER_PX)
    for _ in range(MOST_ROUNDS):
        outlier = max(outlier, least)
        shift, change = _solve(gauge, room, outlier, stride, True)
        for number in range(0, len(gauge.probes), stride):
            reading = room.readings[number]
            reading.offset -= dot(reading.normal, shift) + dot(reading.lever, change)
        fit.shift += shift
        fit.zoom *= times(unit(complex(1, change.imag)), 1 + change.real)
        fit.turn, step = unit(fit.zoom), size(shift) + gauge.radius * size(change)
        moved += step
        if step < SETTLED_PX and outlier == least:
            break
        outlier = outlier * 0.6 if step >= SETTLED_PX else least
    return moved


@inner
def _solve(gauge: Gauge, room: Room, outlier: float, stride: np.int64, resizes: bool) -> tuple[complex, complex]:
    """The shift, and the change of size and turn, that fit the offsets; or else that would stand in for a resizing."""
    matrix, unknowns = on_stack(4, 5), 3 + resizes
    for row in range(4):
        matrix[row, row] = (gauge.radius**2 if row > 1 else 1.0) / FREE_PX**2
    change = 1 / size(room.fit[0].zoom) - 1
    matrix[3, 3] = resizes * EDGE_ERROR_PX**2 / (SIZE_ERROR**2 + change**2)
    matrix[3, 4] = matrix[3, 3] * change
    for number in range(0, len(gauge.probes), stride):
        reading = room.readings[number]
        if reading.slope and abs(reading.offset) < outlier:
            weight = (1 - (reading.offset / outlier) ** 2) ** 2
            terms = reading.normal.real, reading.normal.imag, reading.lever.imag, reading.lever.real, reading.offset
            for row in range(4):
                for column in range(5):
                    matrix[row, column] += weight * terms[row] * terms[column]
    solve(matrix, unknowns)
    shift = complex(matrix[0, unknowns], matrix[1, unknowns])
    return shift, complex(matrix[3, 4] * resizes, matrix[2, unknowns])


@inner
def at_true_size(gauge: Gauge, room: Room) -> None:
    """Give each reading, as its deviation, what the part's size adds to its offset."""
    fit, growth = room.fit[0], 1 - 1 / size(room.fit[0].zoom)
    shift, change = _solve(gauge, room, max(gauge.tolerance, LEAST_OUTLIER_PX), np.int64(2), False)
    fit.resized = 0.0
    for reading in room.readings:
        reading.deviation = growth * (reading.lever.real - dot(reading.normal, shift) - dot(reading.lever, change))
        if reading.slope and abs(reading.offset) < gauge.tolerance:
            fit.resized = max(fit.resized, abs(reading.deviation))
