"""A frame with what was found drawn on it, each object in a colour of its own."""

import colorsys
import threading
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np

from pickapart.geometry.curves import resample
from pickapart.images.levels import for_screen
from pickapart.records.fibers import Fiber
from pickapart.records.parts import Part
from pickapart.records.result import Result
from pickapart.records.shape import Shape
from pickapart.reports.png import write_png

Colour = tuple[int, int, int]
Label = tuple[str, tuple[float, float], Colour]

GOLDEN_TURN = 0.381966  # of the colour wheel: neighbours in the list never get like hues
FRACTION_BITS = 4  # OpenCV draws at sub-pixel positions given in fixed point
MOST_PLAIN_POINTS, STRAY_PX = 16, 0.2  # a longer curve is thinned to within this, as each point costs a round joint
UNKNOWN_COLOUR = (255, 40, 40)
UNEXPLAINED_COLOUR = (255, 150, 0)
CANDIDATE_COLOUR = (90, 110, 255)
LEFT_OUT_TINT = (120, 40, 40)
TALLY_COLOUR = (255, 255, 255)
VERDICT_COLOURS = {"good": (60, 220, 60), "bad": (255, 70, 70), "unsure": (255, 200, 0)}
LABEL_WEIGHT = 400  # left out, it is whatever any other text in the process last had
FLAW_RING_PX = 9
MOST_LABELS = 30  # any more would hide the parts that they name
DOUBTFUL = 0.9  # among so many, only a part with less confidence keeps its label
PEN_SPANS = 30  # an outline is no thicker than a part's size over this
DOT_SPACING = 5  # pen widths between the dots of a candidate

_last = threading.local()
"""Each thread's last canvas. Fresh memory for a large one costs as much as drawing on it."""


def object_colour(index: int) -> Colour:
    red, green, blue = (round(255 * value) for value in colorsys.hsv_to_rgb((0.3 + index * GOLDEN_TURN) % 1, 0.8, 1))
    return red, green, blue


def canvas_of(pixels: np.ndarray, spare: np.ndarray | None = None) -> np.ndarray:
    """Grey or RGB pixels as 8-bit RGB, to draw on. It may be made in `spare`, an earlier canvas."""
    shown = for_screen(pixels)
    return shown.copy() if shown.ndim == 3 else cv2.cvtColor(shown, cv2.COLOR_GRAY2RGB, spare)


def draw_overlay(
    pixels: np.ndarray, result: Result, shapes: Mapping[str, Shape] | None = None, spare: np.ndarray | None = None
) -> np.ndarray:
    """An RGB uint8 picture of the frame's size. Fibers are numbered from 1; parts need their `shapes`."""
    canvas = canvas_of(pixels, spare)
    pen = max(1, round(max(pixels.shape) / 900))
    _tint_what_was_left_out(canvas, result)
    labels: list[Label] = [(result.why_no_count, (0, 0), UNKNOWN_COLOUR)] if result.no_count else []
    if result.crowded:
        labels = [("a mat: these are stretches, not whole fibers", (0, 0), TALLY_COLOUR)]
    for ring in result.unexplained or ():
        trace_curve(canvas, np.array(ring), UNEXPLAINED_COLOUR, pen + 1, closed=True)
    for candidate in result.candidates or ():
        for x, y in resample(np.array(candidate.centerline), DOT_SPACING * pen).tolist():
            cv2.circle(canvas, (round(x), round(y)), pen, CANDIDATE_COLOUR, cv2.FILLED)
    labels += _draw_parts(canvas, result, shapes or {}, pen)
    for index, fiber in enumerate(result.fibers or ()):
        _draw_fiber(canvas, fiber, object_colour(index), pen)
        if not result.crowded:
            middle = np.median(fiber.centerline[(len(fiber.centerline) - 1) // 2 : len(fiber.centerline) // 2 + 1], 0)
            labels.append((str(index + 1), tuple(middle + fiber.diameter_px / 2), object_colour(index)))
    taken = np.zeros(pixels.shape[:2], bool)
    for label in labels:
        write_label(canvas, label, pen, taken)
    return canvas


def save_overlay(path: Path, pixels: np.ndarray, result: Result, shapes: Mapping[str, Shape] | None = None) -> None:
    _last.canvas = draw_overlay(pixels, result, shapes, getattr(_last, "canvas", None))
    save_picture(path, _last.canvas)


def save_picture(path: Path, canvas: np.ndarray) -> None:
    """As a PNG file, in a folder that is made if need be."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        write_png(file, canvas)


def _tint_what_was_left_out(canvas: np.ndarray, result: Result) -> None:
    if result.region:
        x, y, width, height = result.region
        rows = slice(y, y + height)
        for margin in (canvas[:y], canvas[y + height :], canvas[rows, :x], canvas[rows, x + width :]):
            margin[:] = margin // 2 + LEFT_OUT_TINT
    if result.excluded:
        rings = [np.rint(np.array(ring) * 2**FRACTION_BITS).astype(np.int32) for ring in result.excluded]
        inside = cv2.fillPoly(np.zeros(canvas.shape[:2], np.uint8), rings, 1, shift=FRACTION_BITS).view(bool)
        canvas[inside] = canvas[inside] // 2 + LEFT_OUT_TINT


def trace_curve(canvas: np.ndarray, points: np.ndarray, colour: Colour, pen: int, closed: bool = False) -> None:
    fixed = np.rint(points * 2**FRACTION_BITS).astype(np.int32)
    if len(fixed) > MOST_PLAIN_POINTS:
        fixed = cv2.approxPolyDP(fixed, STRAY_PX * 2**FRACTION_BITS, closed)
    cv2.polylines(canvas, [fixed], closed, colour, pen, cv2.LINE_AA, FRACTION_BITS)


def _draw_parts(canvas: np.ndarray, result: Result, shapes: Mapping[str, Shape], pen: int) -> list[Label]:
    """Returns their labels. Where those would bury the picture, they are a tally, and the few that need a look."""
    parts, unknown = result.parts or [], result.unknown or []
    for things, colour in (unknown, UNKNOWN_COLOUR), (result.entering or [], UNEXPLAINED_COLOUR):
        for thing in things:
            trace_curve(canvas, np.array(thing.outline), colour, pen, closed=True)
    labels: list[Label] = []
    for index, part in enumerate(parts):
        shape = shapes[part.model]
        colour = VERDICT_COLOURS[part.inspection.verdict] if part.inspection else object_colour(index)
        _draw_part(canvas, part, shape, colour, min(pen + 1, 1 + int(np.ptp(shape.rings[0]) / PEN_SPANS)))
        face = " face down" if part.flipped else ""
        verdict = part.inspection.verdict if part.inspection else f"{part.confidence:.2f}"
        labels.append((f"{part.model}{face} {verdict}", (part.x, part.y), colour))
    if len(parts) > MOST_LABELS:
        tally = Counter(part.model + " face down" * part.flipped for part in parts).most_common(MOST_LABELS // 3)
        doubtful = sorted((part.confidence, index) for index, part in enumerate(parts) if part.confidence < DOUBTFUL)
        labels = [labels[index] for _, index in doubtful[: MOST_LABELS // 3]]
        labels += [
            (f"{count} × {name}", (0, row * (20 + 5 * pen)), TALLY_COLOUR) for row, (name, count) in enumerate(tally)
        ]
    flaws = [flaw for part in parts if part.inspection for flaw in part.inspection.flaws]
    for number, flaw in enumerate(sorted(flaws, key=lambda flaw: -flaw.size_px)):
        radius, colour = round(flaw.size_px / 2) + FLAW_RING_PX * pen, VERDICT_COLOURS["bad"]
        cv2.circle(canvas, (round(flaw.x), round(flaw.y)), radius, colour, pen + 1, cv2.LINE_AA)
        size = f"{flaw.size_px:.1f} px" if flaw.size_mm is None else f"{flaw.size_mm:.2f} mm"
        words = f"{flaw.kind.replace('_', ' ')} {size}"
        labels += [(words, (flaw.x + 0.7 * radius, flaw.y + 0.7 * radius), colour)] * (number < MOST_LABELS)
    return labels + [("unknown", thing.outline[0], UNKNOWN_COLOUR) for thing in unknown[: MOST_LABELS // 3]]


def _draw_part(canvas: np.ndarray, part: Part, shape: Shape, colour: Colour, pen: int) -> None:
    transform = np.array(part.transform)
    for ring in shape.rings:
        trace_curve(canvas, ring @ transform[:, :2].T + transform[:, 2], colour, pen, closed=True)
    cv2.drawMarker(canvas, (round(part.x), round(part.y)), colour, cv2.MARKER_CROSS, 5 * pen, 1)
    if shape.symmetry:  # an arm at its angle
        reach, turn = np.hypot(*(shape.rings[0] - shape.centroid).T).max() / 2, np.radians(part.angle_deg)
        trace_curve(
            canvas,
            np.outer([0, reach], (np.cos(turn), -np.sin(turn))) + np.array([part.x, part.y]),
            colour,
            max(pen - 1, 1),
        )
    if part.pick:  # a full dot where the robot may pick now
        spot = round(part.pick.x), round(part.pick.y)
        cv2.circle(canvas, spot, 2 * pen, colour, cv2.FILLED if part.pick.ready else 1, cv2.LINE_AA)


def _draw_fiber(canvas: np.ndarray, fiber: Fiber, colour: Colour, pen: int) -> None:
    """Its border at the measured diameter, which leaves the fiber itself in view."""
    line = np.array(fiber.centerline)
    along = np.gradient(line, axis=0)
    across = along[:, ::-1] * (-1, 1) / np.maximum(np.hypot(*along.T), 1e-9)[:, None] * fiber.diameter_px / 2
    trace_curve(canvas, np.vstack([line + across, (line - across)[::-1]]), colour, pen, closed=True)


def write_label(canvas: np.ndarray, label: Label, pen: int, taken: np.ndarray | None = None) -> None:
    """`taken` marks where labels stand. The new one moves down or up a little to keep clear of them."""
    words, (x, y), colour = label
    font, size = cv2.FontFace("sans"), 9 + 4 * pen
    _, _, width, height = cv2.getTextSize(canvas.shape[1::-1], words, (0, 0), font, size, LABEL_WEIGHT)
    left = max(0, min(round(x) + 4, canvas.shape[1] - width - 4))
    tops = [max(0, min(round(y) + 4 + lines * (height + 3), canvas.shape[0] - height - 2)) for lines in (0, 1, -1, 2)]
    top = tops[0]
    if taken is not None:
        top = min(tops, key=lambda top: taken[top : top + height + 2, left : left + width + 4].sum())
        taken[top : top + height + 2, left : left + width + 4] = True
    cv2.rectangle(canvas, (left, top), (left + width + 3, top + height + 1), colour, cv2.FILLED)
    cv2.putText(canvas, words, (left + 2, top + size), (0, 0, 0), font, size, LABEL_WEIGHT)
