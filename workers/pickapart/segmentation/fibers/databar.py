"""The specimen as one rectangle, for methods that cannot leave out an area inside it."""

import numpy as np

from pickapart.records.frame import Region
from pickapart.segmentation.fibers.boxes import Box
from pickapart.segmentation.fibers.layout import find_layout

MAX_CUT = 0.25  # of the rows; a note further in would cost more specimen than it spoils


def find_region(pixels: np.ndarray) -> Region:
    """The region of `find_layout`, less the rows at its top and bottom that hold a scale bar or text."""
    region, excluded = find_layout(pixels)
    box = Box.from_region(region)
    top, bottom = box.top, box.bottom
    for ring in excluded:
        first, stop = (round(extreme(y for _, y in ring) + 0.5) for extreme in (min, max))
        if stop <= box.top + MAX_CUT * box.height:
            top = max(top, stop)
        elif first >= box.bottom - MAX_CUT * box.height:
            bottom = min(bottom, first)
    return Box(box.left, top, box.right, bottom).region
