"""The metrics. Results carry their timings and Redis holds the queues, so the recorder can export them all."""

import functools
import math
from collections.abc import Callable, Collection, Iterator
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, disable_created_metrics
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from pickapart.broker.messages import Delivery
from pickapart.recording.store import detections_of
from pickapart.records.result import NoCount, Status
from pickapart.records.status import FeedStatus, Overview

SECONDS = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 120)
CONFIDENCES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 1)


class Metrics:
    """Counts start at zero with the process, for every feed, so that a rate sees the first event."""

    def __init__(self, overview: Callable[[], Overview]) -> None:
        disable_created_metrics()
        self.registry = registry = CollectorRegistry()
        self._feeds: set[str] = set()
        self._frames = Counter("pickapart_frames", "Frames stored.", ["feed", "status"], registry=registry)
        self._detections = Counter(
            "pickapart_detections", "Finds, in every frame that shows them.", ["feed", "model"], registry=registry
        )
        self._uncounted = Counter(
            "pickapart_uncounted_fields", "Fields that give no count.", ["feed", "reason"], registry=registry
        )
        self._retries = Counter("pickapart_retries", "Tries of a stage beyond its first.", ["feed"], registry=registry)
        self._last_frame = Gauge(
            "pickapart_last_frame_timestamp_seconds",
            "When a frame last came from the source; until one does, when the recorder started.",
            ["feed"],
            registry=registry,
        )
        self._latency = Histogram(
            "pickapart_frame_latency_seconds",
            "From a frame's capture, or a file's acceptance, to its stored result.",
            ["feed"],
            buckets=SECONDS,
            registry=registry,
        )
        self._stages = Histogram(
            "pickapart_stage_seconds", "A stage's work on one frame.", ["stage"], buckets=SECONDS, registry=registry
        )
        self._confidence = Histogram(
            "pickapart_confidence", "Of each find.", ["feed"], buckets=CONFIDENCES, registry=registry
        )
        # Looking up a label costs more than counting, and none of these is ever removed.
        self._stored, self._detected = functools.cache(self._frames.labels), functools.cache(self._detections.labels)
        self._stage = functools.cache(self._stages.labels)
        registry.register(_RedisCollector(overview))
        ProcessCollector(registry=registry)

    def add_feed(self, feed: str, models: Collection[str]) -> None:
        """A feed with no models is one of fibers."""
        for status in get_args(Status):
            self._frames.labels(feed, status)
        for model in models or ["fiber"]:
            self._detections.labels(feed, model)
        for reason in () if models else get_args(NoCount):
            self._uncounted.labels(feed, reason)
        for metric in (self._retries, self._latency, self._confidence):
            metric.labels(feed)
        if feed not in self._feeds:
            self._feeds.add(feed)
            self._last_frame.labels(feed).set_to_current_time()

    def remove_feed(self, feed: str) -> None:
        """Or it would look like one that has fallen silent."""
        self._feeds.discard(feed)
        self._last_frame.remove_by_labels({"feed": feed})

    def count(self, feed: str, deliveries: list[Delivery], now: float) -> None:
        """Newly stored results. `now` is by Redis's clock."""
        latency, confidences = self._latency.labels(feed), self._confidence.labels(feed)
        self._last_frame.labels(feed).set_to_current_time()
        for delivery in deliveries:
            result = delivery.result
            if result.no_count:
                self._uncounted.labels(feed, result.no_count).inc()
            if delivery.retries:
                self._retries.labels(feed).inc(delivery.retries)
            if result.status != "dropped":
                latency.observe(max(now - delivery.accepted_at, 0))
            for stage, milliseconds in result.timings_ms.items():
                self._stage(stage).observe(milliseconds / 1e3)
            for model, confidence in detections_of(result):
                self._detected(feed, model).inc()
                confidences.observe(confidence)
            self._stored(feed, result.status).inc()


class _RedisCollector(Collector):
    """Asks Redis at each scrape."""

    def __init__(self, overview: Callable[[], Overview]) -> None:
        self._overview = overview

    def collect(self) -> Iterator[Metric]:
        overview = self._overview()
        yield GaugeMetricFamily("pickapart_redis_up", "Whether Redis answers.", value=overview.problem is None)
        for name, meaning, values in (
            ("queue_depth", "Jobs that wait.", overview.depths),
            ("workers", "Workers that are alive.", overview.workers),
        ):
            by_stage = GaugeMetricFamily(f"pickapart_{name}", meaning, labels=["stage"])
            for stage, value in values.items():
                by_stage.add_metric([stage], value)
            yield by_stage
        for family, name, meaning, read in _BY_FEED:
            by_feed = family(f"pickapart_{name}", meaning, labels=["feed"])
            for feed, status in overview.feeds.items():
                by_feed.add_metric([feed], float(read(status) or 0))
            yield by_feed


_BY_FEED: tuple[
    tuple[type[GaugeMetricFamily | CounterMetricFamily], str, str, Callable[[FeedStatus], float | None]], ...
] = (
    (GaugeMetricFamily, "frames_in_flight", "Frames sent and not yet stored.", lambda feed: feed.in_flight),
    (GaugeMetricFamily, "in_flight_bytes", "Their pixels.", lambda feed: feed.in_flight_bytes),
    (GaugeMetricFamily, "producer_up", "Whether a producer serves the feed.", lambda feed: feed.producer is not None),
    (
        GaugeMetricFamily,
        "feed_blocked",
        "Whether its producer or recorder has a problem.",
        lambda feed: bool(feed.problem),
    ),
    (GaugeMetricFamily, "feed_warning", "Whether its set-up needs mending.", lambda feed: bool(feed.warning)),
    (
        GaugeMetricFamily,
        "disk_days_until_full",
        "Days until the stores fill their disk, at the last day's rate.",
        lambda feed: math.inf if feed.days_until_full is None else feed.days_until_full,
    ),
    (
        CounterMetricFamily,
        "source_reconnects",
        "Times the source was opened again.",
        lambda feed: feed.producer.reconnects if feed.producer else 0,
    ),
    (
        CounterMetricFamily,
        "resubmissions",
        "Frames sent again because Redis lost them.",
        lambda feed: feed.producer.resubmitted if feed.producer else 0,
    ),
)
