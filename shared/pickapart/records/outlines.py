"""What segmentation hands to the matching stage, and to the published methods."""

import msgspec
import numpy as np

from pickapart.records.frame import Region

CELL = 2
"""The side, in pixels, of a cell of `Outlines.belt` and `Outlines.matter`."""


class Outlines(msgspec.Struct, frozen=True, kw_only=True, tag=True):
    """Sub-pixel edge chains, end to end in flat arrays. Chain k is `points[starts[k] : starts[k + 1]]`."""

    region: Region
    """The part of the frame that was segmented. Points are relative to its corner."""
    points: np.ndarray
    """(n, 2) float32: x and y."""
    normals: np.ndarray
    """(n, 2) float32 unit vectors that point to the brighter side."""
    contrast: np.ndarray
    """(n,) float32: the strength of the edge, in grey levels."""
    starts: np.ndarray
    """(chains + 1,) int32."""
    closed: np.ndarray
    """(chains,) bool: whether the last point joins the first."""
    noise: float
    """The frame's noise, as a standard deviation in grey levels."""
    bright: bool = True
    """Whether most objects are brighter than the ground."""
    layered: bool = True
    """Whether an edge may lie between two objects. Silhouettes show none such."""
    patterned: bool = False
    """Whether the ground's pattern rivals the contrast of objects, so that a dim one may pass for it."""
    belt: np.ndarray | None = None
    """The cells where bare ground surely shows, as `np.packbits(mask, axis=1)`."""
    matter: np.ndarray | None = None
    """The same for the cells that surely hold an object. None where the ground is too patterned to tell."""
