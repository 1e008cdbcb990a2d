"""One source's word on a picture, and the weighing of several."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from pickapart.records.frame import Region

AGREEMENT = 0.01  # sizes this close are the same: a JEOL bar is rounded to a pixel in about 100
SIZES_UM = (1e-7, 1e5)  # outside these, a figure is a placeholder or damage
MAX_BAR_SHARE = 0.4  # of the rows


class Claim(NamedTuple):
    """Any figure may be missing."""

    source: str
    """As the user is told, such as "Zeiss tag"."""
    width_um: float | None = None
    """Of one pixel."""
    height_um: float | None = None
    columns: float | None = None
    """Of the picture that the metadata was written for."""
    scan_rows: float | None = None
    """The rows above the data bar."""
    bar_rows: float | None = None
    region: Region | None = None


class Verdict(NamedTuple):
    pixel_size_um: float | None
    pixel_size_from: str | None
    region: Region | None
    notes: tuple[str, ...]


def number(value: Any, factor: float | None = 1.0) -> float | None:
    """`value` times `factor` if that is finite and above zero. A decimal comma is read as a point."""
    try:
        product = float(str(value).replace(",", ".")) * (factor or 0)
    except ValueError:
        return None
    return float(f"{product:.9g}") if 0 < product < math.inf else None


def ratio(top: float | None, bottom: float | None) -> float | None:
    return number(top / bottom) if top and bottom else None


def weigh(claims: Sequence[Claim], shape: tuple[int, ...], given_um: float | None) -> Verdict:
    """The user's pixel size comes first, then the claims in order. Each disagreement and refusal gets a note."""
    sizes = [(given_um, "given")] if given_um else []
    refusals, region = [], None
    for claim in claims:
        if claim.columns in (None, shape[1]):
            region = region or _region(claim, *shape)
        if doubt := _doubt(claim, shape[1]):
            refusals.append(f"no pixel size is taken from the {claim.source}: {doubt}")
        elif claim.width_um:
            sizes.append((claim.width_um, claim.source))
    if not sizes:
        return Verdict(None, None, region, tuple(refusals))
    size, origin = sizes[0]
    chosen = "the given pixel size" if given_um else f"the pixel size of the {origin}"
    clashes = [
        f"{chosen}, {size:.4g} µm, is used, but the {source} says {other:.4g} µm"
        for other, source in sizes
        if not math.isclose(other, size, rel_tol=AGREEMENT)
    ]
    return Verdict(size, origin, region, tuple(clashes))


def _doubt(claim: Claim, columns: int) -> str | None:
    if not claim.width_um:
        return None if claim.region else "it holds none that can be read"
    if not SIZES_UM[0] <= claim.width_um <= SIZES_UM[1]:
        return f"{claim.width_um:.4g} µm is not credible"
    if claim.columns not in (None, columns):
        return f"it describes {claim.columns:g} columns and the picture has {columns}, so it was resized or cropped"
    if not math.isclose(claim.height_um or claim.width_um, claim.width_um, rel_tol=AGREEMENT):
        return f"its pixels are not square ({claim.width_um:.4g} by {claim.height_um:.4g} µm)"
    return None


def _region(claim: Claim, rows: int, columns: int) -> Region | None:
    if claim.region:
        x, y, width, height = claim.region
        return claim.region if 0 <= x < x + width <= columns and 0 <= y < y + height <= rows else None
    kept = round(claim.scan_rows or rows - (claim.bar_rows or 0))
    return (0, 0, columns, kept) if (1 - MAX_BAR_SHARE) * rows <= kept < rows else None
