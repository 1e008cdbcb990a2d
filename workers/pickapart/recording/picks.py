"""The follower of a parts feed: it tracks, judges, counts and publishes."""

import functools
import time
from collections.abc import Callable
from typing import NamedTuple, get_args

import numpy as np
from msgspec.structs import replace
from prometheus_client import CollectorRegistry, Counter, Gauge

from pickapart.broker.requests import ProducerLink
from pickapart.config.conveyor import is_video
from pickapart.config.feed import Feed
from pickapart.config.jobs import model_names
from pickapart.config.recipe import Recipe
from pickapart.publishing import open_publishers
from pickapart.publishing.messages import Again, Finding, Gone, Message
from pickapart.publishing.publisher import Fate
from pickapart.recording.album import Album
from pickapart.recording.cell import Cell, Latest
from pickapart.recording.desk import Desk
from pickapart.recording.hooks import REMEMBERED_S, Follower
from pickapart.recording.ledger import Ledger
from pickapart.recording.store import Store
from pickapart.recording.yields import yields_in
from pickapart.records.picking import PickOrder
from pickapart.records.result import Result
from pickapart.tracking import offers
from pickapart.tracking.tracker import IN_DOUBT
from pickapart.tracking.tracks import Track


class _Metrics(NamedTuple):
    counted: Counter
    doubts: Counter
    picks: Counter
    subscribers: Gauge


class _Offer(NamedTuple):
    order: PickOrder
    deadline: float
    is_news: bool


@functools.cache
def _metrics(registry: CollectorRegistry) -> _Metrics:
    counted = "Tracked parts, each counted once"
    doubts = "Frames in which like parts at an even pitch left the belt's travel in doubt"
    picks = "Pick orders, by output and by whether they were sent, unheard or expired"
    subscribers = "TCP clients, or 1 for a connected MQTT broker"
    return _Metrics(
        Counter("pickapart_parts_counted", counted, ["feed", "model"], registry=registry),
        Counter("pickapart_tracking_doubts", doubts, ["feed"], registry=registry),
        Counter("pickapart_picks", picks, ["feed", "output", "status"], registry=registry),
        Gauge("pickapart_pick_subscribers", subscribers, ["feed", "output"], registry=registry),
    )


class PickFollower(Follower):
    """The tracker's state is stored before anything is sent, so a restart repeats neither a pick nor an id."""

    def __init__(
        self,
        name: str,
        feed: Feed,
        is_tracked: bool,
        store: Store,
        registry: CollectorRegistry,
        line: str,
        recipe: Recipe,
        producer: ProducerLink | None,
        picture_bytes: int,
    ) -> None:
        self._name, self._is_tracked, self._metrics, self._producer = name, is_tracked, _metrics(registry), producer
        self._ledger = Ledger(store)
        self._cell = Cell(name, self._ledger, recipe, is_tracked, feed.publish)
        self._album, self._yields = Album(store.folder, picture_bytes, self._ledger.state.last_id), yields_in(registry)
        self._recipe: Recipe | None = None
        self._take_up(recipe)
        self._desk = Desk(self._cell, feed, producer, self._tell)
        self._publishers = open_publishers(name, feed.publish, line, self._desk.hear)
        self._is_recording, self._expired_until = is_video(feed.source), 0.0
        self._report()
        if is_tracked:
            # A counter that starts at 0 lets Prometheus see its first step.
            self._metrics.doubts.labels(name)
            for model, count in (dict.fromkeys(model_names(recipe), 0) | self._ledger.state.counts).items():
                self._metrics.counted.labels(name, model).inc(count)
        if self._publishers:
            self._desk.open()
        self._state_job()

    def glimpse(self, result: Result, fetch: Callable[[], np.ndarray | None]) -> None:
        self._album.glimpse(result, fetch)

    def follow(self, result: Result, late: bool, age_s: float = 0) -> Result:
        if late and (self._is_tracked or result.parts is None):
            self._album.assign(result)  # its parts have no ids, so their pictures go
            return result
        # A video's picks were never fresh, so their time starts here.
        captured = time.monotonic() - (0 if self._is_recording else max(age_s, 0))
        with self._desk.lock:
            if result.parts is not None:
                result = self._track(result, captured)
            self._desk.see(Latest(result, captured))
        self._album.assign(result)
        return result

    def flush(self) -> None:
        with self._desk.lock:
            if self._ledger.is_urgent:
                self._ledger.save()

    def use(self, recipe: Recipe) -> None:
        with self._desk.lock:
            self._cell.use(recipe)
            self._take_up(recipe)

    def tick(self) -> None:
        with self._desk.lock:
            for publisher in self._publishers:
                self._metrics.subscribers.labels(self._name, publisher.name).set(publisher.subscribers())
            self._report()
            if not self._ledger.is_saved:
                self._ledger.save()
        self._state_job()
        self._album.save()

    def close(self) -> None:
        self._desk.close()
        for publisher in self._publishers:
            publisher.close()
        for metric in (*self._metrics, *self._yields):
            metric.remove_by_labels({"feed": self._name})  # the recorder that takes over reports them
        self._ledger.close()
        self._album.save()

    def _take_up(self, recipe: Recipe) -> None:
        if recipe is not self._recipe:
            self._recipe, settings = recipe, recipe.inspection
            self._is_inspecting = settings.is_on
            if settings.is_on:
                models = model_names(recipe) if settings.tolerance else settings.tolerances
                self._yields.start(self._name, models)

    def _track(self, stored: Result, captured: float) -> Result:
        ledger, last_id, result = self._ledger, self._ledger.state.last_id, stored
        if result.encoder is None and (count := self._desk.readings.at(captured)) is not None:
            result = replace(result, encoder=count)
        cell = self._cell
        update = cell.tracker.update(result)
        findings: list[Finding] = [cell.verdict_on(track) for track in update.judged]
        findings += cell.foreign_objects(result) if self._is_inspecting else []
        wanted = [track for track in update.due if self._publishers and cell.is_wanted(track)]
        due = [track for track in wanted if cell.may_offer(track, track.outlook)]
        made = [offer for track in due if (offer := self._offer(track, result, captured))]
        ledger.note_parts(update.counted + update.withdrawn + update.judged)
        ledger.note_parts(update.ended, ended=True)
        if update.result != stored:
            ledger.note_result(update.result)
        ledger.is_saved = False
        ledger.is_urgent |= bool(findings) or ledger.state.last_id != last_id
        if (ledger.is_urgent and self._publishers) or ledger.is_overdue:  # else `flush` saves a whole batch at once
            ledger.save()
        for track in update.counted:
            self._metrics.counted.labels(self._name, track.voted.part.model).inc()
        if IN_DOUBT in update.result.notes:
            self._metrics.doubts.labels(self._name).inc()
        for finding in findings:
            self._yields.add(finding)
            for publisher in self._publishers:
                publisher.report(finding, time.monotonic() + cell.expire_s)
        for track in update.withdrawn:
            self._tell(Gone(job=self._cell.job, id=track.id))
        for order, deadline, is_news in made:
            for publisher in self._publishers:
                publisher.send(order, deadline) if is_news else publisher.tell(Again(job=order.job, pick=order))
        if due:
            self._report()
        return update.result

    def _offer(self, track: Track, result: Result, captured: float) -> _Offer | None:
        """A part whose pick is stale may still lie there, as on a stopped belt. A fresh frame then offers it."""
        order = self._cell.order_for(track, track.outlook)
        deadline = captured + self._cell.expire_s - max((result.captured_at - order.captured_at).total_seconds(), 0)
        if time.monotonic() <= deadline:
            offer = _Offer(order, deadline, offers.is_news(track))
            offers.note_sent(track, to_all=True)
        elif track.offer.state == "expired":
            return None
        else:
            offer, track.offer.state = None, "expired"
            for publisher in self._publishers:
                publisher.fates["expired"] += 1
        self._ledger.note_parts([track])
        return offer

    def _tell(self, message: Message) -> None:
        for publisher in self._publishers:
            publisher.tell(message)

    def _state_job(self) -> None:
        if self._producer and self._cell.has_jobs:
            self._producer.ask(self._cell.job)

    def _report(self) -> None:
        now = time.monotonic()
        for publisher in self._publishers:
            if publisher.fates["expired"]:
                self._expired_until = now + REMEMBERED_S
            for fate in get_args(Fate):
                self._metrics.picks.labels(self._name, publisher.name, fate).inc(publisher.fates.pop(fate, 0))
        late = f"picks are older than expire_s ({self._cell.expire_s:g} s), and are not sent"
        problems = *(each.problem for each in self._publishers), late if now < self._expired_until else None
        self.problem = next(filter(None, problems), None)
