"""What an instrument adds to the finished picture: text, scale bars and faulty scan lines."""

import cv2
import numpy as np

from pickapart.simulation.microscope.chance import log_uniform, sign

WORDS = ("10 um", "500 nm", "1 mm", "x2,000", "15.0kV", "WD 11.4", "Filter 17", "III", "SE1", "Tilt -1", "HV=5 kV")


def add_mark(rng: np.random.Generator, pixels: np.ndarray) -> None:
    """One of them, anywhere in the picture."""
    (rows, columns), white = pixels.shape, np.iinfo(pixels.dtype).max
    x, y = int(rng.integers(columns - columns // 4)), int(rng.integers(rows))
    if rng.random() < 0.3:
        scan = pixels[y : y + int(rng.integers(1, 3))]
        scan[:] = np.clip(scan + sign(rng) * white * log_uniform(rng, 0.03, 0.5), 0, white)
        return
    size, ink = log_uniform(rng, 0.3, 1.3), np.zeros(pixels.shape, np.uint8)
    text = " ".join(rng.choice(WORDS, rng.integers(1, 3)))
    cv2.putText(ink, text, (x, y), int(rng.integers(5)), size, (255,), int(rng.integers(1, 3)), cv2.LINE_AA)
    if rng.random() < 0.65:
        length, thick, post = int(size * rng.uniform(90, 300)), int(log_uniform(rng, 1, 9)), int(rng.integers(3, 10))
        left, top = x + int(40 * size) - length // 2, y + int(rng.integers(4, 14))
        cv2.rectangle(ink, (left, top, length, thick), (255,), cv2.FILLED)
        for at in (left, left + length - 1) if thick < 4 else ():
            cv2.rectangle(ink, (at, top - post, thick, 2 * post + thick), (255,), cv2.FILLED)
    level = white * (np.median(pixels) < white * rng.uniform(0.3, 0.7))
    pixels[:] = np.rint(pixels + ink / 255 * (level - pixels.astype(float)))
