"""Where a fiber ends: in the open, under another, or at the border."""

import math

import numpy as np

from pickapart.fibers.greys import body_at, grey_at, is_inside
from pickapart.fibers.runs import STEP, STRENGTH, WIDTH, X, Y
from pickapart.fibers.tips import TIP, describe_tips
from pickapart.kernels import kernel


def with_ends(image: np.ndarray, run: np.ndarray) -> tuple[np.ndarray, int]:
    """The run carried on to the fiber's ends, and how many of those lie in the field."""
    cut = min(2 + int(run[0, WIDTH] / 8), len(run) // 4)  # evidence may overshoot, and is least sure at its ends
    run = run[cut : len(run) - cut]
    tips = np.empty(2, TIP)
    describe_tips(image, run, tips)
    (head, head_inside), (tail, tail_inside) = (_follow(image, tips, end, STEP * cut) for end in range(2))
    return np.concatenate([head[::-1], run[1:-1], tail]), head_inside + tail_inside


def ends_clear_of_border(image: np.ndarray, run: np.ndarray) -> int:
    """How many ends of a run are more than its width from the border."""
    rows, columns = image.shape
    return sum(min(x, y, columns - 1 - x, rows - 1 - y) > width for x, y, width, _ in run[[0, -1]].tolist())


@kernel
def _follow(image: np.ndarray, tips: np.ndarray, end: int, known: float) -> tuple[np.ndarray, bool]:
    tip = tips[end]
    path = np.zeros((int(170.0 + 4 * tip.width), 4))
    contrast = max(tip.body - tip.ground, 1e-6)
    x, y, heading = tip.x, tip.y, tip.heading
    inner, outer = max(tip.width / 2 - 1.5, 0.0), tip.width / 2 + 1.5
    best, score, top, before = 0, 0.0, 0.0, 1.0
    bare, border = -1.0, -1.0
    for step in range(len(path)):
        along_x, along_y = math.cos(heading), math.sin(heading)
        path[step, X], path[step, Y], path[step, WIDTH] = x, y, tip.width
        if not is_inside(image, x, y):
            border = max(step - 0.5, 0.0)
            break
        level = (body_at(image, x, y, along_x, along_y, 0.7 * tip.width) - tip.ground) / contrast
        left = grey_at(image, x - inner * along_y, y + inner * along_x) - grey_at(
            image, x - outer * along_y, y + outer * along_x
        )
        right = grey_at(image, x + inner * along_y, y - inner * along_x) - grey_at(
            image, x + outer * along_y, y - outer * along_x
        )
        weaker, stronger = min(left, right) / contrast, max(left, right) / contrast
        if level < 0.5:
            score -= 0.71 * (1 - level)
            if bare < 0:
                bare = max(step - 1 + (before - 0.5) / max(before - level, 1e-6), 0.0)
        elif step < known - 3:
            score += 1
        else:
            both = min(max((weaker - 0.05) / 0.15, -0.08), 1.0)
            score += max(both, 0.1) if stronger > 0.55 else both
            if weaker > 0.15:
                nudge = 0.3 * min(max((right - left) / contrast, -0.5), 0.5)
                x, y, heading = x - nudge * along_y, y + nudge * along_x, heading + 0.03 * nudge
        if score > top:
            best, top, bare = step, score, -1.0
        elif score < top - 3.5:
            break
        x, y, heading, before = x + along_x, y + along_y, heading + tip.curvature * (step < 40), level
    if bare < 0 and border >= 0 and border - best < 6 + 1.5 * tip.width:
        stop, inside = border, False
    elif 0 <= bare < best + 4:
        stop, inside = bare, True
    else:
        stop, inside = (
            min(best + min((step - best) / 2 if bare < 0 else (bare - best) / 2, 5.0 + tip.width / 2), step),
            True,
        )
    last = math.ceil(stop)
    for at in range(last + 1):
        path[at, STRENGTH] = 0.1
    if last > 0:
        for column in range(2):
            path[last, column] += (last - stop) * (path[last - 1, column] - path[last, column])
    return path[: last + 1], inside
