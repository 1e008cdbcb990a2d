"""Tells apart fibers that lie side by side.

Two touching fibers can look exactly like one wide fiber. What gives them away is that they end in different places:

    --------------------------------------
      one goes on alone, .  .  .  .  .  .     the seam is where its free side leads
    -------------------+
                       |  the other ends
                       +------------------
"""

import math

import numpy as np

from pickapart.fibers.field import Field
from pickapart.fibers.greys import grey_at
from pickapart.fibers.pieces import even_pieces
from pickapart.fibers.runs import WIDTH, X, Y, heading_at, helper
from pickapart.fibers.sides import PITCH
from pickapart.fibers.snapping import FIRM_STATIONS, Snapped, snap
from pickapart.fibers.tips import Tip, contrast_of
from pickapart.kernels import kernel

NARROWEST_STRAND_PX = 3.5
MOST_SCATTER_PX, MOST_ROUGHNESS = 0.5, 2.0
"""A ragged fiber frays and tapers by itself, so only smooth ones are split."""
SOLID = 0.45
"""The share of a fiber's contrast above which there is fiber. A bundle is solid all across: a pair of rims is not."""
WIDER = 1.1
"""A bundle is at least this many times as wide as the line that was traced on it."""
MARGIN = 6
"""Samples on each side of the bundle."""
LOOK_AHEAD_PX = 28
FLUSH_PX = 1.3
"""The strand that goes on keeps the bundle's edge to within this."""


def split_bundles(image: np.ndarray, runs: list[np.ndarray], tips: np.ndarray) -> list[np.ndarray]:
    """The runs, each bundle replaced by the strand that goes on alone and by the rest, which may be a bundle still."""
    strands = []
    for run, width, seam in zip(runs, tips["width"][::2].tolist(), _find_seams(image, tips).tolist(), strict=True):
        strands += [strand_of(run, seam), strand_of(run, seam - math.copysign(width, seam))] if seam else [run]
    return strands


def whole_bundles(field: Field, line: Snapped) -> list[np.ndarray]:
    """Pieces for the bundles along a line, which is often traced wider than one strand and narrower than all."""
    if field.crowded or field.roughness > MOST_ROUGHNESS:
        return []
    wide = line.run.copy()
    _spread(field.image, line.run, wide)
    wider = wide[:, WIDTH] > WIDER * line.run[:, WIDTH] + 1
    if np.count_nonzero(wider) < 2 * FIRM_STATIONS:
        return []
    bundle = snap(field.image, wide, field.noise)
    return even_pieces(bundle.run, bundle.firm & wider, 1.0)


@helper
def _spread(image: np.ndarray, run: np.ndarray, wide: np.ndarray) -> None:
    """Make each station reach from bare ground to bare ground."""
    for at in range(len(run)):
        along_x, along_y = heading_at(run, at)
        x, y, farthest = run[at, X], run[at, Y], int(12 + 2 * run[at, WIDTH])
        right = _distance_to_ground(image, x, y, -along_y, along_x, farthest)
        left = _distance_to_ground(image, x, y, along_y, -along_x, farthest)
        wide[at, X], wide[at, Y] = x - (right - left) / 2 * along_y, y + (right - left) / 2 * along_x
        wide[at, WIDTH] = right + left


@helper
def _distance_to_ground(image: np.ndarray, x: float, y: float, out_x: float, out_y: float, farthest: int) -> float:
    body = ground = grey_at(image, x, y)
    for distance in range(2, farthest, 2):
        ground = min(ground, grey_at(image, x + distance * out_x, y + distance * out_y))
    for distance in range(1, farthest):
        if grey_at(image, x + distance * out_x, y + distance * out_y) <= (body + ground) / 2:
            return distance - 0.5
    return farthest


@kernel
def strand_of(run: np.ndarray, width: float) -> np.ndarray:
    """The part of a run that lies along one side: the left if `width` is positive, else the right."""
    strand = run.copy()
    for at in range(len(run)):
        along_x, along_y = heading_at(run, at)
        left = math.copysign(run[at, WIDTH] - abs(width), width) / 2
        strand[at, X], strand[at, Y] = run[at, X] + left * along_y, run[at, Y] - left * along_x
        strand[at, WIDTH] = abs(width)
    return strand


@kernel
def _find_seams(image: np.ndarray, tips: np.ndarray) -> np.ndarray:
    """For each run, the signed width of a strand that goes on alone, or 0."""
    seams = np.zeros(len(tips) // 2)
    for index in range(len(tips)):
        tip = tips[index]
        stout = tip.width >= 2 * NARROWEST_STRAND_PX and tip.length >= 0.8 * tip.width
        if stout and tip.scatter <= MOST_SCATTER_PX and not seams[index // 2]:
            solid = np.empty(int(tip.width / PITCH) + 1 + 2 * MARGIN, np.bool_)
            seams[index // 2] = (1 - 2 * (index % 2)) * _lone_strand(image, tip, solid)
    return seams


@helper
def _lone_strand(image: np.ndarray, tip: Tip, solid: np.ndarray) -> float:
    """The width that three sections in a row beyond a tip agree on, positive if the strand is on the tip's right."""
    _section(image, tip, -min(tip.length / 2, 8.0), solid)
    for sample in range(MARGIN + 3, len(solid) - MARGIN - 3):
        if not solid[sample]:
            return 0.0
    before, agreeing = 0.0, 0
    for ahead in range(2, LOOK_AHEAD_PX, 2):
        _section(image, tip, float(ahead), solid)
        first, last, start = 0, -1, 0  # of the widest solid stretch
        for sample in range(len(solid)):
            if not solid[sample]:
                start = sample + 1
            elif sample - start > last - first:
                first, last = start, sample
        if last < 0:
            break
        width = (last - first + 1) * PITCH
        left, right = (first - MARGIN) * PITCH, (len(solid) - MARGIN - 1 - last) * PITCH  # the bare ground on each side
        flush = min(abs(left), abs(right)) < FLUSH_PX
        alone = flush and width >= NARROWEST_STRAND_PX and max(left, right) > max(NARROWEST_STRAND_PX, 0.15 * tip.width)
        signed = math.copysign(width, left - right) if alone else 0.0
        before, agreeing = signed, agreeing + 1 if alone and abs(signed - before) < 2 * PITCH else 0
        if agreeing == 2:
            return signed
    return 0.0


@helper
def _section(image: np.ndarray, tip: Tip, ahead: float, solid: np.ndarray) -> None:
    """Mark where there is fiber, from left to right, `ahead` pixels beyond a tip."""
    level = tip.ground + SOLID * contrast_of(tip)
    for sample in range(len(solid)):
        aside, total = (sample - (len(solid) - 1) / 2) * PITCH + tip.curvature * ahead**2 / 2, 0.0
        for step in (ahead - 0.8, ahead + 0.8):
            x, y = tip.x + step * tip.along_x - aside * tip.along_y, tip.y + step * tip.along_y + aside * tip.along_x
            total += grey_at(image, x, y)
        solid[sample] = total / 2 > level
