"""Vetted candidates as the records of a result, in the frame's pixels."""

import math

import cv2
import numpy as np

from pickapart.fibers.profiles import blur_of, diameter_of
from pickapart.fibers.vetting import Vetted
from pickapart.records.fibers import Fiber

LINE_TOLERANCE_PX = 0.1
"""How far a reported centre line may lie from the measured one, in the pixels of its level, for fewer points."""


def as_fibers(vetted: list[Vetted], corner: np.ndarray, pixel_size_um: float | None) -> list[Fiber]:
    blur = blur_of([each.candidate.profile for each in vetted if each.real > 0.5])
    return [_fiber(each, diameter_of(each.candidate.profile, blur), corner, pixel_size_um) for each in vetted]


def as_points(line: np.ndarray) -> list[tuple[float, float]]:
    return list(zip(*line.round(2).T.tolist(), strict=True))


def _fiber(vetted: Vetted, diameter: float, corner: np.ndarray, scale: float | None) -> Fiber:
    tolerance = LINE_TOLERANCE_PX * vetted.candidate.field.zoom
    half = len(vetted.run) // 2  # OpenCV would drop the last point of a closed loop
    first, second = (
        cv2.approxPolyDP(part[:, :2].astype(np.float32), tolerance, closed=False)[:, 0]
        for part in (vetted.run[: half + 1], vetted.run[half:])
    )
    line = np.concatenate([first, second[1:]]) + corner
    steps = (line[1:] - line[:-1]).view(complex)
    doubled = complex((steps * steps / (np.abs(steps) + 1e-9)).sum())  # so that opposite directions add up
    return Fiber(
        centerline=as_points(line),
        length_px=vetted.length,
        diameter_px=diameter,
        length_um=scale and vetted.length * scale,
        diameter_um=scale and diameter * scale,
        orientation_deg=round(math.degrees(-math.atan2(doubled.imag, doubled.real) / 2), 3) % 180,
        ends_in_field=vetted.candidate.ends.in_field,
        confidence=vetted.whole,
    )
