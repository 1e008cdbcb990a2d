"""The follower of a parts feed: it tracks, counts and publishes."""

import functools
import time
from pathlib import Path
from typing import NamedTuple, get_args

from msgspec.structs import replace
from prometheus_client import CollectorRegistry, Counter, Gauge

from pickapart.config.conveyor import is_video
from pickapart.config.feed import Feed
from pickapart.config.recipe import Recipe
from pickapart.publishing import open_publishers
from pickapart.publishing.orders import order_for
from pickapart.publishing.publisher import Fate
from pickapart.recording.hooks import REMEMBERED_S, Follower
from pickapart.recording.store import Store
from pickapart.records.result import Result
from pickapart.tracking.saving import decode_state, encode_state
from pickapart.tracking.tracker import Sighting, Tracker

STATE_NAME = "tracker"


class _Metrics(NamedTuple):
    counted: Counter
    picks: Counter
    subscribers: Gauge


@functools.cache
def _metrics(registry: CollectorRegistry) -> _Metrics:
    counted = "Tracked parts, each counted once"
    picks = "Pick orders, by output and by whether they were sent, unheard or expired"
    subscribers = "TCP clients, or 1 for a connected MQTT broker"
    return _Metrics(
        Counter("pickapart_parts_counted", counted, ["feed", "model"], registry=registry),
        Counter("pickapart_picks", picks, ["feed", "output", "status"], registry=registry),
        Gauge("pickapart_pick_subscribers", subscribers, ["feed", "output"], registry=registry),
    )


class PickFollower(Follower):
    """The tracker's state is stored before anything is counted or sent, so a restart repeats neither."""

    def __init__(
        self,
        name: str,
        feed: Feed,
        is_tracked: bool,
        store: Store,
        registry: CollectorRegistry,
        line: str,
        recipe: Recipe,
    ) -> None:
        self._name, self._is_tracked, self._store, self._metrics = name, is_tracked, store, _metrics(registry)
        saved = store.load_state(STATE_NAME)
        self._tracker = Tracker(recipe.calibration, decode_state(saved) if saved else None)
        self._publishers = open_publishers(name, feed.publish, line)
        self._expire_s, self._is_recording = feed.publish.expire_s, is_video(feed.source)
        self._expired: set[int | None] = set()
        """The tracks whose picks have been counted as expired, and wait for a fresh frame."""
        self._expired_until = 0.0
        self._is_saved = True
        self._unsaved: list[Result] = []
        self._report()
        if is_tracked:
            # A counter that starts at 0 lets Prometheus see its first step.
            for model, count in ({Path(file).stem: 0 for file in recipe.models} | self._tracker.state.counts).items():
                self._metrics.counted.labels(name, model).inc(count)

    def follow(self, result: Result, late: bool, age_s: float = 0) -> Result:
        if result.parts is None or (late and self._is_tracked):
            return result
        last_id = self._tracker.state.last_id
        if self._is_tracked:
            parts, counted, due = self._tracker.update(result)
            result, velocity = replace(result, parts=parts), self._tracker.velocity
        else:
            counted, due, velocity = [], self._number(result), None
        self._is_saved = False
        # A video's picks were never fresh, so their time starts here.
        deadline = time.monotonic() + self._expire_s - (0 if self._is_recording else max(age_s, 0))
        timed = [(seen, deadline - max((result.captured_at - seen.captured_at).total_seconds(), 0)) for seen in due]
        timed = self._without_stale(timed) if self._publishers else []
        self._unsaved += [_record_of(seen, result) for seen in counted]
        if counted or timed or self._tracker.state.last_id != last_id:
            self._save()
        for seen in counted:
            self._metrics.counted.labels(self._name, seen.part.model).inc()
        for publisher in self._publishers:
            for seen, until in timed:
                publisher.send(order_for(seen.part, self._name, seen.sequence, seen.captured_at, velocity), until)
        if due:
            self._report()
        return result

    def tick(self) -> None:
        for publisher in self._publishers:
            self._metrics.subscribers.labels(self._name, publisher.name).set(publisher.subscribers())
        self._report()
        if not self._is_saved:
            self._save()

    def close(self) -> None:
        for publisher in self._publishers:
            publisher.close()
        for metric in self._metrics:
            metric.remove_by_labels({"feed": self._name})  # the recorder that takes over reports them
        if not self._is_saved:
            self._save()

    def _without_stale(self, timed: list[tuple[Sighting, float]]) -> list[tuple[Sighting, float]]:
        """A part whose pick is stale may still lie there, as on a stopped belt. A fresh frame then orders it."""
        now = time.monotonic()
        stale = {seen.part.track_id for seen, deadline in timed if now > deadline}
        for track_id in stale:
            self._tracker.order_again(track_id)
        for publisher in self._publishers:
            publisher.fates["expired"] += len(stale - self._expired)
        if stale:
            self._expired = (self._expired | stale) & {track.id for track in self._tracker.state.tracks}
        return [(seen, deadline) for seen, deadline in timed if seen.part.track_id not in stale]

    def _report(self) -> None:
        now = time.monotonic()
        for publisher in self._publishers:
            if publisher.fates["expired"]:
                self._expired_until = now + REMEMBERED_S
            for fate in get_args(Fate):
                self._metrics.picks.labels(self._name, publisher.name, fate).inc(publisher.fates.pop(fate, 0))
        late = (
            f"picks are older than expire_s ({self._expire_s:g} s), and are not sent"
            if now < self._expired_until
            else None
        )
        self.problem = next((each.problem for each in self._publishers if each.problem), late)

    def _number(self, result: Result) -> list[Sighting]:
        """Untracked, every part of every frame is a new one."""
        state, parts = (
            self._tracker.state,
            sorted(result.parts or (), key=lambda part: part.pick.rank if part.pick else 0),
        )
        numbered = [replace(part, track_id=number) for number, part in enumerate(parts, state.last_id + 1)]
        state.last_id += len(parts)
        return [Sighting(part, result.sequence, result.captured_at) for part in numbered]

    def _save(self) -> None:
        self._store.save_state(STATE_NAME, encode_state(self._tracker.state), self._unsaved)
        self._is_saved, self._unsaved = True, []


def _record_of(seen: Sighting, result: Result) -> Result:
    """A counted part, as the result of the frame that last showed it."""
    page = max(result.page - (result.sequence - seen.sequence), 0)
    alone = replace(result, parts=[seen.part], unknown=None, timings_ms={})
    return replace(alone, page=page, sequence=seen.sequence, captured_at=seen.captured_at)
