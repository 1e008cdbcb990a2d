"""Hot and dead pixels, rows and columns, mended from their neighbours.

Optics spread everything in a specimen over more than a pixel, and a fiber goes on in some direction. So a pixel is
wild if it lies far beyond all the pixels around it, and a line if the lines beside it show nothing of it.
"""

from typing import Any

import numpy as np

from pickapart.kernels import kernel
from pickapart.segmentation.fibers.samples import ranked, steps

MIN_SIDE_PX = 8  # a smaller picture does not show what is usual in it
NOISE_STEPS = 2.5  # of the step that nine in ten neighbours stay under: six standard deviations of normal noise
# How far a wild pixel lies beyond the square around it, in ranges of that square. A clump of up to 2 × 2 pixels is
# judged by the next square out, and more strictly, since it could be a speck of dust.
SINGLE_RANGES, CLUMP_RANGES = 0.5, 4.0
LINE_SAMPLES = 40
MAX_TAME = 3  # of those samples; noise alone puts two in three of them between their neighbours or on the other side
MAX_SPILL = 0.1  # of a line's height, in the line beside it; a level fiber of 1.5 pixels spills at least a quarter


def mend(pixels: np.ndarray) -> None:
    """In place, for C-contiguous uint8 or uint16 pixels."""
    if min(pixels.shape) < MIN_SIDE_PX:
        return
    # The rare step counts where most are nothing, as with few photons or few levels.
    usual, rare = ranked(steps(pixels, 1), 0.9, 0.98)
    if usual:  # in a drawing without noise, a line one pixel wide is meant
        for lines in (pixels, pixels.T):
            _mend_lines(lines)
    _mend_pixels(pixels, pixels.dtype.type(min(max(NOISE_STEPS * usual, rare), np.iinfo(pixels.dtype).max)))


def _mend_lines(lines: np.ndarray) -> None:
    places = np.arange(LINE_SAMPLES) * (lines.shape[1] - 1) // (LINE_SAMPLES - 1)
    for line in _outstanding(lines, places):
        around = lines[[line - 1, line + 1, abs(line - 2), _reflected(line + 2, len(lines))]].astype(np.int32)
        mended = (around[0] + around[1]) // 2
        height = np.median(lines[line] - mended)
        if (abs(np.median(around[:2] - around[2:], axis=1)) < MAX_SPILL * abs(height)).all():
            lines[line] = mended


@kernel
def _outstanding(lines: np.ndarray, places: np.ndarray) -> list[int]:
    """The lines that are above both of their neighbours from end to end, or below both."""
    found = []
    for line in range(1, len(lines) - 1):
        not_above = not_below = level = 0
        for place in places:
            value, before, after = lines[line, place], lines[line - 1, place], lines[line + 1, place]
            not_above += value < max(before, after)
            not_below += value > min(before, after)
            level += (value == before) | (value == after)  # as where both are clipped
            if min(not_above, not_below) > MAX_TAME or 2 * level > len(places):
                break
        else:
            found.append(line)
    return found


@kernel(inline="always")
def _reflected(index: int, count: int) -> int:
    return abs(index) if index < count else 2 * count - 2 - index


@kernel
def _mend_pixels(pixels: np.ndarray, margin: np.integer) -> None:
    """Each row is screened in a loop that vectorises, and the few pixels that pass are looked at one by one."""
    rows, columns = pixels.shape
    flags = np.zeros((columns + 7) // 8 * 8, np.uint8)
    words = flags.view(np.uint64)
    for y in range(rows):
        row, above, below = pixels[y], pixels[y - 2 if y >= 2 else y + 2], pixels[y + 2 if y + 2 < rows else y - 2]
        _screen(row[2:-2], row[:-4], row[4:], above[2:-2], below[2:-2], margin, flags[2:])
        for x, inner in ((0, 2), (1, 3), (columns - 2, columns - 4), (columns - 1, columns - 3)):
            flags[x] = _stands_out(row[x], row[inner], row[inner], above[x], below[x], margin)
        for word in range(len(words)):
            if words[word]:
                for x in range(8 * word, 8 * word + 8):
                    if flags[x] and not _mend_pixel(pixels, y, x, 1, SINGLE_RANGES, margin):
                        _mend_pixel(pixels, y, x, 2, CLUMP_RANGES, margin)


@kernel
def _screen(
    row: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    above: np.ndarray,
    below: np.ndarray,
    margin: np.integer,
    flags: np.ndarray,
) -> None:
    for x in range(len(row)):
        flags[x] = _stands_out(row[x], left[x], right[x], above[x], below[x], margin)


@kernel(inline="always")
def _stands_out(value: Any, left: Any, right: Any, above: Any, below: Any, margin: Any) -> Any:
    high, low = max(max(left, right), max(above, below)), min(min(left, right), min(above, below))
    # In the pixels' own type, so that a vector holds many.
    return type(margin)(max(value, low) - min(value, high)) > margin


@kernel
def _mend_pixel(pixels: np.ndarray, y: int, x: int, radius: int, ranges: float, margin: np.integer) -> bool:
    """Put in the mean of the square around it, if it is far beyond that square."""
    rows, columns = pixels.shape
    low, high, total, count = np.inf, -np.inf, 0.0, 0
    for row in range(max(y - radius, 0), min(y + radius + 1, rows)):
        for column in range(max(x - radius, 0), min(x + radius + 1, columns)):
            if max(abs(row - y), abs(column - x)) == radius:
                level = float(pixels[row, column])
                low, high, total, count = min(low, level), max(high, level), total + level, count + 1
    wild = max(pixels[y, x] - high, low - pixels[y, x]) > margin + ranges * (high - low)
    if wild:
        pixels[y, x] = round(total / count)
    return bool(wild)
