from typing import Annotated

import typer

from pickapart.cli import service_options as options

PANEL = options.PANEL


def command(
    config: options.ConfigFile,
    stale: Annotated[bool, typer.Option("--stale", help="Also the files that were done under another recipe.")] = False,
    feeds: options.Feeds = None,
) -> None:
    """Analyse again the files that failed. The old results are kept as superseded. The service may be running."""
    import sqlite3

    import cv2
    from rich.console import Console

    from pickapart.analysis.analyser import Analyser
    from pickapart.cli.warming import warm_up
    from pickapart.config.file import names_a_path
    from pickapart.records.errors import UsageError
    from pickapart.reports.terminal import plain
    from pickapart.service.redoing import find_wanted, redo_feed
    from pickapart.service.setups import read_setup

    cv2.setNumThreads(0)  # its threads would not outlast a fork
    console, failed = Console(highlight=False, soft_wrap=True), 0
    setup = read_setup(
        config, lambda whole: [name for name, feed in whole.select(feeds).items() if names_a_path(feed.source)]
    )
    if not setup.recipes:
        raise UsageError("only the frames of files can be analysed again, and no such feed is named")
    for name, recipe in setup.recipes.items():
        folder = setup.config.folder_of(name)
        if not (wanted := find_wanted(folder, recipe.digest() if stale else None)):
            console.print(plain(f"{name}: nothing to do again"))
            continue
        warm_up([analyser := Analyser(recipe)], console)
        try:
            outcomes = redo_feed(
                name, setup.config.feeds[name], folder, analyser, wanted, lambda line: console.print(plain(line))
            )
        except sqlite3.OperationalError as error:
            raise UsageError(f"cannot write to the store in {folder}: {error}") from error
        words = {
            "ok": "analysed again",
            "failed": "failed",
            "gone": "left as they were, since their files have changed or gone",
        }
        counts = [f"{count:,} {words[outcome]}" for outcome, count in sorted(outcomes.items(), reverse=True) if count]
        console.print(plain(f"{name}: frames: {', '.join(counts)}"))
        failed += outcomes["failed"]
    raise typer.Exit(int(failed > 0))
