"""The distributions of a sample's fibers, gathered a field at a time in bounded memory."""

import random
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pickapart.counting.statistics import DiameterSums, OrientationSums, binned
from pickapart.records.fibers import Fiber

MAX_DOTS = 3000  # in a plot of length against diameter


class Measured(NamedTuple):
    fiber: Fiber
    length: float
    diameter: float
    counts: bool


class Measures:
    """All in one unit. Lengths are those of whole fibers, so a crowded field's stretches give none."""

    def __init__(self) -> None:
        self.diameters = DiameterSums()
        self.orientation = OrientationSums()
        self.lengths: Counter[float] = Counter()
        self.counted_lengths: Counter[float] = Counter()
        self.dots: list[tuple[float, float, bool]] = []
        """Diameter, length and whether it counts, for all whole fibers or an even draw from them."""
        self._whole = 0
        self._chance = random.Random(0)

    def add(self, fibers: Sequence[Measured], whole: bool) -> None:
        for fiber, length, diameter, counts in fibers:
            self.diameters.add(diameter, length)
            self.orientation.add(fiber.centerline, length / fiber.length_px)
            if whole:
                self.lengths[binned(length)] += 1
                self.counted_lengths[binned(length)] += counts
                self._draw((diameter, length, counts))

    def _draw(self, dot: tuple[float, float, bool]) -> None:
        self._whole += 1
        if len(self.dots) < MAX_DOTS:
            self.dots.append(dot)
        elif (place := self._chance.randrange(self._whole)) < MAX_DOTS:
            self.dots[place] = dot
