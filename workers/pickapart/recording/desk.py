"""Answers robots' commands, in a thread of its own, so that none waits for a frame or for Redis."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from pickapart.broker.requests import ProducerLink, Wish
from pickapart.config.conveyor import is_camera, is_video
from pickapart.config.feed import Feed
from pickapart.config.file import names_a_path
from pickapart.publishing.messages import Error, Message, Ok, Picks, Reason, Request, Status
from pickapart.recording.cell import Cell, Latest
from pickapart.tracking.encoder import Readings

log = logging.getLogger(__name__)

ROUND_S = 0.05
HEARTBEAT_S = 0.5
MOST_REQUESTS = 1000  # that wait for the desk; more are dropped
MOST_FINDS = 64  # that wait for a frame
SLOWEST_STREAM_S = 1.0  # between frames
SPEED_CHANGE = 0.01  # since the last status, that is worth a new one


class Desk:
    """Whoever uses the cell or a publisher holds `lock`."""

    def __init__(self, cell: Cell, feed: Feed, producer: ProducerLink | None, tell: Callable[[Message], None]) -> None:
        self._cell, self._feed, self._producer, self._tell = cell, feed, producer, tell
        self.lock, self.readings = threading.Lock(), Readings()
        self._requests: queue.Queue[Request] = queue.Queue(MOST_REQUESTS)
        self._finds: list[Request] = []
        self._told: Status | None = None
        self._heartbeat_at = 0.0
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._serve, name="desk", daemon=True)

    def open(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._stop.set()
        if self._thread.ident:
            self._thread.join()

    def hear(self, request: Request) -> None:
        if request.command.verb == "ENC" and not request.command.fault:
            self.readings.add(request.at, int(request.command.argument))
        else:
            with suppress(queue.Full):
                self._requests.put_nowait(request)

    def see(self, latest: Latest) -> None:
        """Each frame that the tracker has taken, and those that failed. The caller holds the lock."""
        cell, exposed = self._cell, self._earliest_exposure(latest)
        cell.latest = latest
        if cell.is_of_job(latest.result) and (ready := [each for each in self._finds if each.at <= exposed]):
            self._finds = [each for each in self._finds if each.at > exposed]
            answer = cell.picks(is_new_look=True)
            for request in ready:
                request.answer(answer)
        if self._thread.ident and _has_changed(self._told, status := cell.status()):
            self._announce(status)

    def _earliest_exposure(self, latest: Latest) -> float:
        """A frame that came after a FIND may have been taken before it, and still show the robot's arm.

        A camera that runs freely is timed by arrival, up to a frame late. A file is accepted well after it was saved.
        """
        source, before = self._feed.source, self._cell.latest
        if is_camera(source) and not latest.result.triggered:
            return max(before.captured if before else 0, latest.captured - SLOWEST_STREAM_S)
        if names_a_path(source) and not is_video(source):
            saved = time.monotonic() - (time.time() - latest.result.captured_at.timestamp())
            return min(saved, latest.captured - self._feed.folder.settle_s)
        return latest.captured

    def _serve(self) -> None:
        while not self._stop.is_set():
            try:
                with suppress(queue.Empty):
                    request = self._requests.get(timeout=ROUND_S)
                    with self.lock:
                        wish = self._answer(request)
                    if wish and self._producer:
                        self._producer.ask(self._cell.job, wish)
                with self.lock:
                    self._keep_time()
            except Exception:  # a fault of ours must not end all answers
                log.exception("a robot's command could not be answered")

    def _answer(self, request: Request) -> Wish | None:
        cell, (verb, argument, fault) = self._cell, request.command

        def reply(reason: Reason | None) -> None:
            ok = Ok(job=cell.job, command=verb, argument=argument)
            request.answer(Error(job=cell.job, command=verb, reason=reason) if reason else ok)

        if fault:
            reply(fault)
        elif verb == "FIND":
            if len(self._finds) < MOST_FINDS:
                self._finds.append(request)
                return "trigger"
            reply("busy")
        elif verb == "LIST":
            request.answer(cell.picks(is_new_look=False))
        elif verb == "DONE":
            reply(None if cell.mark_done(int(argument)) else "unknown-id")
        elif verb == "JOB":
            reply(None if cell.choose(argument) else "unknown-job")
            return "job"
        else:
            request.answer(cell.status())
        return None

    def _keep_time(self) -> None:
        now, cell = time.monotonic(), self._cell
        while self._finds and now > self._finds[0].at + cell.expire_s:
            self._finds.pop(0).answer(Picks(job=cell.job, status="timeout"))
        if now >= self._heartbeat_at:
            self._announce(cell.status())

    def _announce(self, status: Status) -> None:
        self._told, self._heartbeat_at = status, time.monotonic() + HEARTBEAT_S
        self._tell(status)


def _has_changed(told: Status | None, status: Status) -> bool:
    """While the speed changes, only the travel of each frame says where a part is."""
    if told is None or status.belt == "changing":
        return True
    if (told.health, told.job, told.belt, told.stretch) != (status.health, status.job, status.belt, status.stretch):
        return True
    before, now = (complex(*each.belt_velocity or ()) for each in (told, status))
    return abs(now - before) > SPEED_CHANGE * abs(before)
