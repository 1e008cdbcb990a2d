"""The count and the measures of each sample."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pickapart.records.fibers import Fiber
from pickapart.reports.counting.fields import Field
from pickapart.reports.counting.figures import figure, halves
from pickapart.reports.counting.rules import DOUBTFUL_CONFIDENCE, Rules, Verdict, judge
from pickapart.reports.counting.sampling import Sampling
from pickapart.reports.counting.statistics import (
    Diameters,
    Estimate,
    Orientation,
    poisson_estimate,
    weigh_diameters,
    weigh_orientation,
)

NOTABLE_LOSS = 0.01
COARSE_PIXEL_UM = 0.25  # a fiber of 0.2 µm fills less than a larger pixel


class Entry(NamedTuple):
    """A fiber with its verdict. Its sizes are in micrometres, or in pixels if its field has no scale."""

    number: int
    fiber: Fiber
    length: float
    diameter: float
    verdict: Verdict
    review: str
    """`rejected`, `added` or nothing."""


class CountedField(NamedTuple):
    field: Field
    entries: list[Entry]

    @property
    def weight(self) -> float:
        return sum(entry.verdict.weight for entry in self.entries)

    @property
    def doubts(self) -> int:
        return sum(bool(entry.verdict.doubt) for entry in self.entries)


@dataclass
class Sample:
    """Fields are pooled: all their fibers over all their area, which holds for any mix of magnifications."""

    name: str
    fields: list[CountedField]
    rules: Rules
    filter_area_mm2: float | None
    air_volume_m3: float | None

    @cached_property
    def counted(self) -> list[Field]:
        return [each.field for each in self.fields if not each.field.left_out]

    @cached_property
    def left_out(self) -> list[Field]:
        return [each.field for each in self.fields if each.field.left_out]

    @cached_property
    def area_mm2(self) -> float:
        return sum(field.area_mm2 or 0 for field in self.counted)

    def total(self, kind: str = "weight") -> float:
        """Of one of a verdict's weights."""
        return sum(getattr(entry.verdict, kind) for each in self.fields for entry in each.entries)

    @cached_property
    def count(self) -> Estimate | None:
        return poisson_estimate(self.total()) if self.counted else None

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
        sides = [(field.result.region, field.result.pixel_size_um) for field in self.counted]
        border_mm = sum(2 * (region[2] + region[3]) * size / 1000 for region, size in sides if region and size)
        return min(border_mm * self.rules.shortest_um / 1000 / (np.pi * self.area_mm2), 1) if self.counted else 0

    @cached_property
    def unit(self) -> str:
        """Of the measures: pixels only if no field has a scale."""
        usable = (each.field for each in self.fields if not each.field.unusable)
        return "µm" if any(field.result.pixel_size_um for field in usable) else "px"

    @cached_property
    def measured_fields(self) -> list[CountedField]:
        """Crowded fields too, whose stretches give the right diameters."""
        scaled = self.unit == "µm"
        usable = (each for each in self.fields if not each.field.unusable)
        return [each for each in usable if bool(each.field.result.pixel_size_um) == scaled]

    @cached_property
    def measured(self) -> list[Entry]:
        """Whether or not they count."""
        entries = (entry for each in self.measured_fields for entry in each.entries)
        return [entry for entry in entries if entry.review != "rejected" and entry.length > 0 and entry.diameter > 0]

    @cached_property
    def diameters(self) -> Diameters | None:
        sizes = np.array([(entry.diameter, entry.length) for entry in self.measured])
        return weigh_diameters(*sizes.T) if self.measured else None

    @cached_property
    def orientation(self) -> Orientation | None:
        steps = [np.diff(e.fiber.centerline, axis=0) * (e.length / e.fiber.length_px) for e in self.measured]
        return weigh_orientation(steps) if steps else None

    @property
    def cautions(self) -> list[str]:
        """What a reader of the figures must know."""
        unscaled = sum(not each.result.pixel_size_um and not each.unusable for each in self.left_out)
        crowded = sum(bool(each.result.crowded) and not each.unusable for each in self.left_out)
        coarse = sum((field.result.pixel_size_um or 0) > COARSE_PIXEL_UM for field in self.counted)
        thin, unseen = self.total("thin_weight"), self.total("unseen_weight")
        cut = f"expect the result to be about {self.border_loss:.0%} low"
        cut += f" (those seen would add {halves(unseen)})" if unseen else ""
        too_large = self.area_mm2 > (self.filter_area_mm2 or np.inf)
        cautions = [
            unscaled and f"Fields with no pixel size, measured in pixels and under no rule: {unscaled}.",
            crowded and self.counted and f"Crowded fields left out, which makes the result too low: {crowded}.",
            coarse and f"Fields with pixels over {COARSE_PIXEL_UM} µm, where thin fibers can be missed: {coarse}.",
            thin and f"Too thin to count, and listed apart: {halves(thin)} ({figure(thin / self.area_mm2)} per mm²).",
            self.border_loss > NOTABLE_LOSS and f"Fibers cut short by a border do not count: {cut}.",
            too_large and "The fields cover more than the filter's area: check it, and the pixel size.",
        ]
        return [caution for caution in cautions if isinstance(caution, str)]


def count_samples(fields: list[Field], rules: Rules, sampling: Sampling) -> list[Sample]:
    """`fields` are in the order of their samples."""
    sampling.check_names({field.sample for field in fields})
    return [
        Sample(name, [_count_field(field, rules) for field in group], rules, *sampling.of(name))
        for name, group in itertools.groupby(fields, lambda field: field.sample)
    ]


def _count_field(field: Field, rules: Rules) -> CountedField:
    entries, size, left_out = [], field.result.pixel_size_um or 1, field.left_out
    for number, fiber in enumerate(field.fibers, 1):
        review = "rejected" if number in field.rejected else "added" if number > len(field.found) else ""
        if review == "rejected":
            verdict = Verdict(why_not=field.rejected[number])
        elif left_out:
            unsure = fiber.confidence < DOUBTFUL_CONFIDENCE and not (field.unusable or field.result.crowded)
            verdict = Verdict(why_not=f"field: {left_out}", doubt="low confidence" if unsure else "")
        else:
            verdict = judge(fiber, size, rules)
        entries.append(Entry(number, fiber, fiber.length_px * size, fiber.diameter_px * size, verdict, review))
    return CountedField(field, entries)
