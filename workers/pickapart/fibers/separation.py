"""From a micrograph to its fibers. docs/methods/fibers.md explains the steps."""

import math

import cv2
import numpy as np

from pickapart.fibers.bundles import whole_bundles
from pickapart.fibers.candidates import Candidate, candidates_of
from pickapart.fibers.field import survey
from pickapart.fibers.growth import grow_pieces
from pickapart.fibers.linking import link_runs
from pickapart.fibers.pieces import cut_into_pieces
from pickapart.fibers.profiles import blur_of, diameter_of
from pickapart.fibers.rafts import with_rafts
from pickapart.fibers.vetting import vet
from pickapart.images.grey import as_grey
from pickapart.records.fibers import Fiber, FiberFindings
from pickapart.records.frame import Region
from pickapart.records.traces import Traces
from pickapart.segmentation.fibers.fields import trace_field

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
    if min(columns, rows) < SMALLEST_FIELD_PX or not len(traces.stations):
        return FiberFindings(fibers=[], region=traces.region)
    field, lines = survey(pixels[top : top + rows, left : left + columns], traces)
    pieces = [piece for line in lines for piece in cut_into_pieces(field, line)]
    pieces += [piece for line in lines for piece in whole_bundles(field, line)]
    runs = link_runs(field, with_rafts(field, grow_pieces(field.image, pieces, field.noise)))
    vetted = vet(field, candidates_of(field, runs))
    blur = blur_of([candidate.profile for candidate, _ in vetted])
    fibers = [_fiber(*each, blur, np.array([left, top]), pixel_size_um) for each in vetted]
    return FiberFindings(fibers=fibers, region=traces.region, crowded=field.crowded)


def warm_fibers() -> None:
    """Load the network, and compile or load every kernel."""
    image = np.full((128, 128), 40, np.uint8)
    image[60:66, 8:120] = image[8:120, 40:46] = image[66:72, 100:120] = 200  # a crossing and a bundle
    image[20:26, 8:120] = 120  # a fainter fiber, which the crossing cuts in two
    find_fibers(image)


def _fiber(candidate: Candidate, confidence: float, blur: float, corner: np.ndarray, scale: float | None) -> Fiber:
    points = candidate.run[:, :2].astype(np.float32)
    line = cv2.approxPolyDP(points, LINE_TOLERANCE_PX, closed=False)[:, 0] + corner
    steps = np.diff(line, axis=0).view(complex)
    doubled = (steps * steps / np.abs(steps).clip(1e-9)).sum()  # so that opposite directions add up
    diameter = diameter_of(candidate.profile, blur)
    return Fiber(
        centerline=[(x, y) for x, y in line.round(2).tolist()],
        length_px=candidate.length,
        diameter_px=diameter,
        length_um=scale and candidate.length * scale,
        diameter_um=scale and diameter * scale,
        orientation_deg=round(math.degrees(-np.angle(doubled) / 2), 3) % 180,
        ends_in_field=candidate.ends_in_field,
        confidence=confidence,
    )
