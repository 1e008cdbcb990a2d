"""The producer: one feed's source, sent for as long as this process holds the feed's lease."""

import threading
from contextlib import closing
from pathlib import Path

from pickapart.broker.connection import Server
from pickapart.capture.files import FileSender
from pickapart.capture.journal import Journal
from pickapart.capture.live import LiveSender
from pickapart.capture.sender import RecipeSource
from pickapart.capture.source import FileSource, LiveSource
from pickapart.config.feed import Feed
from pickapart.faults.trouble import Trouble


def produce(
    server: Server,
    name: str,
    feed: Feed,
    source: FileSource | LiveSource,
    folder: Path,
    stop: threading.Event,
    once: bool,
    recipe: RecipeSource | None = None,
) -> int:
    """Until `stop` is set, or the source has ended and all is stored. Gives the number of files' frames that failed.

    With `once`, a live source gives one frame.
    """
    failures = 0
    with closing(Journal(folder)) as journal:
        while True:
            sender: FileSender | LiveSender
            if isinstance(source, FileSource):
                with FileSender(server, name, feed, stop, source, journal, recipe) as sender:
                    sender.send_all(once)
                failures += sender.failures
                if sender.must_start_over and not stop.is_set():
                    continue
            else:
                sender = LiveSender(server, name, feed, folder, stop, source, recipe)
                _send_live(sender, source, journal, once)
            if stop.is_set() or not sender.displaced:
                return failures


def _send_live(sender: LiveSender, source: LiveSource, journal: Journal, once: bool) -> None:
    sender.earlier_runs = journal.unsettled_runs()
    with sender:
        for picture in () if sender.halt.is_set() else source.frames(sender.halt):
            sender.send(picture)
            if once or sender.halt.is_set():
                break
    with Trouble(f"feed {sender.name}"):
        journal.keep_unsettled_runs(sender.unsettled_runs())
