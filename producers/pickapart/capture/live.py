"""Sending frames that cannot wait."""

import time

from pickapart.broker.connection import BrokerError
from pickapart.broker.leases import BEAT_S
from pickapart.capture.sender import Sender
from pickapart.records.errors import UsageError
from pickapart.records.picture import Picture
from pickapart.records.result import result_of
from pickapart.records.wire import pack

WINDOW_FULL = "the pools or the recorder are behind, and the window is full"
CALM_S = 2.0
"""A feed counts as held up until it has gone this long without a drop."""


class LiveSender(Sender):
    """Each frame gets the next sequence number and is sent once. The recorder stores any gap as `dropped`."""

    live = True
    _count = 0
    _settled = 0
    _dropped_at = 0.0

    def send(self, picture: Picture) -> bool:
        """Whether the frame went in flight. Either way it gets a result. Call from one thread."""
        if self.displaced and self._stop is None:
            raise UsageError(f"another producer has taken over the feed {self.name}")
        task = self._task(picture.frame, self.run, self._count)
        # While Redis is out of reach a frame is given up at once: waiting would hold the camera up.
        cause = self._trouble.problem
        try:
            if not cause and not self._outbox.submit(task, pack(picture.pixels)):
                cause = WINDOW_FULL
                self._outbox.report(task.delivery(result_of(task.frame, "dropped", error=cause)))
        except BrokerError as error:
            cause = str(error)
        self._count += 1
        if cause:
            self._dropped_at = time.monotonic()
            self._holdup.note(f"dropping frames: {cause}")
        return not cause

    def _tend(self, beat: bool) -> None:
        if beat:
            self._settled = self._outbox.mark(self.run, self._count)
            if time.monotonic() > self._dropped_at + CALM_S:
                self._holdup.note(None)
        self._leaving.wait(BEAT_S)

    def _all_stored(self) -> bool:
        return self._settled >= self._count
