"""What live and file feeds share: the feed's lease, kept by a thread of its own, and a frame's identity."""

import functools
import logging
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from pickapart.broker.connection import BrokerError, Server
from pickapart.broker.leases import BEAT_S, LEASE_S, note_run
from pickapart.broker.messages import Task, new_run
from pickapart.broker.outbox import Outbox
from pickapart.broker.rivals import NameClaim
from pickapart.capture.jobs import ActiveJob
from pickapart.capture.source import Source
from pickapart.config.feed import Feed
from pickapart.config.recipe import Recipe
from pickapart.faults.trouble import Trouble
from pickapart.records.errors import UsageError
from pickapart.records.frame import Frame
from pickapart.records.status import ProducerStatus

log = logging.getLogger(__name__)

GRACE_S = 10.0
"""How long a producer that is told to stop waits for its frames in flight."""

RecipeSource = Callable[[], Recipe]
"""Is asked twice a second, and gives the same object until the recipe changes."""


class Sender(ABC):
    """A context manager that serves one feed for one run.

    With `stop`, entering stands by until the feed is free or `stop` is set. Without, it raises UsageError if
    another producer serves the feed, and BrokerError if Redis does not answer. Either way it raises UsageError if
    another config uses the feed's name.
    """

    live: bool

    def __init__(
        self,
        server: Server,
        name: str,
        feed: Feed,
        folder: Path,
        stop: threading.Event | None = None,
        source: Source | None = None,
        recipe: RecipeSource | None = None,
    ) -> None:
        """Without a `recipe`, the feed's is read from its files."""
        self.name, self.feed, self.run = name, feed, new_run()
        """It changes if a run turns up whose name sorts later, as after the clock was set back."""
        self._server = server
        self.halt = threading.Event()
        """Set when no more frames are wanted: `stop` is set, or another producer has taken the feed."""
        self.displaced = False
        self._stop, self._source = stop, source or Source()
        self._recipe = recipe or functools.cache(feed.recipe)
        self._outbox = Outbox(server, name, feed, self._recipe())
        self._jobs = ActiveJob(server, name)
        self._source.colour = self._jobs.needs_colour(self._recipe())
        self._claim = NameClaim(server, name, "producer", feed, folder)
        self._trouble = Trouble(f"feed {name}")
        self._holdup = Trouble(f"feed {name}")
        """Why frames cannot be sent, though Redis answers."""
        self._disk = Trouble(f"feed {name}")
        self._resubmitted = 0
        self._leaving = threading.Event()
        self._keeper = threading.Thread(target=self._guarded, args=(self._keep,), daemon=True)
        # Apart from all else, since a large frame on a slow link holds the others up for longer than a lease.
        self._beater = threading.Thread(target=self._guarded, args=(self._beat,), daemon=True)
        self._failure: BaseException | None = None

    def __enter__(self) -> Self:
        if self._stop is None:
            self._take_lease()
        else:
            self._stand_by(self._stop)
        if not self.halt.is_set():
            self._keeper.start()
            self._beater.start()
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if self._keeper.ident:
            try:
                self._drain(patient=error is None and self._stop is not None)
            finally:
                self._leaving.set()
                self._keeper.join()
                self._beater.join()
                self._outbox.close()
                self._outbox.lease.release()
                if not self.displaced:
                    self._claim.release()
        if self._failure:
            raise self._failure

    @abstractmethod
    def _tend(self, beat: bool) -> None:
        """One round of the keeper's thread, which waits a moment. `beat` is true twice a second."""

    @abstractmethod
    def _all_stored(self) -> bool: ...

    def _task(self, frame: Frame, run: str, sequence: int, key: str | None = None) -> Task:
        age_s = 0 if key else max(time.time() - frame.captured_at.timestamp(), 0)
        return Task(
            frame=replace(frame, feed=self.name, run=run, sequence=sequence, source=as_text(frame.source)),
            key=key,
            accepted_at=self._outbox.lease.now() - age_s,
            recipe=self._outbox.made_by.recipe,
            made_by=self._outbox.made_by,
            timeout_s=self.feed.timeout_s,
        )

    def _renew(self) -> bool:
        held = self._source.held
        problem = self._disk.problem or self._holdup.problem or self._trouble.problem or self._source.problem
        status = ProducerStatus(
            live=self.live,
            problem=problem and as_text(problem),
            reconnects=self._source.reconnects,
            resubmitted=self._resubmitted,
            passed_over={as_text(suffix): count for suffix, count in self._source.passed_over.items()},
            held=held and as_text(held),
        )
        if self._claim.is_contested() or not self._outbox.lease.renew(status):
            return False
        self._claim.renew()
        return True

    def _refresh(self) -> None:
        """What the lease's holder must keep right in Redis."""
        while (newest := note_run(self._server, self.name, self.run)) > self.run:
            self._begin_run(new_run(after=newest))
        with suppress(BrokerError):  # a full Redis refuses it now, and gets it with the next frame
            self._use_recipe()

    def _use_recipe(self) -> None:
        recipe = self._recipe()
        self._source.colour = self._jobs.needs_colour(recipe)
        self._outbox.use(self._jobs.active(recipe))

    def _begin_run(self, run: str) -> None:
        self.run = run

    def _take_lease(self) -> None:
        deadline = time.monotonic() + LEASE_S + BEAT_S  # a killed producer's lease has run out by then
        while not self._renew():
            if time.monotonic() > deadline and not self._claim.is_contested():
                raise UsageError(f"another producer serves the feed {self.name}")
            time.sleep(BEAT_S)
        self._refresh()

    def _stand_by(self, stop: threading.Event) -> None:
        while not stop.is_set():
            with self._trouble:
                if self._renew():
                    self._holdup.note(None)
                    self._refresh()
                    return
                self._holdup.note("another producer serves it; standing by")
            stop.wait(BEAT_S)
        self.halt.set()

    def _guarded(self, loop: Callable[[], None]) -> None:
        try:
            loop()
        except BaseException as error:
            self._failure = error
        finally:
            self._leaving.set()
            self.halt.set()

    def _beat(self) -> None:
        while not self._leaving.is_set():
            with suppress(BrokerError):  # the keeper reports it
                self.displaced = not self._renew()
            if self.displaced:
                log.warning("feed %s: another producer has taken over", self.name)
                return
            self._leaving.wait(BEAT_S)

    def _keep(self) -> None:
        due = 0.0
        while not self._leaving.is_set():
            if self._stop and self._stop.is_set():
                self.halt.set()
            with self._trouble:
                if beat := time.monotonic() >= due:
                    due = time.monotonic() + BEAT_S
                    self._refresh()
                    self._outbox.tidy()
                self._tend(beat)
            if self._trouble.problem:
                self._leaving.wait(BEAT_S)

    def _drain(self, patient: bool) -> None:
        """Wait until all is stored: for as long as it takes if patient, but only GRACE_S once told to stop."""
        deadline = time.monotonic() + GRACE_S
        while self._keeper.is_alive() and not self._all_stored() and time.monotonic() < deadline:
            time.sleep(0.01)
            if patient and not self.halt.is_set():
                deadline = time.monotonic() + GRACE_S


def as_text(name: str) -> str:
    """A file's name need not be UTF-8, and Python keeps its stray bytes in a form that cannot be stored."""
    return name.encode(errors="backslashreplace").decode()


class Pace:
    """Spaces frames at a rate. After a stall it goes on at that rate, and does not rush to catch up."""

    def __init__(self, rate: float | None) -> None:
        self._period = 1 / rate if rate else 0.0
        self._due = 0.0

    def wait(self, stop: threading.Event) -> None:
        now = time.monotonic()
        if now < self._due:
            stop.wait(self._due - now)
        self._due = (self._due if now < self._due + self._period else now) + self._period
