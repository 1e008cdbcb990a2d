"""What a run is like at each of its two ends, and the curve that would join two such tips."""

import math
from typing import Any

import numpy as np

from pickapart.fibers.greys import body_at, flanks_at
from pickapart.fibers.runs import STEP, STRENGTH, WIDTH, Arc, X, Y, fit_arc, heading_at, helper, quantile, size_of
from pickapart.kernels import kernel

TIP = np.dtype(
    [(name, "f8") for name in (*Arc._fields, "span", "scatter", "width", "spread", "body", "ground", "length")]
)
"""The first five are an arc that leads out of the run. It was fitted over `span` pixels, from which the stations lie
`scatter` pixels off. `spread` is the range of the middle half of the widths. `body` and `ground` are grey levels on
and beside the run, and `length` is the whole run's."""
Tip = Any

LOOK_BACK = 40
"""The stations from which a tip takes its width and grey levels."""
SCATTER_PX, SCATTER_SHARE = 0.25, 0.015
"""An arc is fitted to ever fewer stations, until they lie within so many pixels and this share of the width."""


def tips_of(image: np.ndarray, runs: list[np.ndarray]) -> np.ndarray:
    """Tips 2k and 2k + 1 are those of the first and last station of run k."""
    tips = np.empty((len(runs), 2), TIP)
    for run, pair in zip(runs, tips, strict=True):
        describe_tips(image, run, pair)
    return tips.ravel()


@kernel
def describe_tips(image: np.ndarray, run: np.ndarray, tips: np.ndarray) -> None:
    """Fill the two tips of one run."""
    count = (min(len(run), LOOK_BACK) + 1) // 2
    widths, bodies, grounds = np.empty(count), np.empty(count), np.empty(count)
    for end in range(2):
        tip, at, onward = tips[end], end * (len(run) - 1), 2 * end - 1
        for back in range(count):
            station = at - onward * 2 * back
            x, y, widths[back] = run[station, X], run[station, Y], run[station, WIDTH]
            along_x, along_y = heading_at(run, station)
            bodies[back] = body_at(image, x, y, along_x, along_y, widths[back])
            right, left = flanks_at(image, x, y, along_x, along_y, widths[back])
            grounds[back] = min(right, left)
        tip.width, tip.body, tip.ground = quantile(widths, 0.5), quantile(bodies, 0.4), quantile(grounds, 0.5)
        tip.spread = quantile(widths, 0.75) - quantile(widths, 0.25)
        reach = min(int(30 + tip.width), len(run) - 1)
        while True:
            arc = fit_arc(run, at, reach)
            tip.scatter = _scatter(run[max(at - reach, 0) : at + reach + 1], arc)
            if tip.scatter < SCATTER_PX + SCATTER_SHARE * tip.width or reach < 8 + 0.5 * tip.width:
                break
            reach = reach * 2 // 3
        tip.x, tip.y, tip.along_x, tip.along_y = arc.x, arc.y, onward * arc.along_x, onward * arc.along_y
        tip.span, tip.length = STEP * reach, STEP * (len(run) - 1)
        tip.curvature = onward * arc.curvature / (1 + ((20 + tip.width) / tip.span) ** 4)  # a short fit tells little


@helper
def _scatter(run: np.ndarray, arc: Arc) -> float:
    """The root mean square distance of the stations from an arc."""
    squares, weights = 0.0, 1e-9
    for at in range(len(run)):
        x, y = run[at, X] - arc.x, run[at, Y] - arc.y
        off = y * arc.along_x - x * arc.along_y - arc.curvature * (x * x + y * y) / 2
        squares, weights = squares + run[at, STRENGTH] * off * off, weights + run[at, STRENGTH]
    return math.sqrt(squares / weights)


@helper
def contrast_of(tip: Tip) -> float:
    return max(tip.body - tip.ground, 1e-3)


@kernel
def bridge(tips: np.ndarray, first: int, second: int) -> np.ndarray:
    """The inferred stations between two tips, on a cubic Hermite curve. There are none if the runs overlap."""
    start, stop = tips[first], tips[second]
    across_x, across_y = stop.x - start.x, stop.y - start.y
    gap = size_of(across_x, across_y)
    apart = across_x * (start.along_x - stop.along_x) + across_y * (start.along_y - stop.along_y) > 0
    stations = np.empty((int(gap / STEP) if apart else 0, 4))
    for at in range(len(stations)):
        share = (at + 1) / (len(stations) + 1)
        blend, leave, enter = share**2 * (3 - 2 * share), gap * share * (1 - share) ** 2, gap * share**2 * (1 - share)
        stations[at, X] = start.x + blend * across_x + leave * start.along_x + enter * stop.along_x
        stations[at, Y] = start.y + blend * across_y + leave * start.along_y + enter * stop.along_y
        stations[at, WIDTH], stations[at, STRENGTH] = start.width + share * (stop.width - start.width), 0.0
    return stations
