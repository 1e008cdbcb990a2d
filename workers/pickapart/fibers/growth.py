"""Carries pieces on along their two edges, for as long as those keep their distance."""

import math

import numpy as np

from pickapart.fibers.claims import claim, is_claimed, no_claims
from pickapart.fibers.runs import STEP, STRENGTH, WIDTH, X, Y, fit_parabola, heading_at, resample, width_of
from pickapart.fibers.sides import both_show, find_edge
from pickapart.kernels import kernel


def grow_pieces(image: np.ndarray, pieces: list[np.ndarray], noise: float) -> list[np.ndarray]:
    """The longest first. A piece stops at an earlier one, and is dropped where it repeats one."""
    claims, grown = no_claims(image), []
    for piece in sorted(pieces, key=len, reverse=True):
        run = _grow(image, claims, piece, noise)
        if len(run):
            grown.append(run)
    return grown


@kernel
def _grow(image: np.ndarray, claims: np.ndarray, piece: np.ndarray, noise: float) -> np.ndarray:
    start, stop = 0, len(piece)
    while start < stop and _is_taken(claims, piece, start):
        start += 1
    while start < stop and _is_taken(claims, piece, stop - 1):
        stop -= 1
    if stop - start < 3:
        return piece[:0]
    room = 200
    run = np.empty((stop - start + 2 * room, 4))
    for at in range(stop - start):
        for column in range(4):
            run[room + at, column] = piece[start + at, column]
    first, last = room, room + stop - start - 1
    for end in range(2):
        outward = 2 * end - 1
        width = width_of(run[max(first, last - 20) : last + 1] if end else run[first : min(last, first + 20) + 1])
        misses, tip = 0, last if end else first
        least = 0.0
        while 0 < tip < len(run) - 1 and misses < 2.0:
            low, high = min(first, tip), max(last, tip)
            known = run[low : high + 1]
            x, slope_x, _ = fit_parabola(known, tip - low, 12, X)
            y, slope_y, _ = fit_parabola(known, tip - low, 12, Y)
            speed = outward * max(math.sqrt(slope_x**2 + slope_y**2), 1e-9)
            along_x, along_y = slope_x / speed, slope_y / speed
            x, y = x + STEP * along_x, y + STEP * along_y
            if is_claimed(claims, x, y, along_x, along_y):
                break
            right, right_fall = find_edge(image, x, y, -along_y, along_x, width / 2, 1.2)
            left, left_fall = find_edge(image, x, y, along_y, -along_x, width / 2, 1.2)
            tip += outward
            run[tip, WIDTH], run[tip, STRENGTH] = width, 0.0
            misses += 1
            if (
                both_show(left_fall, right_fall, noise)
                and min(left_fall, right_fall) > least
                and abs(left + right - width) < 0.5 + 0.02 * width
                and abs(right - left) < 1.2
            ):
                x, y = x - (right - left) / 2 * along_y, y + (right - left) / 2 * along_x
                run[tip, WIDTH], run[tip, STRENGTH], misses = left + right, 0.5, 0
                first, last = min(first, tip), max(last, tip)
                least = max(least, 0.4 * min(left_fall, right_fall))
            run[tip, X], run[tip, Y] = x, y
    run = resample(run[first : last + 1])
    claim(claims, run, max(0.25 * width, 1.0))
    return run


@kernel
def _is_taken(claims: np.ndarray, run: np.ndarray, at: int) -> bool:
    along_x, along_y = heading_at(run, at)
    return is_claimed(claims, run[at, X], run[at, Y], along_x, along_y)
