from typing import Annotated

import typer

from pickapart.cli import options

PANEL = "Analyse files"


def command(
    paths: options.Paths,
    jsonl: options.Jsonl = None,
    csv: options.Csv = None,
    overlays: options.Overlays = None,
    pixel_size: options.PixelSize = None,
    method: Annotated[str, typer.Option(metavar="NAME", help="default or mst-som.")] = "default",
    jobs: options.Jobs = None,
) -> None:
    """Separate and measure fibers in micrographs."""
    from pickapart.cli.oneshot import Outputs, find_files, run_files
    from pickapart.config.recipe import Recipe
    from pickapart.images.units import parse_pixel_size

    pixel_size_um = None if pixel_size is None else parse_pixel_size(pixel_size)
    recipe = Recipe(analysis="fibers", method=method, pixel_size_um=pixel_size_um)
    raise typer.Exit(run_files(find_files(paths), recipe, Outputs(jsonl, csv, overlays), jobs))
