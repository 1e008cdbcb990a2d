"""The specimen at ever coarser scales, so that one small network sees fibers of every width."""

import cv2
import numpy as np

from pickapart.segmentation.fibers.tracing import BRIGHT, CHANCE, WIDTH

STEP = 4
"""Each level costs a sixteenth of the one before. The network sees a range of widths of about forty to one."""
LEVELS = 3
SMALLEST_SIDE_PX = 24
"""A smaller level could not show a fiber that the one before misses."""
THIN_DISC = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
"""What it does not fit into is thin: under 20 px on the level before, which finds such fibers well."""
MANY_THIN = 0.03
"""Stations on thin lines for each pixel of the next level. A wide fiber then meets one about every 200 px."""


def pyramid(pixels: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """Each level's zoom and float32 pixels, from 0 to 256. The middle of its pixel x lies at `zoom * (x + 0.5) - 0.5`."""
    darkest, brightest = cv2.minMaxLoc(pixels)[:2]
    finest = np.subtract(pixels, darkest, dtype=np.float32)
    finest /= max(brightest - darkest, 1) / 256  # so that another gain or offset gives the very same numbers
    levels = [(1, finest)]
    while len(levels) < LEVELS and min(levels[-1][1].shape) >= STEP * SMALLEST_SIDE_PX:
        zoom, finer = levels[-1]
        rows, columns = finer.shape[0] // STEP, finer.shape[1] // STEP
        whole = finer[: STEP * rows, : STEP * columns]
        levels.append((STEP * zoom, cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA)))
    return levels


def thin_sign(finer_stations: np.ndarray, pixel_count: int) -> int:
    """1 or -1 if so many bright or dark thin fibers were traced that they would hide wide ones on a level, else 0."""
    thin = finer_stations[:, CHANCE] * (finer_stations[:, WIDTH] < STEP * len(THIN_DISC))
    return int(np.sign(thin @ (finer_stations[:, BRIGHT] - 0.5))) if thin.sum() > MANY_THIN * pixel_count else 0


def without_thin(level: np.ndarray, sign: int) -> np.ndarray:
    return cv2.morphologyEx(level, cv2.MORPH_OPEN if sign > 0 else cv2.MORPH_CLOSE, THIN_DISC) if sign else level
