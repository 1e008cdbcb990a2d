from pathlib import Path
from typing import Annotated

import typer

PANEL = "Set up a conveyor"


def command(
    config: Annotated[Path, typer.Argument(help="The config file.")],
    feed: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this feed. May be repeated.")] = None,
    snapshots: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save a frame of each source, under a new name.")
    ] = None,
) -> None:
    """Try every source, model and connection of a config, and say what is wrong."""
    import logging

    from rich.console import Console
    from rich.text import Text

    from pickapart.config.file import load_config
    from pickapart.reports.terminal import plain
    from pickapart.service.checks import check_config

    logging.getLogger("pickapart").setLevel(logging.ERROR)  # each finding gives its own cause
    console, faults = Console(highlight=False, soft_wrap=True), 0
    for finding in check_config(load_config(config), feed, snapshots):
        mark = Text("ok    ", "green") if finding.is_ok else Text("WRONG ", "bold red")
        console.print(mark + plain(f"{finding.subject}: {finding.words}"))
        faults += not finding.is_ok
    console.print(f"{faults} thing{' is' if faults == 1 else 's are'} wrong." if faults else "All is well.")
    raise typer.Exit(int(faults > 0))
