from contextlib import closing
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from pickapart.capture.live import WINDOW_FULL
from pickapart.recording.store import Store
from pickapart.records.result import Result
from pickapart.records.status import FeedStatus, Overview, ProducerStatus, RecorderStatus
from pickapart.viewer import pulse
from pickapart.viewer.pulse import Beat, Pulse
from pickapart.viewer.status import is_old, state_of

CAMERA, FOLDER, IDLE = ProducerStatus(live=True), ProducerStatus(live=False), RecorderStatus()
FLOWING, STILL = Beat(is_flowing=True), Beat()
POOLS = {"segmentation": 1, "matching": 1, "fibers": 1}


def feed_with(producer=CAMERA, recorder=IDLE, in_flight=0):
    return FeedStatus(producer=producer, recorder=recorder, in_flight=in_flight, in_flight_bytes=0)


@pytest.mark.parametrize(
    ("feed", "beat", "word", "detail", "old"),
    [
        (feed_with(), FLOWING, "running", None, False),
        (feed_with(in_flight=1), STILL, "running", None, False),
        (feed_with(in_flight=5), Beat(overdue_s=9), "no results", "5 in flight, and none analysed for 9 s", True),
        (feed_with(), STILL, "waiting for frames", None, True),
        (feed_with(recorder=RecorderStatus(problem="the disk is full")), STILL, "held up", "the disk is full", True),
        (feed_with(ProducerStatus(live=True, problem="reconnecting")), STILL, "held up", "reconnecting", True),
        (feed_with(ProducerStatus(live=True, problem=WINDOW_FULL)), FLOWING, "held up", WINDOW_FULL, False),
        (feed_with(ProducerStatus(live=False, reconnects=2)), STILL, "waiting for files", "reconnects: 2", False),
        (feed_with(ProducerStatus(live=False, held="a.tif")), STILL, "holding files", "a.tif", False),
        (feed_with(ProducerStatus(live=False, held="a.tif")), FLOWING, "running", "a.tif", False),
        (feed_with(None), STILL, "no producer", "nothing is reading this feed's source", True),
        (feed_with(recorder=None), STILL, "no recorder", "no result is stored", True),
        (feed_with(), Beat(True, failures=1, error="cut"), "running", None, False),
        (feed_with(), Beat(True, failures=3, error="cut"), "failing", "the latest frames failed: cut", True),
        (feed_with(FOLDER), Beat(failures=1, error="cut"), "failing", "the latest frame failed: cut", True),
    ],
)
def test_a_feeds_state_names_what_holds_it_up(feed, beat, word, detail, old):
    state = state_of(feed, "parts", Overview(workers=POOLS), beat)
    assert (state.word, state.detail, is_old(feed, state, beat)) == (word, detail, old)


@pytest.mark.parametrize("problem", [None, f"dropping frames: {WINDOW_FULL}"])
@pytest.mark.parametrize("in_flight", [0, 128])
@pytest.mark.parametrize(("analysis", "pool"), [("parts", "matching"), ("fibers", "fibers")])
def test_each_feed_names_its_own_empty_pool_whatever_follows_from_it(analysis, pool, in_flight, problem):
    feed = feed_with(ProducerStatus(live=True, problem=problem), in_flight=in_flight)
    overview = Overview(workers={"segmentation": 1}, depths={"matching": 9, "fibers": 9})
    assert state_of(feed, analysis, overview, STILL).detail == f"the {pool} pool has no worker"
    others_dead = Overview(workers={"segmentation": 1, pool: 1}, depths={"matching": 9, "fibers": 9})
    assert state_of(feed_with(), analysis, others_dead, FLOWING).word == "running"


def result(status, sequence=0):
    return Result(source="a", run="r", sequence=sequence, status=status, error=status, captured_at=datetime.now(UTC))


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=100.0)
    monkeypatch.setattr(pulse, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


@pytest.mark.parametrize(
    ("gap_s", "silence_s", "flows"), [(0.1, 1, True), (0.1, 3, False), (2, 3, True), (2, 9, False)]
)
def test_a_silence_is_judged_by_the_feeds_own_pace(tmp_path, clock, gap_s, silence_s, flows):
    feed = Pulse(tmp_path)
    for _ in range(9):
        clock.now += gap_s
        feed.see(result("ok"))
    clock.now += silence_s
    feed.see(result("dropped"))
    beat = feed.read(feed_with(in_flight=3))
    assert (beat.is_flowing, beat.overdue_s) == (flows, 0 if flows else pytest.approx(silence_s))


def test_a_file_that_comes_after_an_idle_hour_is_not_overdue_until_it_has_waited(tmp_path, clock):
    feed = Pulse(tmp_path)
    feed.see(result("ok"))
    clock.now += 3600
    assert feed.read(feed_with(FOLDER, in_flight=1)).overdue_s == 0
    clock.now += 5
    assert feed.read(feed_with(FOLDER, in_flight=1)).overdue_s == 5


@pytest.mark.parametrize(
    ("statuses", "failures"), [("failed ok", 0), ("ok failed dropped failed", 2), ("failed " * 9, 3)]
)
def test_failures_in_a_row_are_known_after_a_restart(tmp_path, statuses, failures):
    with closing(Store(tmp_path)) as store:
        store.add([(None, result(status, sequence)) for sequence, status in enumerate(statuses.split())])
        recorder = RecorderStatus(**store.totals()._asdict())
    assert Pulse(tmp_path).read(feed_with(recorder=recorder)).failures == failures
