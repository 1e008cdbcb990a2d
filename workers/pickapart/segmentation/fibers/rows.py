"""Marks that stand side by side as letters do: close, of like height, and level at the top or at the bottom."""

import numpy as np

from pickapart.kernels import kernel
from pickapart.segmentation.fibers.marks import BOTTOM, LEFT, RIGHT, TOP, Marks, join

MAX_GAP = 1.2  # heights between letters: a space in a font of fixed pitch
MAX_RATIO = 1.7  # of the heights of a capital and a small letter
OVERSHOOT = 12  # round letters pass the line by one row in so many


def rows_of(marks: Marks, heights: tuple[int, int], min_marks: int, min_twins: int) -> list[Marks]:
    """The longest first. A twin begins and ends on the same rows as a mark just before it.

    If no twins are asked for, marks need only overlap in height, as "5" and "µ" do.
    """
    if len(marks.table) < min_marks:
        return []
    table = marks.table[np.argsort(marks.top, kind="stable")]
    rows, chosen = _rows(table, *heights, min_marks, min_twins)
    return sorted((Marks(table[rows == row]) for row in chosen), key=lambda row: -len(row.table))


@kernel
def _rows(
    table: np.ndarray, smallest: int, tallest: int, min_marks: int, min_twins: int
) -> tuple[np.ndarray, list[int]]:
    """For marks in order of their tops: each one's row, and the rows that are long and level enough."""
    rows, twinned = np.arange(len(table)), np.zeros(len(table), np.int64)
    for one in range(len(table)):
        height = table[one, BOTTOM] - table[one, TOP]
        if not smallest <= height <= tallest:
            continue
        slack = round(height / OVERSHOOT)
        for other in range(one + 1, len(table)):
            lower, deeper = table[other, TOP] - table[one, TOP], abs(table[other, BOTTOM] - table[one, BOTTOM])
            if 2 * lower > height:
                break
            gap = max(table[other, LEFT] - table[one, RIGHT], table[one, LEFT] - table[other, RIGHT])
            other_height = table[other, BOTTOM] - table[other, TOP]
            small, tall = min(height, other_height), max(height, other_height)
            alike = small >= smallest and tall <= MAX_RATIO * small
            if alike and -slack - 1 <= gap <= MAX_GAP * tall and (min(lower, deeper) <= slack or not min_twins):
                join(rows, one, other)
                if max(lower, deeper) <= slack:
                    twinned[one if table[one, LEFT] > table[other, LEFT] else other] = 1
    counts, twins = np.zeros(len(table), np.int64), np.zeros(len(table), np.int64)
    for one in range(len(table)):
        rows[one] = rows[rows[one]]
        counts[rows[one]] += 1
        twins[rows[one]] += twinned[one]
    return rows, [row for row in range(len(table)) if counts[row] >= min_marks and twins[row] >= min_twins]
