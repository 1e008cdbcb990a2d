"""Where a fiber ends: in the open, under another, or at the border.

A walker goes on from each tip, a pixel at a time, and keeps a score. It gains where it sees the fiber's two edges,
loses a little under cover, and loses fast on bare ground. The fiber reaches as far as the best score.
"""

import math

import numpy as np

from pickapart.fibers.claims import is_claimed
from pickapart.fibers.greys import body_at, greys_aside, is_inside
from pickapart.fibers.runs import STEP, STRENGTH, WIDTH, X, Y, helper
from pickapart.fibers.tips import Tip, contrast_of, tips_of
from pickapart.kernels import kernel

FARTHEST_PX = 170
PATIENCE = 3.5
"""The walker stops when its score is this far below its best."""
BARE_LOSS, COVERED_LOSS, SHARED_LOSS, ONE_EDGE_GAIN = 0.7, 0.1, 0.02, 0.1
"""For a pixel, beside a gain of 1 where both edges are plain."""
FAINT_EDGE, PLAIN_EDGE, FREE_EDGE = 0.05, 0.2, 0.55
"""Falls across an edge, as shares of the fiber's contrast. On top of another fiber an edge is at best plain."""
STEERING = 0.3
"""Pixels that the walker moves towards the stronger edge, for a difference of the whole contrast."""
HIDDEN_PX = 5.0
"""A hidden end is put halfway through its cover, but no further in than this and half a width."""
FOLLOWED_STRENGTH = 0.1


def with_ends(image: np.ndarray, others: np.ndarray, run: np.ndarray) -> tuple[np.ndarray, int]:
    """The run carried on to the fiber's ends, and how many of those lie in the field.

    `others` are the claims of long runs. The edges seen on those are another fiber's, and gain nothing.
    """
    cut = min(2 + int(run[0, WIDTH] / 8), len(run) // 4)  # a run is least sure at its ends, and may overshoot
    run = run[cut : len(run) - cut]
    tips = tips_of(image, [run])
    (head, head_inside), (tail, tail_inside) = (_follow(image, others, tips, end, STEP * cut) for end in range(2))
    return np.concatenate([head[::-1], run[1:-1], tail]), head_inside + tail_inside


def ends_clear_of_border(image: np.ndarray, run: np.ndarray) -> int:
    """How many ends of a run are more than its width from the border."""
    rows, columns = image.shape
    ends = run[0].tolist(), run[-1].tolist()
    return sum(min(x, y, columns - 1 - x, rows - 1 - y) > width for x, y, width, _ in ends)


@kernel
def _follow(
    image: np.ndarray, others: np.ndarray, tips: np.ndarray, end: int, known_px: float
) -> tuple[np.ndarray, bool]:
    """The stations from a tip to the end, and whether that is in the field. The fiber was traced for `known_px`."""
    tip = tips[end]
    path = np.empty((int(FARTHEST_PX + 4 * tip.width), 4))
    x, y, heading = tip.x, tip.y, math.atan2(tip.along_y, tip.along_x)
    step = best = 0
    score, best_score, last_level = 0.0, 0.0, 1.0
    bare = np.inf  # where bare ground first showed after the best step
    for step in range(len(path)):
        along_x, along_y = math.cos(heading), math.sin(heading)
        path[step, X], path[step, Y], path[step, WIDTH], path[step, STRENGTH] = x, y, tip.width, FOLLOWED_STRENGTH
        if not is_inside(image, x, y):
            break
        level = (body_at(image, x, y, along_x, along_y, 0.7 * tip.width) - tip.ground) / contrast_of(tip)
        if level < 0.5:
            score -= BARE_LOSS * (1 - level)
            if bare > step:
                bare = max(step - 1 + (last_level - 0.5) / (last_level - level), 0.0)
        elif step < known_px - 3:
            score += 1
        elif step > known_px + 3 and is_claimed(others, x, y, along_x, along_y):
            score -= SHARED_LOSS
        else:
            gain, right = _edges_seen(image, tip, x, y, along_x, along_y)
            score, x, y, heading = score + gain, x - right * along_y, y + right * along_x, heading + 0.03 * right
        if score > best_score:
            best, best_score, bare = step, score, np.inf
        elif score < best_score - PATIENCE:
            break
        x, y, heading, last_level = x + along_x, y + along_y, heading + tip.curvature * (step < 40), level
    leaves = not is_inside(image, x, y) and bare > step and step - best < 6 + 1.5 * tip.width
    if leaves:
        stop = max(step - 0.5, 0.0)
    elif bare < best + 3 + 0.45 * tip.width:  # an end may be round
        stop = bare
    else:
        stop = best + min((min(bare, float(step)) - best) / 2, HIDDEN_PX + tip.width / 2)
    last = min(math.ceil(stop), step)
    for column in range(2):
        path[last, column] += (last - stop) * (path[max(last - 1, 0), column] - path[last, column])
    return path[: last + 1], not leaves


@helper
def _edges_seen(image: np.ndarray, tip: Tip, x: float, y: float, along_x: float, along_y: float) -> tuple[float, float]:
    """The gain at a place that is not bare, and how many pixels to steer to the right."""
    inner = greys_aside(image, x, y, along_x, along_y, max(tip.width / 2 - 1.5, 0.0))
    outer = greys_aside(image, x, y, along_x, along_y, tip.width / 2 + 1.5)
    right, left = (inner[0] - outer[0]) / contrast_of(tip), (inner[1] - outer[1]) / contrast_of(tip)
    least = ONE_EDGE_GAIN if max(right, left) > FREE_EDGE else -COVERED_LOSS
    gain = min(max((min(right, left) - FAINT_EDGE) / (PLAIN_EDGE - FAINT_EDGE), least), 1.0)
    return gain, STEERING * min(max(left - right, -0.5), 0.5) * (gain > 0.66)
