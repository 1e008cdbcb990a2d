"""A feed's latest frame. All the work is done when a page asks, so a closed page causes none."""

import secrets
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import msgspec
import numpy as np

from pickapart.records.result import Result
from pickapart.viewer.pictures import PREVIEW_PX, jpeg
from pickapart.viewer.view import view_of

LEAST_INTERVAL_S = 0.2
"""Pages that ask within this time share one snapshot."""
RECENT = 3
"""Snapshots whose pixels stay, since a page may be paused on one that is no longer the newest."""
PAUSED = 2
"""And those that pages were paused on, which stay for their download."""

FetchLatest = Callable[[tuple[str, int] | None], tuple[Result, np.ndarray] | None]
"""The newest frame, or None if it has the given run and sequence or there is none."""


class Snapshot(NamedTuple):
    id: str
    result: Result
    pixels: np.ndarray
    json: bytes


class LatestFrame:
    def __init__(self, fetch: FetchLatest, recipe: str, core_share: float) -> None:
        """Large frames are shown less often, so that snapshots take at most `core_share` of one core."""
        self._fetch, self._recipe, self._core_share = fetch, recipe, core_share
        self._recent: deque[Snapshot] = deque(maxlen=RECENT)
        self._paused: deque[Snapshot] = deque(maxlen=PAUSED)
        self._due = 0.0
        self._lock = threading.Lock()

    def snapshot(self) -> Snapshot | None:
        with self._lock:
            if time.monotonic() >= self._due:
                start = time.thread_time()
                self._take()
                self._due = time.monotonic() + max(LEAST_INTERVAL_S, (time.thread_time() - start) / self._core_share)
            return self._recent[-1] if self._recent else None

    def hold(self, id: str) -> Snapshot | None:
        with self._lock:
            found = next((shot for shot in (*self._paused, *self._recent) if shot.id == id), None)
            if found and all(shot.id != id for shot in self._paused):
                self._paused.append(found)
            return found

    def _take(self) -> None:
        last = self._recent[-1].result if self._recent else None
        if frame := self._fetch((last.run or "", last.sequence) if last else None):
            result, pixels = frame
            view = view_of(secrets.token_hex(8), result, pixels, self._recipe, jpeg(pixels, PREVIEW_PX))
            self._recent.append(Snapshot(view.id, result, pixels, msgspec.json.encode(view)))
