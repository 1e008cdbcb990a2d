"""Only a frame's own fault fails it."""

import gc
import threading
import weakref

import msgspec
import pytest
from msgspec.structs import replace

from pickapart.broker import messages
from pickapart.broker.frames import publish_recipe
from pickapart.config import recipe as recipes
from pickapart.config.feed import Feed
from pickapart.records.errors import PickapartError, UsageError
from pickapart.stages.workbench import Workbench
from pickapart.stages.worker import Worker
from support.programs import PICKAPART
from support.rig import numbers_in
from support.service import Process, wait_until
from support.stand_in import StandIn


def send_files(rig):
    rig.add_files(range(4))
    producer = rig.produce()
    wait_until(lambda: rig.status().in_flight == 4)
    return producer


def assert_a_fit_worker_does_all(rig, producer):
    rig.work(), rig.record(), producer.result()
    assert numbers_in(rig.results()) == [0, 1, 2, 3]
    assert not rig.metrics.registry.get_sample_value("pickapart_retries_total", {"feed": "files"})


def test_a_worker_that_cannot_write_its_cache_hands_the_job_back_says_why_and_leaves(rig):
    producer = send_files(rig)
    worker = rig.start("worker", "segmentation", "--redis", rig.url, env={"XDG_CACHE_HOME": str(rig.path)})
    assert worker.wait() == 1
    assert "XDG_CACHE_HOME" in worker.output and "Traceback" not in worker.output
    assert "handed its job back" in rig.status().warning
    assert rig.metrics.registry.get_sample_value("pickapart_feed_warning", {"feed": "files"}) == 1
    assert (rig.overview().depths["segmentation"], rig.overview().workers["segmentation"]) == (4, 0)
    assert_a_fit_worker_does_all(rig, producer)


@pytest.mark.parametrize("lack", ["version", "job", "format", "weights", "disk"])
def test_a_worker_that_is_behind_or_broken_does_the_same(rig, monkeypatch, lack):
    analyser, recipe = StandIn(rig.folder), rig.config.feeds["files"].recipe()
    with monkeypatch.context() as ahead:
        if lack in ("version", "job"):
            ahead.setattr(recipes, "product_version", lambda: "999.0")
        if lack == "job":
            ahead.setattr(messages, "pack", lambda call: with_new_outlines(msgspec.to_builtins(call)))
        changes = {"format": {"version": 999}, "weights": {"weights": "others"}}.get(lack, {})
        ahead.setattr(Feed, "recipe", lambda _: replace(recipe, **changes))
        send_files(rig)
    if lack == "disk":
        analyser.steps.segment = lambda _: open("/dev/full/kernel.nbc", "wb")  # noqa: PTH123, SIM115
    worker = Worker(rig.server, "segmentation", make=lambda _: analyser)
    with pytest.raises(PickapartError, match=r"handed its job back and left: .*(upgrade it|weights|kernel\.nbc)"):
        worker.work(threading.Event())
    jobs = rig.client.lrange("rq:queue:segmentation", 0, -1)
    assert [rig.client.hmget(b"rq:job:" + job, "status", "retries_left") for job in jobs] == [[b"queued", b"2"]] * 4


@pytest.mark.parametrize("lack", ["version", "weights"])
def test_jobs_that_another_installation_s_producer_left_behind_end_no_worker(rig, monkeypatch, lack):
    recipe = rig.config.feeds["files"].recipe()
    with monkeypatch.context() as other:
        other.setattr("pickapart.capture.sender.GRACE_S", 0)
        if lack == "version":
            other.setattr(recipes, "product_version", lambda: "999.0")
        else:
            other.setattr(Feed, "recipe", lambda _: replace(recipe, weights="others"))
        send_files(rig).stop()
    rig.client.delete("none", *rig.client.keys("pickapart:sender:*"))  # rather than wait for it to run out
    assert_a_fit_worker_does_all(rig, rig.produce())
    assert {result.made_by for result in rig.results()} == {recipe.made_by()}


def with_new_outlines(call):
    call[2][0]["outlines"] = {"type": "Future"}
    return msgspec.msgpack.encode(call)


def test_a_recipe_that_workers_cannot_use_fails_no_file_and_ends_no_worker(rig):
    def refuse(_):
        raise UsageError("model key.png: the file is damaged")

    producer = send_files(rig)
    worker = rig.in_thread(Worker(rig.server, "segmentation", make=refuse).work)
    assert "key.png" in wait_until(lambda: rig.status().warning)
    worker.stop()
    assert_a_fit_worker_does_all(rig, producer)


def test_a_released_worker_in_the_pool_fails_no_file(rig, released):
    producer = send_files(rig)
    rig.record()
    with Process(*released.stand_in, "worker", "segmentation", rig.url, rig.folder, env=released.env):
        assert "different versions" in wait_until(lambda: rig.status().warning)
        rig.work(), producer.result()
    assert numbers_in(rig.results()) == [0, 1, 2, 3]


def test_jobs_that_the_released_version_left_in_redis_lose_no_file(rig, released):
    rig.add_files(range(2))
    with Process(PICKAPART, "produce", rig.path, env=released.env):
        with Process(*released.stand_in, "worker", "segmentation", rig.url, rig.folder, env=released.env) as worker:
            wait_until(lambda: rig.overview().depths["fibers"] == 2)
            worker.stop()
        rig.add_files(range(2, 4))
        wait_until(lambda: rig.overview().depths["segmentation"] == 2)
    rig.client.delete("pickapart:feed:files:producer")  # rather than wait for the lease to run out
    assert_a_fit_worker_does_all(rig, rig.produce())
    assert [result.sequence for result in rig.results()] == [0, 1, 2, 3]


def test_a_worker_forgets_the_catalogues_that_no_feed_uses(rig):
    taught = weakref.WeakSet()
    bench = Workbench(rig.server, ["fibers"], lambda _: taught.add(analyser := StandIn(rig.folder)) or analyser)
    for feed, size in [("steady", 1), *(("changing", size) for size in range(2, 12))]:
        recipe = recipes.Recipe(analysis="fibers", pixel_size_um=size)
        publish_recipe(rig.server, feed, recipe)
        bench.prepare(recipe.digest())
    gc.collect()
    assert len(taught) == 3  # one for each feed, and the one from just before the last change
