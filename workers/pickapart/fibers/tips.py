"""What a run is like at each of its two ends."""

import math

import numpy as np

from pickapart.fibers.greys import body_at, flanks_at, grey_at, is_inside
from pickapart.fibers.runs import STEP, STRENGTH, WIDTH, X, Y, fit_parabola, heading_at, quantile
from pickapart.kernels import kernel

TIP = np.dtype(
    [(name, "f8") for name in ("x", "y", "heading", "curvature", "width", "body", "ground", "span", "length", "rough")]
)
"""`heading` points out of the run, in radians, and `curvature` is its change a pixel further out. `body` and `ground`
are grey levels on and beside the run. `span` is the length over which the heading was fitted, and `rough` the root mean
square distance of the stations from that fit, both in pixels."""

LOOK_BACK = 40
"""Stations from which a tip takes its width and grey levels."""


@kernel
def describe_tips(image: np.ndarray, run: np.ndarray, tips: np.ndarray) -> None:
    """Fill the two `tips` of a resampled run: that of its first station, then that of its last."""
    count = min(len(run), LOOK_BACK)
    widths, bodies, grounds = np.empty(count), np.empty(count), np.empty(count)
    for end in range(2):
        tip, at, outward = tips[end], end * (len(run) - 1), 2 * end - 1
        for back in range(count):
            station = at - outward * back
            x, y, widths[back] = run[station, X], run[station, Y], run[station, WIDTH]
            along_x, along_y = heading_at(run, station)
            bodies[back] = body_at(image, x, y, along_x, along_y, widths[back])
            grounds[back] = flanks_at(image, x, y, along_x, along_y, widths[back])[0]
        tip.width, tip.body, tip.ground = quantile(widths, 0.5), quantile(bodies, 0.4), quantile(grounds, 0.5)
        tip.length = STEP * (len(run) - 1)
        reach = int(30 + tip.width)
        while True:
            reach = min(reach, len(run) - 1)
            x, slope_x, bend_x = fit_parabola(run, at, reach, X)
            y, slope_y, bend_y = fit_parabola(run, at, reach, Y)
            speed = max(math.sqrt(slope_x**2 + slope_y**2), 1e-9)
            squares = weights = 1e-9
            for back in range(reach + 1):
                station, t = at - outward * back, -outward * back
                off_x = x + t * (slope_x + t * bend_x / 2) - run[station, X]
                off_y = y + t * (slope_y + t * bend_y / 2) - run[station, Y]
                squares += run[station, STRENGTH] * ((off_x * slope_y - off_y * slope_x) / speed) ** 2
                weights += run[station, STRENGTH]
            tip.rough = math.sqrt(squares / weights)
            if tip.rough < 0.25 + 0.015 * tip.width or reach < 8 + 0.5 * tip.width:
                break
            reach = reach * 2 // 3
        tip.x, tip.y, tip.span = x, y, STEP * reach
        tip.heading = math.atan2(outward * slope_y, outward * slope_x)
        trust = tip.span**4 / (tip.span**4 + (20 + tip.width) ** 4)
        tip.curvature = trust * outward * (slope_x * bend_y - slope_y * bend_x) / speed**3
