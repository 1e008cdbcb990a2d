"""The one part of a drawing, in millimetres and as a picture."""

from collections.abc import Iterable

import numpy as np

from pickapart.drawings.dxf import read_drawing
from pickapart.drawings.loops import Rings, describe_parts, find_parts
from pickapart.geometry.coverage import cover
from pickapart.records.errors import UsageError

PART_SIDES_PX = (12, 6_000)  # outside which the units or the pixel size must be wrong
MARGIN_PX = 12
GROUND, PART = 230, 30


def read_part(
    data: bytes, unit_mm: float | None = None, number: int | None = None, layers: Iterable[str] = ()
) -> Rings:
    """A part's rings in millimetres. `unit_mm` overrules the file's unit; `number` picks one of several, from 1."""
    drawing = read_drawing(data, layers)
    parts = find_parts(drawing.curves)
    if (number is None and len(parts) > 1) or (number or 1) > len(parts):
        raise UsageError(
            f"the drawing holds {len(parts)} part{'s' * (len(parts) > 1)} ({describe_parts(parts)}); "
            "choose one with `pickapart teach --part N`"
        )
    unit_mm = unit_mm or drawing.unit_mm
    if unit_mm is None:
        raise UsageError("the drawing does not say its units; give them with `pickapart teach --units mm`")
    return [ring * unit_mm for ring in parts[(number or 1) - 1]]


def draw_part(rings_mm: Rings, pixel_mm: float) -> tuple[np.ndarray, np.ndarray]:
    """A dark silhouette as the drawing is seen, and the place in the drawing of the picture's pixel (0, 0)."""
    low, high = rings_mm[0].min(axis=0), rings_mm[0].max(axis=0)
    extent = (high - low) / pixel_mm
    if not PART_SIDES_PX[0] <= extent.max() <= PART_SIDES_PX[1]:
        raise UsageError(
            f"the part is {(high - low).max():.4g} mm long, which is {extent.max():.4g} px at {pixel_mm:.4g} mm a "
            f"pixel, and must be {PART_SIDES_PX[0]} to {PART_SIDES_PX[1]:,} px; check the drawing's units"
        )
    corner = np.array([low[0], high[1]]) + np.array([-1, 1]) * MARGIN_PX * pixel_mm
    columns, rows = np.ceil(extent).astype(int) + 2 * MARGIN_PX + 1
    picture = np.full((rows, columns), GROUND, np.float32)
    cover([(ring - corner) * (1, -1) / pixel_mm for ring in rings_mm], (rows, columns)).paint(picture, PART)
    return np.rint(picture).astype(np.uint8), corner
