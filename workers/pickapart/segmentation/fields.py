"""The first stage for a micrograph: where the specimen is, and its edges."""

import msgspec
import numpy as np

from pickapart.records.frame import Region
from pickapart.records.outlines import Outlines
from pickapart.segmentation.databar import find_region
from pickapart.segmentation.edges import trace_edges, warm_edges


def outline_field(pixels: np.ndarray, region: Region | None = None) -> Outlines:
    """The edges inside `region`. With none given, that is the frame less any data bar or burnt-in text."""
    region = region or find_region(pixels)
    left, top, columns, rows = region
    edges = trace_edges(pixels[top : top + rows, left : left + columns], threshold=2.5, least_points=8)
    return msgspec.structs.replace(edges, region=region)


def warm_field() -> None:
    warm_edges()
