"""Each way in which stock rq loses, strands or delays a job."""

import signal

import pytest

from pickapart.broker.connection import BULKY_BYTES
from pickapart.broker.leases import LEASE_S
from pickapart.broker.messages import task_in
from pickapart.broker.queues import StageQueue, commit
from pickapart.stages.tray import MOST_JOBS
from pickapart.stages.workbench import Workbench
from support.rig import numbers_in
from support.service import wait_until
from support.stand_in import Cue, StandIn


def redis_time(rig):
    seconds, microseconds = rig.client.time()
    return seconds + microseconds / 1e6


def retries(rig):
    return rig.metrics.registry.get_sample_value("pickapart_retries_total", {"feed": "files"}) or 0


def start_a_slow_frame(rig):
    rig.add_files([0], Cue.WAIT)
    worker = rig.start_worker("fibers")
    rig.work("segmentation"), rig.record(), rig.produce()
    wait_until(rig.tries)
    return worker


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
def test_a_dead_workers_frame_is_redone_after_its_short_lease_despite_rqs_stale_locks(rig, fault):
    for lock in ("rq:clean_registries:fibers", "rq:clean_started_registry:fibers"):
        rig.client.set(lock, 1, ex=899)
    worker = start_a_slow_frame(rig)
    worker.send_signal(fault)
    assert all(
        end <= redis_time(rig) + LEASE_S for _, end in rig.client.zrange("rq:wip:fibers", 0, -1, withscores=True)
    )
    (rig.folder / "go").touch()
    rig.work("fibers")
    assert numbers_in(rig.results(count=1)) == [0]
    wait_until(lambda: retries(rig) == 1)
    worker.send_signal(signal.SIGCONT)  # a thawed worker commits late, and that changes nothing
    worker.stop()
    assert rig.count() == 1
    wait_until(lambda: not rig.status().in_flight and not rig.client.keys("rq:job:*"))


def test_a_slow_frame_is_not_taken_away_and_sigterm_lets_it_finish(rig):
    worker = start_a_slow_frame(rig)
    rig.work("fibers")
    worker.terminate()
    start = redis_time(rig)
    wait_until(lambda: redis_time(rig) > start + 1.5 * LEASE_S)
    (rig.folder / "go").touch()
    assert worker.wait() == 0
    assert numbers_in(rig.results(count=1)) == [0]
    assert rig.tries() == [worker.pid]


def test_sigterm_under_load_strands_no_job(rig):
    rig.configure(files="window = 300")
    rig.add_files(range(300))
    rig.work("segmentation"), rig.record()
    producer = rig.produce()
    workers = [rig.start_worker("fibers") for _ in range(3)]
    wait_until(lambda: rig.overview().workers["fibers"] == 3)
    assert [worker.stop() for worker in workers] == [0, 0, 0]
    assert not rig.stored_keys() & {"rq:wip:fibers", "rq:queue:fibers:intermediate"}
    assert rig.overview().workers["fibers"] == 0
    rig.work("fibers"), producer.result()
    assert numbers_in(rig.results()) == list(range(300))
    assert retries(rig) == 0


@pytest.mark.parametrize(
    ("cue", "stages"),
    [(Cue.CRASH, "fibers"), (Cue.HANG, "fibers"), (Cue.HANG_WITH_GIL, "fibers"), (Cue.CRASH, "segmentation fibers")],
)
def test_a_frame_that_ends_workers_is_tried_three_times_and_fails_alone(rig, cue, stages):
    rig.configure(files="timeout_s = 1" if cue == Cue.HANG else "")
    rig.add_files([0, 2]), rig.add_files([1], cue)
    if stages == "fibers":
        rig.work("segmentation")
    rig.record()
    producer = rig.produce()
    while len(rig.tries()) < 3:
        worker = rig.start_worker(stages, {"STALL_S": "1.5"} if cue == Cue.HANG_WITH_GIL else {})
        assert worker.wait() != 0
        assert cue != Cue.HANG or "feed files, frame 1" in worker.output
        for leases in rig.client.keys("rq:wip:*") if stages != "fibers" else ["rq:wip:fibers"]:
            for lease in rig.client.zrange(leases, 0, -1):
                rig.client.zadd(leases, {lease: 1}, xx=True)  # rather than wait for it to run out
    rig.work(stages)
    assert producer.result() == 1
    assert numbers_in(rig.results()) == [0, "failed", 2]
    assert rig.results()[1].error == "fibers was tried 3 times: its worker died or hung"
    assert len(rig.tries()) == 3
    assert not rig.client.keys("rq:job:*") and not rig.client.exists("rq:failed:fibers")


@pytest.mark.parametrize(
    ("cue", "tries", "error"),
    [
        (Cue.RAISE, 3, "fibers was tried 3 times: ZeroDivisionError: on cue"),
        (Cue.REFUSE, 1, "refused on cue"),
        (Cue.NOT_A_NUMBER, 1, "the result is not valid"),
    ],
)
@pytest.mark.parametrize("workers", [("segmentation", "fibers"), ("segmentation fibers",)], ids=["apart", "in one"])
def test_an_error_in_the_analysis_fails_its_frame_with_the_cause(rig, caplog, cue, tries, error, workers):
    rig.add_files([0], cue), rig.add_files([1])
    rig.work(*workers), rig.record(), rig.produce().result()
    assert numbers_in(rig.results()) == ["failed", 1]
    assert rig.results()[0].error.startswith(error)
    assert (len(rig.tries()), retries(rig)) == (tries, tries - 1)
    assert "feed files, frame 0" in caplog.text


def test_a_worker_with_both_stages_goes_straight_on_unless_another_has_only_the_second(rig):
    def handovers():
        return rig.client.hget("pickapart:tails:fibers", "files")

    def beat():
        return rig.client.hget(rig.client.keys("rq:worker:segmentation-*")[0], "last_heartbeat")

    rig.add_files(range(3))
    rig.work("segmentation fibers"), rig.record(), rig.produce().result()
    assert not handovers()
    rig.work("fibers")
    wait_until(lambda: rig.overview().workers["fibers"] == 2)
    for _ in range(2):  # the answer to the first of which it has then taken in
        wait_until(lambda before=beat(): beat() != before)  # noqa: B008
    rig.add_files(range(3, 6)), rig.produce().result()
    assert handovers() and numbers_in(rig.results()) == list(range(6))


def test_a_worker_with_both_stages_takes_what_another_has_segmented(rig):
    rig.add_files(range(3))
    producer = rig.produce()
    rig.work("segmentation")
    wait_until(lambda: rig.overview().depths["fibers"] == 3)
    rig.work("segmentation fibers"), rig.record(), producer.result()
    assert numbers_in(rig.results()) == [0, 1, 2]


@pytest.mark.parametrize("cue", [Cue.WAIT, Cue.CRASH])
def test_frames_that_were_claimed_with_a_slow_or_a_deadly_one_are_done_without_it(rig, monkeypatch, cue):
    rig.configure(files="window = 200")
    rig.add_files(range(200)), rig.add_files([40], cue)
    rig.record(), rig.produce()
    wait_until(lambda: rig.overview().depths["segmentation"] == 200)
    worker = rig.start_worker("segmentation fibers", {"TURN_S": "60"})
    wait_until(rig.tries)
    if cue == Cue.CRASH:
        worker.wait()
        leases = rig.client.zrange("rq:wip:segmentation", 0, -1)
        assert len(leases) == MOST_JOBS
        rig.client.zadd("rq:wip:segmentation", dict.fromkeys(leases, 1))  # rather than wait for them to run out
        monkeypatch.setattr(StandIn, "_obey", lambda *_: 1 / 0)
    rig.work("segmentation fibers")
    rig.results(count=199)
    (rig.folder / "go").touch()
    assert numbers_in(rig.results(count=200)) == [*range(40), 40 if cue == Cue.WAIT else "failed", *range(41, 200)]
    assert len(rig.tries()) == (1 if cue == Cue.WAIT else 3)


def test_a_job_left_between_the_wait_and_the_claim_is_done(rig):
    rig.add_files([0])
    producer = rig.produce()
    wait_until(lambda: rig.client.lpop("rq:queue:segmentation"))
    rig.work(), rig.record(), producer.result()
    assert (numbers_in(rig.results()), retries(rig)) == ([0], 0)


@pytest.mark.parametrize("is_full", [False, True])
def test_bulky_outlines_reach_the_next_stage_whole_even_if_redis_is_full_or_forgets_its_scripts(rig, is_full):
    rig.add_files([1, 3, 5])
    producer = rig.produce()
    wait_until(lambda: rig.overview().depths["segmentation"] == 3)
    rig.client.config_set("maxmemory", int(is_full))
    for stage in ("segmentation", "fibers"):
        queue, endings = StageQueue(rig.server, stage), []
        bench = Workbench(rig.server, [stage], lambda _: StandIn(rig.folder))
        for number in range(3):
            if number == 1:
                rig.client.script_flush()
            task = task_in(queue.claim(endings)[0].data)
            assert task.frame.sequence == number
            assert stage == "segmentation" or task.outlines.points.size == BULKY_BYTES
            endings = [commit(stage, task, bench.perform(task), queue.worker)]
        assert not queue.claim(endings)
    assert not rig.client.keys("pickapart:parcel:*")
    rig.client.config_set("maxmemory", 0)
    rig.record(), producer.result()
    assert numbers_in(rig.results()) == [1, 3, 5]
