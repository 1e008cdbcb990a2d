"""Putting results back in frame order, without waiting long for one that is stuck."""

import heapq
import math
from collections.abc import Iterator

from pickapart.broker.messages import id_of
from pickapart.records.result import Result

MAX_HELD = 10_000


class Reorderer:
    """A result goes on when no earlier frame is in flight, or when it or a later one has waited its time."""

    def __init__(self) -> None:
        self._held: list[tuple[str, Result]] = []
        self._deadlines: dict[str, float] = {}
        self._passed = ""

    def add(self, result: Result, deadline: float) -> None:
        identity = id_of(result)
        self._deadlines[identity] = deadline
        heapq.heappush(self._held, (identity, result))

    def next_deadline(self) -> float:
        return min(self._deadlines.values(), default=math.inf)

    def release(self, oldest_in_flight: str | None, now: float) -> Iterator[tuple[Result, bool]]:
        """Each result that may go on, and whether it is late: behind a frame that has already gone."""
        overdue = max((identity for identity, deadline in self._deadlines.items() if deadline <= now), default="")
        while self._held:
            identity, result = self._held[0]
            waits = oldest_in_flight is not None and identity > max(oldest_in_flight, overdue, self._passed)
            if waits and len(self._held) <= MAX_HELD:
                return
            heapq.heappop(self._held)
            del self._deadlines[identity]
            late, self._passed = identity < self._passed, max(identity, self._passed)
            yield result, late
