"""Grey pixels that keep what only colour shows, such as a red fiber on a green ground that is just as light."""

import cv2
import numpy as np

GROUND_SQUARES, GROUND_WINDOW = 24, 5
"""The longer side is cut into so many squares, and the ground's colour is the median of so many by so many."""
NOISE_MEDIANS = 3.0
"""A tint counts only by what it exceeds this many times the usual one, which is the noise of the colours."""
LEANING = 0.3
"""A tinted thing goes the way of its own lightness if that is this share of its tint. If not, it becomes dark, unless
the ground is too dark for that."""
HUES = np.array([[0.5, -0.5, 0, 0.5], [-0.25, -0.25, 0.5, 0.5]], np.float32)
"""From RGB to red against green, and blue against yellow. The last column, times white, is what grey gives."""


def with_tints(colour: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """The grey of uint8 or uint16 RGB, moved as far from the ground's as the whole colour is.

    It stays as it is wherever the hue is the ground's.
    """
    sample, white = colour[::4, ::4], np.iinfo(grey.dtype).max
    if (sample == sample[..., :1]).all():
        return grey
    hues = cv2.transform(cv2.blur(colour, (3, 3)), HUES * np.array([1, 1, 1, white], np.float32))
    redder, bluer = cv2.split(cv2.absdiff(hues, _ground(hues)).astype(np.float32))
    tints = cv2.magnitude(redder, bluer)
    noise = NOISE_MEDIANS * max(float(np.median(tints[::7, ::7])), 1)
    tinted, ground = np.flatnonzero(tints > noise), _ground(grey)
    tint = tints.take(tinted) - noise
    lighter = cv2.blur(grey, (3, 3)).take(tinted).astype(np.float32) - ground.take(tinted)
    leaning = LEANING if np.median(ground[::16, ::16]) < white / 4 else -LEANING
    further = np.copysign(np.hypot(lighter, tint) - np.abs(lighter), lighter + leaning * tint)
    moved = grey.copy()
    moved.put(tinted, np.rint(grey.take(tinted) + further).clip(0, white))
    return moved


def _ground(image: np.ndarray) -> np.ndarray:
    rows, columns = image.shape[:2]
    side = max(rows, columns) / GROUND_SQUARES
    skip = max(int(side / 8), 1)
    size = max(round(columns / side), 1), max(round(rows / side), 1)
    squares = cv2.resize(image[::skip, ::skip], size, interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.merge([cv2.medianBlur(each, GROUND_WINDOW) for each in cv2.split(squares)]), (columns, rows))
