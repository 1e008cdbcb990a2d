import typer

from pickapart.cli import service_options as options

PANEL = options.PANEL


def command(config: options.ConfigFile, once: options.Once = False, feeds: options.Feeds = None) -> None:
    """Capture frames and send them to the workers."""
    from pickapart.capture.adapters import open_source
    from pickapart.config.file import PUSH
    from pickapart.config.service import Config
    from pickapart.records.errors import UsageError
    from pickapart.service import process
    from pickapart.service.producing import produce_feeds
    from pickapart.service.server import join, url_of
    from pickapart.service.setups import open_setups
    from pickapart.service.vetting import check_sources, check_teaching

    def captured(settings: Config) -> list[str]:
        if names := [name for name, feed in settings.select(feeds).items() if feed.source != PUSH]:
            return names
        raise UsageError(
            f'there is nothing to capture: a feed with the source "{PUSH}" gets its frames from your program'
        )

    process.start_log()
    setups = open_setups(config, feeds, captured, (check_sources, check_teaching))
    setups.server = server = join(url_of(setups.current.config))
    if not process.is_supervised():
        from rich.console import Console

        from pickapart.analysis.analyser import Analyser
        from pickapart.cli.warming import warm_up

        for feed in setups.current.config.feeds.values():
            open_source(feed)
        recipes = setups.current.recipes.values()
        warm_up((Analyser(recipe) for recipe in recipes if recipe.analysis == "parts"), Console(stderr=True))
    stop = process.stop_on_signal()
    failed = produce_feeds(server, setups, stop, once)
    if process.is_supervised() and not stop.is_set():
        raise typer.Exit(process.SOME_FAILED if failed else process.ALL_STORED)
    raise typer.Exit(int(failed and once))
