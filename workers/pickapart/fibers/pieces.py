"""Turns the network's runs into pieces that each lie on one fiber only."""

import math

import numpy as np

from pickapart.fibers.runs import STEP, STRENGTH, WIDTH, X, Y, heading_at, quantile, resample
from pickapart.fibers.sides import FALL, PLACE, both_show, find_sides
from pickapart.kernels import kernel


def cut_into_pieces(
    image: np.ndarray, runs: list[np.ndarray], noise: float, most: float
) -> tuple[list[np.ndarray], float]:
    snapped = [_snap(run, find_sides(image, run), noise) for run in runs]
    roughness = min(_roughness(runs, snapped), most)
    pieces = []
    for run, (exact, firm, _) in zip(runs, snapped, strict=True):
        pieces += [resample(exact[a:b]) for a, b in _stretches(run, exact, firm, roughness).tolist()]
    return pieces, roughness


def _roughness(runs, snapped) -> float:
    wiggles, falls = np.concatenate([s[2] for s in snapped]).T
    if len(wiggles) < 20:
        return 1.0
    wiggle = np.quantile(wiggles, 0.6, weights=falls, method="inverted_cdf")
    return float(np.clip(1 + 6.0 * (wiggle - 0.45), 1, 3.0))


@kernel
def _snap(run: np.ndarray, sides: np.ndarray, noise: float) -> tuple[np.ndarray, np.ndarray, float]:
    exact, firm, seen = run.copy(), np.zeros(len(run), np.bool_), np.zeros(len(run), np.bool_)
    changes, count = np.empty((len(run), 2)), 0
    for at in range(len(run)):
        weaker, stronger = min(sides[at, 0, FALL], sides[at, 1, FALL]), max(sides[at, 0, FALL], sides[at, 1, FALL])
        seen[at] = both_show(weaker, stronger, noise)
        if seen[at]:
            along_x, along_y = heading_at(run, at)
            aside = (sides[at, 0, PLACE] - sides[at, 1, PLACE]) / 2
            exact[at, X] -= aside * along_y
            exact[at, Y] += aside * along_x
            exact[at, WIDTH] = sides[at, 0, PLACE] + sides[at, 1, PLACE]
            arm = int(10.0 + run[at, WIDTH] / 6)
            if at >= 3 * arm and seen[at - arm] and seen[at - 2 * arm] and seen[at - 3 * arm]:
                a, b, c, d = at - 3 * arm, at - 2 * arm, at - arm, at
                jerk_x = exact[d, X] - 3 * exact[c, X] + 3 * exact[b, X] - exact[a, X]
                jerk_y = exact[d, Y] - 3 * exact[c, Y] + 3 * exact[b, Y] - exact[a, Y]
                across = jerk_x * (exact[c, Y] - exact[b, Y]) - jerk_y * (exact[c, X] - exact[b, X])
                changes[count, 1] = stronger * run[at, STRENGTH] + 1e-6
                changes[count, 0] = abs(across) / (STEP * arm) / (0.025 * STEP * arm + 1.5 * noise / weaker)
                count += 1
    for at in range(len(run)):
        low, high, hits = np.inf, 0.0, 0
        first = min(max(at - 2, 0), max(len(run) - 5, 0))
        for other in range(first, min(first + 5, len(run))):
            if seen[other]:
                low, high, hits = min(low, exact[other, WIDTH]), max(high, exact[other, WIDTH]), hits + 1
        firm[at] = seen[at] and hits >= 4 and high - low < 1.3 + 0.03 * low
    return exact, firm, changes[:count]


@kernel
def _stretches(run: np.ndarray, exact: np.ndarray, firm: np.ndarray, roughness: float) -> np.ndarray:
    keep = firm.copy()
    start = 0
    for at in range(len(run) + 1):
        if at < len(run) and not firm[at]:
            continue
        clear = 0.0
        for loose in range(start, at):
            clear += run[loose, STRENGTH]
            for column in range(3):
                exact[loose, column] = run[loose, column]
        long = STEP * (at - start) > (42.0 + 2 * run[start % len(run), WIDTH]) / roughness**2.0
        if (long or at - start == len(run)) and clear > 0.4 / roughness * (at - start):
            margin = 2 if roughness < 1.5 else 0
            for loose in range(start + margin * (start > 0), at - margin * (at < len(run))):
                keep[loose] = True
        start = at + 1
    stretches, count, start = np.empty((len(run), 2), np.int64), 0, 0
    for at in range(len(run) + 1):
        if at < len(run) and keep[at]:
            arm = int(4.0 + run[at, WIDTH] / 5)
            before, after = max(at - arm, 0), min(at + arm, len(run) - 1)
            in_x, in_y = exact[at, X] - exact[before, X], exact[at, Y] - exact[before, Y]
            out_x, out_y = exact[after, X] - exact[at, X], exact[after, Y] - exact[at, Y]
            straight = abs(in_x * out_y - in_y * out_x) <= math.tan(0.12 * roughness) * (in_x * out_x + in_y * out_y)
            if straight and abs(math.log(exact[after, WIDTH] / exact[before, WIDTH])) < 0.49 * roughness**1.5:
                continue
        first, stop = _steady_part(exact, start, at, roughness)
        if stop - first >= 3.0:
            stretches[count, 0], stretches[count, 1] = first, stop
            count += 1
        start = at + 1
    return stretches[:count]


@kernel
def _steady_part(run: np.ndarray, start: int, stop: int, roughness: float) -> tuple[int, int]:
    if stop - start < 3:
        return start, stop
    widths = np.empty(stop - start)
    for at in range(start, stop):
        widths[at - start] = run[at, WIDTH]
    width = quantile(widths, 0.5)
    slack = (0.4 + 0.02 * width) * roughness**2
    while abs(run[start, WIDTH] - width) > slack:
        start += 1
    while abs(run[stop - 1, WIDTH] - width) > slack:
        stop -= 1
    return start, stop
