"""The part of a micrograph that shows the specimen, found from the pixels alone.

Only text is a reason to cut, so a dark band or a wide fiber along the border stays. Text is sought in a strip
along the bottom and one along the top: first on a plain panel, whose straight edge is then the cut, and failing that
burnt over the picture in its lightest or darkest level.
"""

import cv2
import numpy as np

from pickapart.records.frame import Region
from pickapart.segmentation.fibers.lettering import Lettering, find_lettering

BOTTOM_SHARE = 0.25  # of the rows: the tallest panels, of three lines of text, take a fifth
TOP_SHARE = 0.12
MIN_SIDE_PX = 64
SAMPLED_COLUMNS = 64  # enough to tell a plain row from a row of the picture
PLAIN = 0.02  # of the grey range: how far JPEG moves a panel's ground away from the text
PANEL_INK = 0.25  # of the grey range: the least contrast of text on a panel
INK_BANDS = (0.02, 0.2)  # of the grey range: burnt text as drawn, and after JPEG or resizing
MAX_INK_SHARE = 0.12  # of a strip; a level that covers more is the specimen or its ground
MIN_INK_PX = 16  # in the fullest row of the shortest label
MIN_GAP_DEPTH = 0.7  # of the contrast between letters and their surroundings
MIN_CLARITY = 4  # that contrast, in typical steps between neighbouring pixels
PANEL_REACH = 5  # letter heights from the highest text to the panel's edge


def find_region(pixels: np.ndarray) -> Region:
    """x, y, width and height of a uint8 or uint16 frame without its data bar, burnt-in text and scale bar."""
    rows, columns = pixels.shape
    if min(rows, columns) < MIN_SIDE_PX:
        return 0, 0, columns, rows
    bottom = _annotated_rows(pixels[-round(rows * BOTTOM_SHARE) :], rows)
    top = _annotated_rows(cv2.flip(pixels[: round(rows * TOP_SHARE)], 0), rows)
    return 0, top, columns, rows - top - bottom


def _annotated_rows(strip: np.ndarray, frame_rows: int) -> int:
    """How many of the strip's last rows are not the specimen alone."""
    low, high, _, _ = cv2.minMaxLoc(strip)
    if high == low:
        return 0
    text = _panel_text(strip, high - low, frame_rows) or _burnt_text(strip, low, high, frame_rows)
    if not text:
        return 0
    under_text = strip[:, max(text.left - text.height, 0) : text.right + text.height]
    return len(strip) - min(_panel_edge(_sampled(part), text, high - low) for part in (strip, under_text))


def _sampled(strip: np.ndarray) -> np.ndarray:
    return strip[:, :: max(strip.shape[1] // SAMPLED_COLUMNS, 1)].astype(np.int32)


def _panel_text(strip: np.ndarray, span: float, frame_rows: int) -> Lettering | None:
    samples = _sampled(strip)
    last_rows = np.sort(samples[-max(8, frame_rows // 25) :], axis=None)
    ground = float(last_rows[last_rows.size // 2])
    if np.count_nonzero(abs(last_rows - ground) <= PLAIN * span) < last_rows.size / 2:
        return None
    plain_rows = np.count_nonzero(abs(samples - ground) <= PLAIN * span, axis=1) > samples.shape[1] / 2
    first = max(int(plain_rows.argmax()) - 1, 0)
    ink = cv2.bitwise_not(_between(strip[first:], ground - PANEL_INK * span, ground + PANEL_INK * span))
    return _text_in(strip, ink, frame_rows)


def _burnt_text(strip: np.ndarray, low: float, high: float, frame_rows: int) -> Lettering | None:
    """The highest text that any band shows: a narrow one frays JPEG's ticks, a wide one joins them to fibers."""
    highest = None
    for band in INK_BANDS:
        depth = band * (high - low)
        for darkest in (high - depth, low):
            first = max(highest.top - 2 * highest.height, 0) if highest else 0
            ink = _between(strip[first:], darkest, darkest + depth)
            if MIN_INK_PX <= cv2.countNonZero(ink) < MAX_INK_SHARE * strip.size:
                highest = min(filter(None, (highest, _text_in(strip, ink, frame_rows))), default=None)
    return highest


def _between(strip: np.ndarray, low: float, high: float) -> np.ndarray:
    return cv2.inRange(strip, np.array([low]), np.array([high]))


def _text_in(strip: np.ndarray, ink: np.ndarray, frame_rows: int) -> Lettering | None:
    """`ink` covers the strip's last rows. Letters end together, so marks are traced only where much ink ends."""
    ending = cv2.reduce(cv2.subtract(ink[:-1], ink[1:]), 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel() // 255
    usual = np.partition(ending, len(ending) // 2)[len(ending) // 2] if len(ending) else 0
    baselines = np.flatnonzero(ending >= MIN_INK_PX + 2 * usual)
    if not baselines.size:
        return None
    start = max(int(baselines[0]) - max(32, frame_rows // 12), 0)
    text = find_lettering(ink[start:], frame_rows)
    first = len(strip) - len(ink) + start
    if text and _stands_free(strip[first:], ink[start:], text):
        return text._replace(top=text.top + first, bottom=text.bottom + first)
    return None


def _stands_free(grey: np.ndarray, ink: np.ndarray, text: Lettering) -> bool:
    """Between letters lies what lies around them. Noise breaks a level fiber into marks too, but it goes on between."""
    step = max(text.height // 4, 1)
    rows, columns = slice(max(text.bottom - text.height, 0), text.bottom, step), slice(text.left, text.right)
    above = grey[max(rows.start - text.height, 0) : rows.start : step, columns]
    line, inked = grey[rows, columns], ink[rows, columns] > 0
    if inked.all() or min(above.shape) < 2:
        return False
    letters, between, around = line[inked].mean(), np.median(line[~inked]), np.median(above)
    contrast, noise = abs(around - letters), np.median(cv2.absdiff(above[:, 1:], above[:, :-1]))
    return bool(contrast > MIN_CLARITY * noise and abs(between - letters) > MIN_GAP_DEPTH * contrast)


def _panel_edge(samples: np.ndarray, text: Lettering, span: float) -> int:
    """The first row of the panel under the text: a plain row, unlike the one above. With no panel, the text's top."""
    first = max(text.top - PANEL_REACH * text.height, 1)
    rows = samples[first - 1 : text.top + 1]
    ground = _middle(rows)
    roughness = _middle(abs(rows - ground[:, None]))[1:]
    step = _middle(abs(np.diff(rows, axis=0)))
    edge = text.top
    for row in reversed(range(len(step))):
        if roughness[row] > PLAIN * span:
            break
        if step[row] > 4 * roughness[row] + PLAIN * span:
            edge = first + row
    return edge


def _middle(rows: np.ndarray) -> np.ndarray:
    return np.sort(rows, axis=1)[:, rows.shape[1] // 2]
