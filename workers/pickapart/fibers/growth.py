"""Carries pieces on along their two edges, for as long as those keep their distance.

A traced line bends and swells as it nears a junction. The edges do not, so they lead right up to it.
"""

import numpy as np

from pickapart.fibers.claims import claim, is_claimed, no_claims
from pickapart.fibers.runs import STEP, STRENGTH, WIDTH, X, Y, fit_arc, heading_at, helper, resample, width_of
from pickapart.fibers.sides import both_show, find_edge
from pickapart.kernels import kernel

ROOM = 200
"""The most stations that a piece gains at each end."""
MEMORY = 12
"""The stations that give the direction of the next."""
SLACK_PX = 1.2
"""How far an edge may lie from where it is expected."""
WIDTH_PX, WIDTH_SHARE = 0.5, 0.02
"""A new station's width differs from the piece's by less than so many pixels and this share."""
FADING = 0.4
"""An edge has ended when it is less than this share as steep as it was."""
GROWN_STRENGTH = 0.5


def grow_pieces(image: np.ndarray, pieces: list[np.ndarray], noise: float) -> list[np.ndarray]:
    """The longest first. A piece stops at an earlier one, and is dropped where it repeats one."""
    claims, scratch = no_claims(image), np.empty((2 * ROOM + max(map(len, pieces), default=0), 4))
    grown = []
    for piece in sorted(pieces, key=len, reverse=True):
        start, stop = _unclaimed(claims, piece)
        if stop - start < 3:
            continue
        first, last = ROOM, ROOM + stop - start - 1
        scratch[first : last + 1] = piece[start:stop]
        first = _grow(image, claims, scratch, first, last, noise)
        last = _grow(image, claims, scratch, last, first, noise)
        grown.append(resample(scratch[first : last + 1]))
        claim(claims, grown[-1], max(0.25 * width_of(grown[-1]), 1.0))  # a narrow band leaves room for a neighbour
    return grown


@helper
def _unclaimed(claims: np.ndarray, run: np.ndarray) -> tuple[int, int]:
    """The start and stop of what is left of a run without its claimed ends."""
    start, stop = len(run), 0
    for at in range(len(run)):
        along_x, along_y = heading_at(run, at)
        if not is_claimed(claims, run[at, X], run[at, Y], along_x, along_y):
            start, stop = min(start, at), at + 1
    return start, stop


@kernel
def _grow(image: np.ndarray, claims: np.ndarray, run: np.ndarray, tip: int, far: int, noise: float) -> int:
    """Add stations beyond `tip` to the piece that reaches from `far`, stepping over single misses. Returns the tip."""
    onward = 1 if tip > far else -1
    back = tip - onward * min(abs(tip - far), 20)
    width = width_of(run[min(tip, back) : max(tip, back) + 1])
    at, faintest = tip, 0.0
    while 0 < at < len(run) - 1 and abs(at - tip) < 2:
        start = min(at, far)
        arc = fit_arc(run[start : max(at, far) + 1], at - start, min(abs(at - far), MEMORY))
        along_x, along_y = onward * arc.along_x, onward * arc.along_y
        x, y = arc.x + STEP * along_x, arc.y + STEP * along_y
        if is_claimed(claims, x, y, along_x, along_y):
            break
        right, right_fall = find_edge(image, x, y, -along_y, along_x, width / 2, SLACK_PX)
        left, left_fall = find_edge(image, x, y, along_y, -along_x, width / 2, SLACK_PX)
        at, weaker = at + onward, min(right_fall, left_fall)
        run[at, WIDTH], run[at, STRENGTH] = width, 0.0
        steady = abs(right + left - width) < WIDTH_PX + WIDTH_SHARE * width and abs(right - left) < SLACK_PX
        if steady and weaker > faintest and both_show(right_fall, left_fall, noise):
            x, y = x - (right - left) / 2 * along_y, y + (right - left) / 2 * along_x
            run[at, WIDTH], run[at, STRENGTH] = right + left, GROWN_STRENGTH
            tip, faintest = at, max(faintest, FADING * weaker)
        run[at, X], run[at, Y] = x, y
    return tip
