"""Putting results back in frame order, without waiting long for one that is stuck."""

import heapq
import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence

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

    def release(self, in_flight: Sequence[str], now: float) -> Iterator[tuple[Result, bool]]:
        """Each result that may go on, and whether it is late: behind a frame that has already gone.

        `in_flight` is sorted. A frame that has been overtaken is not waited for again.
        """
        overdue = max((identity for identity, deadline in self._deadlines.items() if deadline <= now), default="")
        while self._held:
            identity, result = self._held[0]
            awaited = bisect_left(in_flight, identity) > bisect_right(in_flight, self._passed)
            if awaited and identity > overdue and len(self._held) <= MAX_HELD:
                return
            heapq.heappop(self._held)
            del self._deadlines[identity]
            late, self._passed = identity < self._passed, max(identity, self._passed)
            yield result, late
