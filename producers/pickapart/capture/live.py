"""Sending frames that cannot wait."""

import threading
import time
from pathlib import Path

from pickapart.broker.connection import BrokerError, Server
from pickapart.broker.leases import BEAT_S
from pickapart.broker.messages import Task
from pickapart.broker.outbox import Outgoing
from pickapart.broker.requests import await_request
from pickapart.capture.sender import RecipeSource, Sender
from pickapart.capture.source import Lost, Source
from pickapart.config.feed import Feed
from pickapart.records.errors import UsageError
from pickapart.records.picture import Picture
from pickapart.records.result import result_of

WINDOW_FULL = "the pools or the recorder are behind, and the window is full"
REQUEST_WAIT_S = BEAT_S / 2
CALM_S = 2.0
"""A feed counts as held up until it has gone this long without a drop."""


class LiveSender(Sender):
    """Each frame gets the next sequence number and is sent once. The recorder stores any gap as `dropped`."""

    live = True

    def __init__(
        self,
        server: Server,
        name: str,
        feed: Feed,
        folder: Path,
        stop: threading.Event | None = None,
        source: Source | None = None,
        recipe: RecipeSource | None = None,
    ) -> None:
        super().__init__(server, name, feed, folder, stop, source, recipe)
        self.earlier_runs: dict[str, int] = {}
        """The frame counts of runs that stopped while Redis was away. Each is reported until it is all stored."""
        self._count = self._settled = 0
        self._dropped_at = 0.0
        self._numbering = threading.Lock()
        """Held from when a frame takes its id until it is sent or given up."""

    def unsettled_runs(self) -> dict[str, int]:
        return self.earlier_runs | ({} if self._all_stored() else {self.run: self._count})

    def send(self, picture: Picture | Lost) -> bool:
        """Whether the frame went in flight. Either way it gets a result. Call from one thread."""
        if self.displaced and self._stop is None:
            raise UsageError(f"another producer has taken over the feed {self.name}")
        with self._numbering:
            return self._send(self._task(picture.frame, self.run, self._count), picture)

    def _send(self, task: Task, picture: Picture | Lost) -> bool:
        # While Redis is out of reach a frame is given up at once: waiting would hold the camera up.
        cause = self._trouble.problem
        try:
            if not cause and (isinstance(picture, Lost) or not self._outbox.submit([Outgoing(task, picture.pixels)])):
                cause = picture.cause if isinstance(picture, Lost) else WINDOW_FULL
                self._outbox.report(task.delivery(result_of(task.frame, "dropped", error=cause)))
        except BrokerError as error:
            cause = str(error)
        self._count += 1
        if cause:
            self._dropped_at = time.monotonic()
            self._holdup.note(f"dropping frames: {cause}")
        return not cause

    def _begin_run(self, run: str) -> None:
        with self._numbering:
            self.earlier_runs |= {self.run: self._count} if self._count else {}
            self.run, self._count, self._settled = run, 0, 0

    def _tend(self, beat: bool) -> None:
        if beat:
            self._settled = self._outbox.mark(self.run, self._count)
            self.earlier_runs = {run: n for run, n in self.earlier_runs.items() if self._outbox.mark(run, n) < n}
            if time.monotonic() > self._dropped_at + CALM_S:
                self._holdup.note(None)
        if self.feed.analysis != "parts":
            self._leaving.wait(BEAT_S)
        elif request := await_request(self._server, self.name, REQUEST_WAIT_S):
            self._use_recipe()
            if request == "trigger":
                self._source.trigger()

    def _all_stored(self) -> bool:
        return self._settled >= self._count
