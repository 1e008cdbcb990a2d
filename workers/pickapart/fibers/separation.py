"""From a micrograph to its fibers. docs/methods/fibers.md explains the steps."""

import math

import cv2
import numpy as np

from pickapart.fibers.candidates import Candidate, candidates_of
from pickapart.fibers.field import Field
from pickapart.fibers.judges import Judge, shipped
from pickapart.fibers.linking import link_runs
from pickapart.fibers.pieces import cut_into_pieces
from pickapart.fibers.profiles import blur_of, diameter_of
from pickapart.fibers.rafts import with_rafts
from pickapart.fibers.vetting import Vetted, vet
from pickapart.images.grey import as_grey
from pickapart.records.fibers import Fiber, FiberFindings
from pickapart.records.frame import Region
from pickapart.records.traces import Traces
from pickapart.segmentation.fibers.fields import trace_field
from pickapart.segmentation.fibers.pyramid import pyramid

SMALLEST_FIELD_PX = 8
LINE_TOLERANCE_PX = 0.1
"""How far a reported centre line may lie from the measured one, for the sake of fewer points."""


def find_fibers(
    image: np.ndarray, pixel_size_um: float | None = None, region: Region | None = None, mask: np.ndarray | None = None
) -> FiberFindings:
    """The fibers of a grey or RGB micrograph, bright or dark, from 1.5 to 80 px wide.

    With no `region`, any data bar is found and left out. Positions are in the whole image's pixels, whose centres are
    at integers. Lengths in micrometres are None unless `pixel_size_um` is given.

    >>> image = cv2.line(np.full((100, 200), 40, np.uint8), (20, 30), (180, 70), 200, 5)
    >>> [fiber.ends_in_field for fiber in find_fibers(image)]
    [2]
    """
    pixels = as_grey(image)
    return separate_fibers(pixels, trace_field(pixels, region, mask), pixel_size_um)


def separate_fibers(pixels: np.ndarray, traces: Traces, pixel_size_um: float | None = None) -> FiberFindings:
    """The second half of `find_fibers`: `pixels` is the whole grey frame, and `traces` its `trace_field`."""
    left, top, columns, rows = traces.region
    levels = pyramid(pixels[top : top + rows, left : left + columns])
    fields = fields_of(levels, traces)
    judge = shipped("links")
    candidates = [each for field in fields for each in link_candidates(field, judge)]
    vetted = vet(levels[0][1], candidates, shipped("vetting"))
    length = sum(each.real * each.candidate.length * each.candidate.field.zoom for each in vetted)
    area = sum(each.real * each.candidate.length * each.candidate.profile.width * each.candidate.field.zoom**2 for each in vetted)
    crowded = bool(max(area / 0.3, length / 0.028) > columns * rows and length > 8 * math.sqrt(columns * rows))
    blur = blur_of([each.candidate.profile for each in vetted if each.real > 0.5])
    fibers, rest = [], []
    for each in vetted:
        kept = each.real > P[1] if crowded else each.whole > P[0]
        (fibers if kept else rest).append(_fiber(fields[0], each, blur, np.array([left, top]), pixel_size_um))
    return FiberFindings(fibers=fibers, region=traces.region, crowded=crowded, candidates=rest)


P = [0.4, 0.5, 0]


def fields_of(levels, traces: Traces) -> list[Field]:
    return [Field(level, lines) for (_, level), lines in zip(levels, traces.levels, strict=True)]


def link_candidates(field: Field, judge: Judge) -> list[Candidate]:
    pieces = pieces_of(field)
    return candidates_of(field, link_runs(field, pieces, lambda _, __, signs: judge(signs)[:, 0])) if pieces else []


def pieces_of(field: Field) -> list[np.ndarray]:
    if not field.lines or min(field.image.shape) < SMALLEST_FIELD_PX:
        return []
    pieces = cut_into_pieces(field)
    if P[2] and field.cover < 0.3:
        pieces = with_rafts(field, pieces)
    return pieces


def warm_fibers() -> None:
    """Load the network, and compile or load every kernel."""
    image = np.full((128, 128), 40, np.uint8)
    image[60:66, 8:120] = image[8:120, 40:46] = image[66:72, 100:120] = 200  # a crossing and a bundle
    image[20:26, 8:120] = 120  # a fainter fiber, which the crossing cuts in two
    find_fibers(image)


def _fiber(finest: Field, vetted: Vetted, blur: float, corner: np.ndarray, scale: float | None) -> Fiber:
    candidate, confidence = vetted.candidate, vetted.whole
    zoom, profile = candidate.field.zoom, candidate.profile
    points, length = vetted.run[:, :2].astype(np.float32), candidate.length * zoom
    line = cv2.approxPolyDP(points, LINE_TOLERANCE_PX, closed=False)[:, 0] + corner
    steps = np.diff(line, axis=0).view(complex)
    doubled = (steps * steps / np.abs(steps).clip(1e-9)).sum()  # so that opposite directions add up
    diameter = diameter_of(profile, blur) * zoom
    return Fiber(
        centerline=[(x, y) for x, y in line.round(2).tolist()],
        length_px=length,
        diameter_px=diameter,
        length_um=scale and length * scale,
        diameter_um=scale and diameter * scale,
        orientation_deg=round(math.degrees(-np.angle(doubled) / 2), 3) % 180,
        ends_in_field=candidate.ends.in_field,
        confidence=confidence,
    )
