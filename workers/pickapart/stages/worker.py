"""The lean rq worker: one queue, one job at a time, in its own process."""

import contextlib
import faulthandler
import logging
import os
import socket
import threading
import time
from typing import NamedTuple

from msgspec.structs import replace

from pickapart.broker.connection import BrokerError, Command, Server
from pickapart.broker.leases import BEAT_S
from pickapart.broker.messages import describe, sender_of, task_in
from pickapart.broker.queues import Claim, StageQueue, commit
from pickapart.broker.warnings import warning
from pickapart.config.product import is_newer, product_version
from pickapart.faults.trouble import Trouble
from pickapart.records.errors import PickapartError, UnfitError
from pickapart.records.frame import Frame
from pickapart.records.status import Stage
from pickapart.stages.workbench import Workbench

log = logging.getLogger(__name__)

TEACHING_S = 900.0
"""The time allowed for compiling kernels and teaching a recipe's models, which is not charged to the frame."""
STALL_S = 60.0
"""A worker ends itself if code that holds the GIL keeps its beats from running for this long."""
HUNG_STATUS = 70


class _InHand(NamedTuple):
    job: str
    frame: Frame
    deadline: float


class Worker:
    """A second thread renews the job's lease for as long as the work goes on, and ends the process if it hangs."""

    def __init__(self, server: Server, stage: Stage, workbench: Workbench | None = None) -> None:
        self._server, self._stage = server, stage
        self._queue = StageQueue(server, stage)
        self._workbench = workbench or Workbench(server, stage)
        self._trouble = Trouble(f"{stage} worker")
        self._in_hand: _InHand | None = None
        self._done = 0
        self._unfit: str | None = None

    def work(self, stop: threading.Event) -> None:
        """Until `stop` is set and the job in hand is done. Outlasts any failure of Redis.

        Raises PickapartError if it cannot do a job that another worker could.
        """
        with self._trouble:
            self._workbench.prepare_all()
        leaving = threading.Event()
        keeper = threading.Thread(target=self._keep, args=(leaving,), daemon=True)
        keeper.start()
        ending = None
        while not (stop.is_set() or self._unfit):
            with self._trouble:
                claim = self._queue.claim(after=ending)
                ending = None
                if claim:
                    ending = self._run(claim)
            if self._trouble.problem:
                stop.wait(BEAT_S)
        leaving.set()
        keeper.join()
        with self._trouble:
            self._queue.leave(after=ending)
        if self._unfit:
            raise PickapartError(self._unfit)

    def _run(self, claim: Claim) -> Command:
        """The command that ends the job."""
        try:
            task = task_in(claim.data)
        except (ValueError, TypeError) as error:
            if (sender := sender_of(claim.data)) and is_newer(sender[1]):
                return self._leave_to_others(claim, sender[0], _too_old(sender[1]))
            log.warning("job %r is refused, as it is not one of pickapart's stages: %s", claim.job, error)
            return self._queue.refuse(claim.job)
        if task.made_by and is_newer(task.made_by.version):
            return self._leave_to_others(claim, task.frame.feed, _too_old(task.made_by.version))
        if claim.retries:
            log.info("%s: %s is tried again", describe(task.frame), self._stage)
            task = replace(task, retries=task.retries + claim.retries)
        try:
            self._in_hand = _InHand(claim.job, task.frame, time.monotonic() + TEACHING_S)
            self._workbench.prepare(task.recipe)
            self._in_hand = _InHand(claim.job, task.frame, time.monotonic() + task.timeout_s)
            ending = commit(self._stage, task, self._workbench.perform(task), self._queue.worker)
        except BrokerError:
            raise  # the lease runs out, and the job is tried again
        except UnfitError as error:
            return self._leave_to_others(claim, task.frame.feed, str(error))
        except Exception as error:
            log.exception("%s: %s failed", describe(task.frame), self._stage)
            return self._queue.retry(claim.job, f"{type(error).__name__}: {error}".splitlines()[0])
        finally:
            self._in_hand = None
        self._done += 1
        return ending

    def _leave_to_others(self, claim: Claim, feed: str | None, cause: str) -> Command:
        self._unfit = f"a {self._stage} worker on {socket.gethostname()} handed its job back and left: {cause}"
        with contextlib.suppress(BrokerError):
            self._server.call(*warning(feed or "", self._unfit))
        return self._queue.hand_back(claim.job)

    def _keep(self, leaving: threading.Event) -> None:
        while not leaving.is_set():
            in_hand = self._in_hand
            # Compiled code cannot be interrupted, so a hang ends the process. faulthandler's timer needs no GIL.
            faulthandler.dump_traceback_later(STALL_S, exit=True, file=2)
            if in_hand and time.monotonic() > in_hand.deadline:
                log.error("%s: %s took longer than timeout_s; the worker ends", describe(in_hand.frame), self._stage)
                os._exit(HUNG_STATUS)
            with contextlib.suppress(BrokerError):  # the other thread reports it
                self._queue.beat(in_hand.job if in_hand else None, self._done)
            leaving.wait(BEAT_S)
        faulthandler.cancel_dump_traceback_later()


def _too_old(version: str) -> str:
    return f"it is version {product_version()}, and the producer {version}: upgrade it"
