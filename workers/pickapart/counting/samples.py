"""The count and the measures of each sample, summed a field at a time."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from dataclasses import field as default
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from pickapart.counting.fields import Field
from pickapart.counting.figures import figure, halves
from pickapart.counting.measures import Measured, Measures
from pickapart.counting.rules import DOUBTFUL_CONFIDENCE, Rules, Verdict, judge
from pickapart.counting.statistics import Diameters, Estimate, Orientation, poisson_estimate
from pickapart.records.fibers import Fiber
from pickapart.records.result import NoCount

NOTABLE_LOSS = 0.01
COARSE_PIXEL_UM = 0.25  # a fiber of 0.2 µm fills less than a larger pixel
LEFT_OUT_CAUTIONS: dict[NoCount, str] = {
    "crowded": "Crowded fields left out, which makes the result too low",
    "unreliable": "Unreliable fields left out until they are reviewed, which may make the result too low",
}


class Entry(NamedTuple):
    """A fiber with its verdict. Its sizes are in micrometres, or in pixels if its field has no scale."""

    number: int
    fiber: Fiber
    length: float
    diameter: float
    verdict: Verdict
    review: str
    """`rejected`, `added`, `accepted` or nothing."""


class CountedField(NamedTuple):
    field: Field
    entries: list[Entry]

    @property
    def weight(self) -> float:
        return sum(entry.verdict.weight for entry in self.entries)

    @property
    def doubts(self) -> int:
        return sum(bool(entry.verdict.doubt) for entry in self.entries)


def count_field(field: Field, rules: Rules) -> CountedField:
    entries, size, left_out = [], field.result.pixel_size_um or 1, field.left_out
    for number, fiber in enumerate(field.fibers, 1):
        review = "rejected" if number in field.rejected else ""
        if number > len(field.found):
            review = "accepted" if fiber in (field.result.candidates or ()) else "added"
        judged = replace(fiber, confidence=1) if review else fiber  # the analyst has settled that doubt
        if review == "rejected":
            verdict = Verdict(why_not=field.rejected[number])
        elif left_out:
            unsure = judged.confidence < DOUBTFUL_CONFIDENCE and not (field.unusable or field.result.crowded)
            verdict = Verdict(why_not=f"field: {left_out}", doubt="low confidence" if unsure else "")
        else:
            verdict = judge(judged, size, rules)
        entries.append(Entry(number, fiber, fiber.length_px * size, fiber.diameter_px * size, verdict, review))
    return CountedField(field, entries)


@dataclass
class Sample:
    """Fields are pooled: all their fibers over all their area, which holds for any mix of magnifications.

    Add every field before reading a figure.
    """

    name: str
    rules: Rules
    filter_area_mm2: float | None = None
    air_volume_m3: float | None = None
    fields: int = 0
    counted: int = 0
    """How many of the fields add to the count and the area."""
    uncounted: Counter[NoCount] = default(default_factory=Counter)
    """The fields that are measured and give no count."""
    area_mm2: float = 0
    border_mm: float = 0
    weight: float = 0
    thin_weight: float = 0
    unseen_weight: float = 0
    _troubles: Counter[str] = default(default_factory=Counter)
    _measures: dict[str, Measures] = default(default_factory=lambda: defaultdict(Measures))

    def add(self, counted: CountedField) -> None:
        field, size = counted.field, counted.field.result.pixel_size_um
        self.fields += 1
        if field.unusable:
            return
        self._troubles["unscaled"] += not size
        if field.no_count:
            self.uncounted[field.no_count] += 1
        kept = (e for e in counted.entries if e.review != "rejected" and min(e.length, e.diameter) > 0)
        measured = [Measured(entry.fiber, entry.length, entry.diameter, entry.verdict.weight > 0) for entry in kept]
        self._measures["µm" if size else "px"].add(measured, whole=not field.result.crowded)
        if size and not field.left_out:
            self.counted += 1
            self.area_mm2 += field.area_mm2 or 0
            self.border_mm += field.area.border_px * size / 1000
            self._troubles["coarse"] += size > COARSE_PIXEL_UM
            for entry in counted.entries:
                self.weight += entry.verdict.weight
                self.thin_weight += entry.verdict.thin_weight
                self.unseen_weight += entry.verdict.unseen_weight

    @cached_property
    def count(self) -> Estimate | None:
        return poisson_estimate(self.weight) if self.counted else None

    @property
    def per_mm2(self) -> Estimate | None:
        return self.count and self.count.scaled(1 / self.area_mm2)

    @property
    def per_m3(self) -> Estimate | None:
        if self.per_mm2 and self.filter_area_mm2 and self.air_volume_m3:
            return self.per_mm2.scaled(self.filter_area_mm2 / self.air_volume_m3)
        return None

    @property
    def border_loss(self) -> float:
        """The expected share of countable fibers' ends with too little of their fiber in view to meet the rules.

        For straight fibers lying at random it is Buffon's chance that a needle of the shortest length crosses a border.
        """
        return min(self.border_mm * self.rules.shortest_um / 1000 / (math.pi * self.area_mm2), 1) if self.counted else 0

    @property
    def unit(self) -> str:
        """Of the measures: pixels only if no field has a scale."""
        return "µm" if "µm" in self._measures else "px"

    @property
    def measures(self) -> Measures:
        """Of all fibers in view, whether or not they count."""
        return self._measures[self.unit]

    @cached_property
    def diameters(self) -> Diameters | None:
        return self.measures.diameters.figures()

    @property
    def orientation(self) -> Orientation | None:
        return self.measures.orientation.figures()

    @property
    def cautions(self) -> list[str]:
        """What a reader of the figures must know."""
        unscaled, coarse = self._troubles["unscaled"], self._troubles["coarse"]
        # A mat has no count that its crowded fields could make too low.
        left_out = [(why, n) for why, n in sorted(self.uncounted.items()) if self.counted or why != "crowded"]
        thin, cut = self.thin_weight, f"expect the result to be about {self.border_loss:.0%} low"
        cut += f" (those seen would add {halves(self.unseen_weight)})" if self.unseen_weight else ""
        too_large = self.area_mm2 > (self.filter_area_mm2 or math.inf)
        cautions = [
            unscaled and f"Fields with no pixel size, measured in pixels and under no rule: {unscaled}.",
            *(f"{LEFT_OUT_CAUTIONS[why]}: {fields} of {self.fields}." for why, fields in left_out),
            coarse and f"Fields with pixels over {COARSE_PIXEL_UM} µm, where thin fibers can be missed: {coarse}.",
            thin and f"Too thin to count, and listed apart: {halves(thin)} ({figure(thin / self.area_mm2)} per mm²).",
            self.border_loss > NOTABLE_LOSS and f"Fibers cut short by a border do not count: {cut}.",
            too_large and "The fields cover more than the filter's area: check it, and the pixel size.",
        ]
        return [caution for caution in cautions if isinstance(caution, str)]
