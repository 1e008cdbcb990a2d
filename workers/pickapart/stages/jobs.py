"""The functions that jobs name. A stock `rq worker` calls them; pickapart's own does the same work without the call."""

import functools

from redis import ConnectionPool
from rq import get_current_job

from pickapart.broker.connection import Server
from pickapart.broker.messages import Task
from pickapart.broker.queues import commit
from pickapart.broker.warnings import warning
from pickapart.records.errors import UnfitError
from pickapart.records.status import Stage
from pickapart.stages.workbench import Workbench


def segmentation(task: Task) -> None:
    _run("segmentation", task)


def matching(task: Task) -> None:
    _run("matching", task)


def fibers(task: Task) -> None:
    _run("fibers", task)


def _run(stage: Stage, task: Task) -> None:
    job = get_current_job()
    assert job is not None
    server, workbench = _equipment(job.connection.connection_pool, stage)
    try:
        outcome = workbench.perform(task)
    except UnfitError as error:  # a stock worker can neither hand a job back nor leave
        server.call(*warning(task.frame.feed or "", f"a stock {stage} worker cannot work: {error}"))
        outcome = None
    server.call(*commit(stage, task, outcome).command)


@functools.cache
def _equipment(pool: ConnectionPool, stage: Stage) -> tuple[Server, Workbench]:
    server = Server(pool)
    return server, Workbench(server, [stage])
