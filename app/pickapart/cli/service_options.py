"""The arguments and options that the service's commands share."""

from pathlib import Path
from typing import Annotated

import typer

PANEL = "Run the service"

ConfigFile = Annotated[Path, typer.Argument(metavar="CONFIG", help="The TOML file that names the feeds.")]
Feeds = Annotated[
    list[str] | None,
    typer.Option("--feed", metavar="NAME", help="Only this feed; may be repeated.", show_default=False),
]
Once = Annotated[bool, typer.Option("--once", help="End when all that the sources hold now is recorded.")]
