"""From a micrograph to its fibers. docs/methods/fibers.md explains the steps."""

import numpy as np

from pickapart.fibers.candidates import Candidate, candidates_of
from pickapart.fibers.field import Field, fields_of
from pickapart.fibers.judges import Judge, shipped
from pickapart.fibers.linking import link_runs
from pickapart.fibers.pieces import pieces_of
from pickapart.fibers.reliability import is_crowded, is_unreliable, left_unexplained, outlines_of
from pickapart.fibers.reporting import as_fibers, as_points
from pickapart.fibers.vetting import Vetted, vet
from pickapart.images.grey import as_grey
from pickapart.records.fibers import FiberFindings
from pickapart.records.frame import Region
from pickapart.records.traces import Traces
from pickapart.segmentation.fibers.fields import trace_field

P = [0.65, 0.4, 1, 0.5]


def find_fibers(
    image: np.ndarray, pixel_size_um: float | None = None, region: Region | None = None, mask: np.ndarray | None = None
) -> FiberFindings:
    """The fibers of a grey or RGB micrograph, bright or dark, from 1.5 to 250 px wide.

    Data bars, margins, scale bars and text are left out, and so is what lies outside `region` or where `mask` is 0.
    Positions are in the whole image's pixels, whose centres are at integers. Lengths in micrometres are None unless
    `pixel_size_um` is given.

    >>> image = cv2.line(np.full((100, 200), 40, np.uint8), (20, 30), (180, 70), 200, 5)
    >>> [fiber.ends_in_field for fiber in find_fibers(image)]
    [2]
    """
    pixels = as_grey(image)
    return separate_fibers(pixels, trace_field(pixels, region, mask), pixel_size_um)


def separate_fibers(pixels: np.ndarray, traces: Traces, pixel_size_um: float | None = None) -> FiberFindings:
    """The second half of `find_fibers`: `pixels` is the whole grey frame, and `traces` its `trace_field`."""
    fields = fields_of(pixels, traces)
    finest, corner = fields[0], np.array(traces.region[:2])
    vetted = vet(finest, [each for field in fields for each in link_candidates(field, shipped("links"))], shipped("vetting"))
    lengths, widths, chances = np.array([(each.length, each.width, each.real) for each in vetted]).reshape(-1, 3).T
    crowded, unexplained = is_crowded(lengths * chances, widths, finest.area), []
    if not crowded:
        found = [each for each in vetted if _is_kept(each, crowded)]
        unexplained = left_unexplained(finest, [(each.run[:, :2], each.width) for each in found])
        left = np.array([(each.length, each.width) for each in unexplained]).reshape(-1, 2).T
        crowded = is_crowded(np.append(lengths * chances, left[0]), np.append(widths, left[1]), finest.area)
    fibers = as_fibers(finest, vetted, corner, pixel_size_um)
    kept = np.array([_is_kept(each, crowded) for each in vetted], bool)
    unreliable = not crowded and is_unreliable(lengths[kept].sum(), left[0].sum(), finest.area)
    return FiberFindings(
        fibers=[fiber for fiber, keep in zip(fibers, kept, strict=True) if keep],
        candidates=sorted((fiber for fiber, keep in zip(fibers, kept, strict=True) if not keep), key=lambda fiber: -fiber.confidence),
        region=traces.region,
        excluded=traces.excluded,
        crowded=crowded,
        unreliable=unreliable,
        unexplained=[] if crowded else [as_points(ring + corner) for ring in outlines_of(finest, unexplained)],
    )


def link_candidates(field: Field, judge: Judge) -> list[Candidate]:
    pieces = pieces_of(field)
    return candidates_of(field, link_runs(field, pieces, lambda _, __, signs: judge(signs)[:, 0])) if pieces else []


def warm_fibers() -> None:
    """Load the network, and compile or load every kernel."""
    image = np.full((128, 128), 40, np.uint8)
    image[60:66, 8:120] = image[8:120, 40:46] = image[66:72, 100:120] = 200  # a crossing and a raft
    image[20:26, 8:120] = 120  # a fainter fiber, which the crossing cuts in two
    find_fibers(image)


def _is_kept(vetted: Vetted, crowded: bool) -> bool:
    return vetted.measured > P[1] if crowded else vetted.whole + P[3] * vetted.real > P[0]
