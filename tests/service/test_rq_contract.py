"""rq itself reads what pickapart writes, and the other way round. These fail if an upgrade moves anything."""

import sys

import cv2
import pytest
from rq import Queue, SimpleWorker, Worker
from rq.job import Job

from pickapart.broker import rq_layout
from pickapart.broker.messages import Serializer
from pickapart.broker.queues import StageQueue
from pickapart.simulation.microscope import micrograph
from support.rig import numbers_in
from support.service import Process, wait_until

RQ = sys.executable, "-m", "rq.cli"
STOCK_WORKER = *RQ, "worker", "-w", "rq.SimpleWorker", "--serializer", "pickapart.broker.messages.Serializer"


@pytest.fixture
def queue(rig):
    """rq's view of the segmentation queue, with one frame in it."""
    rig.add_files([5])
    rig.producer = rig.produce()
    queue = Queue("segmentation", connection=rig.client, serializer=Serializer)
    wait_until(lambda: queue.count)
    return queue


def test_the_queues_have_the_names_that_autoscalers_watch():
    assert rq_layout.queue_key("matching") == "rq:queue:matching"


def test_rq_reads_a_waiting_job(queue):
    (job,) = queue.jobs
    assert (job.func_name, job.origin, job.get_status()) == ("pickapart.stages.jobs.segmentation", queue.name, "queued")
    assert (job.retries_left, job.timeout, job.result_ttl, job.enqueue_at_front_on_retry) == (2, 120, 0, True)
    assert job.args[0].frame.source.endswith("000005.png")


def test_rq_sees_a_lease_and_its_cleanup_requeues_a_job_that_pickapart_then_runs(rig, queue):
    claim = StageQueue(rig.server, "segmentation").claim()[0]
    assert queue.started_job_registry.get_job_ids(cleanup=False) == [claim.job]
    assert queue.fetch_job(claim.job).get_status() == "started"
    queue.started_job_registry.cleanup(timestamp=2**40)
    assert queue.jobs[0].retries_left == 1
    assert rig.client.hget(Job.key_for(claim.job), "data") != claim.data  # rq has compressed it
    rig.work(), rig.record(), rig.producer.result()
    assert numbers_in(rig.results()) == [5]


def test_rq_sees_a_failed_job_which_is_kept_for_an_hour_not_a_year(rig, queue):
    ours = StageQueue(rig.server, "segmentation")
    job = (claim := ours.claim()[0]).job
    ours.end(ours.refuse(claim))
    assert queue.failed_job_registry.get_job_ids() == [job]
    assert queue.fetch_job(job).is_failed
    assert 0 < rig.client.ttl(Job.key_for(job)) <= 3600


def test_rq_info_shows_queues_and_workers(rig):
    rig.work("segmentation", "fibers", "segmentation fibers")
    wait_until(lambda: Worker.count(connection=rig.client) == 3)
    assert {(*each.queue_names(), each.get_state()) for each in Worker.all(connection=rig.client)} == {
        ("segmentation", "idle"),
        ("fibers", "idle"),
        ("fibers", "segmentation", "idle"),
    }
    with Process(*RQ, "info", "--url", rig.redis.url) as info:
        assert info.wait() == 0
        assert "2 queues" in info.output and "3 workers" in info.output


def test_pickapart_counts_a_stock_worker(rig):
    SimpleWorker(["matching"], connection=rig.client).register_birth()
    assert rig.overview().workers["matching"] == 1


def test_a_stock_worker_runs_the_real_stages(rig):
    cv2.imwrite(str(rig.folder / "in" / "field.png"), micrograph(1, count=3).pixels)
    rig.configure(files="timeout_s = 600")  # a stock worker compiles within the job's time
    with Process(*STOCK_WORKER, "segmentation", "fibers", "--url", rig.redis.url):
        rig.record(), rig.produce().result()
        wait_until(lambda: not rig.client.keys("rq:job:*"))
    (result,) = rig.results()
    assert result.status == "ok" and result.fibers


@pytest.mark.parametrize(
    ("serializer", "stock"), [(Serializer, False), ("pickle", False), ("json", False), (Serializer, True)]
)
def test_a_job_that_names_another_function_is_not_run(rig, serializer, stock):
    witness = rig.folder / "made"
    queue = Queue("segmentation", connection=rig.client, serializer=serializer)
    job = queue.enqueue("os.mkdir", str(witness))
    if stock:
        rig.enter_context(Process(*STOCK_WORKER, "segmentation", "--url", rig.redis.url))
    else:
        rig.work("segmentation")
    wait_until(lambda: job.get_status() == "failed")
    assert not witness.exists()
