"""Cuts a traced line wherever it might pass from one fiber to another. The linker mends the cuts that were needless.

Every tolerance widens with the field's roughness: glass is cut at the least doubt, and cotton hardly at all.
"""

import math

import numpy as np

from pickapart.fibers.field import Field
from pickapart.fibers.runs import STEP, STRENGTH, WIDTH, X, Y, helper, resample, width_of
from pickapart.fibers.snapping import Snapped
from pickapart.kernels import kernel

JUNCTION_PX = 36.0
"""A stretch without firm edges that is no longer than this and two widths is taken for a junction."""
LEAST_STRENGTH = 0.4
"""A longer one is kept as it was traced if it is this plain to see."""
KINK = 0.12
"""Radians between the chords before and after a station."""
WIDTH_STEP = 0.5
"""The log of the ratio of the widths at those chords' far ends."""
FLARE_PX = 0.4
"""A piece's end stations may differ this much from its usual width. Fibers flare as they near a crossing."""
LEAST_STATIONS = 3
CROWDED_ROUGHNESS = 1.8
"""A mat is all junctions. Cut as finely as glass, it would lose half its length, and most of that from wide fibers."""


def cut_into_pieces(field: Field, line: Snapped) -> list[np.ndarray]:
    roughness = CROWDED_ROUGHNESS if field.crowded else field.roughness
    trusted = line.firm.copy()
    _trust_long_stretches(line.run, trusted, roughness)
    pieces = even_pieces(line.run, trusted, roughness)
    return [line.run] if not pieces and line.run[:, STRENGTH].mean() > LEAST_STRENGTH else pieces


def even_pieces(run: np.ndarray, trusted: np.ndarray, roughness: float) -> list[np.ndarray]:
    """The stretches of trusted stations that have no kink and no step in width."""
    return [resample(run[start:stop]) for start, stop in _stretches(run, trusted, roughness).tolist()]


@helper
def _trust_long_stretches(run: np.ndarray, trusted: np.ndarray, roughness: float) -> None:
    margin = 2 if roughness < 1.5 else 0  # stations left out, so that a loose stretch is a piece of its own
    start, strength = 0, 0.0
    for stop in range(len(run) + 1):
        if stop < len(run) and not trusted[stop]:
            strength += run[stop, STRENGTH]
            continue
        count = stop - start
        if count and strength > LEAST_STRENGTH / roughness * count:
            long = STEP * count > (JUNCTION_PX + 2 * run[start, WIDTH]) / roughness**2
            if long or count == len(run):
                for at in range(start + margin * (start > 0), stop - margin * (stop < len(run))):
                    trusted[at] = True
        start, strength = stop + 1, 0.0


@kernel
def _stretches(run: np.ndarray, trusted: np.ndarray, roughness: float) -> np.ndarray:
    stretches, count, start = np.empty((len(run), 2), np.int64), 0, 0
    most_turn, most_ratio = math.tan(KINK * roughness), math.exp(WIDTH_STEP * roughness**1.5)
    for at in range(len(run) + 1):
        if at < len(run) and trusted[at] and _is_even(run, at, most_turn, most_ratio):
            continue
        stop = at
        if stop > start:
            width = width_of(run[start:stop])
            flare = (FLARE_PX + 0.02 * width) * roughness**2
            while abs(run[start, WIDTH] - width) > flare:
                start += 1
            while abs(run[stop - 1, WIDTH] - width) > flare:
                stop -= 1
        if stop - start >= LEAST_STATIONS:
            stretches[count, 0], stretches[count, 1] = start, stop
            count += 1
        start = at + 1
    return stretches[:count]


@helper
def _is_even(run: np.ndarray, at: int, most_turn: float, most_ratio: float) -> bool:
    arm = int(4 + run[at, WIDTH] / 5)
    before, after = max(at - arm, 0), min(at + arm, len(run) - 1)
    in_x, in_y = run[at, X] - run[before, X], run[at, Y] - run[before, Y]
    out_x, out_y = run[after, X] - run[at, X], run[after, Y] - run[at, Y]
    straight = abs(in_x * out_y - in_y * out_x) <= most_turn * (in_x * out_x + in_y * out_y)
    return straight and 1 / most_ratio < run[after, WIDTH] / run[before, WIDTH] < most_ratio
