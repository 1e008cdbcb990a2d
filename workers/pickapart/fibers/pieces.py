"""Cuts runs where they may pass from one fiber to another."""

import math

import numpy as np

from pickapart.fibers.runs import WIDTH, X, Y, resample
from pickapart.kernels import kernel


def cut_at_kinks(runs: list[np.ndarray], roughness: float) -> list[np.ndarray]:
    pieces = []
    for run in map(resample, runs):
        pieces += [run[start:stop] for start, stop in _smooth_stretches(run, roughness).tolist()]
    return pieces


@kernel
def _smooth_stretches(run: np.ndarray, roughness: float) -> np.ndarray:
    stretches, count, start = np.empty((len(run), 2), np.int64), 0, 0
    for at in range(len(run) + 1):
        if at < len(run):
            arm = int(3.0 + run[at, WIDTH] / 5)
            before, after = max(at - arm, 0), min(at + arm, len(run) - 1)
            in_x, in_y = run[at, X] - run[before, X], run[at, Y] - run[before, Y]
            out_x, out_y = run[after, X] - run[at, X], run[after, Y] - run[at, Y]
            if abs(in_x * out_y - in_y * out_x) <= math.tan(0.2 * roughness) * (in_x * out_x + in_y * out_y):
                continue
        if at - start >= 4:
            stretches[count, 0], stretches[count, 1] = start, at
            count += 1
        start = at + 1
    return stretches[:count]
