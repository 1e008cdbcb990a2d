"""Lines of text in a mask of ink.

Letters are told from specks by their order: neighbours that begin and end on the same rows, but differ in shape.
A label too short for that, such as "5 µm", is known by the scale bar beside it.
"""

from typing import NamedTuple

import cv2
import numpy as np

MIN_HEIGHT_PX = 5  # nothing smaller can be read
MIN_PAIRS = 4  # of level neighbours on one baseline; specks do not line up so often
MIN_SHAPES = 3  # a row of pores or contacts lines up too, but they all look alike
MAX_FILL = 0.7  # of its box, for a letter made of strokes; a disc fills 0.79
MAX_MARKS = 3000  # more than this is texture, and any text in it is lost


class Lettering(NamedTuple):
    top: int
    """The first row of the highest line, or of the ticks or scale bar over it."""
    height: int
    """Of the tallest letters, in pixels."""
    left: int
    right: int
    bottom: int


class _Marks(NamedTuple):
    """The boxes of connected patches of ink. `right` and `bottom` are one past the last pixel."""

    left: np.ndarray
    top: np.ndarray
    right: np.ndarray
    bottom: np.ndarray
    area: np.ndarray

    @property
    def height(self) -> np.ndarray:
        return self.bottom - self.top

    @property
    def width(self) -> np.ndarray:
        return self.right - self.left

    @property
    def fill(self) -> np.ndarray:
        return self.area / (self.height * self.width)

    def take(self, which: np.ndarray) -> "_Marks":
        return _Marks(*(column[which] for column in self))


def find_lettering(ink: np.ndarray, frame_rows: int) -> Lettering | None:
    """The text in a uint8 mask, which is a strip of a frame with `frame_rows` rows."""
    marks = _marks(ink)
    if not 2 < len(marks.area) <= MAX_MARKS:
        return None
    tall = (marks.height >= max(MIN_HEIGHT_PX, frame_rows // 160)) & (marks.height <= max(30, frame_rows // 12))
    letters = marks.take(tall & (marks.width <= 4 * marks.height))
    found = _lines(letters) or _scale_label(marks, letters, ink)
    return found and found._replace(top=_with_ticks(marks, found))


def _marks(ink: np.ndarray) -> _Marks:
    """Those that the strip's first row cuts are left out: they all begin level."""
    outlines = cv2.findContours(ink, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    # A hole's outline winds the other way, and so has a positive area.
    boxes = [cv2.boundingRect(outline) for outline in outlines[: MAX_MARKS + 1] if cv2.contourArea(outline, True) <= 0]
    boxes = [box for box in boxes if box[1] > 0 and max(box[2:]) >= MIN_HEIGHT_PX]
    areas = [cv2.countNonZero(ink[y : y + height, x : x + width]) for x, y, width, height in boxes]
    left, top, width, height = np.array(boxes, int).reshape(-1, 4).T
    return _Marks(left, top, left + width, top + height, np.array(areas, int))


def _lines(letters: _Marks) -> Lettering | None:
    lines = []
    # Round letters overshoot the baseline by a row.
    level = np.convolve(np.bincount(letters.bottom, minlength=1), [1, 1])
    for baseline in np.flatnonzero(level > MIN_PAIRS):
        line = letters.take((letters.bottom == baseline) | (letters.bottom == baseline - 1))
        line = line.take(np.argsort(line.left))
        slack = line.height[1:] >= 12
        paired = (abs(np.diff(line.top)) <= slack) & (abs(np.diff(line.bottom)) <= slack)
        paired &= line.left[1:] - line.right[:-1] <= line.height[1:]
        words = line.take(np.append(paired, False) | np.append(False, paired))
        if paired.sum() >= MIN_PAIRS and _varied(words):
            lines.append(words)
    return _extent(_Marks(*map(np.concatenate, zip(*lines, strict=True)))) if lines else None


def _extent(letters: _Marks) -> Lettering:
    box = letters.left.min(), letters.right.max(), letters.bottom.max()
    return Lettering(*map(int, (letters.top.min(), letters.height.max(), *box)))


def _varied(words: _Marks) -> bool:
    shapes = set(np.round(np.log(words.area) / np.log(1.15)).tolist())
    return len(shapes) >= MIN_SHAPES and int(np.sum(words.fill < MAX_FILL)) >= MIN_SHAPES


def _scale_label(marks: _Marks, letters: _Marks, ink: np.ndarray) -> Lettering | None:
    wide = marks.width >= np.maximum(2 * marks.height, ink.shape[1] // 40)
    for left, top, right, bottom, _ in zip(*marks.take(wide), strict=True):
        box = ink[top:bottom, left:right]
        # Solid, or a line between two posts: either way one row and both ends are all ink, as no fiber's are.
        if not (box[:, [0, -1]].all() and box.all(axis=1).any()):
            continue
        gap = np.maximum(letters.top - bottom, top - letters.bottom)
        aside = np.maximum(letters.left - right, left - letters.right)
        label = letters.take(
            (letters.width < right - left) & (gap <= 3 * letters.height) & (aside <= 4 * letters.height)
        )
        on_one_line = len(label.area) >= 3 and label.top.max() + 2 < label.bottom.min()
        if on_one_line and np.count_nonzero(label.fill < MAX_FILL) >= 2:
            return _extent(label)._replace(top=int(min(top, label.top.min())))
    return None


def _with_ticks(marks: _Marks, text: Lettering) -> int:
    """The top of the text, or of the solid ticks or bar of a scale drawn just over it."""
    near = (marks.top < text.top) & (marks.bottom >= text.top - text.height) & (marks.height <= 2 * text.height)
    solid = marks.take(near & (marks.fill > 0.85))
    level = np.bincount(solid.top, minlength=1)[solid.top] >= 3
    return int(solid.top[level | (solid.width >= 2 * text.height)].min(initial=text.top))
