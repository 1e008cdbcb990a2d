"""The recorder's process: a thread for each feed, and the HTTP server."""

import functools
import socket
import threading
import time
from contextlib import closing
from pathlib import Path

from pickapart.broker.connection import Server
from pickapart.broker.frames import latest_pixels
from pickapart.broker.overview import read_overview
from pickapart.config.service import Config
from pickapart.recording.metrics import Metrics
from pickapart.recording.recorder import Recorder
from pickapart.service.process import run_together
from pickapart.service.web import build_app, serving
from pickapart.viewer import Viewer

STALLED_S = 60.0
"""A recorder whose loop has not come round for this long is unhealthy."""


def record_feeds(server: Server, config: Config, listener: socket.socket, stop: threading.Event) -> None:
    """All the config's feeds, until `stop` is set."""
    overview = functools.partial(read_overview, server, list(config.feeds))
    recipes = config.recipes()
    metrics = Metrics(overview)
    viewer = Viewer(config, recipes, overview, functools.partial(latest_pixels, server), metrics.registry)
    recorders = {}
    for name, feed in config.feeds.items():
        metrics.add_feed(name, [Path(file).stem for file in recipes[name].models])
        recorders[name] = Recorder(server, name, feed, config.folder_of(name), metrics, [viewer.see], recipes[name])
    app = build_app(metrics.registry, functools.partial(_problems, recorders), viewer.app)
    with closing(viewer), serving(app, listener):
        run_together([functools.partial(recorder.record, stop) for recorder in recorders.values()], stop)


def _problems(recorders: dict[str, Recorder]) -> list[str]:
    now = time.monotonic()
    found = {name: "stalled" if now > each.turned_at + STALLED_S else each.problem for name, each in recorders.items()}
    return [f"{name}: {problem}" for name, problem in found.items() if problem]
