"""Upright rectangles of whole pixels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pickapart.records.frame import Region, Ring


class Box(NamedTuple):
    """`right` and `bottom` are one past the last pixel."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def around(cls, pixels: np.ndarray) -> "Box":
        return cls(0, 0, pixels.shape[1], pixels.shape[0])

    @classmethod
    def from_region(cls, region: Sequence[int]) -> "Box":
        x, y, width, height = map(int, region)
        return cls(x, y, x + width, y + height)

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def area(self) -> int:
        return 0 if self.empty else self.width * self.height

    @property
    def empty(self) -> bool:
        return self.width <= 0 or self.height <= 0

    @property
    def region(self) -> Region:
        return self.left, self.top, self.width, self.height

    @property
    def ring(self) -> Ring:
        """Along the outer edges of its pixels, whose centres are at integers."""
        left, top, right, bottom = (side - 0.5 for side in self)
        return [(left, top), (right, top), (right, bottom), (left, bottom)]

    @property
    def transposed(self) -> "Box":
        return Box(self.top, self.left, self.bottom, self.right)

    def of(self, pixels: np.ndarray) -> np.ndarray:
        """A view of the pixels that it covers. It may reach over their border."""
        return pixels[max(self.top, 0) : max(self.bottom, 0), max(self.left, 0) : max(self.right, 0)]

    def moved(self, x: int, y: int) -> "Box":
        return Box(self.left + x, self.top + y, self.right + x, self.bottom + y)

    def grown(self, x: int, y: int) -> "Box":
        return Box(self.left - x, self.top - y, self.right + x, self.bottom + y)

    def within(self, other: "Box") -> "Box":
        return Box(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))

    def joined(self, other: "Box") -> "Box":
        return Box(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))


def merged(boxes: list[Box]) -> list[Box]:
    """Boxes that do not overlap: those that do are replaced by one around them."""
    apart: list[Box] = []
    for box in boxes:
        while met := [other for other in apart if not box.within(other).empty]:
            apart.remove(met[0])
            box = box.joined(met[0])
        apart.append(box)
    return apart
