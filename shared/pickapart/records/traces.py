"""What segmentation hands to the fibers stage."""

import msgspec
import numpy as np

from pickapart.records.frame import Region, Ring


class Traces(msgspec.Struct, frozen=True, kw_only=True, tag=True):
    """Rough centre lines, end to end in one array. Line k is `stations[starts[k] : starts[k + 1]]`."""

    region: Region
    """The part of the frame that was traced. Places are relative to its corner."""
    excluded: list[Ring] = []
    """What of the region is not the specimen, in the frame's pixels."""
    stations: np.ndarray
    """(n, 4) float32: x, y, width in pixels, and strength, from 0 where a fiber is covered or doubtful to 1."""
    starts: np.ndarray
    """(lines + 1,) int32."""
    noise: float
    """The frame's noise, as a standard deviation in grey levels."""
