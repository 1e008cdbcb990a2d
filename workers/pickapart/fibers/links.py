"""The pairs of tips that might be one fiber, and the signs by which a judge decides whether they are."""

import math
from typing import NamedTuple

import numpy as np

from pickapart.fibers.claims import is_claimed
from pickapart.fibers.field import Field
from pickapart.fibers.greys import body_at, is_inside
from pickapart.fibers.runs import STEP
from pickapart.fibers.tips import Tip, bridge_at, contrast_of, gap_between
from pickapart.kernels import kernel
from pickapart.kernels.lean import entry, inner, tiny

PLACE_PX = 0.25
"""The doubt in the place of a glass fiber's tip, with a fiftieth of its width."""
BEND = 0.0021
"""The change of such a fiber's curvature across a gap, in radians a pixel."""
ROUGHNESS = 3.0
"""Cotton is about so many times less regular."""
MOST_TURN = 2.4
"""Radians: a hairpin."""
GAP_SAMPLES = 12


class LinkSigns(NamedTuple):
    """Of each two, the first is for the shorter run. Sizes and misfits are logs."""

    gap: float
    overlap: float
    aside: float
    turn: float
    smooth_misfit: float
    """How far the tips are from lying on one arc, by the standard of glass."""
    rough_misfit: float
    width: float
    width_change: float
    width_spread: float
    contrast_change: float
    grey_change: float
    other_sign: float
    """Whether one is brighter than the ground and the other darker."""
    same_line: float
    traced: float
    """The share of the gap that the network saw through."""
    bare: float
    """The share that shows bare ground."""
    barest: float
    covered: float
    """The share that is brighter than the fiber."""
    short_length: float
    long_length: float
    short_end: float
    """The network's chance that the fiber ends at the tip."""
    long_end: float
    short_chance: float
    long_chance: float
    scatter: float
    curvature: float
    plainness: float
    """The contrast over the noise."""
    field_bend: float
    field_regularity: float
    field_cover: float


class Scene(NamedTuple):
    """What a kernel needs of a `Field`."""

    image: np.ndarray
    negative: np.ndarray
    traced: np.ndarray
    noise: float
    bend: float
    regularity: float
    cover: float


def propose_links(field: Field, tips: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(n, 2) tips and (n, signs) `LinkSigns`."""
    negative = field.image if tips["bright"].all() else field.negative
    scene = Scene(field.image, negative, field.traced, field.noise, field.bend, field.regularity, field.cover)
    by_row, count, pairs = np.argsort(tips["y"]), 32 * len(tips), np.empty((0, 2), np.int64)
    while count > len(pairs):
        pairs = np.empty((count, 2), np.int64)
        count = _pair(tips, by_row, pairs)
    signs = np.empty((count, len(LinkSigns._fields)))
    _describe(scene, tips, pairs, signs)
    return pairs[:count], signs


@kernel
def _pair(tips: np.ndarray, by_row: np.ndarray, pairs: np.ndarray) -> int:
    """Fill `pairs` as far as it goes, the shorter run first, and return how many there are."""
    count, near = 0, np.empty(len(tips), np.int64)
    x, y, reach = np.empty(len(tips)), np.empty(len(tips)), np.empty(len(tips))
    for rank, number in enumerate(by_row):
        x[rank], y[rank], reach[rank] = tips[number].x, tips[number].y, _reach(tips[number])
    for rank, first in enumerate(by_row):
        later, found = rank + 1, 0
        while later < len(tips) and y[later] - y[rank] <= reach[rank]:  # with no branch that a CPU would guess wrong
            near[found] = by_row[later]
            found += (x[later] - x[rank]) ** 2 + (y[later] - y[rank]) ** 2 <= min(reach[rank], reach[later]) ** 2
            later += 1
        for second in near[:found]:
            one, other = tips[first], tips[second]
            if first // 2 != second // 2 and _face(one, other):
                if count < len(pairs):
                    pairs[count, 0], pairs[count, 1] = (first, second) if one.length < other.length else (second, first)
                count += 1
    return count


@inner
def _reach(tip: Tip) -> float:
    """The longest gap, in pixels: ten widths or so, and less for a short run, whose direction is vague."""
    return min(60 + 10 * tip.width, 20 + 4 * tip.width + 3 * tip.length)


@inner
def _face(one: Tip, other: Tip) -> bool:
    """Whether any fiber could lead from one to the other. Only across a short gap may it turn sharply."""
    (gap, aside), width = _chord(one, other), (one.width + other.width) / 2
    overlaps = gap < -min(20 + 2 * width, 0.8 * min(one.length, other.length))
    if overlaps | (abs(aside) >= 5 + width + 0.3 * min(abs(gap), 40 + 2 * width)):
        return False
    return abs(_turn(one, other)) <= min(MOST_TURN, 0.6 + 5 * (width + 6) / max(gap, 1.0))


@inner
def _chord(one: Tip, other: Tip) -> tuple[float, float]:
    """The way between two tips, along and across the bisector of their directions. On one circle nothing is across."""
    middle_x, middle_y = one.along_x - other.along_x, one.along_y - other.along_y
    size = math.sqrt(middle_x**2 + middle_y**2) + 1e-9
    gap = ((other.x - one.x) * middle_x + (other.y - one.y) * middle_y) / size
    aside = ((other.y - one.y) * middle_x - (other.x - one.x) * middle_y) / size
    return gap, aside


@inner
def _turn(one: Tip, other: Tip) -> float:
    """From the way out of one tip to the way into the other, in radians."""
    sine = one.along_y * other.along_x - one.along_x * other.along_y
    return math.atan2(sine, -one.along_x * other.along_x - one.along_y * other.along_y)


@entry
def _describe(scene: Scene, tips: np.ndarray, pairs: np.ndarray, signs: np.ndarray) -> None:
    for pair in range(len(signs)):
        for column, sign in enumerate(_signs(scene, tips[pairs[pair, 0]], tips[pairs[pair, 1]])):
            signs[pair, column] = sign


@inner
def _signs(scene: Scene, short: Tip, long: Tip) -> LinkSigns:
    (gap, aside), turn = _chord(short, long), _turn(short, long)
    width, contrast = (short.width + long.width) / 2, max(contrast_of(short), contrast_of(long))
    traced, bare, barest, covered = _read_gap(scene, short, long)
    alike = short.bright == long.bright
    return LinkSigns(
        gap=math.log(max(gap, 0.0) + 3),
        overlap=math.log(1 - min(gap, 0.0) / 4),
        aside=math.log(0.1 + abs(aside) / (width + 2)),
        turn=math.log(0.1 + abs(turn)),
        smooth_misfit=math.log(1 + _misfit(short, long, turn, 1.0)),
        rough_misfit=math.log(1 + _misfit(short, long, turn, ROUGHNESS)),
        width=math.log(width),
        width_change=math.log(0.03 + abs(math.log((short.width + 1) / (long.width + 1)))),
        width_spread=math.log(0.02 + (short.spread + long.spread) / (width + 1)),
        contrast_change=math.log(0.1 + min(abs(math.log(contrast_of(short) / contrast_of(long))), 3.0)),
        grey_change=math.log(0.05 + min(abs(short.body - long.body) / contrast, 2.0)) * alike,
        other_sign=1.0 - alike,
        same_line=1.0 * (abs(short.line - long.line) < 0.01) * (long.line >= 0),
        traced=traced,
        bare=bare,
        barest=barest,
        covered=covered,
        short_length=math.log(short.length + 2),
        long_length=math.log(long.length + 2),
        short_end=math.log(short.end + 0.02),
        long_end=math.log(long.end + 0.02),
        short_chance=short.chance,
        long_chance=long.chance,
        scatter=math.log(0.1 + short.scatter + long.scatter),
        curvature=math.log(0.001 + abs(short.curvature) + abs(long.curvature)),
        plainness=math.log(min(max(contrast / scene.noise, 0.5), 50.0)),
        field_bend=math.log(scene.bend + 0.02),
        field_regularity=scene.regularity,
        field_cover=math.log(scene.cover + 0.05),
    )


@tiny
def _misfit(one: Tip, other: Tip, turn: float, roughness: float) -> float:
    """The squared departure from one arc, in standard deviations."""
    gap, aside = _chord(one, other)
    gap, width = max(gap, 0.0), (one.width + other.width) / 2
    place, bend = (PLACE_PX + 0.02 * width) * roughness, BEND * roughness**1.4
    headings = (5 * place) ** 2 * (1 / (one.span + 2) ** 2 + 1 / (other.span + 2) ** 2)  # their variance
    curvature = (one.curvature * one.span - other.curvature * other.span) / (one.span + other.span)
    turn_variance = headings + (bend**2 + curvature**2 / 4) * (gap + width + 4) ** 2
    aside_variance = (2 * place) ** 2 + (one.width - other.width) ** 2 / 4
    aside_variance += headings * gap**2 / 4 + (bend * gap**2 / 12) ** 2
    return (turn - curvature * gap) ** 2 / turn_variance + aside**2 / aside_variance


@inner
def _read_gap(scene: Scene, short: Tip, long: Tip) -> tuple[float, float, float, float]:
    """The signs `traced`, `bare`, `barest` and `covered`. A fiber may hide under anything but bare ground."""
    image, alike = scene.image if long.bright else scene.negative, short.bright == long.bright
    ground = min(short.ground, long.ground) if alike else long.ground
    contrast = max((min(short.body, long.body) if alike else long.body) - ground, 1e-6)
    count = min(int(gap_between(short, long) / STEP) + 1, GAP_SAMPLES)
    traced = bare = barest = covered = 0.0
    for sample in range(count):
        x, y, along_x, along_y = bridge_at(short, long, (sample + 0.5) / count)
        level = (body_at(image, x, y, along_x, along_y, min(short.width, long.width)) - ground) / contrast
        lack = min(max(1.6 - 2 * level, 0.0), 1.0) if is_inside(image, x, y) else 1.0
        traced += is_claimed(scene.traced, x, y, along_x, along_y)
        bare, barest, covered = bare + lack, max(barest, lack), covered + min(max(level - 1, 0.0), 1.0)
    return traced / count, bare / count, barest, covered / count
