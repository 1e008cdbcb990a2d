"""Takes apart rafts: fibers that lie side by side, each shorter than the one before.

No seam need show. The longest fiber gives the raft one smooth side, and from there its depth grows by steps:

    ---------------------------------------+    the side that is followed
      first  .  .  .  .  .  .  .  .  .  .  |
    -------+  second  .  .  .  .  .  .  .  |    each step is a strand, as long as the raft is that deep
           +--------+  third               |
                    +----------------------+
"""

import numpy as np

from pickapart.fibers.claims import claim, claimed_share, is_claimed, no_claims
from pickapart.fibers.field import Field
from pickapart.fibers.greys import grey_at, is_inside
from pickapart.fibers.runs import (
    BRIGHT,
    CHANCE,
    COLUMNS,
    END,
    LINE,
    STEP,
    STRENGTH,
    WIDTH,
    X,
    Y,
    fit_arc,
    heading_at,
    is_bright,
    resample,
    smoothed,
    width_of,
)
from pickapart.fibers.sides import find_edge
from pickapart.fibers.tips import tips_of
from pickapart.kernels import kernel
from pickapart.kernels.lean import entry

NARROWEST_STRAND_PX = 3.5
SEED_STATIONS = 6
"""A shorter piece does not know its direction well enough to start from."""
ROOM = 400
"""The most stations that a side is followed each way."""
MEMORY = 24
"""The stations of a side that give the direction of the next."""
LONGEST_COVER = 35
"""Stations for which a side may be hidden."""
OFF_PX, DRIFT_PX = 0.7, 0.05
"""How far a side may lie from where it is expected, and how much further for each station that it was hidden."""
MOST_OFF_PX = 1.6
"""Beyond this, the edge that shows again may be another fiber's."""
CLEAR_PX = 2.0
"""This far from an edge, its blur no longer hides whether there is fiber or ground."""
SOLID = 0.4
"""The share of one strand's contrast above which there is fiber. Its neighbours may be fainter."""
BARE, BARE_PX = 0.25, 9
"""Ground stays below this share for so many pixels. A dark core or a shaded side does not."""
DEEPEST_PX = 90
LEVEL_PX = 0.7
"""The depths along one step lie within this of their level."""
LEVEL_STATIONS = 4
"""The fewest that make a step."""
SHARPNESS = 4.0
"""A step has this many times more depths on its level than near it. A shallow crossing makes a ramp, which has not."""
RISER_STATIONS = 12
"""The most between two steps. A strand ends abruptly, and a fiber that only passes by draws away slowly."""
LEAST_ASPECT = 2.0
"""A strand's length over its width, counted 6 px wider. Anything shorter may be a particle."""
LEAST_SHOWN = 0.5
"""The share of a strand along which the raft's depth is that of a step."""
RAFT_END = 0.3
"""The network has not seen a strand by itself, so its ends get a middling chance."""
STRAND = -1
"""A strand's number for a traced line."""
ON_RAFT = 0.5
"""A piece gives way to the strands if this share of it lies on them."""


def with_rafts(field: Field, even: list[np.ndarray], pieces: list[np.ndarray]) -> list[np.ndarray]:
    """The pieces, with those that lie on a raft replaced by its strands. Sides are followed from the `even` runs."""
    followed, claims, strands = no_claims(field.image), no_claims(field.image), []
    seeds = [piece for piece in even if len(piece) >= SEED_STATIONS and width_of(piece) >= NARROWEST_STRAND_PX]
    tips = tips_of(field, seeds)
    grounds, bodies = (tips[grey].reshape(-1, 2).mean(axis=1).tolist() for grey in ("ground", "body"))
    rafts = [
        _strands(
            _follow_side(
                field.showing(seed), followed, run, ground + SOLID * (body - ground), ground + BARE * (body - ground)
            )
        )
        for seed, ground, body in zip(seeds, grounds, bodies, strict=True)
        for run in (seed, seed[::-1].copy())
    ]
    for raft in sorted(filter(None, rafts), key=lambda raft: sum(map(len, raft)), reverse=True):
        if all(claimed_share(claims, strand) < ON_RAFT for strand in raft):
            strands += raft
            for strand in raft:
                claim(claims, strand, strand[0, WIDTH] - 2)
    return strands + [piece for piece in pieces if claimed_share(claims, piece) < ON_RAFT] if strands else pieces


def _strands(side: np.ndarray) -> list[np.ndarray]:
    """The strands along a followed side, if there are two or more."""
    spans = _find_spans(side[:, WIDTH].copy())
    if len(spans) < 2:
        return []
    side = smoothed(side, MEMORY // 2)
    along = np.gradient(side[:, :2], axis=0)
    right = along[:, ::-1] * (-1, 1) / np.hypot(*along.T)[:, None]
    strands = []
    for start, stop, near, far in spans.tolist():
        strand = side.copy()
        strand[:, :2] += (near + far) / 2 * right
        strand[:, WIDTH], strand[:, STRENGTH] = far - near, 1.0
        strands.append(resample(strand[int(start) : int(stop)]))
    return strands


@kernel
def _find_spans(depths: np.ndarray) -> np.ndarray:
    """For each strand its first station, the one after its last, and the depths of its two edges."""
    steps, levels, count = np.zeros(len(depths), np.int64), np.zeros(len(depths) + 1), 0
    depth, deepest = NARROWEST_STRAND_PX, 0.0
    for at in range(len(depths)):
        deepest = max(deepest, depths[at])
    while depth <= deepest:
        level = _level_near(depths, depth)
        if level:
            count += 1
            levels[count] = level
            for at in range(len(depths)):
                if abs(depths[at] - level) < 1.5 * LEVEL_PX:
                    steps[at] = count
        depth = level + NARROWEST_STRAND_PX if level else depth + LEVEL_PX
    spans, found, near = np.empty((count, 4)), 0, 0.0
    for step in range(1, count + 1):
        start, stop, shown = _longest_stretch(depths, steps, step, levels[step])
        long = STEP * shown >= LEAST_ASPECT * (levels[step] - near + 6) and shown >= LEAST_SHOWN * (stop - start)
        if long and (not found or _steps_down(steps, step, start, stop)):
            spans[found, 0], spans[found, 1], spans[found, 2], spans[found, 3] = start, stop, near, levels[step]
            found, near = found + 1, levels[step]
    return spans[:found]


@entry
def _level_near(depths: np.ndarray, depth: float) -> float:
    """The level of a step at about this depth, or 0."""
    for _ in range(2):  # the second time, about the mean of the first
        on = near = longest = streak = 0
        total = 0.0
        for at in range(len(depths)):
            off = abs(depths[at] - depth)
            streak = streak + 1 if off < LEVEL_PX else 0
            on, near, longest = on + (off < LEVEL_PX), near + (off < 3 * LEVEL_PX), max(longest, streak)
            total += depths[at] * (off < LEVEL_PX)
        if longest < LEVEL_STATIONS:
            return 0.0
        depth = total / on
    return depth if on >= SHARPNESS * (near - on) else 0.0


@entry
def _longest_stretch(depths: np.ndarray, steps: np.ndarray, step: int, level: float) -> tuple[int, int, int]:
    """The start and stop of the best stretch that is nowhere shallower than a step, and its stations on steps."""
    best, start, shown, own, shallow = (0, 0, 0), 0, 0, 0, 0
    for at in range(len(depths)):
        shallow = shallow + 1 if 0 < depths[at] < level - CLEAR_PX else 0
        if shallow > 2:
            shown = own = 0
        elif steps[at] >= step:
            start, shown, own = start if shown else at, shown + 1, own + (steps[at] == step)
            if shown > best[2] and own >= LEVEL_STATIONS:
                best = start, at + 1, shown
    return best


@entry
def _steps_down(steps: np.ndarray, step: int, start: int, stop: int) -> bool:
    """Whether a shallower step shows just beyond one end of a stretch."""
    for away in range(RISER_STATIONS):
        if 0 < steps[max(start - 1 - away, 0)] < step or 0 < steps[min(stop + away, len(steps) - 1)] < step:
            return True
    return False


@kernel
def _follow_side(image: np.ndarray, followed: np.ndarray, run: np.ndarray, solid: float, bare: float) -> np.ndarray:
    """The whole edge of which a run's left side is part, with the depth of fiber behind it for width, or else 0.

    It is empty if that edge was `followed` before, or if the run is not solid all across, as a pair of rims is not.
    """
    side = np.empty((len(run) + 2 * ROOM, COLUMNS))
    first, last, hollow = ROOM, ROOM + len(run) - 1, 0
    for at in range(len(run)):
        along_x, along_y = heading_at(run, at)
        x, y = run[at, X] + run[at, WIDTH] / 2 * along_y, run[at, Y] - run[at, WIDTH] / 2 * along_x
        if at == len(run) // 2 and is_claimed(followed, x, y, along_x, along_y):
            return side[:0]
        side[first + at, X], side[first + at, Y], side[first + at, STRENGTH] = x, y, 1.0
        if at % 4 == 0:
            hollow += 4 * (0 < _depth(image, x, y, -along_y, along_x, solid, solid) < run[at, WIDTH] - CLEAR_PX)
    if hollow > len(run) / 2:
        return side[:0]
    trim = max(len(run) - MEMORY, len(run) // 3) // 2  # towards its ends, a piece may stray from strand to strand
    first = _extend(image, side, first + trim, last - trim, solid)
    last = _extend(image, side, last - trim, first, solid)
    side = side[first : last + 1]
    side[:, CHANCE], side[:, BRIGHT] = run[:, CHANCE].mean(), is_bright(run)
    side[:, END], side[:, LINE] = RAFT_END, STRAND
    for at in range(len(side)):
        along_x, along_y = heading_at(side, at)
        side[at, WIDTH] = side[at, STRENGTH] and _depth(image, side[at, X], side[at, Y], -along_y, along_x, solid, bare)
    claim(followed, side, 1.0)
    return side


@entry
def _extend(image: np.ndarray, side: np.ndarray, tip: int, far: int, level: float) -> int:
    """Add stations beyond `tip`, through any cover, until there is ground behind the side. Returns the last seen."""
    onward, at, bare = 1 if tip > far else -1, tip, 0
    while 0 < at < len(side) - 1 and abs(at - tip) < LONGEST_COVER and bare < 2:
        start, hidden = min(at, far), abs(at - tip)
        arc = fit_arc(side[start : max(at, far) + 1], at - start, min(abs(at - far), MEMORY + 2 * hidden))
        x, y = arc.x + onward * STEP * arc.along_x, arc.y + onward * STEP * arc.along_y
        if not is_inside(image, x, y):
            break
        out_x, out_y, slack = arc.along_y, -arc.along_x, min(OFF_PX + DRIFT_PX * hidden, MOST_OFF_PX)
        deep = CLEAR_PX + slack
        place, fall = find_edge(image, x - deep * out_x, y - deep * out_y, out_x, out_y, deep, slack + 0.5)
        off = place - deep if fall else 0.0
        solid = grey_at(image, x + (off - CLEAR_PX) * out_x, y + (off - CLEAR_PX) * out_y) > level
        free = grey_at(image, x + (off + CLEAR_PX) * out_x, y + (off + CLEAR_PX) * out_y) < level
        at, bare = at + onward, 0 if solid else bare + 1
        side[at, X], side[at, Y], side[at, STRENGTH] = x, y, 0.0
        if fall and solid and free and abs(off) < slack:
            side[at, X], side[at, Y], side[at, STRENGTH], tip = x + off * out_x, y + off * out_y, 1.0, at
    return tip


@entry
def _depth(image: np.ndarray, x: float, y: float, in_x: float, in_y: float, solid: float, bare: float) -> float:
    """How far fiber reaches from an edge, or 0 unless bare ground lies beyond it."""
    before = 0.0
    for distance in range(int(CLEAR_PX), DEEPEST_PX):
        if not is_inside(image, x + distance * in_x, y + distance * in_y):
            break
        above = grey_at(image, x + distance * in_x, y + distance * in_y) - solid
        if above < 0:
            for beyond in range(distance + int(CLEAR_PX), distance + BARE_PX, 2):
                if grey_at(image, x + beyond * in_x, y + beyond * in_y) > bare:
                    return 0.0
            return distance - above / (above - before) if before else 0.0
        before = above
    return 0.0
