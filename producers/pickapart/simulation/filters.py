"""The fields of an air filter with a known density of fibers, saved as a microscope would.

python -m pickapart.simulation.filters FOLDER --fields 20 --per-mm2 300
"""

from pathlib import Path

import numpy as np
import tifffile
import typer

from pickapart.simulation.microscope import SPECIMENS, Micrograph, photograph
from pickapart.simulation.microscope.chance import log_uniform
from pickapart.simulation.microscope.courses import Course

PIXEL_UM = 0.1
COUNTABLE_UM = (6, 30)  # long
SHORT_UM = (2, 4.5)
SHORT_SHARE = 0.25  # of the countable fibers' number
DIAMETERS_UM = (0.3, 1.5)
MIN_ASPECT = 6
MIN_IN_VIEW_PX = 3


def filter_field(seed: int, number: int, per_mm2: float) -> Micrograph:
    """Fibers fall at random on and around the field. `per_mm2` of them meet the WHO limits."""
    rng, specimen = np.random.default_rng([seed, number]), SPECIMENS["filter"]
    reach = COUNTABLE_UM[1] / PIXEL_UM
    extent = np.add(specimen.size, 2 * reach)
    expected = per_mm2 * extent.prod() * (PIXEL_UM / 1000) ** 2
    lengths = [log_uniform(rng, *COUNTABLE_UM) for _ in range(rng.poisson(expected))]
    lengths += [log_uniform(rng, *SHORT_UM) for _ in range(rng.poisson(expected * SHORT_SHARE))]
    courses = []
    for length in lengths:
        headings = rng.uniform(0, 2 * np.pi) + np.linspace(0, rng.normal(0, 0.3), round(length / PIXEL_UM) + 1)
        points = rng.uniform(0, extent) - reach + np.column_stack([np.cos(headings), np.sin(headings)]).cumsum(axis=0)
        course = Course(points, min(log_uniform(rng, *DIAMETERS_UM), length / MIN_ASPECT) / PIXEL_UM)
        if len(course.inside(specimen.size)) >= MIN_IN_VIEW_PX:
            courses.append(course)
    return photograph(rng, specimen, courses)


def write_filter(folder: Path, fields: int = 20, per_mm2: float = 300, seed: int = 0) -> None:
    """Save simulated fields of 1024×768 pixels as TIFF files that carry their pixel size."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(1, fields + 1):
        pixels = filter_field(seed, number, per_mm2).pixels
        path = folder / f"field-{number:03}.tif"
        tifffile.imwrite(path, pixels, imagej=True, resolution=(1 / PIXEL_UM, 1 / PIXEL_UM), metadata={"unit": "um"})


if __name__ == "__main__":
    typer.run(write_filter)
