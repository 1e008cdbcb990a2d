"""The pictures of a field's disagreements: each fiber that was missed, is false or was measured far off."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from pickapart.counting.figures import figure, halves
from pickapart.images.levels import for_screen
from pickapart.learning.agreement import Compared, share_along
from pickapart.learning.labels import Drawn, LabelledField
from pickapart.records.fibers import Fiber, FiberFindings
from pickapart.segmentation.fibers.boxes import Box

FAR_OFF, LEAST_OFF_PX = 1.3, {"length": 8.0, "diameter": 1.5}
"""A measure differs if by this factor and by so many pixels, which is more than a hand or a blurred edge explains."""
MARGIN_PX, LEAST_SIDE_PX = 24, 120
FIBER_PX, FIELD_PX = 280, 900  # the longest side of the picture of each
JPEG_QUALITY = 75
PARTLY = 0.2  # of a fiber lies on others, if they are worth a word
MISSED, FALSE, MEASURED, COUNTED = "Missed", "False", "Measured otherwise", "Counted otherwise"


class Disagreement(NamedTuple):
    kind: str
    field: str
    words: str
    box: Box
    jpeg: bytes
    lines: list[tuple[str, str]]
    """The class and the points of each SVG polyline, in the frame's pixels."""


def disagreements(field: LabelledField, findings: FiberFindings, compared: Compared) -> Iterator[Disagreement]:
    labels, whole = field.fibers or [], Box.around(field.image)
    drawn: list[tuple[str, Fiber | Drawn]] = [*(("label", each) for each in labels), *(("find", f) for f in findings)]
    courses = [(kind, each, np.array(each.centerline, np.float32)) for kind, each in drawn]

    def shown(kind: str, words: str, *fibers: Fiber | Drawn) -> Disagreement:
        box = _around(fibers, whole) if fibers else whole
        lines = [
            (side + " other" * (bool(fibers) and not any(each is fiber for fiber in fibers)), _points(course))
            for side, each, course in courses
            if (course.max(axis=0) >= box[:2]).all() and (course.min(axis=0) < box[2:]).all()
        ]
        return Disagreement(kind, field.name, words, box, _jpeg(box.of(field.image), bool(fibers)), lines)

    def size(fiber: Fiber | Drawn, measure: str = "length") -> str:
        scale = compared.pixel_size_um
        return f"{figure(getattr(fiber, f'{measure}_px') * (scale or 1))} {'µm' if scale else 'px'}"

    def where(fiber: Fiber | Drawn) -> str:
        return "at {:.0f}, {:.0f}".format(*fiber.centerline[len(fiber.centerline) // 2])

    if compared.score is None:
        if compared.ours != compared.theirs:
            yield shown(COUNTED, f"The person counted {halves(compared.theirs)}, the program {halves(compared.ours)}.")
        return
    for label in compared.score.missed:
        why = ""
        if share_along(label, findings) > PARTLY:
            why = " It was found in pieces, in part, or joined to another."
        elif share_along(label, findings.candidates) > PARTLY:
            why = " It is among the candidates."
        yield shown(MISSED, f"{size(label)} long, {where(label)}.{why}", label)
    for find in compared.score.false:
        why = " It lies partly on a labelled fiber." * (share_along(find, labels) > PARTLY)
        yield shown(FALSE, f"{size(find)} long, {where(find)}, confidence {find.confidence:.2f}.{why}", find)
    for find, label in compared.score.pairs:
        off = [measure for measure in LEAST_OFF_PX if _is_far_off(find, label, measure)]
        if words := [f"{each} {size(find, each)}, labelled {size(label, each)}" for each in off]:
            yield shown(MEASURED, f"Found {where(label)}: {'; '.join(words)}.", find, label)


def _is_far_off(find: Fiber, label: Drawn, measure: str) -> bool:
    less, more = sorted(getattr(each, f"{measure}_px") or 0 for each in (find, label))
    return less > 0 and more > FAR_OFF * less and more - less > LEAST_OFF_PX[measure]


def _around(fibers: Sequence[Fiber | Drawn], whole: Box) -> Box:
    """A square, moved into the picture as far as it fits."""
    points = np.vstack([fiber.centerline for fiber in fibers])
    margin = MARGIN_PX + max(fiber.diameter_px or 0 for fiber in fibers)
    side = int(max(np.ptp(points, axis=0).max() + 2 * margin, LEAST_SIDE_PX))
    corner = (points.min(axis=0) + points.max(axis=0) - side) / 2
    left, top = np.minimum(corner, np.subtract(whole[2:], side)).clip(0).astype(int).tolist()
    return Box(left, top, left + side, top + side).within(whole)


def _points(course: np.ndarray) -> str:
    corners = [*cv2.approxPolyDP(course[:-1], 0.5, closed=False)[:, 0].tolist(), course[-1].tolist()]
    return " ".join(f"{x + 0.5:.1f},{y + 0.5:.1f}" for x, y in corners)


def _jpeg(pixels: np.ndarray, is_detail: bool) -> bytes:
    zoom = min((FIBER_PX if is_detail else FIELD_PX) / max(pixels.shape), 1)
    size = [max(round(side * zoom), 1) for side in pixels.shape[1::-1]]
    small = cv2.resize(for_screen(pixels), size, interpolation=cv2.INTER_AREA)
    small = cv2.cvtColor(small, cv2.COLOR_RGB2BGR) if small.ndim == 3 else small
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
