from typing import Annotated

import typer

from pickapart.cli import service_options as options

PANEL = options.PANEL


def command(
    config: options.ConfigFile,
    feeds: options.Feeds = None,
    host: Annotated[str | None, typer.Option(metavar="ADDRESS", help="In place of the config's.")] = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, metavar="P", help="In place of the config's.")] = None,
) -> None:
    """Store and publish results, and serve the metrics and the live page."""
    import logging

    from msgspec.structs import replace

    from pickapart.config.file import load_config
    from pickapart.service.process import is_supervised, start_log, stop_on_signal
    from pickapart.service.recording import record_feeds
    from pickapart.service.server import join, url_of
    from pickapart.service.web import address_of, listen

    start_log()
    whole = load_config(config)
    chosen = replace(
        whole, feeds=whole.select(feeds), host=host or whole.host, port=whole.port if port is None else port
    )
    server = join(url_of(chosen))
    with listen(chosen.host, chosen.port) as listener:
        if not is_supervised():
            logging.getLogger("pickapart").info("recording to %s; serving %s", chosen.data, address_of(listener))
        record_feeds(server, chosen, listener, stop_on_signal())
