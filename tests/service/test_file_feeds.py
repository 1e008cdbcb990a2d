import os
import signal
import sqlite3
from pathlib import Path

import msgspec
import pytest
import tifffile

from pickapart.capture.producer import produce
from pickapart.capture.source import FileSource, SourceFile
from pickapart.records.result import Result
from support.rig import numbers_in
from support.service import wait_until
from support.stand_in import Cue, picture_of, pixels_of


def test_separate_processes_store_each_file_once_and_a_second_run_adds_nothing(rig):
    rig.add_files(range(20))
    rig.start("record", rig.path, "--feed", "files")
    rig.start_worker("segmentation"), rig.start_worker("fibers")
    assert rig.start("produce", rig.path, "--once").wait() == 0
    first = rig.results()
    assert numbers_in(first) == [result.sequence for result in first] == list(range(20))
    assert rig.produce().result() == 0
    assert rig.results() == first


class Backlog(FileSource):
    """Ten files of two pages. Some are offered twice, and each promises a next, but then the source hangs."""

    def __init__(self):
        self.reads = 0

    def files(self, stop, once):
        for number in sorted([*range(10), 3, 4]):
            yield SourceFile(str(number), f"{number}.png", lambda n=number: self._read(n), has_next=True)
        if not once:
            stop.wait()

    def _read(self, number):
        self.reads += 1
        return map(picture_of, (2 * number, 2 * number + 1))


def test_files_that_are_sent_together_are_each_read_and_stored_once_and_wait_for_no_other(rig, monkeypatch):
    monkeypatch.setattr("pickapart.capture.files.GATHER_S", 1000)
    source, feed, folder = Backlog(), rig.config.feeds["files"], rig.config.folder_of("files")
    rig.work(), rig.record()
    producer = rig.in_thread(lambda stop: produce(rig.server, "files", feed, source, folder, stop, False))
    results = rig.results(count=20)
    assert numbers_in(results) == [result.sequence for result in results] == list(range(20))
    producer.stop()
    rig.in_thread(lambda stop: produce(rig.server, "files", feed, source, folder, stop, True)).result()
    assert (rig.results(), source.reads) == (results, 10)


def test_a_stored_frame_leaves_nothing_in_redis(rig):
    rig.add_files(range(30))
    rig.work(), rig.record(), rig.produce().result()
    run = rig.results()[0].run
    assert not [key for key in rig.stored_keys() if run in key or key.endswith((":flight", ":bytes", ":acks"))]
    assert rig.client.xlen("pickapart:feed:files:inbox") == 0


def test_an_unreadable_file_fails_by_name_and_the_rest_go_on(rig):
    rig.add_files(range(3))
    damaged = rig.folder / "in" / "000001.png"
    damaged.write_text("no picture")
    os.utime(damaged, (1e9, 1e9))
    rig.work(), rig.record()
    assert rig.produce().result() == 1
    assert numbers_in(rig.results()) == [0, "failed", 2]
    assert "000001.png" in rig.results()[1].error


def test_a_file_whose_name_is_not_utf8_is_stored(rig):
    rig.add_files([7])
    (rig.folder / "in" / "000007.png").rename(rig.folder / "in" / os.fsdecode(b"F\xf6rderband.png"))
    rig.work(), rig.record(), rig.produce().result()
    assert numbers_in(rig.results()) == [7]


def test_a_producer_with_no_journal_repeats_no_file(rig):
    rig.add_files(range(5))
    rig.work(), rig.record(), rig.produce().result()
    rig.add_files([5])
    rig.produce(folder=rig.folder / "another-host").result()
    assert numbers_in(rig.results()) == list(range(6))


@pytest.mark.parametrize(("setting", "held"), [("window = 4", 4), ("window_mb = 0.025", 2), ("window_mb = 0.001", 1)])
def test_files_wait_when_the_window_is_full(rig, setting, held):
    rig.configure(files=setting)
    rig.add_files(range(10), side=100)
    producer = rig.produce()
    wait_until(lambda: rig.status().in_flight == held)
    rig.record()
    wait_until(lambda: rig.status().recorder)
    assert rig.status().in_flight == rig.overview().depths["segmentation"] == held
    rig.work(), producer.result()
    assert numbers_in(rig.results()) == list(range(10))


def test_files_are_sent_again_with_their_recipe_when_redis_restarts_empty(rig):
    rig.add_files(range(10))
    producer = rig.produce()
    rig.record(), rig.work("segmentation")
    wait_until(lambda: rig.overview().depths["fibers"] == 10)
    rig.redis.restart_empty()
    rig.work("fibers"), producer.result()
    assert numbers_in(rig.results()) == list(range(10))


@pytest.mark.parametrize("lost", ["pickapart:pixels:*", "pickapart:recipe:*", "rq:job:*"])
def test_what_redis_loses_uses_up_no_try(rig, lost):
    rig.add_files(range(3))
    producer = rig.produce()
    wait_until(lambda: rig.status().in_flight == 3)
    rig.client.delete(*rig.client.keys(lost))
    rig.record(), rig.work(), producer.result()
    assert numbers_in(rig.results()) == [0, 1, 2]
    assert not rig.metrics.registry.get_sample_value("pickapart_retries_total", {"feed": "files"})


def test_after_a_kill_and_an_empty_redis_pages_keep_their_ids_and_a_removed_file_fails(rig):
    rig.configure(files="window = 4")
    rig.add_files([0, 1])
    stack = rig.folder / "in" / "stack.tif"
    tifffile.imwrite(stack, [pixels_of(number) for number in range(2, 7)], photometric="minisblack")
    os.utime(stack, (1e9, 1e9))
    killed = rig.start("produce", rig.path)
    wait_until(lambda: rig.status().in_flight == 4)
    killed.stop(signal.SIGKILL)
    rig.redis.restart_empty()
    (rig.folder / "in" / "000001.png").unlink()
    rig.work(), rig.record(), rig.produce().result()
    results = rig.results()
    assert numbers_in(results) == [0, "failed", 2, 3, 4, 5, 6]
    assert [result.sequence for result in results] == list(range(7))
    assert results[1].error == "000001.png: removed or changed before it was analysed"


def test_a_second_producer_and_recorder_stand_by_and_take_over(rig, caplog):
    rig.add_files(range(3))
    rig.work()
    first = rig.record(), rig.produce(once=False)
    rig.results(count=3)
    rig.record(), rig.produce(once=False)
    wait_until(lambda: caplog.text.count("standing by") == 2)
    for each in reversed(first):
        each.stop()
    rig.add_files(range(3, 6))
    assert numbers_in(rig.results(count=6)) == list(range(6))


def test_a_full_redis_slows_the_feed_and_says_why(rig):
    rig.add_files(range(6))
    rig.configure(files="window = 3")
    producer = rig.produce()
    wait_until(lambda: rig.status().in_flight == 3)
    rig.client.config_set("maxmemory", 1)
    rig.work(), rig.record()
    assert numbers_in(rig.results(count=3)) == [0, 1, 2]  # workers start and drain, though Redis is full
    assert "is full: raise its maxmemory" in wait_until(lambda: rig.status().problem)
    rig.client.config_set("maxmemory", 0)
    producer.result()
    assert numbers_in(rig.results()) == list(range(6))


def test_a_full_disk_slows_the_feed_and_says_why(rig, monkeypatch):
    opened, connect = [], sqlite3.connect
    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", lambda *args, **kwargs: opened.append(connect(*args, **kwargs)) or opened[-1])
        rig.configure(files="window = 5")
        rig.add_files(range(40))
        rig.work(), rig.record()
    store = opened[0]
    store.execute("PRAGMA max_page_count = 1")  # SQLite then fails as it does on a full disk
    producer = rig.produce()
    assert "disk is full" in wait_until(lambda: rig.status().problem)
    assert rig.count() < 40 and rig.status().in_flight <= 5
    store.execute("PRAGMA max_page_count = 1000000")
    producer.result()
    assert numbers_in(rig.results()) == list(range(40))


def test_the_public_stream_is_in_frame_order_though_results_are_stored_on_arrival(rig):
    rig.add_files([0], Cue.WAIT), rig.add_files(range(1, 5))
    rig.work("segmentation", "fibers", "fibers"), rig.record()
    producer = rig.produce()
    assert numbers_in(rig.results(count=4)) == [1, 2, 3, 4]
    (rig.folder / "go").touch()
    producer.result()
    wait_until(lambda: rig.client.xlen("pickapart:results:files") == 5)
    entries = rig.client.xrange("pickapart:results:files")
    assert numbers_in([msgspec.json.decode(fields[b"result"], type=Result) for _, fields in entries]) == list(range(5))


def test_an_observer_can_fetch_pixels_and_its_fault_loses_nothing(rig):
    seen = []

    def observer(result, fetch):
        seen.append(int(fetch()[0, 4]))
        raise RuntimeError("a fault in the page")

    rig.add_files(range(3))
    rig.work(), rig.record(observers=[observer]), rig.produce().result()
    assert sorted(seen) == numbers_in(rig.results()) == [0, 1, 2]


def test_the_metrics_count_what_is_stored_and_each_is_documented(rig):
    rig.add_files(range(3)), rig.add_files([3], Cue.REFUSE)
    rig.work()
    recorder = rig.record()
    rig.produce().result(), rig.produce(folder=rig.folder / "no-journal").result(), recorder.stop()
    value = rig.metrics.registry.get_sample_value
    assert [value("pickapart_frames_total", {"feed": "files", "status": each}) for each in ("ok", "failed")] == [3, 1]
    assert value("pickapart_detections_total", {"feed": "files", "model": "fiber"}) == 3
    assert value("pickapart_confidence_sum", {"feed": "files"}) == pytest.approx(2.7)
    assert value("pickapart_stage_seconds_count", {"stage": "fibers"}) == 3
    assert 0 < value("pickapart_frame_latency_seconds_sum", {"feed": "files"}) < 1000  # not from the files' own time
    reference = (Path(__file__).parents[2] / "docs/reference/metrics.md").read_text()
    names = [family.name for family in rig.metrics.registry.collect() if family.name.startswith("pickapart_")]
    assert len(names) > 10 and [name for name in names if f"`{name}" not in reference] == []


def test_a_file_that_crashes_its_decoder_fails_after_three_tries_and_the_rest_go_on(rig):
    rig.work(), rig.record()
    endings = []
    for _ in range(4):
        endings.append(rig.start_stand_in("files", rig.path, "files").wait())
        rig.client.delete("pickapart:feed:files:producer")  # rather than wait for the lease to run out
    assert endings == [-signal.SIGKILL] * 3 + [0]
    assert numbers_in(rig.results()) == [0, 1, 2, "failed", 4, 5]
    assert rig.results()[3].error == "1.tif: the producer died 3 times while reading it"
