from pathlib import Path
from typing import Annotated

import typer

from pickapart.cli import options

PANEL = "Analyse files"


def command(
    paths: options.Paths,
    models: Annotated[Path, typer.Option(metavar="DIR", help="A folder with one picture or DXF drawing a part.")],
    jsonl: options.Jsonl = None,
    csv: options.Csv = None,
    overlays: options.Overlays = None,
    pixel_size: options.PixelSize = None,
    method: Annotated[str, typer.Option(metavar="NAME", help="default, bhanu-ming or price.")] = "default",
    jobs: options.Jobs = None,
) -> None:
    """Find known parts in pictures."""
    from pickapart.cli.oneshot import Outputs, find_files, run_files
    from pickapart.config.recipe import Recipe
    from pickapart.images.models import read_model_files
    from pickapart.images.units import parse_pixel_size

    pixel_size_um = None if pixel_size is None else parse_pixel_size(pixel_size)
    recipe = Recipe(analysis="parts", method=method, pixel_size_um=pixel_size_um, models=read_model_files(models))
    raise typer.Exit(run_files(find_files(paths, leave_out=models), recipe, Outputs(jsonl, csv, overlays), jobs))
