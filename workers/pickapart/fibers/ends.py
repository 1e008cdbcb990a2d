"""Where a fiber ends: in the open, under another, or at the border."""

import math

import numpy as np

from pickapart.fibers.runs import STRENGTH, WIDTH, X, Y, is_inside
from pickapart.fibers.tips import TIP, body_at, describe_tips, flanks_at
from pickapart.kernels import kernel


def with_ends(image: np.ndarray, run: np.ndarray) -> tuple[np.ndarray, int]:
    """The run carried on to the fiber's ends, and how many of those lie in the field."""
    tips = np.empty(2, TIP)
    describe_tips(image, run, tips)
    (head, head_cut, head_inside), (tail, tail_cut, tail_inside) = (_follow(image, tips, end) for end in range(2))
    return np.concatenate([head[::-1], run[head_cut : len(run) - tail_cut], tail]), head_inside + tail_inside


@kernel
def _follow(image: np.ndarray, tips: np.ndarray, end: int) -> tuple[np.ndarray, int, bool]:
    tip = tips[end]
    cut = min(3, int(tip.length / 6))
    path = np.zeros((int(30 + 4 * tip.width), 4))
    contrast = max(tip.body - tip.ground, 1e-6)
    start = 1.0 - 2 * cut
    x, y = tip.x + start * math.cos(tip.heading), tip.y + start * math.sin(tip.heading)
    clear, before, inside, stop = 0, 1.0, True, -1.0
    for step in range(len(path)):
        heading = tip.heading + tip.curvature * min(step + start, 20.0)
        along_x, along_y = math.cos(heading), math.sin(heading)
        path[step, X], path[step, Y], path[step, WIDTH] = x, y, tip.width
        if not is_inside(image, x, y):
            stop, inside = max(step - 0.5, 0.0), False
            break
        body = body_at(image, x, y, along_x, along_y, 0.7 * tip.width)
        level = (body - tip.ground) / contrast
        if level < 0.5 and step + start > -3:
            stop = max(step - 1 + min(max((before - 0.5) / max(before - level, 1e-6), 0.0), 1.0), 0.0)
            break
        if body - flanks_at(image, x, y, along_x, along_y, tip.width)[1] > 0.35 * contrast or step + start <= 0:
            clear, path[step, STRENGTH] = step, 0.3
        x, y, before = x + along_x, y + along_y, level
    if stop < 0:
        stop = min(clear + tip.width / 2, len(path) - 2)
    elif inside and stop - clear > 3:
        stop = clear + min((stop - clear) / 2 + 1, 6 + tip.width)
    last = int(math.ceil(stop))
    if last > 0:
        for column in range(2):
            path[last, column] += (last - stop) * (path[last - 1, column] - path[last, column])
    return path[: last + 1], cut, inside
