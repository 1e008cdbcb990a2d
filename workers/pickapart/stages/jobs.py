"""The functions that jobs name. A stock `rq worker` calls them; pickapart's own does the same work without the call."""

import functools

from redis import ConnectionPool
from rq import get_current_job

from pickapart.broker.connection import Server
from pickapart.broker.messages import Task
from pickapart.broker.queues import commit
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
    server.call(*commit(stage, task, workbench.perform(task)))


@functools.cache
def _equipment(pool: ConnectionPool, stage: Stage) -> tuple[Server, Workbench]:
    server = Server(pool)
    return server, Workbench(server, stage)
