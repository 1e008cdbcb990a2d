"""What is drawn over a field's picture, in the frame's pixels: numbered fibers and a scale bar."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from pickapart.counting.figures import figure
from pickapart.counting.samples import CountedField, Entry
from pickapart.geometry.curves import resample

LABEL_SHARE = 1 / 42  # of the frame's longer side: the height of the lettering
PLACES = (4, 3, 5, 2, 6, 1, 7, 0, 8)  # ninths of a fiber where its number may go, from the middle out


class Mark(NamedTuple):
    entry: Entry
    points: str
    """Of an SVG polyline."""
    label: tuple[int, int]


class Drawing(NamedTuple):
    marks: list[Mark]
    font_px: float
    bar_px: float
    bar_label: str


def draw_field(counted: CountedField, columns: int, rows: int) -> Drawing:
    """Of a crowded field only the stretches that the analyst changed are marked."""
    font, marks = max(columns, rows) * LABEL_SHARE, []
    taken = np.empty((0, 2))
    for entry in (entry for entry in counted.entries if entry.review or not counted.field.result.crowded):
        course = np.array(entry.fiber.centerline, np.float32)
        places = np.clip(_label_places(course, entry.fiber.diameter_px / 2 + font), font, (columns - font, rows - font))
        room = abs(places[:, None] - taken[-100:]).max(axis=2).min(axis=1, initial=1.4 * font)
        taken = np.vstack([taken, places[room.argmax()]])
        corners = cv2.approxPolyDP(course, font / 30, closed=False).reshape(-1, 2)
        points = " ".join(f"{x:.0f},{y:.0f}" for x, y in corners.tolist())
        marks.append(Mark(entry, points, (round(taken[-1, 0]), round(taken[-1, 1]))))
    size = counted.field.result.pixel_size_um
    length = _round_length(columns * (size or 1) / 5)
    return Drawing(marks, round(font, 1), round(length / (size or 1), 2), f"{figure(length)} {'µm' if size else 'px'}")


def _label_places(course: np.ndarray, offset: float) -> np.ndarray:
    """Beside the fiber, on either hand, the best first."""
    along = resample(course, max(cv2.arcLength(course, closed=False), 1e-3) / (len(PLACES) - 1))
    order = np.minimum(PLACES, len(along) - 1)
    centres, tangents = along[order], np.gradient(along, axis=0)[order]
    normals = tangents[:, ::-1] * (1, -1) / np.maximum(np.hypot(*tangents.T), 1e-9)[:, None]
    return np.stack([centres + offset * normals, centres - offset * normals], axis=1).reshape(-1, 2)


def _round_length(most: float) -> float:
    decade = 10.0 ** math.floor(math.log10(most))
    return max(step * decade for step in (0.5, 1, 2, 5) if step * decade <= most)
