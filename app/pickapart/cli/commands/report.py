from pathlib import Path
from typing import Annotated

import typer

from pickapart.cli import counting_options, options

PANEL = "Analyse files"


def command(
    results: Annotated[
        Path, typer.Argument(metavar="CONFIG", help="A service's config file, or a .jsonl file of fiber results.")
    ],
    feed: Annotated[str | None, typer.Option(metavar="NAME", help="Needed if several feeds analyse fibers.")] = None,
    pixel_size: options.PixelSize = None,
    since: options.Since = None,
    until: options.Until = None,
    report: counting_options.Report = Path("report.html"),
    export: counting_options.Export = None,
    rules: counting_options.Rules = None,
    filter_area: counting_options.FilterArea = None,
    air_volume: counting_options.AirVolume = None,
    corrections: counting_options.Corrections = None,
) -> None:
    """Count stored fibers by the rules, and write the lab report."""
    from pickapart.cli.counting import CountOptions, count_results
    from pickapart.images.units import parse_pixel_size
    from pickapart.reports.exporting import parse_period
    from pickapart.reports.lab.stored import load_results

    pixel_size_um = None if pixel_size is None else parse_pixel_size(pixel_size)
    stored, settings = load_results(results, feed, pixel_size_um, parse_period(since, until))
    count_results(stored, settings, CountOptions(report, export, rules, filter_area, air_volume, corrections))
