"""Around an embedded server, pixels stay out of Redis, and all else is as it would be."""

import sys

import pytest

from pickapart.broker import lockers, outbox
from pickapart.broker.frames import latest_pixels
from pickapart.capture.producer import produce
from pickapart.capture.source import FileSource, SourceFile
from pickapart.records.errors import FrameError
from support.rig import numbers_in
from support.service import wait_until
from support.stand_in import picture_of

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such memory")

SIDE = 200


class Film(FileSource):
    """Of 100 frames and a damaged end. It stalls after the 60th until the folder has a file `go`."""

    def __init__(self, folder):
        self._go = folder / "go"

    def files(self, stop, once):
        yield SourceFile("film", "film", self._read)

    def _read(self):
        for number in range(100):
            wait_until(lambda number=number: number < 60 or self._go.exists())
            yield picture_of(number, side=SIDE)
        raise FrameError("cut short")


def test_a_film_s_frames_all_arrive_in_order_though_it_stalls_and_some_find_no_locker(rig, monkeypatch):
    monkeypatch.setattr(lockers, "LOCKERS", 50)
    monkeypatch.setattr(outbox, "SPARE_S", 0)
    memory, feed, folder = rig.share_memory() / lockers.LINK, rig.config.feeds["files"], rig.config.folder_of("files")
    producer = rig.in_thread(lambda stop: produce(rig.server, "files", feed, Film(rig.folder), folder, stop, True))
    rig.callback((rig.folder / "go").touch)
    wait_until(lambda: rig.status().in_flight == 60)
    assert [len(rig.client.keys(f"pickapart:{kind}:*")) for kind in ("ticket", "pixels")] == [50, 10]
    assert rig.status().in_flight_bytes == pytest.approx(60 * SIDE**2, abs=1000)
    rig.work("segmentation fibers"), rig.record(), (rig.folder / "go").touch()
    assert producer.result() == 1
    assert numbers_in(rig.results()) == [*range(100), "failed"]
    assert [each.sequence for each in rig.results()] == list(range(101))
    _, sequence, pixels = latest_pixels(rig.server, "files")
    assert pixels[0, 4] == sequence == 99
    assert not rig.client.keys("pickapart:ticket:*") and not rig.status().in_flight_bytes
    assert memory.stat().st_blocks * 512 < 2 * SIDE**2 + 50 * lockers.LABEL_BYTES


def test_live_frames_outlast_their_producer_and_the_next_one_s(rig, monkeypatch):
    monkeypatch.setattr("pickapart.capture.sender.GRACE_S", 0)
    rig.share_memory(), rig.configure(camera="max_age_s = 1000")
    for numbers in range(3), range(3, 6):
        with rig.camera() as camera:
            assert all(camera.send(picture_of(number)) for number in numbers)
    assert not rig.client.keys("pickapart:pixels:*")
    seen = []
    rig.work(), rig.record("camera", [lambda _, fetch: seen.append(fetch()[0, 4])])
    assert numbers_in(rig.results("camera", 6)) == list(range(6))
    wait_until(lambda: sorted(seen) == list(range(6)))
