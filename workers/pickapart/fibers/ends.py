"""Where a fiber ends: in the open, under another, or at the border.

A walker goes on from each tip, a pixel at a time, and keeps a score. It gains where it sees the fiber's two edges,
loses a little under cover, and loses fast on bare ground. The fiber reaches as far as the best score.
"""

import math
from typing import NamedTuple

import numpy as np

from pickapart.fibers.claims import is_claimed
from pickapart.fibers.field import Field
from pickapart.fibers.greys import body_at, greys_aside, is_inside
from pickapart.fibers.runs import COLUMNS, STEP, STRENGTH, WIDTH, X, Y, heading_at
from pickapart.fibers.tips import TIP, Tip, contrast_of, describe_tips, end_chance
from pickapart.kernels import kernel
from pickapart.kernels.lean import entry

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
SURE_END = 0.4
"""Where the network gives an end this chance, the pixels only refine it, by at most SLACK_PX and a third of a width."""
SLACK_PX = 3.0
LEAST_LOOP_WIDTHS = 6.0
"""A smaller loop would leave no hole."""
LOOP_GAP_PX, LOOP_OVERLAP_PX = 14.0, 50.0
"""By how much a line traced round a loop may stop short of its start, or pass it."""


class Ends(NamedTuple):
    in_field: int
    first: float
    """The network's chance that the fiber ends where its line does; 1 if it leaves the field."""
    last: float


def with_ends(
    field: Field, image: np.ndarray, others: np.ndarray, run: np.ndarray, wary: bool = False
) -> tuple[np.ndarray, Ends]:
    """The run carried on to the fiber's ends. A closed loop counts as having both in the field.

    `others` are the claims of long runs. The edges seen on those are another fiber's, and gain nothing. If `wary`, both
    ends are taken to lie about where the network lost the fiber.
    """
    if stations := _once_round(run):
        return np.concatenate([run[:stations], run[:1]]), Ends(2, 1.0, 1.0)
    chances = end_chance(run, 0), end_chance(run, 1)
    if field.dense:  # some fiber always goes on in about the right way, so the ends stay where they were last seen
        return run, Ends(ends_clear_of_border(image, run), *chances)
    cut = min(2 + int(run[0, WIDTH] / 8), len(run) // 4)  # a run is least sure at its ends, and may overshoot
    kept, tips = run[cut : len(run) - cut], np.empty(2, TIP)
    describe_tips(image, kept, tips)
    (head, head_inside), (tail, tail_inside) = (
        _follow(image, others, tips, end, STEP * cut, wary or chances[end] > SURE_END) for end in range(2)
    )
    run = np.concatenate([head[::-1], kept[1:-1], tail])
    first, last = head_inside and not field.ends_excluded(run, 0), tail_inside and not field.ends_excluded(run, 1)
    return run, Ends(first + last, chances[0] if first else 1.0, chances[1] if last else 1.0)


@entry
def ends_clear_of_border(image: np.ndarray, run: np.ndarray) -> int:
    (rows, columns), count = image.shape, 0
    for at in (0, len(run) - 1):
        count += min(run[at, X], run[at, Y], columns - 1 - run[at, X], rows - 1 - run[at, Y]) > run[at, WIDTH]
    return count


@entry
def _once_round(run: np.ndarray) -> int:
    """The stations of one turn if the run closes on itself, else 0."""
    last, width = len(run) - 1, run[len(run) // 2, WIDTH]
    start_x, start_y = heading_at(run, 0)
    for at in range(int(LEAST_LOOP_WIDTHS * (width + 2) / STEP), len(run)):
        along_x, along_y = heading_at(run, at)
        to_x, to_y = run[0, X] - run[at, X], run[0, Y] - run[at, Y]
        ahead, aside = to_x * along_x + to_y * along_y, to_y * along_x - to_x * along_y
        in_line = along_x * start_x + along_y * start_y > 0.6 and abs(aside) < 1.5 + 0.3 * (width + abs(ahead))
        if in_line and 0 <= ahead < (LOOP_GAP_PX if at == last else 1.5 * STEP):
            open_ended = min(end_chance(run, 0), end_chance(run, 1)) > SURE_END and at == last
            return 0 if open_ended or STEP * (last - at) > LOOP_OVERLAP_PX else at + 1
    return 0


@kernel
def _follow(
    image: np.ndarray, others: np.ndarray, tips: np.ndarray, end: int, known_px: float, sure: bool
) -> tuple[np.ndarray, bool]:
    """The stations from a tip to the end, and whether that is in the field. The fiber was traced for `known_px`."""
    tip = tips[end]
    slack = SLACK_PX + tip.width / 3
    path = np.zeros((int(known_px + 3 * slack + 3 if sure else FARTHEST_PX + 4 * tip.width), COLUMNS))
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
        elif score < best_score - PATIENCE and step > known_px:
            break
        x, y, heading, last_level = x + along_x, y + along_y, heading + tip.curvature * (step < 40), level
    leaves = not is_inside(image, x, y) and bare > step and step - best < 6 + 1.5 * tip.width
    if leaves:
        stop = max(step - 0.5, 0.0)
    elif bare < best + 3 + 0.45 * tip.width:  # an end may be round
        stop = bare
    else:
        stop = best + min((min(bare, float(step)) - best) / 2, HIDDEN_PX + tip.width / 2)
    if stop < known_px - slack or (sure and not leaves and stop > known_px + slack):
        stop = min(known_px, float(step))  # the pixels contradict the network, which sees more of them
    last = min(math.ceil(stop), step)
    for column in range(2):
        path[last, column] += (last - stop) * (path[max(last - 1, 0), column] - path[last, column])
    return path[: last + 1], not leaves


@entry
def _edges_seen(image: np.ndarray, tip: Tip, x: float, y: float, along_x: float, along_y: float) -> tuple[float, float]:
    """The gain at a place that is not bare, and how many pixels to steer to the right."""
    inner = greys_aside(image, x, y, along_x, along_y, max(tip.width / 2 - 1.5, 0.0))
    outer = greys_aside(image, x, y, along_x, along_y, tip.width / 2 + 1.5)
    right, left = (inner[0] - outer[0]) / contrast_of(tip), (inner[1] - outer[1]) / contrast_of(tip)
    least = ONE_EDGE_GAIN if max(right, left) > FREE_EDGE else -COVERED_LOSS
    gain = min(max((min(right, left) - FAINT_EDGE) / (PLAIN_EDGE - FAINT_EDGE), least), 1.0)
    return gain, STEERING * min(max(left - right, -0.5), 0.5) * (gain > 0.66)
