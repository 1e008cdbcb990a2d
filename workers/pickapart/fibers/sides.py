"""Finds a fiber's two edges, to a fraction of a pixel, near where they are expected."""

import numpy as np

from pickapart.fibers.greys import grey_at, is_inside
from pickapart.fibers.runs import WIDTH, X, Y, heading_at
from pickapart.geometry.pixels import grey_at as grey_within
from pickapart.geometry.pixels import is_within
from pickapart.kernels import kernel
from pickapart.kernels.lean import entry, on_stack

PITCH = 0.5
"""Pixels between samples across a fiber."""
RIGHT, LEFT = range(2)
PLACE, FALL = range(2)
"""Of an edge: its distance from the centre line, and the grey levels by which the image falls over a pixel there."""
SLACK_PX, SLACK_SHARE = 1.5, 0.12
"""How far off a traced line's edge may be: so many pixels, and this share of the half width."""
MOST_SAMPLES = 128
"""Of one ray. They span the slack of a fiber 480 px wide, where the widest that is sought has 250."""
LEAST_FALL = 0.7
"""In standard deviations of the noise, most of which smoothing has removed."""
SHADOW_SHARE = 0.11
"""The edge on a fiber's shaded side is at least this share as steep as the lit one."""


@kernel
def find_sides(image: np.ndarray, run: np.ndarray) -> np.ndarray:
    """The edges of each station, indexed by station, RIGHT or LEFT, and PLACE or FALL. Zeros where there is none."""
    sides = np.empty((len(run), 2, 2))
    for at in range(len(run)):
        half = run[at, WIDTH] / 2
        for side in range(2):
            out_x, out_y = outward(run, at, side)
            place, fall = find_edge(image, run[at, X], run[at, Y], out_x, out_y, half, SLACK_PX + SLACK_SHARE * half)
            sides[at, side, PLACE], sides[at, side, FALL] = place, fall
    return sides


@entry
def outward(run: np.ndarray, at: int, side: int) -> tuple[float, float]:
    along_x, along_y = heading_at(run, at)
    return (-along_y, along_x) if side == RIGHT else (along_y, -along_x)


@entry
def find_edge(
    image: np.ndarray, x: float, y: float, out_x: float, out_y: float, expected: float, slack: float
) -> tuple[float, float]:
    """The place and size of the steepest fall along a ray, within `slack` of `expected`."""
    place = steepest = 0.0
    if not is_inside(image, x + (expected + 2) * out_x, y + (expected + 2) * out_y):
        return place, steepest
    nearest = max(expected - slack, 0.0) - 2 * PITCH
    samples = min(int((expected + slack - nearest) / PITCH) + 3, MOST_SAMPLES)
    start, step = complex(x + nearest * out_x, y + nearest * out_y), complex(PITCH * out_x, PITCH * out_y)
    clear = is_within(image, start, 0) and is_within(image, start + samples * step, 0)
    greys = on_stack(1, MOST_SAMPLES)[0]
    for sample in range(samples):  # all are read first, so that no comparison waits for a pixel
        at = complex(start.real + sample * step.real, start.imag + sample * step.imag)
        greys[sample] = grey_within(image, at) if clear else grey_at(image, at.real, at.imag)
    best, before, fall = 0, greys[0] - greys[2], greys[1] - greys[3]
    for sample in range(samples - 4):
        after = greys[sample + 2] - greys[sample + 4]
        peak = fall * ((fall > before) & (fall >= after))
        best, steepest, before, fall = sample if peak > steepest else best, max(steepest, peak), fall, after
    if steepest:
        before, after = greys[best] - greys[best + 2], greys[best + 2] - greys[best + 4]
        place = nearest + PITCH * (best + 2 + (before - after) / (before - 2 * steepest + after) / 2)
    return place, steepest


@entry
def both_show(one: float, other: float, noise: float) -> bool:
    """Whether two falls are both edges of a fiber."""
    return min(one, other) > max(LEAST_FALL * noise, SHADOW_SHARE * max(one, other))
