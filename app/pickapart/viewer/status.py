"""What the page is told about the service, once a second."""

import time
from collections.abc import Iterable, Mapping
from typing import Literal

import msgspec
from prometheus_client import CollectorRegistry

from pickapart.config.recipe import Analysis
from pickapart.images.formats import passed_over_words
from pickapart.records.errors import UsageError
from pickapart.records.status import STAGES, FeedStatus, Overview, RecorderStatus, Stage
from pickapart.viewer.demo import DemoReport
from pickapart.viewer.keeper import Keeper
from pickapart.viewer.panel import Panel
from pickapart.viewer.pulse import FAILURES, Beat
from pickapart.viewer.shelf import Card

LATENCY_SUM = "pickapart_frame_latency_seconds_sum"
LATENCY_COUNT = "pickapart_frame_latency_seconds_count"
COUNTED = "pickapart_parts_counted_total"
INSPECTED = "pickapart_parts_inspected_total"
SECOND_STAGES: dict[Analysis, Stage] = {"parts": "matching", "fibers": "fibers"}


class State(msgspec.Struct):
    word: str
    tone: Literal["good", "idle", "warn", "bad"]
    detail: str | None = None


class FeedReport(msgspec.Struct):
    state: State
    recorder: RecorderStatus | None
    is_old: bool
    """Of its picture."""
    has_history: bool
    has_parts: bool
    passed_over: str
    latency_sum_s: float = 0
    latency_count: float = 0
    counted: dict[str, float] = {}
    """Tracked parts, each counted once, by model."""
    verdicts: dict[str, float] = {}
    """Since the recorder started."""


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
    pools: list[tuple[str, int, int, bool]]
    """Each stage, its workers, its waiting jobs, and whether a feed needs it."""
    kept: KeptReport
    demo: DemoReport | None


def state_of(feed: FeedStatus | None, analysis: Analysis, overview: Overview, beat: Beat) -> State:
    """The first cause, and not what follows from it: a pool with no worker also fills the producer's window."""
    if feed is None or feed.recorder is None:
        return State("unknown", "idle") if overview.problem else State("no recorder", "bad", "no result is stored")
    if feed.recorder.problem:
        return State("held up", "bad", feed.recorder.problem)
    empty = [stage for stage in ("segmentation", SECOND_STAGES[analysis]) if not overview.workers.get(stage)]
    no_workers = f"the {' and '.join(empty)} {'pools have' if empty[1:] else 'pool has'} no worker" if empty else None
    if feed.producer is None:
        return State("no producer", "bad", _joined("nothing is reading this feed's source", no_workers))
    if no_workers:  # a worker that is unfit stays out of its pool, and the warning says why
        return State("held up", "bad", _joined(no_workers, feed.warning))
    if beat.failures >= (FAILURES if beat.is_flowing else 1):
        which = "the latest frames" if beat.failures > 1 else "the latest frame"
        return State("failing", "bad", _joined(f"{which} failed: {beat.error}", feed.producer.problem, feed.warning))
    if feed.producer.problem:
        return State("held up", "bad", feed.producer.problem)
    if feed.warning:
        return State("needs attention", "bad", feed.warning)
    if beat.overdue_s:
        return State(
            "no results", "warn", f"{feed.in_flight:,} in flight, and none analysed for {beat.overdue_s:.0f} s"
        )
    reconnects = f"reconnects: {feed.producer.reconnects}" if feed.producer.reconnects else None
    if beat.is_flowing or feed.in_flight:
        return State("running", "good", _joined(feed.producer.held, reconnects) or None)
    if feed.producer.held:
        return State("holding files", "idle", _joined(feed.producer.held, reconnects))
    return State("waiting for frames" if feed.producer.live else "waiting for files", "idle", reconnects)


def is_old(feed: FeedStatus | None, state: State, beat: Beat) -> bool:
    """Whether the picture lags behind the source. That of a sound folder with no new file does not."""
    if beat.failures >= FAILURES:
        return True
    is_resting = state.tone == "idle" and feed is not None and feed.producer is not None and not feed.producer.live
    return not (beat.is_flowing or state.tone == "good" or is_resting)


def _joined(*causes: str | None) -> str:
    return "; ".join(filter(None, causes))


def report_feeds(
    panels: Mapping[str, Panel], overview: Overview, registry: CollectorRegistry
) -> list[tuple[str, FeedReport]]:
    reports = {}
    for name, panel in panels.items():
        feed = overview.feeds.get(name)
        beat = panel.pulse.read(feed)
        state = state_of(feed, panel.analysis, overview, beat)
        reports[name] = FeedReport(
            state,
            feed.recorder if feed else None,
            is_old=is_old(feed, state, beat),
            has_history=panel.folder is not None,
            has_parts=panel.has_parts,
            passed_over=passed_over_words(feed.producer.passed_over) if feed and feed.producer else "",
        )
    for metric in registry.restricted_registry([LATENCY_SUM, LATENCY_COUNT, COUNTED, INSPECTED]).collect():
        for sample in metric.samples:
            if (report := reports.get(sample.labels["feed"])) is None:
                continue
            if sample.name == COUNTED:
                report.counted[sample.labels["model"]] = sample.value
            elif sample.name == INSPECTED:
                verdict = sample.labels["verdict"]
                report.verdicts[verdict] = report.verdicts.get(verdict, 0) + sample.value
            elif sample.name == LATENCY_SUM:
                report.latency_sum_s = sample.value
            else:
                report.latency_count = sample.value
    return list(reports.items())


def report_pools(panels: Iterable[Panel], overview: Overview) -> list[tuple[str, int, int, bool]]:
    needed = {"segmentation", *(SECOND_STAGES[panel.analysis] for panel in panels)}
    return [(stage, overview.workers.get(stage, 0), overview.depths.get(stage, 0), stage in needed) for stage in STAGES]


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
