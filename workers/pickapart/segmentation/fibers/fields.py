"""The first stage for a micrograph: where the specimen is, and where fibers seem to run."""

import numpy as np

from pickapart.records.frame import Region
from pickapart.records.traces import Traces
from pickapart.segmentation.fibers.databar import find_region
from pickapart.segmentation.fibers.network import cast_votes
from pickapart.segmentation.fibers.tracing import trace_runs
from pickapart.segmentation.heap import warm_heap
from pickapart.segmentation.parts.edges import measure_noise


def trace_field(pixels: np.ndarray, region: Region | None = None, mask: np.ndarray | None = None) -> Traces:
    """Rough centre lines with widths, for 8- or 16-bit grey pixels. A line may stop short, or stray at a crossing.

    With no `region`, the field is the frame less any data bar or burnt-in text.
    """
    region = region or find_region(pixels)
    left, top, columns, rows = region
    field = pixels[top : top + rows, left : left + columns]
    stations, starts = trace_runs(cast_votes(field), field.shape)
    return Traces(region=region, stations=stations.astype(np.float32), starts=starts, noise=measure_noise(field))


def warm_field() -> None:
    """Load the network, and compile or load the kernels. A whole frame makes the network take its memory now."""
    warm_heap()
    trace_field(np.zeros((1024, 1280), np.uint8))
