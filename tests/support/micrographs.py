"""Small drawn micrographs, with the kinds of annotation that microscopes add."""

import cv2
import numpy as np

CAPTION = "SEM-1 5.0kV 12.0mm x1500 SE 10:34"


def specimen(rows=480, columns=640, seed=0, ground=80, noise=6):
    random = np.random.default_rng(seed)
    canvas = np.full((rows, columns), ground, np.uint8)
    for _ in range(8):
        ends = random.integers(0, (columns, rows), (2, 2))
        cv2.line(canvas, ends[0].tolist(), ends[1].tolist(), 190, int(random.integers(2, 9)), cv2.LINE_AA)
    return np.clip(canvas + random.normal(0, noise, canvas.shape), 0, 255).astype(np.uint8)


def write(pixels, text, x, baseline, ink=255):
    cv2.putText(pixels, text, (x, baseline), cv2.FONT_HERSHEY_SIMPLEX, 0.6, ink, 1)


def with_bar(pixels, height=40, ground=0, ink=255):
    """A panel of text added under the picture."""
    bar = np.full((height, pixels.shape[1]), ground, np.uint8)
    write(bar, CAPTION, 8, height - 10, ink)
    bar[6:10, -110:-10] = ink
    return np.vstack([pixels, bar])


def scale_bar(pixels, x, y, ink=255, posts=False, box=None):
    """A bar of 100 pixels with its label under it, which lie in the 60 rows and 130 columns from `x`, `y`."""
    if box is not None:
        pixels[y : y + 60, x : x + 130] = box
    pixels[y + 14 : y + (16 if posts else 20), x + 15 : x + 115] = ink
    if posts:
        pixels[y + 9 : y + 21, [x + 15, x + 16, x + 113, x + 114]] = ink
    write(pixels, "20 um", x + 35, y + 44, ink)


def turned(pixels, degrees, fill=0):
    rows, columns = pixels.shape
    turn = cv2.getRotationMatrix2D((columns / 2, rows / 2), degrees, 1)
    return cv2.warpAffine(pixels, turn, (columns, rows), borderValue=fill)


def jpeg(pixels, quality=85):
    return cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_GRAYSCALE)
