"""How much air went through how large a filter."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from pickapart.config.spelling import suggest
from pickapart.images.units import split_quantity
from pickapart.records.errors import UsageError

SQUARE_MILLIMETRES = {"mm2": 1.0, "cm2": 100.0}
CUBIC_METRES = {"l": 1e-3, "m3": 1.0, "dm3": 1e-3} | dict.fromkeys(("litre", "litres", "liter", "liters"), 1e-3)

BySample = dict[str | None, float]
"""A figure for each sample that is named, and under None that for all the others."""


class Sampling(NamedTuple):
    filter_areas_mm2: BySample
    air_volumes_m3: BySample

    def of(self, sample: str) -> tuple[float | None, float | None]:
        """Its filter area and air volume."""
        area, volume = (figures.get(sample, figures.get(None)) for figures in self)
        return area, volume

    def check_names(self, samples: Collection[str]) -> None:
        for name in (*self.filter_areas_mm2, *self.air_volumes_m3):
            if name is not None and name not in samples:
                raise UsageError(f"there is no sample {name!r}; {suggest(name, samples)}")


def parse_sampling(filter_areas: Sequence[str], air_volumes: Sequence[str]) -> Sampling:
    """Each text is a figure such as "480 L", for every sample, or "kitchen=480 L" for one."""
    if bool(filter_areas) != bool(air_volumes):
        raise UsageError("a concentration needs both --filter-area and --air-volume")
    return Sampling(
        _by_sample(filter_areas, "filter area", SQUARE_MILLIMETRES, "385mm2"),
        _by_sample(air_volumes, "air volume", CUBIC_METRES, "480L or 3.8m3"),
    )


def _by_sample(texts: Sequence[str], what: str, units: dict[str, float], example: str) -> BySample:
    figures: BySample = {}
    for text in texts:
        name, _, quantity = text.rpartition("=")
        number, unit = split_quantity(quantity, what, example)
        if (factor := units.get(unit.replace("^", ""))) is None:
            raise UsageError(f"the {what} {quantity!r} has no unit that is known: write it like {example}")
        sample = name.strip().replace("\\", "/").rstrip("/") or None
        if sample in figures:
            advice = "" if sample else f"; name each sample, as in 'kitchen={example.split()[0]}'"
            raise UsageError(f"the {what} is given twice{advice}")
        figures[sample] = number * factor
    return figures
