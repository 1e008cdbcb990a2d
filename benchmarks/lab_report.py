"""The time, memory and size of a report on 300 fields, and its count against the true density.

python benchmarks/lab_report.py [--folder DIR] [--truth]

The fields are simulated once into DIR. Run it twice if the kernels are not compiled yet.
"""

import csv
import functools
import statistics
import tempfile
import timeit
from pathlib import Path

import cv2
import typer
from processes import PICKAPART, run

from pickapart.counting.rules import STANDARDS
from pickapart.images.files import list_pictures, read_pictures
from pickapart.segmentation.fibers.databar import find_region
from pickapart.simulation.filters import PIXEL_UM, filter_field, write_filter


def perfect_count(fields: int, per_mm2: float) -> float:
    """Per mm², from the true fibers: what chance and the fields' borders alone make of the density."""
    truths = [filter_field(0, number, per_mm2) for number in range(1, fields + 1)]
    sizes = [(f.length_px * PIXEL_UM, f.diameter_px * PIXEL_UM, f.ends_in_field) for t in truths for f in t.fibers]
    count = sum(ends / 2 for length, diameter, ends in sizes if STANDARDS["who"].counts(length, diameter))
    return count / sum(truth.pixels.size * (PIXEL_UM / 1000) ** 2 for truth in truths)


def data_bar_ms(folder: Path) -> float:
    """The median time a megapixel of the search for a data bar, on one thread."""
    cv2.setNumThreads(1)
    times = []
    for path in list_pictures(folder)[:50]:
        pixels = next(read_pictures(path)).pixels
        times.append(timeit.timeit(functools.partial(find_region, pixels), number=1) * 1e9 / pixels.size)
    return statistics.median(times)


def main(folder: Path | None = None, fields: int = 300, per_mm2: float = 1000, truth: bool = False) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch)
        pictures = (folder or out) / f"{fields}-fields-{per_mm2:g}-per-mm2"
        if not pictures.exists():
            write_filter(pictures, fields, per_mm2)
        report, results = out / "report.html", out / "results.jsonl"
        print("analysis and report:", run(*PICKAPART, "fibers", pictures, "--report", report, "--jsonl", results))
        print(f"report: {report.stat().st_size / 1e6:.1f} MB")
        print(
            "from stored results, with exports:",
            run(*PICKAPART, "report", results, "--report", report, "--export", out),
        )
        print(f"search for a data bar: {data_bar_ms(pictures):.2f} ms a megapixel")
        with (out / "samples.csv").open(encoding="utf-8-sig") as file:
            (sample,) = csv.DictReader(file)
    found, lower, upper = (float(sample[f"{name}_per_mm2"]) for name in ("fibers", "lower_95", "upper_95"))
    print(f"fibers per mm²: {found:.0f}, limits {lower:.0f} to {upper:.0f}, true {per_mm2:g}")
    print(f"fields left out: {sample['fields_left_out']}. {sample['cautions']}")
    if truth:
        print(f"from the true fibers: {perfect_count(fields, per_mm2):.0f}")


if __name__ == "__main__":
    typer.run(main)
