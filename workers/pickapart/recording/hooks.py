"""The two ways to plug into a recorder. Both are called in the feed's own thread, and must return quickly."""

import contextlib
import time
from collections.abc import Callable, Iterator

import numpy as np

from pickapart.config.recipe import Recipe
from pickapart.faults.trouble import Trouble
from pickapart.records.result import Result

REMEMBERED_S = 10.0
"""A fault that only some frames meet, such as those with a pick, is reported for this long after each."""

Observer = Callable[[Result, Callable[[], np.ndarray | None]], None]
"""Sees each newly stored result, in order of arrival. During the call, the second argument fetches its pixels."""


class Follower:
    """Gets stored results in frame order, on their way to the public stream: dropped and failed ones too.

    Followers exist only while their recorder holds the feed's lease. They keep state with `Store.save_state`.
    """

    problem: str | None = None
    """Why it cannot do all its work just now."""

    def glimpse(self, result: Result, fetch: Callable[[], np.ndarray | None]) -> None:
        """As an observer: before `follow`, while the frame's pixels can still be fetched."""

    def follow(self, result: Result, late: bool, age_s: float = 0) -> Result:
        """The result for the next follower. `late` says that a later frame has already gone by.

        `age_s` counts from a live frame's capture, or a file's acceptance.
        """
        return result

    def flush(self) -> None:
        """What `follow` has given since the last call is about to go on the public stream."""

    def use(self, recipe: Recipe) -> None:
        """The feed's recipe as it now is, before each `tick`. It is the same object until it changes."""

    def tick(self) -> None:
        """Called about twice a second, whether or not frames come."""

    def close(self) -> None:
        """The recorder stops or stands by. The store is still open."""


class Faults:
    """Keeps a hook's fault from the store, and in the status until the same call has worked again."""

    def __init__(self, who: str) -> None:
        self._trouble = Trouble(who)
        self._faults: dict[str, tuple[str, float]] = {}

    @property
    def problem(self) -> str | None:
        return self._trouble.problem

    @contextlib.contextmanager
    def guard(self, what: str, is_proof: bool = True) -> Iterator[None]:
        """A call that is no proof, such as one for a dropped frame, clears no fault."""
        try:
            yield
        except Exception as error:
            self._faults[what] = f"{what} failed: {type(error).__name__}: {error}", time.monotonic() + REMEMBERED_S
        else:
            if not (is_proof and what in self._faults and time.monotonic() >= self._faults[what][1]):
                return
            del self._faults[what]
        self._trouble.note(next((words for words, _ in self._faults.values()), None))
