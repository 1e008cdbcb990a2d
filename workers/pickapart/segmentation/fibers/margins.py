"""Plain margins, frames and data bars along the sides of a picture.

Each side is read line by line from the border inwards. A margin is a run of plain lines that ends at a picture's
edge: straight, abrupt, and with something else than the margin's level behind it. Lines with some lettering may lie
among the plain ones, which makes it a data bar. A flat ground has plain lines too, but no such edge.
"""

from typing import NamedTuple

import numpy as np

from pickapart.segmentation.fibers.boxes import Box
from pickapart.segmentation.fibers.samples import SAMPLES, grid, middle, ranked, spaced, steps

MIN_SIDE_PX = 32  # a smaller picture has too few lines to tell
MIN_PICTURE = 0.25  # of a side; what is narrower than this between plain bands is a fiber on a plain ground
MAX_ROUNDS = 4  # each takes a frame off every side, and uncovers the next
PLAIN_GRAINS = 0.5  # the range of a plain line; noise alone spreads a line over three grains
STRAYS = 5  # samples at each end of a plain line's range that may be ticks, dividers or wild pixels
LETTERED = int(0.4 * SAMPLES)  # samples of a line through text that still show the bar's ground
OVERLAID_PX = 6  # of the picture may show outside a bar that is drawn over it
FRINGE_PX = 8  # a JPEG block: so far from the edge, a margin rings
BEHIND_PX = 32  # behind an edge must be picture; a line of text in a bar is not so deep
RINGING = 0.25  # of the step at an edge: the most that JPEG or resizing moves the margin next to it
BLENDED = 0.8  # of the step: a line that gets less far is part margin
BEYOND = 0.2  # of its range: how far a margin lies outside the levels of a picture that has no noise
MIN_NOISY = 0.3  # of the pixels differ from their neighbours; in a drawing, only those at an edge do
MAX_BANDS = 16  # of plain lines: frames, rules and the gaps between lines of text; more are a drawing's
GROUND = 0.5  # of a picture at one level makes that its ground; the clipped pores of a mat have less
COARSE_GROUND = 0.15  # the same in a picture of few levels, whose ground is plain at several
MAX_WILD_PX = 3  # in a line that nothing crosses


class _Picture(NamedTuple):
    """What the part of a frame that is not plain is like."""

    box: Box
    levels: np.ndarray
    grain: float
    """The median step between pixels two apart."""
    noisy: bool
    """Not a drawing or a mask. With few levels, a noisy picture can have no grain."""
    usual: list[float]
    """The levels between which nine tenths of it lie."""


def inside_margins(pixels: np.ndarray) -> Box:
    """The frame without them."""
    box = Box.around(pixels)
    for _ in range(MAX_ROUNDS):
        view = box.of(pixels)
        if min(view.shape) < MIN_SIDE_PX:
            break
        picture = _picture(view)
        across, down = spaced(picture.box.left, picture.box.right), spaced(picture.box.top, picture.box.bottom)
        sides = (view.T, down), (view, across), (view.T[::-1], down), (view[::-1], across)
        left, top, right, bottom = (_depth(lines, places, picture) for lines, places in sides)
        inner = Box(box.left + left, box.top + top, box.right - right, box.bottom - bottom)
        if inner == box or min(inner.width / pixels.shape[1], inner.height / len(pixels)) < MIN_PICTURE:
            break
        box = inner
    return box


def _picture(pixels: np.ndarray) -> _Picture:
    box, change = Box.around(pixels), steps(pixels, 2)
    rows, columns = (np.flatnonzero((change > 0).sum(axis) > 2 * STRAYS) for axis in (1, 0))
    part: tuple[slice, slice] = np.s_[:, :]
    if min(len(rows), len(columns)) >= MIN_PICTURE * SAMPLES:
        x, y = spaced(0, box.width)[columns[[0, -1]]].tolist(), spaced(0, box.height)[rows[[0, -1]]].tolist()
        box, part = Box(x[0], y[0], x[1], y[1]), np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    # Level and upright edges cancel in this difference, and noise does not.
    twists = grid(pixels[2:, 2:]) + grid(pixels[:-2, :-2]) - grid(pixels[2:, :-2]) - grid(pixels[:-2, 2:])
    noisy = bool(np.mean(twists[part] != 0) > MIN_NOISY)
    levels = grid(pixels)[part]
    return _Picture(box, levels, middle(change[part]) if noisy else 0, noisy, ranked(levels, 0.05, 0.95))


def _depth(lines: np.ndarray, places: np.ndarray, picture: _Picture) -> int:
    """How many of the first lines are margin. They are sampled at `places`."""
    tolerance = PLAIN_GRAINS * picture.grain
    outer = np.sort(lines[:OVERLAID_PX, places].astype(np.int32))
    plain = outer[:, -1 - STRAYS] - outer[:, STRAYS] <= tolerance
    first = int(plain.argmax())
    level = int(outer[first, SAMPLES // 2])
    if not plain[first]:
        # A thin margin rings all through. It is known by a level that the picture does not have.
        foreign = not picture.usual[0] <= level <= picture.usual[1]
        return _edge(lines, places, 0, level, picture) if foreign else 0
    if _is_ground(picture, level):
        return 0
    ordered = np.sort(lines[first : round(len(lines) * (1 - MIN_PICTURE)), places].astype(np.int32))
    lettered = (ordered[:, LETTERED:] - ordered[:, :-LETTERED]).min(axis=1) <= tolerance
    ordered = ordered[: np.append(lettered, False).argmin()]
    plain, levels = ordered[:, -1 - STRAYS] - ordered[:, STRAYS] <= tolerance, ordered[:, SAMPLES // 2]
    goes_on = np.append(plain[1:] & (abs(np.diff(levels)) <= tolerance), False)
    ends = np.flatnonzero(plain & ~goes_on)[::-1].tolist()
    if len(ends) > MAX_BANDS:
        ends = ends[-1:]  # only the outermost can be a margin
    for level in dict.fromkeys(levels[ends].tolist()):
        last = next(end for end in ends if levels[end] == level)
        if not _is_ground(picture, level) and (depth := _edge(lines, places, first + last, level, picture)):
            return depth
    return 0


def _is_ground(picture: _Picture, level: int) -> bool:
    share = np.mean(abs(picture.levels - level) <= PLAIN_GRAINS * picture.grain)
    return bool(share > (GROUND if picture.grain or not picture.noisy else COARSE_GROUND))


def _edge(lines: np.ndarray, places: np.ndarray, last: int, level: int, picture: _Picture) -> int:
    """The picture's first line, if its edge lies just behind the line `last`, which is at `level`. Otherwise 0."""
    away = np.sort(abs(lines[last : last + FRINGE_PX + BEHIND_PX, places].astype(np.int32) - level))
    distance = away[:, SAMPLES // 2]
    if len(distance) <= 2 * FRINGE_PX:
        return 0
    step = middle(distance[FRINGE_PX : 2 * FRINGE_PX])
    edge = int((distance >= step / 2).argmax())
    if not 0 < edge <= FRINGE_PX + 1 or step <= PLAIN_GRAINS * picture.grain:
        return 0
    straight = away[max(edge - 2, 0), -1 - 2 * STRAYS] <= RINGING * step
    picture_behind = ranked(distance[edge + 1 :], 0.15)[0] > RINGING * abs(middle(picture.levels) - level) / 2
    depth = last + edge + int(distance[edge] < BLENDED * distance[edge + 1])
    if not (straight and picture_behind and _uncrossed(lines[: last + 1], RINGING * step)):
        return 0
    return depth if picture.noisy or _lies_beyond(lines[depth + FRINGE_PX :, places], level) else 0


def _uncrossed(lines: np.ndarray, tolerance: float) -> bool:
    """Whether some line is plain at every pixel but its ends. A fiber that runs over a band is in all of them."""
    ends = OVERLAID_PX
    some = lines[[*spaced(0, len(lines))[:: SAMPLES // 8], -1], ends:-ends].astype(np.int32)
    levels = np.sort(some[:, spaced(0, some.shape[1])])[:, SAMPLES // 2, None]
    return bool(np.count_nonzero(abs(some - levels) > tolerance, axis=1).min() <= MAX_WILD_PX)


def _lies_beyond(behind: np.ndarray, level: int) -> bool:
    """Where all is plain, a band is a margin only if the picture has nothing like its level. Else it is a fiber."""
    rows, columns = (np.flatnonzero((behind != level).any(axis)) for axis in (1, 0))
    if not len(rows):
        return False
    inner = behind[: rows[-1] + 1, columns[0] : columns[-1] + 1]  # without the margins of the other sides
    wild = MAX_WILD_PX / inner.size
    low, high = ranked(inner, wild, 1 - wild)
    return low < high and max(low - level, level - high) > BEYOND * (high - low)
