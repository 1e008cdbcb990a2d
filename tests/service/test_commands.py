"""The whole service from one command, with the real analyses."""

import csv
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import cv2
import pytest

from pickapart.config.file import load_config
from pickapart.service.supervisor import pool_sizes
from pickapart.simulation.belt import catalogue, random_scene, write_models
from pickapart.simulation.microscope import micrograph
from support.programs import PICKAPART
from support.service import children_of, fetch, needs_proc, running_service, wait_until

POOLS = "port = 0\n[pools]\nsegmentation = 1\nmatching = {}\nfibers = 1\n"
SEM = '[feeds.sem]\nsource = "fields"\nanalysis = "fibers"\nfolder.sidecar_s = 0\n'
BELT = '[feeds.belt]\nsource = "scenes"\nanalysis = "parts"\nmodels = "models"\n'


@pytest.fixture
def folder(tmp_path):
    shapes = catalogue(4)
    write_models(shapes, tmp_path / "models")
    for name, draw in (("scenes", lambda seed: random_scene(shapes, seed)), ("fields", micrograph)):
        (tmp_path / name).mkdir()
        for seed in range(2):
            cv2.imwrite(str(tmp_path / name / f"{seed}.png"), draw(seed).pixels)
    return tmp_path


def call(folder, *arguments):
    return subprocess.run([PICKAPART, *arguments], cwd=folder, capture_output=True, text=True)


def results(folder, *arguments):
    return [json.loads(line) for line in call(folder, *arguments, "--jsonl", "-").stdout.splitlines()]


def is_gone(pid):
    try:
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return True


def test_run_once_stores_the_finds_of_the_one_shot_commands_and_a_second_run_only_what_is_new(folder):
    (folder / "service.toml").write_text(POOLS.format(1) + BELT + SEM)
    assert call(folder, "run", "service.toml", "--once").returncode == 0
    stored = results(folder, "export", "service.toml")
    alone = results(folder, "parts", "scenes", "--models", "models") + results(folder, "fibers", "fields")
    assert [(each["parts"], each["fibers"]) for each in stored] == [(each["parts"], each["fibers"]) for each in alone]
    assert [bool(each["parts"] or each["fibers"]) for each in stored] == [True] * 4

    (folder / "service.toml").write_text(POOLS.format(0) + SEM + "folder.unfinished_s = 0")
    (folder / "fields" / "damaged.png").write_text("no picture")
    again = call(folder, "run", "service.toml", "--once")
    assert again.returncode == 1 and "Compiling" not in again.stdout
    assert "damaged.png" in again.stdout and "sem: 0 frames analysed, 1 failed" in again.stdout
    call(folder, "export", "service.toml", "--csv", "out.csv")
    with (folder / "out.csv").open(encoding="utf-8-sig") as sheet:
        assert len(list(csv.DictReader(sheet))) == sum(len(each["fibers"] or ()) for each in stored) + 1


@needs_proc
def test_the_supervisor_restarts_all_that_dies_outlasts_a_sweep_of_tmp_and_ctrl_c_leaves_no_process(folder):
    (folder / "service.toml").write_text(POOLS.format(0) + SEM)
    with running_service(folder / "service.toml") as service:
        counted = 'pickapart_frames_total{feed="sem",status="ok"} '
        wait_until(lambda: f"{counted}2.0" in fetch(f"{service.address}/metrics"))
        assert json.loads(fetch(f"{service.address}/healthz"))["healthy"]
        assert "another `pickapart run` is using" in call(folder, "run", "service.toml").stderr
        first = children_of(service)
        assert len(first) == 5
        for pid, command in first.items():
            os.kill(pid, signal.SIGSTOP if "fibers\0" in command else signal.SIGKILL)
        cv2.imwrite(str(folder / "fields" / "2.png"), micrograph(2).pixels)
        wait_until(lambda: "sem: 3 frames analysed" in call(folder, "status", "service.toml").stdout)
        private = Path(service.await_words(r"Redis +(\S+)")[1]).parent
        shutil.rmtree(private, ignore_errors=True)  # as a cleaner of /tmp does
        service.await_words("redis.sock was removed")
        cv2.imwrite(str(folder / "fields" / "3.png"), micrograph(3).pixels)
        wait_until(lambda: "sem: 4 frames analysed" in call(folder, "status", "service.toml").stdout)
        assert {"setup", "pixels"} <= {path.name for path in private.iterdir()}
        second = children_of(service)
        assert service.stop(signal.SIGINT) == 0
    assert len(second) == 5 and all(map(is_gone, first | second)) and not private.exists()
    status = call(folder, "status", "service.toml")
    assert status.returncode == 1 and "not running" in status.stdout


@needs_proc
def test_a_killed_supervisor_takes_its_children_along(folder):
    (folder / "service.toml").write_text("port = 0\npools = {segmentation = 0, fibers = 0}\n" + SEM)
    (too_long := folder / ("x" * 100)).mkdir()  # for the path of a socket
    with running_service(folder / "service.toml", env={"TMPDIR": str(too_long)}) as service:
        children = children_of(service)
        service.stop(signal.SIGKILL)
    wait_until(lambda: children and all(map(is_gone, children)))


def test_the_demo_says_what_it_found_and_saves_overlays(tmp_path):
    demo = call(tmp_path, "demo", "--seconds", "1", "--port", "0")
    assert demo.returncode == 0, demo.stdout + demo.stderr
    assert "parts laid down" in demo.stdout and "fibers laid down" in demo.stdout
    assert {"belt-1.png", "microscope-1.png"} <= {path.name for path in tmp_path.glob("pickapart-demo/overlays/*")}


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        (BELT.replace("scenes", "nowhere"), ["run"], "nowhere"),
        (BELT.replace('models = "models"', ""), ["run"], "feeds.belt: a parts feed needs `models`"),
        (BELT, ["export", "--jsonl", "service.toml"], "write somewhere else"),
        (BELT, ["produce"], "no Redis server is named"),
        (BELT, ["record", "--feed", "blet"], "did you mean 'belt'?"),
    ],
)
def test_a_wrong_call_is_one_line_and_status_2(folder, text, arguments, message):
    (folder / "service.toml").write_text("port = 0\n" + text)
    done = call(folder, *arguments, "service.toml")
    assert done.returncode == 2 and message in done.stderr and done.stderr.count("\n") == 1


def test_pools_follow_the_cores_and_the_feeds_unless_they_are_set(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(6), raising=False)
    (tmp_path / "service.toml").write_text(BELT)
    assert pool_sizes(load_config(tmp_path / "service.toml")) == {("segmentation", "matching"): 6}
    (tmp_path / "service.toml").write_text("pools.matching = 5\n" + BELT)
    assert pool_sizes(load_config(tmp_path / "service.toml")) == {("segmentation",): 3, ("matching",): 5}
    (tmp_path / "service.toml").write_text("pools.segmentation = 0\n" + BELT)
    assert pool_sizes(load_config(tmp_path / "service.toml")) == {("matching",): 6}
    (tmp_path / "service.toml").write_text('[feeds.lab]\nsource = "."\nanalysis = "fibers"')
    assert pool_sizes(load_config(tmp_path / "service.toml")) == {("segmentation",): 6, ("fibers",): 6}
