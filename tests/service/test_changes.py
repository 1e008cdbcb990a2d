"""Changes to the config and the models under a running service, with the real analysis."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import cv2
import pytest

from pickapart.config.file import load_config
from pickapart.recording.store import read_results
from pickapart.records.errors import UsageError
from pickapart.service import setups
from pickapart.service.process import Duty, keep_running
from pickapart.service.push import open_feed
from pickapart.service.setups import WatchedSetups
from pickapart.service.vetting import check_outputs, check_sources
from pickapart.simulation.belt import catalogue, random_scene, write_models
from support.conveyor import Robot
from support.programs import free_port
from support.service import children_of, fetch, needs_proc, running_service, wait_until
from support.stand_in import pixels_of

SHAPES = catalogue(2)
FIRST, SECOND = SHAPES
BELT = '[feeds.belt]\nsource = "scenes"\nanalysis = "parts"\nmodels = "models"\nfolder.settle_s = 0\n'


@needs_proc
def test_children_run_on_what_was_last_checked_and_a_sound_change_is_taken_up(tmp_path):
    path, port = tmp_path / "line.toml", free_port()
    sound = f"port = 0\npools = {{segmentation = 1, matching = 1}}\n{BELT}publish = {{tcp = {port}, expire_s = 600}}\n"
    path.write_text(sound), (tmp_path / "scenes").mkdir()
    write_models({FIRST: SHAPES[FIRST]}, tmp_path / "models"), write_models(SHAPES, tmp_path / "all")
    config, model = load_config(path), (tmp_path / "all" / f"{SECOND}.png").read_bytes()
    scene = cv2.imencode(".png", random_scene({SECOND: SHAPES[SECOND]}, seed=1, count=1).pixels)[1].tobytes()

    def analyse(feed="belt", folder="scenes"):
        before = len(list(read_results(config.folder_of(feed))))
        (tmp_path / folder / f"{before}.png").write_bytes(scene)
        (result,) = wait_until(lambda: list(read_results(config.folder_of(feed)))[before:])
        assert result.status == "ok"
        return [part.model for part in result.parts]

    with running_service(path) as service:
        assert analyse() == []
        (tmp_path / "models" / f"{SECOND}.png").write_bytes(model[: len(model) // 2])
        service.await_words(f"change is refused.*{SECOND}.png")
        path.write_text(sound.replace("analysis", "analyssis"))
        service.await_words("change is refused.*did you mean 'analysis'")
        for pid, command in children_of(service).items():
            if "\0record\0" in command or "\0produce\0" in command:
                os.kill(pid, signal.SIGKILL)
        assert analyse() == []
        wait_until(lambda: 'pickapart_feed_warning{feed="belt"} 1' in fetch(f"{service.address}/metrics"))

        children = children_of(service)
        with Robot(port) as robot:
            (tmp_path / "models" / f"{SECOND}.png").write_bytes(model), (tmp_path / "more").mkdir()
            path.write_text(sound + BELT.replace("belt", "other").replace("scenes", "more"))
            assert analyse("other", "more") == [SECOND]
            wait_until(lambda: analyse() == [SECOND])
            assert wait_until(robot.lines)[0][2] == SECOND
        assert children.keys() < children_of(service).keys()

        path.write_text(sound.replace("matching = 1", "matching = 0"))
        wait_until(lambda: len(children_of(service)) == len(children) - 1)
        assert 'timestamp_seconds{feed="other"}' not in fetch(f"{service.address}/metrics")
        assert service.output.count("is started again") == 2


def test_a_change_that_fails_only_in_use_is_undone(tmp_path):
    path, port = tmp_path / "line.toml", free_port()
    text = f"port = 0\npools = {{segmentation = 0, matching = 0}}\n{BELT}publish.tcp = {port}\n"
    path.write_text(text.replace("scenes", "push")), write_models(SHAPES, tmp_path / "models")
    with running_service(path) as service:
        load_config(path).folder_of("other").write_text("a file in the place of the new feed's folder")
        path.write_text(path.read_text() + BELT.replace("belt", "other").replace("scenes", "push"))
        service.await_words("change is refused.*the recorder cannot run with it")
        wait_until(lambda: "pickapart_pick_subscribers{" in fetch(f"{service.address}/metrics"))
        with Robot(port):
            assert service.poll() is None


def test_pieces_that_run_singly_and_a_program_that_pushes_take_a_change_up_too(rig):
    def push_and_read_size():
        count = rig.count("camera")
        feed.send(pixels_of(0))
        return rig.results("camera", count + 1)[-1].pixel_size_um

    rig.add_files([0]), rig.work()
    producer, _ = rig.start("produce", rig.path), rig.start("record", rig.path)
    with open_feed(rig.path, "camera") as feed:
        assert (rig.results(count=1)[0].pixel_size_um, push_and_read_size()) == (None, None)
        rig.configure(files='method = "mst-som"', camera='pixel_size = "2um"')
        wait_until(lambda: push_and_read_size() == 2)
    producer.await_words("taken up")
    wait_until(
        lambda: rig.client.hget("pickapart:recipes", "files").decode() == rig.config.feeds["files"].recipe().digest()
    )
    rig.add_files([1])
    assert [result.made_by.method for result in rig.results(count=2)] == ["default", "mst-som"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("port = 0", "port = 1", "`port` needs a restart"),
        ('"in"', '"absent"', "no folder or video"),
        ('"push"', '"push"\npublish.topic = "a/#"', "MQTT topic"),
        ('"push"', '"push"\nmask = "absent.png"', "cannot read the mask"),
    ],
)
def test_a_bad_change_is_refused_once_and_shown_for_as_long_as_it_stands(rig, monkeypatch, old, new, cause):
    monkeypatch.setattr(setups, "LOOK_S", 0)
    said = []
    watch = WatchedSetups(rig.path, lambda config: config.feeds, (check_sources, check_outputs), said.append)
    watch.server, first = rig.server, watch.current
    rig.path.write_text(rig.path.read_text().replace(old, new))
    assert all(watch.look() is first for _ in range(4))
    assert len(said) == 1 and cause in said[0] and cause in rig.status().warning


def test_only_the_loop_whose_settings_changed_is_run_again_and_an_error_ends_all():
    starts, stop = [], threading.Event()

    def duty(name, settings):
        return Duty(settings, lambda own_stop: starts.append(name) or own_stop.wait())

    def fail(_):
        raise UsageError("a cause")

    duties = {"a": duty("a", 1), "b": duty("b", 1)}
    with ThreadPoolExecutor(1) as threads:
        running = threads.submit(keep_running, duties.copy, stop)
        wait_until(lambda: len(starts) == 2)
        duties["b"] = duty("b", 2)
        wait_until(lambda: len(starts) == 3)
        duties["c"] = Duty(1, fail)
        with pytest.raises(UsageError, match="a cause"):
            running.result()
    assert sorted(starts) == ["a", "b", "b"]
