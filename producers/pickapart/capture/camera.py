"""A live camera: drained without pause, timed by its own clock, and reopened when it is lost."""

import logging
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from pickapart.capture.source import LiveSource
from pickapart.config.conveyor import CameraSettings
from pickapart.records.errors import PickapartError, UsageError
from pickapart.records.frame import Frame
from pickapart.records.picture import Picture

STALE_S = 0.25  # a frame that has been held up for longer, here or in a driver, is passed over
HELD_FRAMES = 16
POLL_S = 0.1
RETRY_S = (0.25, 2.0)  # the first wait and the longest
CLOCK_DRIFT = 5e-4  # the most by which a camera's clock may run slow: several times a crystal's tolerance
CLOCK_JUMP_S = 60.0

log = logging.getLogger(__name__)


class CameraLost(PickapartError):
    """The camera cannot be opened or read just now."""


class Shot(NamedTuple):
    pixels: np.ndarray
    stamp_s: float | None
    """By the camera's clock, from any origin."""
    decode_s: float = 0.0


class Device(ABC):
    """One connection to a camera. Opening raises CameraLost, or UsageError for a setting that it refuses."""

    awaits_trigger = False

    @abstractmethod
    def read(self) -> Shot | None:
        """The next frame, or None if there is none yet. Raises CameraLost."""

    @abstractmethod
    def close(self) -> None: ...


class CameraClock:
    """No frame comes early, so the one that came quickest ties the camera's clock to ours, free of jitter."""

    def __init__(self) -> None:
        self._offset = 0.0
        self._stamp: float | None = None

    def delay(self, stamp_s: float | None, now: float) -> float:
        """How much longer than the quickest this frame took to come."""
        before, self._stamp = self._stamp, stamp_s
        if stamp_s is None:
            return 0.0
        if before is None or not 0 < stamp_s - before < CLOCK_JUMP_S:
            self._offset = now - stamp_s
        else:
            self._offset = min(self._offset + CLOCK_DRIFT * (stamp_s - before), now - stamp_s)
        return now - stamp_s - self._offset


class Camera(LiveSource):
    def __init__(self, name: str, settings: CameraSettings) -> None:
        self.name, self.settings = name, settings
        self._held: deque[tuple[float, Picture] | Exception] = deque(maxlen=HELD_FRAMES)
        self._arrived = threading.Event()

    @abstractmethod
    def open(self) -> Device: ...

    def frames(self, stop: threading.Event) -> Iterator[Picture]:
        done = threading.Event()
        reader = threading.Thread(target=self._keep_reading, args=(done,), name=f"camera {self.name}", daemon=True)
        reader.start()
        try:
            while not stop.is_set():
                if not self._held:
                    self._arrived.wait(POLL_S)
                    self._arrived.clear()
                elif isinstance(held := self._held.popleft(), Exception):
                    raise held
                elif time.monotonic() - held[0] < STALE_S:
                    yield held[1]
        finally:
            done.set()
            reader.join(1.0)  # it may be waiting out a dead connection

    def _keep_reading(self, done: threading.Event) -> None:
        wait_s, has_worked = RETRY_S[0], False
        while not done.is_set():
            try:
                with closing(self.open()) as device:
                    for fresh in self._fresh_frames(device, done):
                        if self.problem:
                            log.warning("%s: frames are coming%s", self.name, " again" * has_worked)
                            self.reconnects += has_worked
                        self.problem, wait_s, has_worked = None, RETRY_S[0], True
                        self._held.append(fresh)
                        self._arrived.set()
            except Exception as error:
                # A camera that has worked may refuse a setting while it starts up again.
                if not isinstance(error, (CameraLost, UsageError) if has_worked else CameraLost):
                    self._held.append(error)
                    return
                if self.problem != f"reconnecting: {error}":
                    log.warning("%s: %s; reconnecting", self.name, error)
                self.problem = f"reconnecting: {error}"
            done.wait(wait_s)
            wait_s = min(2 * wait_s, RETRY_S[1])

    def _fresh_frames(self, device: Device, done: threading.Event) -> Iterator[tuple[float, Picture]]:
        """Each with its capture time on the monotonic clock."""
        clock, last_fresh = CameraClock(), time.monotonic()
        while not done.is_set():
            shot, now = device.read(), time.monotonic()
            if shot is None and device.awaits_trigger:
                last_fresh = now
            if shot and (delay_s := clock.delay(shot.stamp_s, now)) < STALE_S:
                last_fresh = now
                captured_at = datetime.fromtimestamp(time.time() - delay_s - self.settings.latency_s, UTC)
                timings = {"decode": round(shot.decode_s * 1e3, 3)}
                frame = Frame(source=self.name, captured_at=captured_at, timings_ms=timings)
                yield now - delay_s, Picture(frame, shot.pixels)
            elif now - last_fresh > self.settings.timeout_s:
                raise CameraLost(f"no {'fresh ' * bool(shot)}frame has come for {self.settings.timeout_s:g} s")
