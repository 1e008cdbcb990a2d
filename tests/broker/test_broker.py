"""Each step of a frame through the broker, with no threads: on a real server, and on fakeredis."""

import hashlib
from contextlib import closing
from datetime import UTC, datetime

import fakeredis
import numpy as np
import pytest
from msgspec.structs import replace

from pickapart.broker import frames, keys, rq_layout
from pickapart.broker.connection import Server
from pickapart.broker.inbox import Inbox
from pickapart.broker.leases import Lease, note_run
from pickapart.broker.messages import Holdings, Task, id_of, task_in
from pickapart.broker.outbox import Outbox, Outgoing
from pickapart.broker.queues import Onward, StageQueue, commit
from pickapart.broker.scripts import SOURCES
from pickapart.config.feed import Feed
from pickapart.config.recipe import Recipe
from pickapart.records.frame import Frame
from pickapart.records.result import result_of
from pickapart.records.wire import pack
from support.service import RedisServer

RECIPE, RUN, HOLDINGS = Recipe(analysis="fibers"), "20270101T000000000000-0a", Holdings("store", 1)
PIXELS = np.arange(256, dtype=np.uint8).reshape(16, 16)


class FakeServer(Server):
    """fakeredis cannot read a script's first line, `#!lua flags=allow-oom`, so it gets each without that."""

    def __init__(self):
        super().__init__(fakeredis.FakeRedis(server=fakeredis.FakeServer(), protocol=2).connection_pool)
        self._bodies = {hashlib.sha1(source.encode()).hexdigest(): source.partition("\n")[2] for source in SOURCES}

    def send(self, *commands, **options):
        sent = [("EVAL", self._bodies[each[1]], *each[2:]) if each[0] == "EVALSHA" else each for each in commands]
        return super().send(*sent, **options)


@pytest.fixture(scope="module")
def real():
    with RedisServer() as redis:
        yield redis


@pytest.fixture(params=["real", "fakeredis"])
def server(request):
    if request.param == "real":
        server = request.getfixturevalue("real").server
        server.send(("FLUSHALL",), ("SCRIPT", "FLUSH"))
        yield server
    else:
        with closing(FakeServer()) as server:
            yield server


def outbox_of(server, feed="a", **settings):
    return Outbox(server, feed, Feed(source="push", analysis="fibers", **settings), RECIPE)


def task_of(sequence, feed="a", is_live=False):
    frame = Frame(source="x", feed=feed, run=RUN + feed, sequence=sequence, captured_at=datetime.now(UTC))
    return Task(frame=frame, key=None if is_live else f"file{sequence}", accepted_at=0, recipe="", timeout_s=9)


def send(outbox, *tasks):
    return outbox.submit([Outgoing(task, PIXELS) for task in tasks])


def finished(queue, claim, **fields):
    task = task_in(claim.data)
    return commit(claim.stage, task, task.delivery(result_of(task.frame, "ok", **fields)), queue.worker)


def test_a_frame_passes_both_stages_and_its_acknowledgement_frees_it(server):
    outbox, inbox, task = outbox_of(server), Inbox(server, "a"), task_of(0)
    first, second = StageQueue(server, "segmentation"), StageQueue(server, "fibers")
    assert send(outbox, task)
    sent = task_in(first.claim()[0].data)
    assert frames.fetch_recipe(server, sent.recipe) == RECIPE
    assert (frames.fetch_pixels(server, id_of(sent.frame)) == PIXELS).all()
    first.leave(commit("segmentation", sent, Onward("fibers", sent), first.worker))
    second.leave(finished(second, second.claim()[0]))
    entries, deliveries = inbox.read(0)
    assert [each.key for each in deliveries] == ["file0"]
    assert inbox.acknowledge(entries, deliveries, HOLDINGS) == []
    assert outbox.take_acks(0.01) == {id_of(task.frame): "ok"}
    assert frames.fetch_pixels(server, id_of(task.frame)) is None and not outbox.accounted_for()
    assert (frames.latest_pixels(server, "a")[2] == PIXELS).all()


@pytest.mark.parametrize("limit", [{"window": 2}, {"window_mb": 2.5 * len(pack(PIXELS)) / 1e6}])
def test_a_full_window_refuses_a_frame_and_one_sent_twice_takes_one_place(server, limit):
    outbox = outbox_of(server, **limit)
    assert [send(outbox, task_of(number)) for number in (0, 0, 1, 2)] == [1, 1, 1, 0]
    assert server.call("LLEN", rq_layout.queue_key("segmentation")) == 2
    assert frames.fetch_pixels(server, id_of(task_of(2).frame)) is None


def test_a_feed_does_not_wait_behind_another_s_flood(server):
    for feed, count in ("a", 6), ("b", 2):
        for number in range(count):
            send(outbox_of(server, feed), task_of(number, feed))
    queue = StageQueue(server, "segmentation")
    order = "".join(task_in(queue.claim()[0].data).frame.feed for _ in range(8))
    assert order.count("b") == 2 and order.endswith("aaa")


def test_only_fresh_frames_of_files_are_claimed_together_and_only_of_a_backlog(server):
    outbox, queue = outbox_of(server), StageQueue(server, "segmentation")
    assert send(outbox, *map(task_of, range(6))) == 6
    send(outbox, task_of(6, is_live=True)), send(outbox, *map(task_of, range(7, 40)))
    first = queue.claim(most=4)
    turns = [first, queue.claim([queue.retry(first[0], "fault")], 4), *(queue.claim(most=4) for _ in range(3))]
    sequences = [[task_in(claim.data).frame.sequence for claim in claims] for claims in turns]
    assert sequences == [[0, 1, 2, 3], [0], [4, 5], [6], [7, 8, 9, 10]]
    assert [len(queue.claim(most=99)) for _ in range(7)] == [14, 7, 3, 2, 1, 1, 1]


def test_of_two_workers_that_finish_one_frame_the_first_counts(server):
    send(outbox_of(server), task_of(0))
    slow, quick = StageQueue(server, "segmentation"), StageQueue(server, "segmentation")
    claim = slow.claim()[0]
    slow.leave(slow.hand_back(claim))
    quick.leave(finished(quick, quick.claim()[0], notes=("quick",)))
    slow.leave(finished(slow, claim, notes=("slow",)))
    assert [each.result.notes for each in Inbox(server, "a").read(0)[1]] == [("quick",)]


def test_a_job_that_is_out_of_tries_is_failed_with_its_last_cause(server):
    send(outbox_of(server), task_of(0))
    queue = StageQueue(server, "segmentation")
    for attempt in range(rq_layout.TRIES):
        claim = queue.claim()[0]
        assert claim.retries == attempt
        queue.leave(queue.retry(claim, f"fault {attempt}"))
    (stuck,) = Inbox(server, "a").audit().stuck
    assert stuck.result.status == "failed" and stuck.result.error.endswith(f"fault {attempt}")


def test_only_a_live_frame_is_dropped_for_its_age(server):
    outbox = outbox_of(server, max_age_s=1e-6)
    send(outbox, task_of(0)), send(outbox, task_of(1, is_live=True))
    audit = Inbox(server, "a").audit()
    assert [(each.result.sequence, each.result.status) for each in audit.stuck] == [(1, "dropped")]
    assert len(audit.in_flight) == 2


def test_the_audit_queues_a_job_again_that_has_vanished_from_its_queue(server):
    send(outbox_of(server), task_of(7))
    server.call("DEL", rq_layout.queue_key("segmentation"))
    assert not Inbox(server, "a").audit().stuck
    assert task_in(StageQueue(server, "segmentation").claim()[0].data).frame.sequence == 7


def test_a_lease_has_one_holder_until_that_one_releases_it(server):
    one, other = (Lease(server, keys.PRODUCER.format("a")) for _ in range(2))
    assert [lease.renew(HOLDINGS) for lease in (one, other, one)] == [True, False, True]
    other.release()
    assert not other.renew(HOLDINGS)
    one.release()
    assert other.renew(HOLDINGS)


def test_the_newest_run_and_the_recipes_in_use_are_known_to_all(server):
    assert [note_run(server, "a", run) for run in (RUN, RUN.replace("2027", "2026"))] == [RUN, RUN]
    other = replace(RECIPE, method="mst-som")
    for feed, recipe in ("a", RECIPE), ("b", other):
        frames.keep_recipe(server, feed, recipe, recipe.digest())
    server.call("DEL", keys.RECIPE.format(RECIPE.digest()))
    assert frames.recipes_in_use(server) == {other.digest()}
