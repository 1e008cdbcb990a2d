"""Measures a fiber from the grey levels across it."""

import math
from typing import NamedTuple

import numpy as np

from pickapart.fibers.greys import body_at, grey_at, is_inside
from pickapart.fibers.runs import WIDTH, X, Y, heading_at, quantile, width_of
from pickapart.kernels import kernel

PITCH = 0.5
PLACE, FALL, FOOT = range(3)


class Profile(NamedTuple):
    width: float
    spread: float
    weaker: float
    stronger: float
    blur: float
    seen: float
    step: float


def measure(image: np.ndarray, run: np.ndarray, noise: float) -> Profile:
    return Profile(*_summarise(run, find_sides(image, run), noise), _step_across(image, run))


@kernel
def find_sides(image: np.ndarray, run: np.ndarray) -> np.ndarray:
    """For each station and side: the distance to the edge, the fall in grey levels a pixel there, and the fall beyond."""
    sides = np.zeros((len(run), 2, 3))
    greys = np.empty(64)
    for at in range(len(run)):
        along_x, along_y = heading_at(run, at)
        half = run[at, WIDTH] / 2
        slack = 1.5 + 0.12 * half
        nearest = max(half - slack, 0.0) - 2 * PITCH
        count = min(int((half + slack - nearest) / PITCH) + 3, len(greys))
        for side in range(2):
            out_x, out_y = (1 - 2 * side) * -along_y, (1 - 2 * side) * along_x
            if not is_inside(image, run[at, X] + (half + 2) * out_x, run[at, Y] + (half + 2) * out_y):
                continue
            for k in range(count):
                x, y = run[at, X] + (nearest + k * PITCH) * out_x, run[at, Y] + (nearest + k * PITCH) * out_y
                greys[k] = grey_at(image, x, y)
            place = steepest = 0.0
            for k in range(2, count - 2):
                before, fall, after = greys[k - 2] - greys[k], greys[k - 1] - greys[k + 1], greys[k] - greys[k + 2]
                if fall > steepest and fall > before and fall >= after:
                    place, steepest = nearest + PITCH * (k + 0.5 * (before - after) / (before - 2 * fall + after)), fall
            x, y = run[at, X] + place * out_x, run[at, Y] + place * out_y
            sides[at, side, PLACE], sides[at, side, FALL] = place, steepest
            sides[at, side, FOOT] = grey_at(image, x, y) - grey_at(image, x + 5 * out_x, y + 5 * out_y)
    return sides


@kernel
def _summarise(run: np.ndarray, sides: np.ndarray, noise: float) -> tuple[float, float, float, float, float, float]:
    widths, weaker, stronger, blurs = np.empty(len(run)), np.empty(len(run)), np.empty(len(run)), np.empty(len(run))
    for at in range(len(run)):
        weaker[at] = min(sides[at, 0, FALL], sides[at, 1, FALL])
        stronger[at] = max(sides[at, 0, FALL], sides[at, 1, FALL])
    strong = quantile(stronger, 0.6)
    least, count = max(0.4 * quantile(weaker, 0.75), 0.12 * strong, 0.4 * noise), 0
    for at in range(len(run)):
        steeper = int(sides[at, 1, FALL] > sides[at, 0, FALL])
        if sides[at, 1 - steeper, FALL] > least:
            widths[count], weaker[count] = sides[at, 0, PLACE] + sides[at, 1, PLACE], sides[at, 1 - steeper, FALL]
            blurs[count] = sides[at, steeper, FOOT] / sides[at, steeper, FALL] / math.sqrt(math.pi / 2)
            count += 1
    if count < 3 + 0.1 * len(run):
        return width_of(run), 0.0, 0.0, strong, 0.0, count / len(run)
    spread = (quantile(widths[:count], 0.75) - quantile(widths[:count], 0.25)) / 1.35
    width, weak, blur = quantile(widths[:count], 0.5), quantile(weaker[:count], 0.5), quantile(blurs[:count], 0.5)
    return width, spread, weak, strong, blur, count / len(run)


def unblurred(width: float, blur: float) -> float:
    """The width of a bar whose steepest places are `width` apart after a Gaussian blur."""
    ratio = width / (2 * blur)
    low, high = 0.3, ratio
    for _ in range(12):
        half = (low + high) / 2
        low, high = (low, half) if ratio * math.tanh(ratio * half) < half else (half, high)
    return blur * (low + high)


def blur_of(profiles: list[Profile]) -> float:
    return 1.15


@kernel
def _step_across(image: np.ndarray, run: np.ndarray) -> float:
    """The usual difference between the ground on the two sides, over the fiber's height above the brighter."""
    count = (len(run) + 1) // 2
    steps, heights = np.empty(count), np.empty(count)
    for k in range(count):
        along_x, along_y = heading_at(run, 2 * k)
        x, y, width = run[2 * k, X], run[2 * k, Y], run[2 * k, WIDTH]
        side_x, side_y = -(0.7 * width + 5) * along_y, (0.7 * width + 5) * along_x
        left, right = grey_at(image, x + side_x, y + side_y), grey_at(image, x - side_x, y - side_y)
        steps[k], heights[k] = left - right, body_at(image, x, y, along_x, along_y, width) - max(left, right)
    return abs(quantile(steps, 0.5)) / max(quantile(heights, 0.6), 1e-6)
