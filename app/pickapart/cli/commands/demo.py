from pathlib import Path
from typing import Annotated

import typer

from pickapart.cli import service_options as options

PANEL = options.PANEL


def command(
    seconds: Annotated[float, typer.Option(min=0, metavar="N", help="How long to run; 0 is until Ctrl-C.")] = 30,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, metavar="P", help="Of the live page.", show_default="8750, if free")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the config, results and overlays.")] = Path(
        "pickapart-demo"
    ),
) -> None:
    """Run the whole service on a simulated conveyor and microscope."""
    from pickapart.cli.demonstration import demonstrate

    raise typer.Exit(0 if demonstrate(out, seconds, port) else 1)
