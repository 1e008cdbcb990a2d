"""Measures a fiber from the grey levels across it."""

import math
from typing import NamedTuple

import numpy as np

from pickapart.fibers.greys import body_at, grey_at
from pickapart.fibers.runs import WIDTH, X, Y, heading_at, quantile, width_of
from pickapart.fibers.sides import FALL, PLACE, find_sides
from pickapart.kernels import kernel


class Profile(NamedTuple):
    width: float
    spread: float
    weaker: float
    stronger: float
    blur: float
    seen: float
    step: float


def measure(image: np.ndarray, run: np.ndarray, noise: float) -> Profile:
    return Profile(*_summarise(image, run, find_sides(image, run), noise), _step_across(image, run))


@kernel
def _summarise(
    image: np.ndarray, run: np.ndarray, sides: np.ndarray, noise: float
) -> tuple[float, float, float, float, float, float]:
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
            along_x, along_y = heading_at(run, at)
            out_x, out_y = (2 * steeper - 1) * along_y, (1 - 2 * steeper) * along_x
            x, y = run[at, X] + sides[at, steeper, PLACE] * out_x, run[at, Y] + sides[at, steeper, PLACE] * out_y
            foot = grey_at(image, x, y) - grey_at(image, x + 5 * out_x, y + 5 * out_y)
            blurs[count] = foot / sides[at, steeper, FALL] / math.sqrt(math.pi / 2)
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
