"""What a run is like at each of its two ends, and the curve that would join two such tips."""

import math
from typing import Any

import numpy as np

from pickapart.fibers.field import Field
from pickapart.fibers.greys import body_at, flanks_at
from pickapart.fibers.runs import (
    BRIGHT,
    CHANCE,
    COLUMNS,
    END,
    LINE,
    STEP,
    STRENGTH,
    WIDTH,
    Arc,
    X,
    Y,
    fit_arc,
    heading_at,
    is_bright,
    quantile,
    size_of,
)
from pickapart.kernels import kernel
from pickapart.kernels.lean import entry

_MEASURES = "span", "scatter", "width", "spread", "body", "ground", "length", "chance", "end", "line"
TIP = np.dtype([*((name, "f8") for name in (*Arc._fields, *_MEASURES)), ("bright", "i8")])
"""The first five are an arc that leads out of the run. It was fitted over `span` pixels, from which the stations lie
`scatter` pixels off. `spread` is the range of the middle half of the widths. `body` and `ground` are grey levels on
and beside the run, negated unless it is `bright`, and `length` is the whole run's. The rest are as in its stations."""
Tip = Any

LOOK_BACK = 40
"""The stations from which a tip takes its width and grey levels."""
SCATTER_PX, SCATTER_SHARE = 0.25, 0.015
"""An arc is fitted to ever fewer stations, until they lie within so many pixels and this share of the width."""


def tips_of(field: Field, runs: list[np.ndarray]) -> np.ndarray:
    """Tips 2k and 2k + 1 are those of the first and last station of run k."""
    tips = np.empty((len(runs), 2), TIP)
    for run, pair in zip(runs, tips, strict=True):
        describe_tips(field.showing(run), run, pair)
    return tips.ravel()


@kernel
def describe_tips(image: np.ndarray, run: np.ndarray, tips: np.ndarray) -> None:
    """Fill the two tips of one run."""
    count = (min(len(run), LOOK_BACK) + 1) // 2
    widths, bodies, grounds = np.empty(count), np.empty(count), np.empty(count)
    for end in range(2):
        tip, at, onward = tips[end], end * (len(run) - 1), 2 * end - 1
        tip.bright, tip.line, tip.chance, tip.end = is_bright(run), run[at, LINE], 0.0, end_chance(run, end)
        for back in range(count):
            station = at - onward * 2 * back
            x, y, widths[back] = run[station, X], run[station, Y], run[station, WIDTH]
            along_x, along_y = heading_at(run, station)
            bodies[back] = body_at(image, x, y, along_x, along_y, widths[back])
            right, left = flanks_at(image, x, y, along_x, along_y, widths[back])
            grounds[back], tip.chance = min(right, left), tip.chance + run[station, CHANCE] / count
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


@entry
def end_chance(run: np.ndarray, end: int) -> float:
    """The network's chance that the fiber ends at about a run's first station (0) or its last (1)."""
    at, inward, chance = end * (len(run) - 1), 1 - 2 * end, 0.0
    for back in range(min(int(3 + run[at, WIDTH] / 6), (len(run) + 1) // 2)):
        chance = max(chance, run[at + inward * back, END])
    return chance


@entry
def _scatter(run: np.ndarray, arc: Arc) -> float:
    """The root mean square distance of the stations from an arc."""
    squares, weights = 0.0, 1e-9
    for at in range(len(run)):
        x, y = run[at, X] - arc.x, run[at, Y] - arc.y
        off = y * arc.along_x - x * arc.along_y - arc.curvature * (x * x + y * y) / 2
        squares, weights = squares + run[at, STRENGTH] * off * off, weights + run[at, STRENGTH]
    return math.sqrt(squares / weights)


@entry
def contrast_of(tip: Tip) -> float:
    return max(tip.body - tip.ground, 1e-3)


@entry
def gap_between(start: Tip, stop: Tip) -> float:
    """The distance between two tips, or 0 if their runs overlap."""
    across_x, across_y = stop.x - start.x, stop.y - start.y
    apart = across_x * (start.along_x - stop.along_x) + across_y * (start.along_y - stop.along_y) > 0
    return size_of(across_x, across_y) * apart


@entry
def bridge_at(start: Tip, stop: Tip, share: float) -> tuple[float, float, float, float]:
    """A place on the cubic Hermite curve between two tips, and about its direction."""
    gap = gap_between(start, stop)
    blend, leave, enter = share**2 * (3 - 2 * share), gap * share * (1 - share) ** 2, gap * share**2 * (1 - share)
    x = start.x + blend * (stop.x - start.x) + leave * start.along_x + enter * stop.along_x
    y = start.y + blend * (stop.y - start.y) + leave * start.along_y + enter * stop.along_y
    along_x, along_y = (
        (1 - share) * start.along_x - share * stop.along_x,
        (1 - share) * start.along_y - share * stop.along_y,
    )
    size = size_of(along_x, along_y)
    return x, y, along_x / size, along_y / size


@kernel
def bridge(tips: np.ndarray, first: int, second: int) -> np.ndarray:
    """The inferred stations between two tips. Their chance is that of the tips if one line was traced through both."""
    start, stop = tips[first], tips[second]
    stations = np.zeros((int(gap_between(start, stop) / STEP), COLUMNS))
    for at in range(len(stations)):
        share = (at + 1) / (len(stations) + 1)
        stations[at, X], stations[at, Y], _, _ = bridge_at(start, stop, share)
        stations[at, WIDTH], stations[at, BRIGHT] = start.width + share * (stop.width - start.width), start.bright
        stations[at, CHANCE] = min(start.chance, stop.chance) * (start.line == stop.line)
    return stations
