"""What the page is told about the service, once a second."""

import time
from collections.abc import Iterable
from typing import Literal

import msgspec
from prometheus_client import CollectorRegistry

from pickapart.records.errors import UsageError
from pickapart.records.status import FeedStatus, Overview, RecorderStatus
from pickapart.viewer.keeper import Keeper
from pickapart.viewer.shelf import Card

LATENCY_SUM = "pickapart_frame_latency_seconds_sum"
LATENCY_COUNT = "pickapart_frame_latency_seconds_count"
COUNTED = "pickapart_parts_counted_total"


class State(msgspec.Struct):
    word: str
    tone: Literal["good", "idle", "bad"]
    detail: str | None = None


class FeedReport(msgspec.Struct):
    state: State
    recorder: RecorderStatus | None
    latency_sum_s: float = 0
    latency_count: float = 0
    counted: dict[str, float] = {}
    """Tracked parts, each counted once, by model."""


class KeptReport(msgspec.Struct):
    frames: list[Card] = []
    bytes: int = 0
    cap_bytes: int = 0
    problem: str | None = None


class Report(msgspec.Struct, kw_only=True):
    now: float = msgspec.field(default_factory=time.time)
    problem: str | None
    low_confidence: float
    feeds: list[tuple[str, FeedReport]]
    pools: list[tuple[str, int, int]]
    """Each stage, its workers and its waiting jobs."""
    kept: KeptReport


def state_of(feed: FeedStatus | None, overview: Overview) -> State:
    if feed is None or feed.recorder is None:
        return State("unknown", "idle")
    if feed.recorder.problem:
        return State("held up", "bad", feed.recorder.problem)
    if feed.producer is None:
        return State("no producer", "bad", "nothing is reading this feed's source")
    if feed.producer.problem:
        return State("held up", "bad", feed.producer.problem)
    if feed.warning:
        return State("needs attention", "bad", feed.warning)
    unserved = [stage for stage, depth in overview.depths.items() if depth and not overview.workers.get(stage)]
    if unserved and feed.in_flight and not feed.recorder.rate:
        return State("held up", "bad", f"the {unserved[0]} stage has no worker")
    reconnects = f"reconnects: {feed.producer.reconnects}" if feed.producer.reconnects else None
    if feed.recorder.rate or feed.in_flight:
        return State("running", "good", reconnects)
    return State("waiting for frames" if feed.producer.live else "waiting for files", "idle", reconnects)


def report_feeds(names: Iterable[str], overview: Overview, registry: CollectorRegistry) -> list[tuple[str, FeedReport]]:
    reports = {}
    for name in names:
        feed = overview.feeds.get(name)
        reports[name] = FeedReport(state_of(feed, overview), feed.recorder if feed else None)
    for metric in registry.restricted_registry([LATENCY_SUM, LATENCY_COUNT, COUNTED]).collect():
        for sample in metric.samples:
            if (report := reports.get(sample.labels["feed"])) is None:
                continue
            if sample.name == COUNTED:
                report.counted[sample.labels["model"]] = sample.value
            elif sample.name == LATENCY_SUM:
                report.latency_sum_s = sample.value
            else:
                report.latency_count = sample.value
    return list(reports.items())


def report_kept(keepers: Iterable[Keeper]) -> KeptReport:
    report = KeptReport()
    for keeper in keepers:
        report.cap_bytes += keeper.shelf.cap_bytes
        report.problem = report.problem or keeper.problem
        try:
            cards, size = keeper.shelf.contents()
        except (OSError, UsageError) as error:
            report.problem = str(error)
        else:
            report.frames += cards
            report.bytes += size
    report.frames.sort(key=lambda card: card.id, reverse=True)
    return report
