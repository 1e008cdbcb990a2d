"""The two ways to plug into a recorder. Both are called in the feed's own thread, and must return quickly."""

from collections.abc import Callable

import numpy as np

from pickapart.records.result import Result

Observer = Callable[[Result, Callable[[], np.ndarray | None]], None]
"""Sees each newly stored result, in order of arrival. During the call, the second argument fetches its pixels."""


class Follower:
    """Gets stored results in frame order, on their way to the public stream: dropped and failed ones too.

    Followers exist only while their recorder holds the feed's lease. They keep state with `Store.save_state`.
    """

    def follow(self, result: Result, late: bool) -> Result:
        """The result for the next follower. `late` says that a later frame has already gone by."""
        return result

    def tick(self) -> None:
        """Called about twice a second, whether or not frames come."""

    def close(self) -> None:
        """The recorder stops or stands by. The store is still open."""
