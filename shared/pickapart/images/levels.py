"""The one place where a picture's black and white are set. Hot pixels, dead lines and no-data marks have no say."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from pickapart.images.dead_lines import bridge_dead_lines
from pickapart.images.faults import MARK_SPANS, Span, may_have_faults, survey, usual_step
from pickapart.records.errors import FrameError

HEADROOM_SPANS = 2 * MARK_SPANS
"""Numbers of other types are clipped this far out: a thin fiber keeps its peak, and a mark can still be told."""
FAULT_SPANS = 0.5
"""In eight bits, faults stay this far beyond the rest. So an object that was taken for one is still in sight."""
NOISE_SPAN = 8
"""In median steps from pixel to pixel. Noise alone spans about half of this, once its specks are removed."""
DIM_SHARE = 0.5
"""Faults are clipped to the scene if that, with room for them, takes less than this of their range in eight bits."""
MARGIN = 8
"""Grey levels that are left free at each end of eight bits, for noise."""


def as_levels(image: np.ndarray) -> np.ndarray:
    """Numbers of any type, grey or with channels, as uint8 or uint16.

    Whole numbers that fit keep their values. Others are stretched over 16 bits, and a NaN becomes black.
    """
    if image.dtype.kind == "u" and image.itemsize <= 2:
        return np.require(image, f"u{image.itemsize}", ["C", "W"])
    if image.dtype.kind == "b":
        return np.where(image, np.uint8(255), np.uint8(0)).copy(order="C")
    is_finite = np.isfinite(image)
    if not (finite := image if is_finite.all() else image[is_finite]).size:
        raise FrameError("the image holds no finite number")
    low, high = float(finite.min()), float(finite.max())
    if low >= 0 and 1 < high <= 65535 and np.array_equal(finite, np.rint(finite)):
        whole = np.nan_to_num(image, nan=low, posinf=high, neginf=low)
        return whole.astype(np.uint8 if high <= 255 else np.uint16, order="C")
    values = _centred(np.nan_to_num(image, nan=low, posinf=high, neginf=low))
    limits = Span(float(values.min()), float(values.max()))
    span = _hull(survey(plane).sound for plane in cv2.split(values))
    span = span.widened(HEADROOM_SPANS, limits) if span.width else limits
    stretched = (values.clip(*span) - span.low) / (span.width or 1) * 65535
    return np.rint(stretched).astype(np.uint16, order="C")


def as_bytes(pixels: np.ndarray) -> tuple[np.ndarray, float]:
    """Grey uint8 or uint16 pixels as uint8, for analysis, and the factor by which that changed their contrast.

    Narrow dead bands are bridged. Contrast is never raised, so a grey level stays as coarse as the camera's own.
    """
    pixels = bridge_dead_lines(pixels)
    if pixels.dtype == np.uint8 and not may_have_faults(pixels):
        return np.ascontiguousarray(pixels), 1.0
    span, extremes = _shown_span(pixels), Span(*cv2.minMaxLoc(pixels)[:2])
    if span.width < DIM_SHARE * min(extremes.width, 255):  # faults would outshine the scene, as its contrast stays
        pixels = pixels.clip(int(max(span.low - MARGIN, 0)), math.ceil(min(span.high + MARGIN, extremes.high)))
    if pixels.dtype == np.uint8:
        return np.ascontiguousarray(pixels), 1.0
    gain = min((256 - 2 * MARGIN) / (span.width or 1), 1)
    return _scaled(pixels, span.low - MARGIN / gain, gain), gain


def as_plain_bytes(pixels: np.ndarray) -> np.ndarray:
    """The same pixels for work that a hot pixel cannot sway, unless it sets the levels. Bytes stay as they are."""
    return pixels if pixels.dtype == np.uint8 else as_bytes(pixels)[0]


def for_screen(pixels: np.ndarray, judged: np.ndarray | None = None) -> np.ndarray:
    """Grey or RGB pixels as uint8, to be seen. Deep ones are stretched, by the levels of `judged` if that is given."""
    if pixels.dtype == np.uint8:
        return pixels
    judged = pixels if judged is None else judged
    span = _hull(_shown_span(plane) for plane in (cv2.split(judged) if judged.ndim == 3 else [judged]))
    if not span.width:
        span = Span(0, max(span.high, 1))
    return _scaled(pixels, span.low, 255 / span.width)


def _hull(spans: Iterable[Span]) -> Span:
    lows, highs = zip(*spans, strict=True)
    return Span(min(lows), max(highs))


def _centred(image: np.ndarray) -> np.ndarray:
    """As float32, without losing small differences between large numbers. It may overwrite `image`."""
    if not np.can_cast(image.dtype, np.float32):
        image = image.astype(np.float64, copy=False)
        sample = np.unique(image[::7, ::7])  # of distinct numbers, since a mark may fill most of the picture
        image -= sample[len(sample) // 2] if abs(sample[len(sample) // 2]) < 1e30 else 0
    far = 1e30 if image.dtype in (np.float32, np.float64) else np.inf  # differences of these still fit in float32
    return np.ascontiguousarray(image.clip(-far, far), np.float32)


def _scaled(pixels: np.ndarray, black: float, gain: float) -> np.ndarray:
    return cv2.addWeighted(pixels, gain, pixels, 0, -black * gain, dtype=cv2.CV_8U)


def _shown_span(pixels: np.ndarray) -> Span:
    sound, whole = survey(pixels)
    if sound != whole and sound.width > NOISE_SPAN * usual_step(pixels):
        return sound.widened(FAULT_SPANS, whole)
    # If all the rest is noise, what lies beyond the gap is all that there is to see.
    return whole if whole.width else Span(*cv2.minMaxLoc(pixels)[:2])
