"""Lines of text and scale bars among the marks of one ink.

Letters are told from specks by their order: neighbours that begin and end on the same rows, are made of strokes, and
differ in shape. A label too short for that, such as "5 µm", is known by the scale bar beside it. A bar is told from a
level fiber by that label, or by a post at each end.
"""

import math
from collections.abc import Iterator

import numpy as np

from pickapart.segmentation.fibers.boxes import Box
from pickapart.segmentation.fibers.marks import AREA, MAX_SHAFT_GAPS, MIN_SIZE_PX, Ink, Marks, find_marks
from pickapart.segmentation.fibers.rows import OVERSHOOT, rows_of
from pickapart.segmentation.fibers.samples import middle, ranked

MIN_LEVEL = 2  # letters that begin and end with the one before
MIN_LETTERS = 4  # in a line with no scale bar; three specks line up too often
MIN_SHAPES = 2  # a row of pores or contacts lines up too, but they all look alike
SHAPE_STEP = 1.1  # the ratio of areas that makes another shape
MIN_WINDING = 1.25  # runs of ink that a row or a column through a letter meets; any convex shape has 1
MAX_STROKE = 0.33  # of a letter's height: the mean run of ink in bold type
MIN_STROKED = 0.5  # of the letters pass those two tests; 1, I, L and T do not
MIN_LOPSIDED = 0.12  # of a letter's ink is elsewhere when it is upside down; a ring or a cross is the same
SOLID_FILL = 0.85  # of its box, for a tick
MIN_CLARITY = 5  # the contrast of ink, in typical steps between neighbouring pixels around it
MAX_CLUTTER = 0.06  # of the rows along a line of text may be ink; a texture goes on above and below
MIN_GAP_DEPTH = 0.45  # of the contrast: between letters lies what lies around them
MAX_WORD = 4  # heights: the width of letters that have run together
MIN_BAR_PX = 20  # no shorter bar has room for a label
KNOWN = 0.7  # of a note inside one found at another threshold makes it the same note
MAX_TRIES = 12  # of the likeliest rows and bars of one ink, which bounds the time that a texture takes
MAX_FADE_PX = 12  # of a bar's length may depend on the threshold, where its posts blur into it
MIN_RULED = 0.6  # of a bar has its thickness; the rest is posts, ticks, arrowheads and dust
MIN_END = 0.75  # of a bar's thickness is left at its ends when JPEG has rounded them
EVEN = 0.2  # of its contrast: how far JPEG moves the level along a bar
SHADES = (0.35, 0.65)  # of the way from the ground to the ink's level: for thin letters, and over a busy ground


def find_notes(pixels: np.ndarray, marks: Marks, ink: Ink, known: list[Box]) -> Iterator[Box]:
    """Lines of text, and scale bars with their labels, that run along the rows, unless they are `known`."""
    side = min(pixels.shape)
    # Notes are sized to be read with the whole picture in view.
    smallest, tallest = max(MIN_SIZE_PX, side // 160), max(40, side // 10)
    for box in marks.bars(max(MIN_BAR_PX, side // 40), tallest)[:MAX_TRIES]:
        if _is_new(box, known) and (note := _scale_bar(pixels, box, ink, tallest)):
            yield note
    for line in rows_of(marks, (smallest, tallest), MIN_LETTERS, MIN_LEVEL)[:MAX_TRIES]:
        if _is_new(line.box, known) and _is_text(pixels, line.box, ink, MIN_SHAPES):
            height = int(line.height.max())
            yield _whole_line(line.box, height, marks)
            yield from _scales(line.box, height, marks)


def _is_new(box: Box, known: list[Box]) -> bool:
    return all(box.within(other).area < KNOWN * box.area for other in known)


def _is_text(pixels: np.ndarray, box: Box, ink: Ink, min_shapes: int) -> bool:
    """The threshold that found the marks may cut their hairlines or fray them, so their shapes are judged at others."""
    levels = _levels(pixels, box, ink)
    if levels is None:
        return False
    line = np.ascontiguousarray(box.grown(1, 1).of(pixels))
    return any(_are_letters(line, shade, min_shapes) for shade in _shades(*levels))


def _shades(ground: float, level: float) -> list[Ink]:
    return [Ink(ground + depth * (level - ground), level > ground) for depth in SHADES]


def _are_letters(line: np.ndarray, ink: Ink, min_shapes: int) -> bool:
    """Whether enough of the marks are thin, winding and lopsided, as straight fibers, particles and rings are not."""
    marks = find_marks(line, ink, line.size)
    marks = marks.take(marks.height >= len(line) / 3)
    height, runs = marks.height, marks.runs
    stroked = (runs >= MIN_WINDING * (height + marks.width)) & (marks.area <= runs * (MAX_STROKE * height + 1))
    if np.count_nonzero(stroked) < max(min_shapes, MIN_STROKED * len(stroked)):
        return False
    marked, shapes = ink.on(line), set()
    for left, top, right, bottom, area in marks.table[stroked, : AREA + 1].tolist():
        letter = marked[top:bottom, left:right]
        if np.count_nonzero(letter > letter[::-1, ::-1]) >= MIN_LOPSIDED * area:
            shapes.add(round(math.log(area, SHAPE_STEP)))
            if len(shapes) == min_shapes:
                return True
    return False


def _levels(pixels: np.ndarray, box: Box, ink: Ink) -> tuple[float, float] | None:
    """Those of the gaps and of the letters in a line. None if the letters do not stand free.

    Noise breaks a level fiber into marks too, but it goes on between them. A texture goes on around them.
    """
    if box.top == 0 or box.bottom == len(pixels):
        return None
    reach = max(box.height // 4, 2)
    above = Box(box.left, box.top - 1 - reach, box.right, box.top - 1).of(pixels)
    below = Box(box.left, box.bottom + 1, box.right, box.bottom + 1 + reach).of(pixels)
    around = np.vstack([above, below])
    # A rule or a bar beside the text fills its rows.
    clutter = ink.on(around).sum(axis=1) / box.width
    if not around.size or clutter[clutter < SOLID_FILL].sum() > MAX_CLUTTER * len(around):
        return None
    line = box.of(pixels)
    marked = ink.on(line)
    letters, between, ground = middle(line[marked]), middle(line[~marked]), middle(around)
    depth, noise = abs(between - letters), _noise(around)
    free = depth > max(MIN_CLARITY * noise, MIN_GAP_DEPTH * abs(ground - letters))
    return (between, letters) if free else None


def _noise(rows: np.ndarray) -> float:
    return middle(abs(np.diff(rows.astype(np.int32))))


def _whole_line(box: Box, height: int, marks: Marks) -> Box:
    """With the signs, brackets, short words and run-together letters that stand in the same rows."""
    level = (marks.top >= box.top - height // 2) & (marks.bottom <= box.bottom + height // 2)
    rest = marks.take(level & (marks.width <= MAX_WORD * height))
    while True:
        near = rest.take((rest.left <= box.right + 2 * height) & (rest.right >= box.left - 2 * height))
        longer = box.joined(near.box) if len(near.table) else box
        if longer == box:
            return box
        box = longer


def _scales(text: Box, height: int, marks: Marks) -> list[Box]:
    """Solid bars, and rows of solid ticks, anywhere along a line of text or just over or under it."""
    near = (marks.bottom >= text.top - height) & (marks.top <= text.bottom + height)
    solid = marks.take(near & (marks.height <= 2 * height) & (marks.fill > SOLID_FILL))
    ticks = solid.take((solid.bottom <= text.top + 1) | (solid.top >= text.bottom - 1))
    rows = [ticks.take(abs(ticks.top - top) <= 1) for top in set(ticks.top.tolist())]
    bars = solid.take(solid.fill == 1).bars(2 * height, height)
    return bars + [row.box for row in rows if len(row.table) >= MIN_LETTERS]


def _scale_bar(pixels: np.ndarray, box: Box, ink: Ink, tallest: int) -> Box | None:
    """The mark in `box` with its label, if it is a scale bar."""
    if box.top == 0 or box.bottom == len(pixels):
        return None
    marked = ink.on(box.of(pixels))
    if not _is_ruled(marked):
        return None
    full = box.top + np.flatnonzero(marked.sum(axis=1) >= box.width - MAX_SHAFT_GAPS)
    shaft = pixels[full[0] : full[-1] + 1, box.left : box.right]
    sums = shaft.sum(axis=1)
    row = int(full[0] + (sums.argmax() if ink.light else sums.argmin()))
    low, level, high = ranked(pixels[row, box.left : box.right], 0.15, 0.5, 0.85)
    beside = pixels[[max(full[0] - 3, 0), min(full[-1] + 3, len(pixels) - 1)], box.left : box.right]
    ground = middle(beside)
    contrast = level - ground if ink.light else ground - level
    if high - low >= EVEN * contrast or contrast < MIN_CLARITY * _noise(beside):
        return None
    tallest = min(tallest, box.width // 2)  # a bar is much longer than its letters are tall
    window = box.grown(3 * tallest, 2 * tallest).within(Box.around(pixels))
    view, bar = window.of(pixels), box.moved(-window.left, -window.top)
    row -= window.top
    shades = [*_shades(ground, level), ink]
    posts = next(filter(None, (_posts(view, bar, row, shade) for shade in shades)), None)
    bar = posts or bar
    labels = (_label(view, bar, shade, tallest, posts is not None) for shade in shades)
    label = next(filter(None, labels), None)
    return bar.joined(label or bar).moved(window.left, window.top) if label or posts else None


def _is_ruled(marked: np.ndarray) -> bool:
    """Whether a mark is of one thickness, and no thinner at its ends. A pore between fibers is a wedge."""
    thickness = marked.sum(axis=0)
    usual = np.bincount(thickness).argmax()
    ends = min(thickness[: 1 + MAX_SHAFT_GAPS].max(), thickness[-1 - MAX_SHAFT_GAPS :].max())
    return bool(ends >= MIN_END * usual and np.count_nonzero(thickness == usual) >= MIN_RULED * len(thickness))


def _posts(pixels: np.ndarray, bar: Box, row: int, ink: Ink) -> Box | None:
    """The bar with its posts, if both of its ends have a short, thin one, and the two are alike."""
    gaps = np.concatenate([[-1], np.flatnonzero(~ink.on(pixels[row])), [pixels.shape[1]]])
    after = int(np.searchsorted(gaps, (bar.left + bar.right) // 2))
    found, bar = bar, Box(int(gaps[after - 1]) + 1, bar.top, int(gaps[after]), bar.bottom)  # its ends at this threshold
    if abs(bar.width - found.width) > MAX_FADE_PX:
        return None
    reach = bar.width // 3
    window = Box(bar.left, row - reach, bar.right, row + reach + 1).grown(2, 0).within(Box.around(pixels))
    marked, row = ink.on(window.of(pixels)), row - window.top
    up, down = (np.logical_and.accumulate(half).sum(axis=0) for half in (marked[row::-1], marked[row:]))
    thickness = middle(up + down - 1)
    end = min(int(thickness) + 4, len(up))
    first, last = int((up + down)[:end].argmax()), len(up) - end + int((up + down)[-end:].argmax())
    tall = min(up[first] + down[first], up[last] + down[last]) - 1 >= max(2 * thickness, thickness + 4)
    alike = max(abs(up[first] - up[last]), abs(down[first] - down[last])) <= MAX_SHAFT_GAPS
    even = np.mean(abs(up + down - 1 - thickness) <= 1) >= MIN_RULED
    short = up[first] + down[first] <= len(marked)
    if not (thickness > 0 and tall and short and alike and even):
        return None
    return bar.joined(Box(0, row + 1 - int(up[first]), window.width, row + int(down[first])).moved(*window[:2]))


def _label(pixels: np.ndarray, bar: Box, ink: Ink, tallest: int, sure: bool) -> Box | None:
    """The letters over, under or beside a bar. Unless it is `sure` to be one, they must prove it."""
    marks = find_marks(pixels, ink, pixels.size // 8)
    height = marks.height
    gap = np.maximum(marks.top - bar.bottom, bar.top - marks.bottom)
    aside = np.maximum(marks.left - bar.right, bar.left - marks.right)
    sized = (height >= MIN_SIZE_PX) & (height <= tallest) & (marks.width <= MAX_WORD * height)
    near = marks.take(sized & (gap <= 3 * height) & (aside <= 4 * height) & (marks.width < bar.width))
    for line in rows_of(near, (MIN_SIZE_PX, tallest), 2, 0)[:MAX_TRIES]:
        # The two letters of a unit begin on one row.
        unit = len(line.table) >= 3 and np.diff(line.top).min() <= line.height.max() // OVERSHOOT
        if (sure or unit) and _is_text(pixels, line.box, ink, 1):
            return _whole_line(line.box, line.box.height, near)
    return None
