"""Bands of rows or columns that are dead, or marked as missing.

Such a band is of one level along its whole length, while the lines beside it have noise and show nothing of it. A
straight object that is clipped to black or white spills into those lines, and a drawing has no noise.
"""

from collections.abc import Iterator

import numpy as np

MOST_BRIDGED_PX = 12
"""So many dead lines are filled from their neighbours. More could hide a whole small part, or a fiber's end."""
SAMPLES, MOST_ODD = 16, 4
"""Lines are screened at so many places, of which so many may differ: faults of another level may cross a band."""
LEAST_FLAT = 0.9
"""Of all the pixels of a dead line, this share have its level."""
MOST_SPILL = 0.1
"""Of a band's height, in the line beside it. A blur of half a pixel spills more."""


def bridge_dead_lines(pixels: np.ndarray) -> np.ndarray:
    """With narrow bands filled from both sides. It is `pixels` itself if there are none."""
    bridged = pixels
    for axis, start, stop in _dead_bands(pixels):
        if stop - start <= MOST_BRIDGED_PX:
            bridged = pixels.copy() if bridged is pixels else bridged
            lines = bridged.swapaxes(0, axis)
            before, after = lines[start - 1 if start else stop], lines[stop if stop < len(lines) else start - 1]
            lines[start:stop] = np.rint(np.linspace(before, after, stop - start + 2)[1:-1])
    return bridged


def live_lines(pixels: np.ndarray) -> np.ndarray | None:
    """A mask that is false on the bands that are too wide to bridge, or None if there are none."""
    live = None
    for axis, start, stop in _dead_bands(pixels):
        if stop - start > MOST_BRIDGED_PX:
            live = np.ones(pixels.shape, bool) if live is None else live
            live.swapaxes(0, axis)[start:stop] = False
    return live


def _dead_bands(pixels: np.ndarray) -> Iterator[tuple[int, int, int]]:
    """The axis, start and stop of each."""
    if min(pixels.shape) < 2 * SAMPLES:
        return
    rows, columns = pixels.shape
    samples = np.empty((SAMPLES, rows + columns), pixels.dtype)  # both ways at once, which is quicker
    samples[:, :rows], samples[:, rows:] = _sampled(pixels.T), _sampled(pixels)
    are_flat = _is_rare(samples[1:] != samples[:-1])
    if not np.count_nonzero(are_flat):
        return
    for axis, own in enumerate([slice(rows), slice(rows, None)]):
        lines, sample, is_flat = pixels.swapaxes(0, axis), samples[:, own], are_flat[own]
        is_step = _is_rare(sample[:, 1:] == sample[:, :-1])
        if not (is_step & (is_flat[1:] != is_flat[:-1])).any():
            continue
        for start, stop in np.flatnonzero(np.diff(is_flat, prepend=False, append=False)).reshape(-1, 2).tolist():
            if _is_dead(lines, start, stop):
                yield axis, start, stop


def _sampled(pixels: np.ndarray) -> np.ndarray:
    """`SAMPLES` evenly spread rows."""
    apart = len(pixels) // SAMPLES
    return pixels[apart // 2 :: apart][:SAMPLES]


def _is_rare(holds: np.ndarray) -> np.ndarray:
    """For each line, from whether something holds at each of its places."""
    return np.add.reduce(holds.view(np.uint8), 0, np.uint8) <= MOST_ODD


def _is_dead(lines: np.ndarray, start: int, stop: int) -> bool:
    sides = [(start, lines[max(start - 2, 0) : start][::-1]), (stop - 1, lines[stop : stop + 2])]
    for edge, beside in (side for side in sides if len(side[1])):
        level, near, far = np.median(lines[edge]), beside[0].astype(np.float32), beside[-1].astype(np.float32)
        if np.mean(lines[edge] == level) < LEAST_FLAT or np.mean(near[2:] == near[:-2]) > 0.5:
            return False
        if abs(np.median(near - far)) >= MOST_SPILL * np.median(abs(near - level)):
            return False
    return stop - start < len(lines)
