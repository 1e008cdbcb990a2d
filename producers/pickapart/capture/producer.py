"""The producer: one feed's source, sent for as long as this process holds the feed's lease."""

import threading
from contextlib import closing
from pathlib import Path

from pickapart.broker.connection import Server
from pickapart.capture.files import FileSender
from pickapart.capture.live import LiveSender
from pickapart.capture.source import FileSource, LiveSource
from pickapart.config.feed import Feed


def produce(
    server: Server,
    name: str,
    feed: Feed,
    source: FileSource | LiveSource,
    folder: Path,
    stop: threading.Event,
    once: bool,
) -> int:
    """Until `stop` is set, or the source has ended and all is stored. Gives the number of files' frames that failed.

    With `once`, a live source gives one frame.
    """
    failures = 0
    while True:
        sender: FileSender | LiveSender
        if isinstance(source, FileSource):
            with closing(FileSender(server, name, feed, stop, source, folder)) as sender, sender:
                sender.send_all(once)
            failures += sender.failures
        else:
            with LiveSender(server, name, feed, stop, source) as sender:
                _send_live(sender, source, once)
        if stop.is_set() or not sender.displaced:
            return failures


def _send_live(sender: LiveSender, source: LiveSource, once: bool) -> None:
    if sender.halt.is_set():
        return
    for picture in source.frames(sender.halt):
        sender.send(picture)
        if once or sender.halt.is_set():
            break
