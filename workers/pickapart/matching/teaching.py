"""A picture of one part as its `Shape`."""

import cv2
import numpy as np

from pickapart.geometry.curves import area_and_centroid, signed_area
from pickapart.images.grey import as_grey
from pickapart.matching.symmetry import find_symmetry
from pickapart.records.errors import FrameError, UsageError
from pickapart.records.shape import Shape
from pickapart.segmentation.ground import fit_ground
from pickapart.segmentation.parts import as_bytes, is_uneven, relief_of
from pickapart.segmentation.silhouettes import MARGIN, snap_borders

LEAST_LENGTH_PX = 16
MOST_LENGTH_PX = 8000
MOST_HOLES = 500
LEAST_HOLE_PX2 = 12.0
LEAST_HOLE_SHARE = 3e-4
"""A hole smaller than this share of the part, or than `LEAST_HOLE_PX2`, is a speck."""


def teach_shape(name: str, picture: np.ndarray) -> Shape:
    """The outline, holes and symmetry of the largest object in a picture, dark or bright. Smaller ones are ignored.

    The outline runs clockwise as seen and the holes the other way. Raises UsageError if the picture shows no part.
    """
    try:
        rings = _rings(as_bytes(as_grey(picture))[0])
    except FrameError as error:
        raise UsageError(f"model {name}: {error}") from error
    centroid = area_and_centroid(rings)[1]
    symmetry, mirrored = find_symmetry(rings, centroid)
    return Shape(name=name, rings=rings, centroid=centroid, symmetry=symmetry, mirrored=mirrored)


def _rings(pixels: np.ndarray) -> list[np.ndarray]:
    smooth = cv2.GaussianBlur(pixels, (3, 3), 0.7)
    ground = fit_ground(smooth)
    relief = relief_of(smooth, ground)
    lit, bare = (pixels, ground.level) if relief.bright else (~pixels, ~ground.level)
    pad = 2 * MARGIN
    padded = cv2.copyMakeBorder(bare, pad, pad, pad, pad, cv2.BORDER_REPLICATE)
    padded[pad:-pad, pad:-pad] = lit
    # A faint threshold holds a shiny part together, and the half level keeps the slits of an even one open.
    faint = relief.beyond(relief.threshold)
    firm = relief.beyond(max(relief.contrast / 2, relief.threshold))
    mask = faint if is_uneven(smooth, cv2.erode(faint, np.ones((9, 9), np.uint8)), relief, ground) else firm
    borders = _largest_object(np.pad(mask, pad))
    rings = []
    for border in borders:
        edges = snap_borders(padded, [border], 1, relief.threshold / 2)
        sharp = len(edges.closed) == 1 and len(edges.points) > len(border) / 2
        rings.append((edges.points if sharp else border[::-1, 0]).astype(np.float64) - pad)
    return [rings[0], *(hole for hole in rings[1:] if signed_area(hole) < 0)]


def _largest_object(mask: np.ndarray) -> list[np.ndarray]:
    """Its border and those of its holes."""
    borders, family = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    if not borders:
        raise FrameError("the picture shows no part: nothing stands out from its ground")
    areas = np.array([cv2.contourArea(border) for border in borders])
    parents = family[0, :, 3]
    outer = int(np.where(parents < 0, areas, -1).argmax())
    length = 2 * cv2.minEnclosingCircle(borders[outer])[1]
    if areas[outer] < LEAST_LENGTH_PX or not LEAST_LENGTH_PX <= length <= MOST_LENGTH_PX:
        raise FrameError(
            f"the picture shows no part: its largest object is {length:.0f} px long, "
            f"and a part must be {LEAST_LENGTH_PX} to {MOST_LENGTH_PX:,} px"
        )
    holes = np.flatnonzero((parents == outer) & (areas > max(LEAST_HOLE_PX2, LEAST_HOLE_SHARE * areas[outer])))
    if len(holes) > MOST_HOLES:
        raise FrameError(f"the part has {len(holes):,} holes, and the limit is {MOST_HOLES}")
    return [borders[outer], *(borders[hole] for hole in holes)]
