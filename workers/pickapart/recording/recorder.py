"""The recorder of one feed: store, count, acknowledge, and then pass on in order."""

import contextlib
import functools
import logging
import math
import threading
import time
from collections import deque
from collections.abc import Sequence
from pathlib import Path

from pickapart.broker.connection import BrokerError, Server
from pickapart.broker.frames import fetch_packed_recipe, fetch_pixels, offer_recipe
from pickapart.broker.inbox import BATCH, Inbox
from pickapart.broker.leases import BEAT_S, note_run
from pickapart.broker.messages import Delivery, describe, id_of
from pickapart.broker.requests import ProducerLink
from pickapart.broker.rivals import NameClaim
from pickapart.broker.warnings import warning
from pickapart.config.feed import Feed
from pickapart.config.file import PUSH
from pickapart.config.recipe import Recipe
from pickapart.faults.trouble import Trouble
from pickapart.recording.followers import open_followers
from pickapart.recording.gaps import fill_gaps
from pickapart.recording.hooks import Faults, Follower, Observer
from pickapart.recording.metrics import Metrics
from pickapart.recording.ordering import Reorderer
from pickapart.recording.schema import STORE_FILE
from pickapart.recording.store import Store
from pickapart.recording.upkeep import Upkeep
from pickapart.records.status import RecorderStatus
from pickapart.records.wire import pack

log = logging.getLogger(__name__)

FILE_REORDER_S = 600.0
"""No robot waits for a file's results, so they wait for an earlier one through all its tries."""
BACKLOG, GATHER_S = 32, 0.02
"""With this many frames in flight, results gather for this long: they are late already, and a batch costs less."""
RATE_BEATS = 10
"""The rate in the status is taken over this many beats."""


class Recorder:
    def __init__(
        self,
        server: Server,
        name: str,
        feed: Feed,
        folder: Path,
        metrics: Metrics,
        observers: Sequence[Observer] = (),
        recipe: Recipe | None = None,
        picture_bytes: int = 0,
    ) -> None:
        """Without a `recipe`, the feed's is read from its files. `picture_bytes` may go to pictures of parts."""
        self._picture_bytes = picture_bytes
        self.use(recipe or feed.recipe())
        self._server, self._name, self._feed = server, name, feed
        self._metrics, self._observers = metrics, observers
        self._inbox, self._store, self._order = Inbox(server, name), Store(folder), Reorderer()
        self._claim = NameClaim(server, name, "recorder", feed, folder)
        self._followers: list[Follower] | None = None
        """None while standing by, as is the next."""
        self._upkeep: Upkeep | None = None
        self._in_flight: list[str] = []
        self._trouble, self._standby = Trouble(f"recorder of {name}"), Trouble(f"recorder of {name}")
        self._hooks = Faults(f"recorder of {name}")
        self._accepted_at: dict[str, float] = {}
        """Of the results that wait to be passed on."""
        self._history: deque[tuple[float, int]] = deque(maxlen=RATE_BEATS)
        self._last_frame_at: float | None = None
        self.turned_at = time.monotonic()
        """When its loop last came round."""

    def use(self, recipe: Recipe) -> None:
        """The feed's recipe as it now is. Any thread may call this."""
        self._recipe, self._made_by = recipe, recipe.made_by()

    @property
    def problem(self) -> str | None:
        upkeep = self._upkeep
        problems = self._trouble.problem, self._hooks.problem, *(each.problem for each in self._followers or ())
        return next(filter(None, problems), upkeep.trouble.problem if upkeep else None)

    def record(self, stop: threading.Event) -> None:
        """Until `stop` is set. Outlasts any failure of Redis or the disk: what is not stored is not acknowledged.

        Raises UsageError if another config uses the feed's name.
        """
        due = 0.0
        try:
            while not stop.is_set():
                self.turned_at = time.monotonic()
                with self._trouble:
                    if self.turned_at >= due:
                        due = self.turned_at + BEAT_S
                        self._beat()
                    if self._followers is not None:
                        self._take_results(until=min(due, self._order.next_deadline()))
                if self._trouble.problem or self._followers is None:
                    stop.wait(BEAT_S)
            with self._trouble:
                if self._followers is not None:
                    self._take_results(until=0)
                    self._audit()
        finally:
            if self._followers is not None:
                self._claim.release()
            self._stand_down()
            self._inbox.lease.release()
            self._store.close()

    def _beat(self) -> None:
        for follower in self._followers or ():
            with self._hooks.guard("tending the pick outputs"):
                follower.use(self._recipe)
                follower.tick()
        if self._store.is_gone():
            self._start_afresh()
        if self._claim.is_contested():
            self._stand_down()
            return
        note_run(self._server, self._name, self._store.newest_run())
        if not self._inbox.lease.renew(self._status(), self._store.holdings()):
            self._stand_down()
            self._standby.note("another recorder serves the feed; standing by")
            return
        self._standby.note(None)
        self._claim.renew()
        if self._feed.source == PUSH:  # the program that pushes has checked no models, so it takes ours
            offer_recipe(self._server, self._name, self._recipe, self._made_by.recipe)
        if self._followers is None:
            self._store.skip_to(self._inbox.settled())
            line, producer = self._claim.origin.store, ProducerLink(self._server, self._name)
            self._followers = open_followers(
                self._name,
                self._feed,
                self._store,
                self._metrics.registry,
                line,
                self._recipe,
                producer,
                self._picture_bytes,
            )
            self._upkeep = Upkeep(self._store.folder, self._feed.keep_days, f"recorder of {self._name}")
        self._audit()

    def _start_afresh(self) -> None:
        words = f"{self._store.folder / STORE_FILE} was removed or replaced while in use"
        self._server.call(*warning(self._name, words))
        log.warning("%s", words)
        self._claim.release()
        self._stand_down()
        self._store.close()
        self._store = Store(self._store.folder)
        self._claim = NameClaim(self._server, self._name, "recorder", self._feed, self._store.folder)

    def _audit(self) -> None:
        audit = self._inbox.audit()
        self._in_flight = sorted(audit.in_flight)
        fill_gaps(self._name, self._made_by, self._store, audit, self._keep)
        for run in audit.marks:
            self._inbox.settle(run, self._store.settled(run))
        for first in range(0, len(audit.stuck), BATCH):
            self._store_and_acknowledge([], audit.stuck[first : first + BATCH])

    def _take_results(self, until: float) -> None:
        entries, deliveries = self._inbox.read(until - time.monotonic())
        self._store_and_acknowledge(entries, deliveries)
        self._pass_on(time.monotonic())
        if len(self._in_flight) >= BACKLOG and len(entries) < BACKLOG:
            time.sleep(GATHER_S)

    def _store_and_acknowledge(self, entries: list[bytes], deliveries: list[Delivery]) -> None:
        if deliveries:
            self._keep(deliveries)
            self._in_flight = self._inbox.acknowledge(entries, deliveries, self._store.holdings())

    def _keep(self, deliveries: list[Delivery]) -> None:
        for digest in {each.result.made_by.recipe for each in deliveries if each.result.made_by}:
            if not self._store.has_recipe(digest):
                self._keep_recipe(digest, self._recipe)
        added = self._store.add([(each.key, each.result) for each in deliveries])
        new = [each for each, is_new in zip(deliveries, added, strict=True) if is_new]
        if new:
            self._metrics.count(self._name, new, self._inbox.lease.now())
            self._last_frame_at = time.time()
        for each in new:
            result = each.result
            self._accepted_at[id_of(result)] = each.accepted_at
            self._order.add(result, time.monotonic() + (FILE_REORDER_S if each.key else self._feed.reorder_s))
            if result.status == "failed":
                log.warning("%s failed: %s", describe(result), result.error)
            for observer in (*self._observers, *(follower.glimpse for follower in self._followers or ())):
                with self._hooks.guard("the page"):
                    observer(result, functools.partial(fetch_pixels, self._server, id_of(result)))

    def _keep_recipe(self, digest: str, own: Recipe) -> None:
        if packed := fetch_packed_recipe(self._server, digest) or (digest == own.digest() and pack(own)):
            self._store.add_recipe(digest, packed)

    def _pass_on(self, now: float) -> None:
        stored, followed = [], []
        for result, late in self._order.release(self._in_flight, now):
            stored.append(result)
            age_s = self._inbox.lease.now() - self._accepted_at.pop(id_of(result))
            for follower in self._followers or ():
                with self._hooks.guard("tracking or publishing", is_proof=result.status == "ok" and not late):
                    result = follower.follow(result, late, age_s)
            followed.append(result)
        if results := stored:
            with self._hooks.guard("tracking or publishing", is_proof=False):
                for follower in self._followers or ():
                    follower.flush()
                results = followed  # ids that could not be stored must not get out
            self._inbox.publish(results)

    def _stand_down(self) -> None:
        with contextlib.suppress(BrokerError):
            self._pass_on(math.inf)
        for follower in self._followers or ():
            with self._hooks.guard("tending the pick outputs"):
                follower.close()
        if self._upkeep:
            self._upkeep.close()
        self._followers = self._upkeep = None

    def _status(self) -> RecorderStatus:
        frames, detections, uncounted = self._store.totals()
        now, count = time.monotonic(), sum(frames.values()) - frames.get("dropped", 0)
        then, before = self._history[0] if self._history else (-math.inf, count)
        self._history.append((now, count))
        return RecorderStatus(
            frames=frames,
            detections=detections,
            uncounted=uncounted,
            rate=(count - before) / (now - then),
            last_frame_at=self._last_frame_at,
            free_bytes=self._upkeep.free_bytes if self._upkeep else None,
            growth_bytes_a_day=self._upkeep.growth_bytes_a_day if self._upkeep else 0,
            problem=self.problem,
        )
