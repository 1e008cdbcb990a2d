"""A fault that lasts: logged when it starts and when it ends, not at every try."""

import logging
import sqlite3
import time
from types import TracebackType

from pickapart.broker.connection import BrokerError

log = logging.getLogger(__name__)

REPEAT_S = 10.0
"""A fault that comes and goes is logged no more often than this."""


class Trouble:
    """`with trouble:` swallows a failure of Redis or of the disk, and keeps its cause until a block succeeds."""

    def __init__(self, who: str) -> None:
        self._who = who
        self._logged_at = -REPEAT_S
        self._logged: str | None = None
        self.problem: str | None = None

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, trace: TracebackType | None) -> bool:
        if isinstance(error, sqlite3.OperationalError):
            self.note(f"cannot write to the data folder: {error}")
        elif error is None or isinstance(error, BrokerError):
            self.note(str(error) if error else None)
        else:
            return False
        return True

    def note(self, problem: str | None) -> None:
        self.problem = problem
        if problem != self._logged and (not problem or time.monotonic() > self._logged_at + REPEAT_S):
            log.log(logging.WARNING if problem else logging.INFO, "%s: %s", self._who, problem or "working again")
            self._logged = problem
            self._logged_at = time.monotonic()
