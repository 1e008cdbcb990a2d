"""A store that is deleted or put back from a backup, while its journal stays."""

import shutil

import pytest

from pickapart.recording.schema import STORE_FILE
from support.rig import numbers_in
from support.service import wait_until
from support.stand_in import picture_of


def delete_store(rig, name="files"):
    for path in rig.config.folder_of(name).glob(f"{STORE_FILE}*"):
        path.unlink()


def run_once(rig):
    recorder = rig.record()
    wait_until(lambda: rig.status().recorder)
    rig.produce().result(), recorder.stop()


@pytest.mark.parametrize("is_restored", [False, True])
def test_the_files_that_a_store_has_lost_are_analysed_again(rig, is_restored):
    store = rig.config.folder_of("files") / STORE_FILE
    rig.work(), rig.add_files(range(2)), run_once(rig)
    shutil.copy(store, rig.folder / "backup")
    rig.add_files(range(2, 4)), run_once(rig)
    delete_store(rig)
    if is_restored:
        shutil.copy(rig.folder / "backup", store)
    run_once(rig)
    assert numbers_in(rig.results()) == [0, 1, 2, 3]


def test_a_store_that_is_deleted_while_in_use_is_begun_again_and_that_is_said(rig):
    rig.add_files(range(3)), rig.work(), rig.record(), rig.produce(once=False)
    rig.results(count=3)
    delete_store(rig)
    assert "was removed or replaced" in wait_until(lambda: rig.status().warning)
    assert sorted(numbers_in(rig.results(count=3))) == [0, 1, 2]


def test_a_new_store_does_not_take_a_live_run_s_earlier_frames_for_dropped(rig):
    rig.work()
    recorder = rig.record("camera")
    with rig.camera() as camera:
        camera.send(picture_of(0))
        wait_until(lambda: rig.client.get(f"pickapart:settled:{camera.run}") == b"1")
        recorder.stop(), delete_store(rig, "camera")
        camera.send(picture_of(1))
        wait_until(lambda: rig.client.hget("pickapart:feed:camera:marks", camera.run) == b"2")
        rig.record("camera")
    assert numbers_in(rig.results("camera")) == [1]
