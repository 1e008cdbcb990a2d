"""Finds the far edge of a wide fiber that is lit from one side.

The traced line keeps to the lit part, and the shaded edge is too faint to find at any one station. But it keeps its
distance from the lit edge, so it stands out in the median of the sections that start there.
"""

import numpy as np

from pickapart.fibers.greys import grey_at
from pickapart.fibers.runs import WIDTH, X, Y, quantile, width_of
from pickapart.fibers.sides import FALL, LEFT, PLACE, RIGHT, find_sides, outward
from pickapart.kernels import kernel

NARROWEST_PX = 20.0
"""The usual search covers the whole side of a narrower fiber."""
SECTIONS = 32
NEAREST, FARTHEST = 0.8, 1.5
"""The far edge is sought between these shares of the traced width."""
TREND_PX = 4
"""An edge is a fall that exceeds those this far before and after it. Shading falls as much, but evenly."""


@kernel
def spread_over_shade(image: np.ndarray, run: np.ndarray) -> np.ndarray:
    """Some stations of a run, moved to the middle between its lit edge and its far one."""
    width = width_of(run)
    if width < NARROWEST_PX:
        return run
    run = run[:: 1 + len(run) // (2 * SECTIONS)].copy()
    sides = find_sides(image, run)
    right, left = sides[:, RIGHT, FALL].sum(), sides[:, LEFT, FALL].sum()
    lit = RIGHT if right > left else LEFT
    first, count = int(NEAREST * width) - TREND_PX, int((FARTHEST - NEAREST) * width) + 2 * TREND_PX
    falls, moved, seen = np.empty((count, len(run))), run.copy(), 0
    for at in range(len(run)):
        if not sides[at, lit, FALL]:
            continue
        out_x, out_y = outward(run, at, lit)
        older = old = 0.0
        for depth in range(-2, count):
            inward = sides[at, lit, PLACE] - first - depth - 1
            grey = grey_at(image, run[at, X] + inward * out_x, run[at, Y] + inward * out_y)
            falls[max(depth, 0), seen], older, old = older - grey, old, grey
        seen += 1
    if seen < len(run) // 2 + 2:
        return run
    usual = np.empty(count)
    for depth in range(count):
        usual[depth] = quantile(falls[depth, :seen], 0.5)
    across, sharpest = width, 0.0
    for depth in range(TREND_PX, count - TREND_PX):
        sharpness = usual[depth] - max(usual[depth - TREND_PX], usual[depth + TREND_PX], 0.0)
        if sharpness > sharpest:
            across, sharpest = float(first + depth), sharpness
    for at in range(len(run)):
        out_x, out_y = outward(run, at, lit)
        shift = (sides[at, lit, PLACE] if sides[at, lit, FALL] else run[at, WIDTH] / 2) - across / 2
        moved[at, X], moved[at, Y], moved[at, WIDTH] = run[at, X] + shift * out_x, run[at, Y] + shift * out_y, across
    return moved
