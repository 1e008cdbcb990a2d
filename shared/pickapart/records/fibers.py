"""What is found in a micrograph."""

from collections.abc import Iterator

import msgspec

from pickapart.records.frame import Region


class Fiber(msgspec.Struct, frozen=True, kw_only=True):
    """One fiber. The centre line is in the frame's pixels, and the length runs along it."""

    centerline: list[tuple[float, float]]
    length_px: float
    diameter_px: float
    length_um: float | None = None
    diameter_um: float | None = None
    orientation_deg: float
    """From 0 to 180, counter-clockwise as seen."""
    ends_in_field: int
    confidence: float


class FiberFindings(msgspec.Struct, frozen=True, kw_only=True):
    """All that one field shows. Iterating gives the fibers."""

    fibers: list[Fiber]
    region: Region
    crowded: bool = False
    """Whether the field is too crowded to count. `fibers` then holds visible stretches, not whole fibers."""

    def __iter__(self) -> Iterator[Fiber]:
        return iter(self.fibers)

    def __len__(self) -> int:
        return len(self.fibers)

    def __getitem__(self, index: int) -> Fiber:
        return self.fibers[index]
