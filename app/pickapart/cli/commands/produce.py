import typer

from pickapart.cli import service_options as options

PANEL = options.PANEL


def command(config: options.ConfigFile, once: options.Once = False, feeds: options.Feeds = None) -> None:
    """Capture frames and send them to the workers."""
    from functools import partial

    from pickapart.capture.adapters import open_source
    from pickapart.capture.producer import produce
    from pickapart.config.file import PUSH, load_config
    from pickapart.records.errors import UsageError
    from pickapart.service import process
    from pickapart.service.server import join, url_of

    process.start_log()
    settings = load_config(config)
    chosen = {name: feed for name, feed in settings.select(feeds).items() if feed.source != PUSH}
    if not chosen:
        raise UsageError(
            f'there is nothing to capture: a feed with the source "{PUSH}" gets its frames from your program'
        )
    sources = {name: open_source(feed) for name, feed in chosen.items()}
    server = join(url_of(settings))
    if not process.is_supervised():
        from rich.console import Console

        from pickapart.analysis.analyser import Analyser
        from pickapart.cli.warming import warm_up

        # A bad model is refused here, before it can fail every file for good.
        warm_up((Analyser(feed.recipe()) for feed in chosen.values() if feed.analysis == "parts"), Console(stderr=True))
    stop = process.stop_on_signal()
    loops = [
        partial(produce, server, name, feed, sources[name], settings.folder_of(name), stop, once)
        for name, feed in chosen.items()
    ]
    failed = any(process.run_together(loops, stop))
    if process.is_supervised() and not stop.is_set():
        raise typer.Exit(process.SOME_FAILED if failed else process.ALL_STORED)
    raise typer.Exit(int(failed and once))
