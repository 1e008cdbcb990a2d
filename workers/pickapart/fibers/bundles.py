"""Tells apart fibers that lie side by side.

Two touching fibers can look exactly like one wide fiber. What gives them away is that they end in different places:

    ------------------------------
      one fiber goes on  .  .  .      <- the seam is where its free side leads
    ------------+
                | the other ends
                +-----------------
"""

import math

import numpy as np

from pickapart.fibers.greys import grey_at
from pickapart.fibers.runs import WIDTH, X, Y, heading_at
from pickapart.kernels import kernel

PITCH = 0.5


def split_bundles(image: np.ndarray, runs: list[np.ndarray], tips: np.ndarray) -> list[np.ndarray]:
    strands = []
    flat = tips.ravel()
    for index, run in enumerate(runs):
        seam = _find_seam(image, flat, 2 * index) or -_find_seam(image, flat, 2 * index + 1)
        strands += (
            [_strand(run, seam), _strand(run, -math.copysign(tips[index, 0]["width"], seam) + seam)] if seam else [run]
        )
    return strands


@kernel
def _strand(run: np.ndarray, width: float) -> np.ndarray:
    """The part of a run along one side: the left as seen going along it if `width` is positive, else the right."""
    strand = run.copy()
    for at in range(len(run)):
        along_x, along_y = heading_at(run, at)
        aside = math.copysign(run[at, WIDTH] - abs(width), width) / 2
        strand[at, X] += aside * along_y
        strand[at, Y] -= aside * along_x
        strand[at, WIDTH] = abs(width)
    return strand


@kernel
def _levels(image: np.ndarray, tips: np.ndarray, index: int, ahead: float, levels: np.ndarray) -> None:
    """Fill `levels` with the profile across the fiber, `ahead` pixels beyond a tip: 0 for ground and 1 for fiber."""
    tip = tips[index]
    heading = tip.heading + tip.curvature * ahead / 2
    along_x, along_y = math.cos(heading), math.sin(heading)
    for k in range(len(levels)):
        aside, total = (k - (len(levels) - 1) / 2) * PITCH, 0.0
        for step in range(-1, 2):
            total += grey_at(
                image,
                tip.x + (ahead + step) * along_x - aside * along_y,
                tip.y + (ahead + step) * along_y + aside * along_x,
            )
        levels[k] = (total / 3 - tip.ground) / max(tip.body - tip.ground, 1e-6)


@kernel
def _find_seam(image: np.ndarray, tips: np.ndarray, index: int) -> float:
    """The width of a fiber that goes on alone beyond a tip, positive if it is on the tip's right. 0 if there is none."""
    tip = tips[index]
    if tip.width < 7 or tip.length < 0.8 * tip.width or tip.rough > 0.5:
        return 0.0
    margin = 6
    levels = np.empty(int(tip.width / PITCH) + 1 + 2 * margin)
    _levels(image, tips, index, -min(tip.length / 2, 8.0), levels)
    for k in range(margin + 3, len(levels) - margin - 3):
        if levels[k] < 0.45:
            return 0.0
    found, agreeing = 0.0, 0
    for ahead in range(2, int(28.0), 2):
        _levels(image, tips, index, float(ahead), levels)
        first = last = -1
        for k in range(len(levels)):
            if levels[k] > 0.45:
                first, last = (k if first < 0 else first), k
        if first < 0:
            break
        width = (last - first + 1) * PITCH
        gap_before, gap_after = (first - margin) * PITCH, (len(levels) - margin - 1 - last) * PITCH
        seam = 0.0
        if (
            width > 3
            and min(abs(gap_before), abs(gap_after)) < 1.3
            and max(gap_before, gap_after) > max(3.5, 0.15 * tip.width)
        ):
            seam = width if gap_before > gap_after else -width
        agreeing = agreeing + 1 if seam and abs(seam - found) < 0.8 else 0
        found = seam
        if agreeing >= 2.0:
            return found
    return 0.0
