"""Lines of text and scale bars among the marks of one ink.

Letters are told from specks by their order: neighbours that begin and end on the same rows, are made of strokes, and
differ in shape. A label too short for that, such as "5 µm", is known by the scale bar beside it. A bar is told from a
level fiber by that label, or by a post at each end.
"""

import numpy as np

from pickapart.segmentation.fibers.boxes import Box
from pickapart.segmentation.fibers.marks import MAX_SHAFT_GAPS, MIN_SIZE_PX, Ink, Marks, find_marks
from pickapart.segmentation.fibers.rows import rows_of
from pickapart.segmentation.fibers.samples import middle, ranked

MIN_LEVEL = 2  # letters that begin and end with the one before
MIN_LETTERS = 4  # in a line with no scale bar; three specks line up too often
MIN_SHAPES = 3  # a row of pores or contacts lines up too, but they all look alike
SHAPE_STEP = 1.15  # the ratio of areas that makes another shape
MAX_FILL = 0.72  # of its box, for a letter made of strokes; a disc fills 0.79
SOLID_FILL = 0.85  # of its box, for a tick
MIN_STROKES = 1.3  # a letter, met by a row through the text; a row of fibers or particles has 1
MIN_CLARITY = 8  # the contrast of ink, in typical steps between neighbouring pixels around it
MAX_CLUTTER = 0.06  # of the rows along a line of text may be ink; a texture goes on above and below
MIN_GAP_DEPTH = 0.6  # of the contrast: between letters lies what lies around them
MIN_BAR_PX = 16  # no shorter bar has room for a label
KNOWN = 0.7  # of a note inside one found at another threshold makes it the same note
MAX_TRIES = 12  # of the likeliest rows and bars of one ink, which bounds the time that a texture takes
EVEN = 0.2  # of its contrast: how far JPEG moves the level along a bar
LABEL_INK = 0.4  # of the way from the ground to the bar's level: thin letters are fainter than their bar


def find_notes(pixels: np.ndarray, marks: Marks, ink: Ink, known: list[Box]) -> list[Box]:
    """Lines of text, and scale bars with their labels, that run along the rows, unless they are `known`."""
    side = min(pixels.shape)
    # Notes are sized to be read with the whole picture in view.
    smallest, tallest = max(MIN_SIZE_PX, side // 160), max(40, side // 10)
    notes = []
    for line in rows_of(marks, (smallest, tallest), MIN_LETTERS, MIN_LEVEL)[:MAX_TRIES]:
        if _is_new(line.box, known) and _is_text(pixels, line, ink):
            height = int(line.height.max())
            notes += [_whole_line(line.box, height, marks), *_ticks(line.box, height, marks)]
    bars = [box for box in marks.shafts if box.width >= max(MIN_BAR_PX, side // 40, box.height) and box.height <= tallest]
    for box in sorted(bars, key=lambda bar: -bar.width)[:MAX_TRIES]:
        if _is_new(box, known) and (note := _scale_bar(pixels, box, ink, tallest)):
            notes.append(note)
    return notes


def _is_new(box: Box, known: list[Box]) -> bool:
    return all(box.within(other).area < KNOWN * box.area for other in known)


def _is_text(pixels: np.ndarray, letters: Marks, ink: Ink) -> bool:
    box = letters.box
    if box.top == 0 or box.bottom == len(pixels) or not _are_letters(pixels, letters, ink, MIN_SHAPES):
        return False
    return _stands_free(pixels, box, ink)


def _are_letters(pixels: np.ndarray, letters: Marks, ink: Ink, min_shapes: int) -> bool:
    shapes = set(np.round(np.log(letters.area) / np.log(SHAPE_STEP)).tolist())
    if len(shapes) < min_shapes or np.count_nonzero(letters.fill < MAX_FILL) < max(min_shapes, len(letters.table) / 2):
        return False
    line = ink.on(letters.box.of(pixels))
    strokes = np.count_nonzero(line[:, 1:] > line[:, :-1]) + np.count_nonzero(line[:, 0])
    return bool(strokes >= MIN_STROKES * letters.height.sum())


def _stands_free(pixels: np.ndarray, box: Box, ink: Ink) -> bool:
    """Noise breaks a level fiber into marks too, but it goes on between them. A texture goes on around them."""
    reach = max(box.height // 4, 2)
    above = Box(box.left, box.top - 1 - reach, box.right, box.top - 1).of(pixels)
    below = Box(box.left, box.bottom + 1, box.right, box.bottom + 1 + reach).of(pixels)
    around = np.vstack([above, below])
    if not around.size:
        return False
    # A rule or a bar beside the text fills its rows.
    clutter = ink.on(around).mean(axis=1)
    if np.mean(clutter * (clutter < SOLID_FILL)) > MAX_CLUTTER:
        return False
    line = box.of(pixels)
    marked = ink.on(line)
    letters, between, ground = middle(line[marked]), middle(line[~marked]), middle(around)
    contrast, noise = abs(ground - letters), middle(abs(np.diff(around.astype(np.int32))))
    return contrast > MIN_CLARITY * noise and abs(between - letters) > MIN_GAP_DEPTH * contrast


def _whole_line(box: Box, height: int, marks: Marks) -> Box:
    """With the signs, brackets, short words and run-together letters that stand in the same rows."""
    rest = marks.take((marks.top >= box.top - height // 2) & (marks.bottom <= box.bottom + height // 2))
    while True:
        near = rest.take((rest.left <= box.right + 2 * height) & (rest.right >= box.left - 2 * height))
        if box == (box := box.joined(near.box)):
            return box


def _ticks(text: Box, height: int, marks: Marks) -> list[Box]:
    """A scale drawn as a row of solid ticks, just over or under the text."""
    near = (marks.bottom >= text.top - height) & (marks.top <= text.bottom + height)
    apart = (marks.bottom <= text.top + 1) | (marks.top >= text.bottom - 1)
    solid = marks.take(near & apart & (marks.height <= 2 * height) & (marks.fill > SOLID_FILL))
    rows = [solid.take(abs(solid.top - top) <= 1) for top in set(solid.top.tolist())]
    return [row.box for row in rows if len(row.table) >= MIN_LETTERS]


def _scale_bar(pixels: np.ndarray, box: Box, ink: Ink, tallest: int) -> Box | None:
    """The mark in `box` with its label, if it is a scale bar."""
    if box.top == 0 or box.bottom == len(pixels):
        return None
    # A bar has a row of ink from end to end, at one level.
    counts = np.count_nonzero(ink.on(box.of(pixels)), axis=1)
    full = box.top + np.flatnonzero(counts >= box.width - MAX_SHAFT_GAPS)
    shaft = pixels[full[0] : full[-1] + 1, box.left : box.right]
    sums = shaft.sum(axis=1)
    row = int(full[0] + (sums.argmax() if ink.light else sums.argmin()))
    low, level, high = ranked(pixels[row, box.left : box.right], 0.15, 0.5, 0.85)
    beside = pixels[[max(full[0] - 3, 0), min(full[-1] + 3, len(pixels) - 1)], box.left : box.right]
    ground = middle(beside)
    if high - low >= EVEN * abs(level - ground) or (level > ground) != ink.light:
        return None
    tallest = min(tallest, box.width)
    window = box.grown(3 * tallest, 2 * tallest).within(Box.around(pixels))
    view, bar = window.of(pixels), box.moved(-window.left, -window.top)
    faint = Ink(ground + LABEL_INK * (level - ground), ink.light)
    posts = _posts(view, bar, row - window.top, faint) or _posts(view, bar, row - window.top, ink)
    bar = posts or bar
    labels = (_label(view, bar, shade, tallest, 1 if posts else 2) for shade in (faint, ink))
    label = next(filter(None, labels), None)
    return bar.joined(label or bar).moved(window.left, window.top) if label or posts else None


def _posts(pixels: np.ndarray, bar: Box, row: int, ink: Ink) -> Box | None:
    """The bar with its posts, if both of its ends have a short, thin one, and the two are alike."""
    reach = bar.width // 3
    window = Box(bar.left, row - reach, bar.right, row + reach + 1).grown(2, 0).within(Box.around(pixels))
    marked, row = ink.on(window.of(pixels)), row - window.top
    up, down = marked[row::-1].argmin(axis=0), marked[row:].argmin(axis=0)
    thickness = middle(up + down - 1)
    end = int(thickness) + 4
    first, last = int((up + down)[:end].argmax()), len(up) - end + int((up + down)[-end:].argmax())
    tall = min(up[first] + down[first], up[last] + down[last]) - 1 >= max(2 * thickness, thickness + 4)
    alike = abs(up[first] - up[last]) <= 1 and abs(down[first] - down[last]) <= 1
    even = np.mean(abs(up + down - 1 - thickness) <= 1) >= 0.7  # the rest is posts, ticks and dust
    if not (thickness > 0 and tall and alike and even):
        return None
    return bar.joined(Box(0, row + 1 - int(up[first]), window.width, row + int(down[first])).moved(*window[:2]))


def _label(pixels: np.ndarray, bar: Box, ink: Ink, tallest: int, min_shapes: int) -> Box | None:
    """The letters over, under or beside a bar."""
    marks = find_marks(pixels, ink, pixels.size // 8)
    height = marks.height
    gap = np.maximum(marks.top - bar.bottom, bar.top - marks.bottom)
    aside = np.maximum(marks.left - bar.right, bar.left - marks.right)
    sized = (height >= MIN_SIZE_PX) & (height <= tallest) & (marks.width <= 4 * height)
    near = marks.take(sized & (gap <= 2 * height) & (aside <= 4 * height) & (marks.width < bar.width))
    for line in rows_of(near, (MIN_SIZE_PX, tallest), 2, 0)[:MAX_TRIES]:
        if _are_letters(pixels, line, ink, min_shapes) and _stands_free(pixels, line.box, ink):
            return _whole_line(line.box, line.box.height, near)
    return None
