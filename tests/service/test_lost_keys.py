"""Any of our keys may vanish, by eviction or by hand. No frame then stays in flight."""

import pytest

from pickapart.service.checks import check_config
from support.rig import numbers_in
from support.service import wait_until
from support.stand_in import Cue, picture_of

SIDE = 100


def assert_all_is_stored_and_nothing_is_left(rig, producer, count):
    producer.result()
    assert numbers_in(rig.results()) == list(range(count))
    wait_until(lambda: not rig.client.keys("rq:job:*") and not rig.client.keys("pickapart:pixels:*"))
    wait_until(lambda: rig.status().in_flight == rig.status().in_flight_bytes == 0)


@pytest.mark.parametrize(
    ("lost", "stages_done"),
    [
        ("rq:queue:segmentation", 0),
        ("rq:queue:fibers", 1),
        ("pickapart:feed:files:inbox", 2),
        ("pickapart:feed:files:flight", 0),
        ("pickapart:feed:files:flight", 2),
        ("pickapart:feed:files:bytes", 0),
    ],
)
def test_files_are_all_stored_whichever_key_is_lost(rig, lost, stages_done):
    rig.configure(files="window_mb = 0.035")  # three frames
    rig.add_files(range(6), side=SIDE)
    producer, stages = rig.produce(), ["segmentation", "fibers", "done"]
    for stage in stages[:stages_done]:
        rig.work(stage)
    wait_until(lambda: rig.client.hvals("pickapart:feed:files:flight") == [stages[stages_done].encode()] * 3)
    assert rig.client.delete(lost)
    rig.record(), rig.work()
    assert_all_is_stored_and_nothing_is_left(rig, producer, 6)


def test_a_dead_workers_frame_is_redone_though_its_lease_is_lost(rig):
    rig.add_files([0], Cue.WAIT)
    worker, producer = rig.start_worker("fibers"), rig.produce()
    rig.work("segmentation")
    wait_until(rig.tries)
    worker.kill(), rig.client.delete("rq:wip:fibers"), (rig.folder / "go").touch()
    rig.record(), rig.work("fibers")
    assert_all_is_stored_and_nothing_is_left(rig, producer, 1)


def test_a_live_frame_whose_result_is_lost_is_stored_as_dropped(rig):
    rig.work()
    with rig.camera() as camera:
        camera.send(picture_of(0))
        wait_until(lambda: rig.client.delete("pickapart:feed:camera:inbox"))
        camera.send(picture_of(1))
        rig.record("camera")
        assert numbers_in(rig.results("camera", 2)) == ["dropped", 1]


def test_check_names_a_server_that_evicts(rig):
    assert next(check_config(rig.config)).is_ok
    rig.client.config_set("maxmemory-policy", "allkeys-lru")
    finding = next(check_config(rig.config))
    assert not finding.is_ok and "allkeys-lru" in finding.words and "noeviction" in finding.words
