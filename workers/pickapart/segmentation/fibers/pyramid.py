"""The specimen at ever coarser scales, so that one small network sees fibers of every width."""

import cv2
import numpy as np

STEP = 4
"""Each level costs a sixteenth of the one before. The network sees a range of widths of about forty to one."""
LEVELS = 3
SMALLEST_SIDE_PX = 24
"""A smaller level could not show a fiber that the one before misses."""


def pyramid(pixels: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """Each level's zoom and float32 pixels. The middle of its pixel x lies at `zoom * (x + 0.5) - 0.5`."""
    levels = [(1, pixels.astype(np.float32))]
    while len(levels) < LEVELS and min(levels[-1][1].shape) >= STEP * SMALLEST_SIDE_PX:
        zoom, finer = levels[-1]
        rows, columns = finer.shape[0] // STEP, finer.shape[1] // STEP
        whole = finer[: STEP * rows, : STEP * columns]
        levels.append((STEP * zoom, cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA)))
    return levels
