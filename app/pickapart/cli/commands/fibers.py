from pathlib import Path
from typing import Annotated

import typer

from pickapart.cli import counting_options, options

PANEL = "Analyse files"


def command(
    paths: options.Paths,
    jsonl: options.Jsonl = None,
    csv: options.Csv = None,
    overlays: options.Overlays = None,
    pixel_size: options.PixelSize = None,
    region: Annotated[
        str | None, typer.Option(metavar="X,Y,WIDTH,HEIGHT", help="Look only within this box, in pixels.")
    ] = None,
    mask: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A picture of the frames' size: what is black is left out.")
    ] = None,
    method: Annotated[str, typer.Option(metavar="NAME", help="default or mst-som.")] = "default",
    jobs: options.Jobs = None,
    report: counting_options.Report = None,
    export: counting_options.Export = None,
    rules: counting_options.Rules = None,
    filter_area: counting_options.FilterArea = None,
    air_volume: counting_options.AirVolume = None,
    corrections: counting_options.Corrections = None,
) -> None:
    """Separate and measure fibers in micrographs, and count them for a report."""
    from pickapart.cli.oneshot import Outputs, find_files, run_files
    from pickapart.config.feed import Feed
    from pickapart.images.units import parse_region

    box = None if region is None else parse_region(region, "region")
    recipe = Feed(source=".", analysis="fibers", method=method, pixel_size=pixel_size, region=box, mask=mask).recipe()
    files, outputs = find_files(paths, leave_out=mask), Outputs(jsonl, csv, overlays)
    counting = report, export, rules, filter_area, air_volume, corrections
    if all(option is None for option in counting):
        raise typer.Exit(run_files(files, recipe, outputs, jobs))

    from pickapart.cli.counting import CountOptions, count_files

    raise typer.Exit(count_files(files, recipe, outputs, jobs, CountOptions(*counting)))
