"""Two configs with one feed name on one Redis. True standbys are in the tests of file feeds and of faults."""

import shutil
import socket

import pytest
from msgspec.structs import replace

from pickapart.broker import rivals
from pickapart.broker.rivals import Origin
from pickapart.capture.adapters import open_source
from pickapart.capture.producer import produce
from pickapart.config.feed import Feed
from pickapart.config.file import load_config
from pickapart.recording.recorder import Recorder
from pickapart.recording.store import read_totals
from pickapart.records.errors import UsageError
from pickapart.service.push import open_feed
from support.rig import numbers_in
from support.service import wait_until

REFUSAL = "another config on .* uses the feed name"


@pytest.fixture
def twin(rig, tmp_path_factory, monkeypatch):
    """A copy of a running line's whole folder."""
    monkeypatch.setattr(rivals, "PATIENCE_S", 0.2)
    rig.add_files(range(2)), rig.work(), rig.record("camera")
    rig.recorder, rig.producer = rig.record(), rig.produce(once=False)
    rig.results(count=2)
    return shutil.copytree(rig.folder, tmp_path_factory.mktemp("twin") / "line") / rig.path.name


def record(rig, config):
    return rig.in_thread(
        Recorder(rig.server, "files", config.feeds["files"], config.folder_of("files"), rig.metrics).record
    )


def assert_refused(rig, future):
    with pytest.raises(UsageError, match=REFUSAL):
        future.result()
    future.result = lambda: None  # the rig asks again when it ends


def test_the_second_config_s_pieces_are_refused_and_the_first_goes_on(rig, twin):
    config = load_config(twin)
    feed, folder = config.feeds["files"], config.folder_of("files")
    service = rig.start("run", twin)
    assert_refused(rig, record(rig, config))
    with pytest.raises(UsageError, match=REFUSAL), open_feed(twin, "camera"):
        pass
    rig.producer.stop()  # the feed is still the first config's
    assert_refused(
        rig, rig.in_thread(lambda stop: produce(rig.server, "files", feed, open_source(feed), folder, stop, False))
    )
    assert service.wait() == 2 and service.await_words(REFUSAL)
    rig.add_files([2]), rig.produce().result()
    assert numbers_in(rig.results()) == [0, 1, 2]


def test_the_second_does_not_take_over_while_the_first_s_recorder_is_away_but_may_follow_it(rig, twin):
    config = load_config(twin)
    rig.recorder.stop(), rig.add_files([2])
    rig.client.delete("pickapart:feed:files:origin-recorder")  # rather than wait for it to run out
    assert_refused(rig, record(rig, config))
    assert read_totals(config.folder_of("files")).frames == {"ok": 2}
    recorder = rig.record()
    rig.results(count=3), rig.producer.stop(), recorder.stop()
    wait_until(lambda: not rig.client.keys("pickapart:feed:files:origin-*"))
    record(rig, config)
    wait_until(lambda: rig.status().recorder)


@pytest.mark.parametrize(
    ("here", "there", "is_rival"),
    [
        ("/mnt/sem", "/shares/sem", False),
        ("rtsp://a:b@cam1/live", "rtsp://c:d@cam1/live", False),
        ("rtsp://cam1/live", "rtsp://cam2/live", True),
        ("camera:0", "camera:0", True),
        ("camera:0", "/mnt/sem", True),
    ],
)
def test_a_producer_on_another_machine_stands_by_only_if_it_can_have_the_same_source(tmp_path, here, there, is_rival):
    ours, theirs = (Origin.of(Feed(source=each, analysis="parts"), tmp_path, "producer") for each in (here, there))
    assert ours.differs_from(replace(theirs, host=f"not-{socket.gethostname()}")) == is_rival
    recorder = Origin.of(Feed(source=here, analysis="parts"), tmp_path, "recorder")
    assert not ours.differs_from(replace(recorder, host="elsewhere"))
    assert ":b@" not in repr(ours)
