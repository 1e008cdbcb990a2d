"""The specimen at ever coarser scales, so that one small network sees fibers of every width."""

from itertools import pairwise

import cv2
import numpy as np

from pickapart.segmentation.fibers.tracing import BRIGHT, CHANCE, WIDTH

ZOOMS = (1, 4, 8)
"""The network sees widths of 4 to 30 px best, and the coarse levels cost next to nothing."""
SMALLEST_SIDE_PX = 24
"""A smaller level could not show a fiber that the one before misses."""
THIN_DISC = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
"""What it does not fit into on a coarse level is wiped out: under 20 px on the first, and 40 on the second."""
MANY_THIN = 0.002
"""Stations on thin lines for each pixel of the frame. A wide fiber then meets one about every 200 px."""


def pyramid(pixels: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """Each level's zoom and float32 pixels, from 0 to 256. Its pixel x lies at `zoom * (x + 0.5) - 0.5`."""
    darkest, brightest = cv2.minMaxLoc(pixels)[:2]
    finest = np.subtract(pixels, darkest, dtype=np.float32)
    finest /= max(brightest - darkest, 1) / 256  # so that another gain or offset gives the very same numbers
    levels = [(1, finest)]
    for finer_zoom, zoom in pairwise(ZOOMS):
        finer, step = levels[-1][1], zoom // finer_zoom
        rows, columns = finer.shape[0] // step, finer.shape[1] // step
        if min(rows, columns) < SMALLEST_SIDE_PX:
            break
        levels.append(
            (zoom, cv2.resize(finer[: step * rows, : step * columns], (columns, rows), interpolation=cv2.INTER_AREA))
        )
    return levels


def thin_sign(stations: np.ndarray, pixel_count: int) -> int:
    """1 or -1 if the finest level has so many bright or dark thin fibers that they would hide wide ones, else 0."""
    thin = stations[:, CHANCE] * (stations[:, WIDTH] < ZOOMS[1] * len(THIN_DISC))
    return int(np.sign(thin @ (stations[:, BRIGHT] - 0.5))) if thin.sum() > MANY_THIN * pixel_count else 0


def without_thin(level: np.ndarray, sign: int) -> np.ndarray:
    return cv2.morphologyEx(level, cv2.MORPH_OPEN if sign > 0 else cv2.MORPH_CLOSE, THIN_DISC) if sign else level
