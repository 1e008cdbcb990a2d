"""The jobs that a worker holds beside the one in its hand.

With a backlog of quick frames from files, it claims and commits several at once. That spares round trips, and keeps
the analysis in the CPU's caches, which together is worth a tenth of the rate.
"""

import math
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence

from pickapart.broker.queues import Claim, Ending, StageQueue

TURN_S = 0.02
"""So much work is claimed at once. What is left of it after twice as long goes back."""
MOST_JOBS = 16
"""More would gain nothing, and each loses a try if the worker is killed."""
LIVE_S = 60.0
"""For this long after a live frame, jobs are taken singly, so that the next such frame waits for no turn."""


class Tray:
    """One thread works through it. Any may clear it."""

    def __init__(self, queue: StageQueue) -> None:
        self._queue, self._lock = queue, threading.Lock()
        self._waiting: deque[Claim] = deque()
        self._finished: list[Ending] = []
        self._most, self._singly_until = 1, -math.inf

    def refill(self) -> bool:
        """End what it holds, and wait a moment for more. Whether any came."""
        endings = self.clear()
        try:
            claims = self._queue.claim(endings, self._most if time.monotonic() > self._singly_until else 1)
        except BaseException:
            self.add(*endings)
            raise
        with self._lock:
            self._waiting += claims
        return bool(claims)

    def turn(self) -> Iterator[Claim]:
        """The jobs, for as long as their turn lasts. Its pace sets how many are claimed next."""
        start, count = time.monotonic(), 0
        while time.monotonic() < start + 2 * TURN_S or not count:
            with self._lock:
                if not self._waiting:
                    break
                claim = self._waiting.popleft()
            count += 1
            yield claim
        if count:
            fitting = count * TURN_S / max(time.monotonic() - start, TURN_S / MOST_JOBS)
            self._most = max(min(int(fitting), 2 * self._most, MOST_JOBS), 1)

    def add(self, *endings: Ending) -> None:
        with self._lock:
            self._finished += endings

    def note_live_frame(self) -> None:
        self._singly_until = time.monotonic() + LIVE_S

    def clear(self) -> Sequence[Ending]:
        """What commits the finished jobs, and puts the others back at the head of their queue."""
        with self._lock:
            endings = self._finished + [self._queue.hand_back(claim) for claim in reversed(self._waiting)]
            self._finished, self._waiting = [], deque()
        return endings
