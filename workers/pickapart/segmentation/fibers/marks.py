"""Connected patches of ink.

A frame is searched at several thresholds, and most hold little ink. So the pixels are packed 64 to a word, and the
work is by the run of ink, where OpenCV's labelling works by the pixel.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from pickapart.kernels import kernel
from pickapart.kernels.lean import inner, tiny
from pickapart.segmentation.fibers.boxes import Box

MIN_SIZE_PX = 5  # no smaller letter can be read
MIN_BAR_ASPECT = 2.5  # of a scale bar with its posts
MAX_SHAFT_GAPS = 2  # pixels: the blended ends
LEFT, TOP, RIGHT, BOTTOM, AREA, RUNS, SHAFT, FIELDS = range(8)
BYTES_TO_BITS = np.uint64(0x0102040810204080)  # times eight bytes of 0 or 1, it gathers them in the top byte


class Ink(NamedTuple):
    """The pixels at a threshold or beyond it."""

    threshold: float
    light: bool

    def on(self, pixels: np.ndarray) -> np.ndarray:
        return pixels >= math.ceil(self.threshold) if self.light else pixels <= math.floor(self.threshold)


@dataclass(frozen=True)
class Marks:
    table: np.ndarray
    """(marks, FIELDS) int32: a box; the count of its pixels, and of its runs along rows and columns together; and 1
    if it is long and a straight line of ink spans it."""

    left = property(lambda self: self.table[:, LEFT])
    top = property(lambda self: self.table[:, TOP])
    right = property(lambda self: self.table[:, RIGHT])
    bottom = property(lambda self: self.table[:, BOTTOM])
    runs = property(lambda self: self.table[:, RUNS])
    area = property(lambda self: self.table[:, AREA])
    width = property(lambda self: self.right - self.left)
    height = property(lambda self: self.bottom - self.top)
    fill = property(lambda self: self.area / (self.width * self.height))

    @property
    def box(self) -> Box:
        return Box(*self.table[:, :RIGHT].min(axis=0).tolist(), *self.table[:, RIGHT:AREA].max(axis=0).tolist())

    def bars(self, min_width: int, max_height: int) -> list[Box]:
        """The level marks that a straight line of ink spans, the longest first."""
        boxes = self.table[(self.table[:, SHAFT] > 0) & (self.width >= min_width), :AREA].tolist()
        level = (box for box in map(Box._make, boxes) if box.height <= min(max_height, box.width))
        return sorted(level, key=lambda box: -box.width)

    @property
    def transposed(self) -> "Marks":
        return Marks(self.table.take([TOP, LEFT, BOTTOM, RIGHT, AREA, RUNS, SHAFT], axis=1))

    def take(self, which: np.ndarray) -> "Marks":
        return Marks(self.table[which])


def find_marks(pixels: np.ndarray, ink: Ink, max_runs: int) -> Marks:
    """Those of `MIN_SIZE_PX` or more. There are none if the ink has more than `max_runs` runs along the rows."""
    white = 256**pixels.itemsize - 1
    low, high = (max(math.ceil(ink.threshold), 0), white) if ink.light else (0, min(math.floor(ink.threshold), white))
    if low > high:
        return Marks(np.empty((0, FIELDS), np.int32))
    level = pixels.dtype.type
    return Marks(_label(np.require(pixels, requirements=["C", "W"]), level(low), level(high), max_runs))


@kernel
def _label(pixels: np.ndarray, low: np.integer, high: np.integer, max_runs: int) -> np.ndarray:
    """Each run is a row of the table, and joins the runs that it touches in the row above."""
    table, parents = np.empty((max_runs + pixels.shape[1], FIELDS), np.int32), np.empty(max_runs, np.int64)
    flags = np.zeros(pixels.shape[1] // 64 * 64 + 64, np.uint8)
    octets = flags.view(np.uint64)
    count = above = 0
    for y in range(len(pixels)):
        first, row = count, pixels[y]
        for x in range(len(row)):
            flags[x] = (row[x] >= low) & (row[x] <= high)
        count = _add_runs(octets, y, table, count)
        if count > max_runs:
            return table[:0]
        for run in range(first, count):
            parents[run] = run
            table[run, RUNS] = 1 + table[run, AREA]  # each pixel begins a run down its column, unless one is over it
            while above < first and table[above, RIGHT] < table[run, LEFT]:
                above += 1
            other = above
            while other < first and table[other, LEFT] <= table[run, RIGHT]:
                join(parents, run, other)
                table[run, RUNS] -= min(table[run, RIGHT], table[other, RIGHT]) - max(
                    table[run, LEFT], table[other, LEFT]
                )
                other += 1
        above = first
    marks = table[: _gathered(table[:count], parents)]
    for mark in marks:
        mark[SHAFT] = _has_shaft(pixels, mark, low, high)
    return marks


@tiny
def _add_runs(octets: np.ndarray, y: int, table: np.ndarray, count: int) -> int:
    """`octets` is a row of flags, eight to a number, that ends in a zero."""
    carry, in_ink = np.uint64(0), False
    for index in range(len(octets) // 8):
        word = some = np.uint64(0)
        for octet in range(8):
            some |= octets[np.uint64(8 * index + octet)]
        if some:
            for octet in range(8):
                word |= octets[np.uint64(8 * index + octet)] * BYTES_TO_BITS >> np.uint64(56) << np.uint64(8 * octet)
        changes, carry = word ^ (word << np.uint64(1) | carry), word >> np.uint64(63)
        while changes:
            x = 64 * index + int(np.int64(trailing_zeros(changes)))  # type: ignore[call-arg]
            changes &= changes - np.uint64(1)
            in_ink = not in_ink
            if in_ink:
                table[count, LEFT], table[count, TOP], table[count, BOTTOM] = x, y, y + 1
            else:
                table[count, RIGHT], table[count, AREA] = x, x - table[count, LEFT]
                count += 1
    return count


@tiny
def join(parents: np.ndarray, one: int, other: int) -> None:
    """Unite two sets, in which each member's parent comes before it."""
    while parents[one] != one:
        one = parents[one]
    while parents[other] != other:
        parents[other] = parents[parents[other]]
        other = parents[other]
    parents[max(one, other)] = min(one, other)


@inner
def _gathered(table: np.ndarray, parents: np.ndarray) -> int:
    """Turn the runs into marks, which go to the head of the table, and count them."""
    for run in range(len(table) - 1, -1, -1):
        parent = parents[run]
        if parent != run:
            table[parent, LEFT] = min(table[parent, LEFT], table[run, LEFT])
            table[parent, RIGHT] = max(table[parent, RIGHT], table[run, RIGHT])
            table[parent, BOTTOM] = max(table[parent, BOTTOM], table[run, BOTTOM])
            table[parent, AREA] += table[run, AREA]
            table[parent, RUNS] += table[run, RUNS]
    count = 0
    for run in range(len(table)):
        size = max(table[run, RIGHT] - table[run, LEFT], table[run, BOTTOM] - table[run, TOP])
        if parents[run] == run and size >= MIN_SIZE_PX:
            for field in range(FIELDS):
                table[count, field] = table[run, field]
            count += 1
    return count


@inner
def _has_shaft(pixels: np.ndarray, mark: np.ndarray, low: np.integer, high: np.integer) -> bool:
    width, height = mark[RIGHT] - mark[LEFT], mark[BOTTOM] - mark[TOP]
    length, breadth = max(width, height), min(width, height)
    if length < MIN_BAR_ASPECT * breadth:
        return False
    for across in range(breadth):
        gaps = along = 0
        while along < length and gaps <= MAX_SHAFT_GAPS:
            y, x = (across, along) if width > height else (along, across)
            gaps += not low <= pixels[mark[TOP] + y, mark[LEFT] + x] <= high
            along += 1
        if gaps <= MAX_SHAFT_GAPS:
            return True
    return False
