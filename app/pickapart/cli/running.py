"""The service in a terminal: what `run` and `demo` share."""

import math
import time
from collections import Counter
from pathlib import Path

import cv2
from rich.console import Console, Group
from rich.live import Live

from pickapart.analysis.analyser import Analyser
from pickapart.capture.adapters import open_source
from pickapart.cli.warming import warm_up
from pickapart.config.file import PUSH
from pickapart.config.service import Config
from pickapart.recording.store import Totals, read_totals
from pickapart.records.status import Overview
from pickapart.reports.terminal import plain
from pickapart.service.display import overview_lines, totals_words
from pickapart.service.process import stop_on_signal
from pickapart.service.supervisor import Supervisor

REFRESH_S = 0.5
LOG_EVERY_S = 60.0
"""Between status lines, where the output is no terminal."""


def run_service(path: Path, console: Console, once: bool = False, seconds: float = math.inf) -> bool:
    """Until Ctrl-C, the end of the sources with `once`, or `seconds` after frames flow. Says whether none failed."""
    cv2.setNumThreads(1)  # a process with threads cannot be forked
    supervisor = Supervisor(path, once, lambda line: console.print(plain(line)))
    config, recipes = supervisor.setup.config, supervisor.setup.recipes
    for feed in config.feeds.values():
        if feed.source != PUSH:
            open_source(feed)
    before = _totals(config)
    with supervisor:
        warm_up(map(Analyser, recipes.values()), console)
        stop = stop_on_signal()
        supervisor.start(stop)
        _introduce(config, supervisor, console)
        while seconds < math.inf and not stop.is_set() and not _all_flow(supervisor.overview()):
            supervisor.tend()
        end, due = time.monotonic() + seconds, time.monotonic() + (0 if console.is_terminal else LOG_EVERY_S)
        with Live(console=console, auto_refresh=False, transient=True) as live:
            while not (stop.is_set() or supervisor.finished or time.monotonic() > end):
                supervisor.tend()
                if time.monotonic() >= due:
                    lines = Group(*map(plain, overview_lines(supervisor.overview())))
                    live.update(lines, refresh=True) if console.is_terminal else console.print(lines)
                    due = time.monotonic() + (REFRESH_S if console.is_terminal else LOG_EVERY_S)
        if stop.is_set():
            console.print("Stopping: the frames in hand are finished first.")
    failed = supervisor.some_unread
    for name, after in _totals(config).items():
        frames, *finds = (Counter(now) - Counter(then) for now, then in zip(after, before[name], strict=True))
        earlier = sum(before[name].frames.values())
        console.print(
            plain(f"{name}: {totals_words(frames, *finds)}" + f" ({earlier:,} stored earlier)" * bool(earlier))
        )
        failed |= bool(frames["failed"])
    if once and stop.is_set():
        raise KeyboardInterrupt  # exit status 130: the sources were not finished
    return not failed


def _all_flow(overview: Overview) -> bool:
    feeds = overview.feeds.values()
    return bool(feeds) and all(feed.recorder and feed.recorder.last_frame_at for feed in feeds)


def _totals(config: Config) -> dict[str, Totals]:
    return {name: read_totals(config.folder_of(name)) for name in config.feeds}


def _introduce(config: Config, supervisor: Supervisor, console: Console) -> None:
    places = {
        "Live page": f"{supervisor.address}/",
        "Metrics": f"{supervisor.address}/metrics",
        "Results": str(config.data),
        "Redis": supervisor.server.address + ("" if config.redis else " (embedded)"),
        "Workers": ", ".join(f"{size} {' and '.join(pool)}" for pool, size in supervisor.pools.items()) or "none here",
    }
    for what, where in places.items():
        console.print(plain(f"{what:<10} {where}"))
