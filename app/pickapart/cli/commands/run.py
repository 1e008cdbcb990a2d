import typer

from pickapart.cli import service_options as options

PANEL = options.PANEL


def command(config: options.ConfigFile, once: options.Once = False) -> None:
    """Run the whole service on this machine."""
    from rich.console import Console

    from pickapart.cli.running import run_service

    none_failed = run_service(config, Console(soft_wrap=True, highlight=False), once)
    raise typer.Exit(1 if once and not none_failed else 0)
