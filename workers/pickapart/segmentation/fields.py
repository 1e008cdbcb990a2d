"""The first stage for a micrograph: where the specimen is, and where fibers seem to run."""

import numpy as np

from pickapart.records.frame import Region
from pickapart.records.outlines import Outlines
from pickapart.segmentation.databar import find_region
from pickapart.segmentation.edges import measure_noise
from pickapart.segmentation.heap import warm_heap
from pickapart.segmentation.network import cast_votes
from pickapart.segmentation.tracing import trace_runs


def outline_field(pixels: np.ndarray, region: Region | None = None) -> Outlines:
    """Rough centre lines with widths, for 8- or 16-bit grey pixels. A line may stop short, or stray at a crossing.

    With no `region`, the field is the frame less any data bar or burnt-in text.
    """
    region = region or find_region(pixels)
    left, top, columns, rows = region
    field = pixels[top : top + rows, left : left + columns]
    stations, starts = trace_runs(cast_votes(field), field.shape)
    points = stations[:, :2].astype(np.float32)
    return Outlines(
        region=region,
        points=points,
        normals=_normals(points, starts),
        contrast=stations[:, 3].astype(np.float32),
        widths=stations[:, 2].astype(np.float32),
        starts=starts,
        closed=np.zeros(len(starts) - 1, np.bool_),
        noise=measure_noise(field),
    )


def warm_field() -> None:
    """Load the network, and compile or load the kernels. A whole frame makes the network take its memory now."""
    warm_heap()
    outline_field(np.zeros((1024, 1280), np.uint8))


def _normals(points: np.ndarray, starts: np.ndarray) -> np.ndarray:
    steps = np.roll(points, -1, axis=0) - points
    steps[starts[1:] - 1] = steps[starts[1:] - 2]  # a chain's last point has no step of its own
    return steps[:, ::-1] * np.array([-1, 1], np.float32) / np.hypot(*steps.T).clip(1e-6)[:, None]
