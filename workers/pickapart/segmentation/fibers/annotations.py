"""Text and scale bars anywhere in a picture, with the plain panels that they stand on.

Microscopes write in a level at or near an end of the picture's range. Ink is sought at three depths from each end,
and in each for notes that run along the rows or, in a picture on its side, along the columns.
"""

from collections.abc import Iterator

import numpy as np

from pickapart.kernels.lean import entry
from pickapart.segmentation.fibers.boxes import Box, merged
from pickapart.segmentation.fibers.lettering import find_notes
from pickapart.segmentation.fibers.marks import Ink, Marks, find_marks
from pickapart.segmentation.fibers.samples import grid, middle, ranked

MIN_SIDE_PX = 48  # a smaller picture has no room for a note
# Of the way from an end of the range to the median: ink as drawn, after JPEG, and in thin strokes that are blended.
INK_DEPTHS = (0.08, 0.3, 0.6)
PIXELS_A_RUN = 50  # a threshold that cuts the rows more often than this runs through the specimen's texture
MAX_MARKS = 2000  # likewise
MIN_CONTRAST = 0.1  # of the range; fainter shapes, such as JPEG's blocks, were not drawn to be seen
FRINGE_PX = 3  # of blending and the worst of JPEG's ringing, around a note or a panel
PANEL_TOLERANCE = 0.06  # of the ink's contrast: how far JPEG moves a panel's ground
MIN_GROUND = 0.4  # of a line through a panel; the rest is lettering
CLEAR_GROUND = 0.7  # of a line along a panel's edge
MAX_RULE_PX = 5  # the thickness of a panel's frame and dividers
MAX_PANEL = 0.4  # of the picture; a larger plain area is the specimen's ground


def find_annotations(pixels: np.ndarray) -> list[Box]:
    """Boxes that do not overlap. They may reach over the border."""
    if min(pixels.shape) < MIN_SIDE_PX:
        return []
    pixels = np.require(pixels, requirements=["C", "W"])
    usual = middle(grid(pixels))
    found: list[Box] = []
    low, high = _range(pixels)
    for ink in _inks(pixels, low, usual, high):
        marks = find_marks(pixels, ink, pixels.size // PIXELS_A_RUN + MAX_MARKS)
        if not 0 < len(marks.table) <= MAX_MARKS:
            continue
        for note in _notes(pixels, marks, ink, found):
            clear = np.ptp(note.grown(1, 1).of(pixels)) >= MIN_CONTRAST * (high - low)
            if clear and all(note.within(box) != note for box in found):
                found.append(_on_panel(pixels, note, ink, usual))
    return merged([box.grown(FRINGE_PX, FRINGE_PX) for box in found])


def _notes(pixels: np.ndarray, marks: Marks, ink: Ink, found: list[Box]) -> Iterator[Box]:
    """`found` may grow meanwhile, so that one line of a panel saves reading the rest."""
    yield from find_notes(pixels, marks, ink, found)
    for note in find_notes(pixels.T, marks.transposed, ink, [box.transposed for box in found]):
        yield note.transposed


def _inks(pixels: np.ndarray, low: float, usual: float, high: float) -> list[Ink]:
    if low >= high:
        return []
    # Black letters on a white panel are far from their ground, however dark the picture is.
    above, below = (max(reach, (high - low) / 2) for reach in (high - usual, usual - low))
    inks = [ink for depth in INK_DEPTHS for ink in (Ink(high - depth * above, True), Ink(low + depth * below, False))]
    here, beside = grid(pixels[:, 1:]), grid(pixels[:, :-1])
    max_ends = 2 * here.size / PIXELS_A_RUN
    return [ink for ink in inks if np.count_nonzero(ink.on(here) != ink.on(beside)) < max_ends]


@entry
def _range(pixels: np.ndarray) -> tuple[int, int]:
    """The extremes that three pixels in a row reach, which wild ones do not. A dead or hot row has no say."""
    lowest, highest = 1 << 16, -1
    for y in range(len(pixels)):
        left, centre, right = pixels[y, :-2], pixels[y, 1:-1], pixels[y, 2:]
        low, high = max(left[0], centre[0], right[0]), min(left[0], centre[0], right[0])
        for x in range(len(centre)):
            low = min(low, max(left[x], centre[x], right[x]))
            high = max(high, min(left[x], centre[x], right[x]))
        if low != high:
            lowest, highest = min(lowest, low), max(highest, high)
    return lowest, highest


def _on_panel(pixels: np.ndarray, note: Box, ink: Ink, usual: float) -> Box:
    """The plain rectangle that the note stands on, or the note if it is written over the specimen."""
    levels = grid(note.grown(2, 2).of(pixels))
    darkest, ground, lightest = ranked(levels, 0.01, 0.4 if ink.light else 0.6, 0.99)
    tolerance = PANEL_TOLERANCE * (lightest - darkest)
    if abs(ground - usual) <= tolerance or np.mean(abs(levels - ground) <= tolerance) < MIN_GROUND:
        return note
    rows = _extent(pixels[:, note.left : note.right], note.top, note.bottom, ground, tolerance)
    if rows is None:
        return note
    columns = _extent(pixels[slice(*rows)].T, note.left, note.right, ground, tolerance)
    if columns is None:
        return note
    panel = Box(columns[0], rows[0], columns[1], rows[1])
    plain = np.mean(abs(grid(panel.of(pixels)) - ground) <= tolerance / 4) >= MIN_GROUND
    return panel if plain and panel.area <= MAX_PANEL * pixels.size else note


def _extent(lines: np.ndarray, start: int, stop: int, ground: float, tolerance: float) -> tuple[int, int] | None:
    """The first line of the panel that holds the lines `start:stop`, and one past its last."""
    some = lines[:, :: max(lines.shape[1] // 32, 1)].astype(np.int32)
    shares = (abs(some - int(ground)) <= tolerance).mean(axis=1)
    before = _reach(some[:start][::-1], shares[:start][::-1], tolerance)
    after = _reach(some[stop:], shares[stop:], tolerance)
    return None if before is None or after is None else (start - before, stop + after)


def _reach(lines: np.ndarray, shares: np.ndarray, tolerance: float) -> int | None:
    """How many of the lines are panel and frame. None if the ground fades out, as no panel's does."""
    on = np.flatnonzero(np.concatenate([[True], shares >= MIN_GROUND]))
    breaks = np.flatnonzero(np.diff(on) > MAX_RULE_PX + 1)
    reach = int(on[breaks[0] if breaks.size else -1])
    if len(lines) - reach <= MAX_RULE_PX + 2:
        return len(lines)
    if reach > 2 and shares[reach - 3 : reach].max() < CLEAR_GROUND:
        return None
    inner = middle(lines[max(reach - 3, 0)])
    if reach > 2 and middle(abs(lines[reach + 1] - int(inner))) <= tolerance:
        return None
    # A frame is plain, and unlike what lies outside it.
    frame = np.sort(lines[reach : reach + MAX_RULE_PX + 1])
    low, level, high = (frame[:, int(share * frame.shape[1])] for share in (0.15, 0.5, 0.85))
    plain = (high - low <= 2 * tolerance) & (abs(level - level[-1]) > 2 * tolerance)
    return reach + int(plain.argmin())
