from typing import Annotated

import typer

from pickapart.cli import service_options as options

PANEL = options.PANEL


def command(
    config: options.ConfigFile, json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False
) -> None:
    """Show each feed, queue and pool. The exit status is 1 if the service is not running."""
    import msgspec

    from pickapart.broker.connection import connect
    from pickapart.broker.overview import read_overview
    from pickapart.config.file import load_config
    from pickapart.recording.store import read_totals
    from pickapart.records.status import Overview
    from pickapart.reports.terminal import plain
    from pickapart.service.display import overview_lines, totals_words
    from pickapart.service.server import url_of

    settings = load_config(config)
    url = url_of(settings)
    overview = read_overview(connect(url), settings.feeds) if url else Overview(problem="The service is not running.")
    lines = overview_lines(overview)
    if overview.problem:
        lines += [f"{name}: {totals_words(*read_totals(settings.folder_of(name)))}" for name in settings.feeds]
    print(msgspec.json.encode(overview).decode() if json else "\n".join(str(plain(line)) for line in lines))
    raise typer.Exit(0 if any(feed.recorder for feed in overview.feeds.values()) else 1)
