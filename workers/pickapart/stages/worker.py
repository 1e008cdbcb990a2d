"""The lean rq worker, in its own process. It does one job at a time, unless a live frame would wait long.

One that has both of a frame's stages goes straight on with the second, within the first one's job.
"""

import contextlib
import faulthandler
import logging
import math
import os
import socket
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from pickapart.analysis.analyser import Analyser
from pickapart.broker.connection import BrokerError, Server
from pickapart.broker.frames import version_sending
from pickapart.broker.leases import BEAT_S
from pickapart.broker.messages import Task, describe, label_of, task_in
from pickapart.broker.queues import Claim, Ending, Onward, Outcome, StageQueue, commit
from pickapart.broker.warnings import warning
from pickapart.config.product import is_newer, product_version
from pickapart.config.recipe import Recipe
from pickapart.faults.trouble import Trouble
from pickapart.records.errors import PickapartError, UnfitError
from pickapart.records.frame import Frame
from pickapart.records.result import MadeBy
from pickapart.records.status import Stage
from pickapart.stages.tray import Tray
from pickapart.stages.workbench import Workbench

log = logging.getLogger(__name__)

TEACHING_S = 900.0
"""The time allowed for compiling kernels and teaching a recipe's models, which is not charged to the frame."""
STALL_S = 60.0
"""A worker ends itself if code that holds the GIL keeps its beats from running for this long."""
HUNG_STATUS = 70
LONG_S = 0.1
"""A job that has taken this long no longer holds up other feeds' live frames: it is a few frames of a belt."""
LOOK_S = 0.005
"""Between looks for such frames while they keep coming. Otherwise it looks twice in LONG_S."""
JOBS_S = 1.0
"""Between looks for the recipes of robots' jobs."""
SIDE_LANES = 2
"""Threads for them. The second is for when the first has taken a long one itself."""


class _InHand(NamedTuple):
    claim: Claim
    stage: Stage
    frame: Frame
    since: float
    deadline: float


class Worker:
    """A thread renews each job's lease for as long as the work goes on, and ends the process if it hangs."""

    def __init__(self, server: Server, *stages: Stage, make: Callable[[Recipe], Analyser] = Analyser) -> None:
        self._server, self._stages, self._name = server, stages, f"{' and '.join(stages)} worker"
        self._queue = StageQueue(server, *stages)
        self._tray = Tray(self._queue)
        self._workbench = Workbench(server, stages, make)
        self._trouble = Trouble(self._name)
        self._shared: set[str] = set()
        """Second stages for which frames are queued all the same, or the workers that have no other would starve."""
        self._is_busy = threading.Event()
        """Clear while the queues stay empty."""
        self._in_hand: dict[int, _InHand] = {}
        """By lane. The main thread's is 0."""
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
        lanes = [threading.Thread(target=self._overtake, args=(1 + n, stop), daemon=True) for n in range(SIDE_LANES)]
        if self._stages != ("fibers",):
            threading.Thread(target=self._learn_jobs, args=(leaving,), daemon=True).start()
        for thread in (keeper, *lanes):
            thread.start()
        self._take_turns(stop)
        self._is_busy.set()
        for lane in lanes:
            lane.join()
        leaving.set()
        keeper.join()
        with self._trouble:
            self._queue.leave(*self._tray.clear())
        if self._unfit:
            raise PickapartError(self._unfit)

    def _take_turns(self, stop: threading.Event) -> None:
        """The main lane."""
        while not (stop.is_set() or self._unfit):
            with self._trouble:
                if self._tray.refill():
                    self._is_busy.set()
                elif not self._in_hand:
                    self._is_busy.clear()
                for claim in self._tray.turn():
                    self._tray.add(self._run(claim, lane=0))
                    if stop.is_set() or self._unfit:
                        break
            if self._trouble.problem:
                stop.wait(BEAT_S)

    def _clear_tray(self) -> None:
        """No job waits for a long one that was claimed with it."""
        if (main := self._in_hand.get(0)) and main.since < time.monotonic() - LONG_S:
            self._queue.end(*self._tray.clear())

    def _learn_jobs(self, leaving: threading.Event) -> None:
        while not leaving.wait(JOBS_S):
            self._workbench.prepare_jobs()

    def _overtake(self, lane: int, stop: threading.Event) -> None:
        """Kernels release the GIL, so a live frame can be done beside long jobs in all the lanes before this one."""
        endings: list[Ending] = []
        took_at = -math.inf
        while not (stop.is_set() or self._unfit):
            in_hand, long_ago = self._in_hand.copy(), time.monotonic() - LONG_S
            is_needed = sum(each.since < long_ago for each in in_hand.values()) == len(in_hand) >= lane
            claim = None
            with contextlib.suppress(BrokerError):  # the main thread reports it
                self._clear_tray()
                if is_needed:
                    claim = self._queue.claim_live(endings, (each.frame.feed or "" for each in in_hand.values()))
                else:
                    self._queue.end(*endings)
                endings = []
                endings = [self._run(claim, lane)] if claim else []
            if claim:
                took_at = time.monotonic()
            else:
                stop.wait(LOOK_S if is_needed and took_at > long_ago else LONG_S / 2)
                if not endings:
                    self._is_busy.wait()
        with contextlib.suppress(BrokerError):  # their leases run out
            self._queue.end(*endings)

    def _run(self, claim: Claim, lane: int) -> Ending:
        """Gives what ends the job."""
        try:
            task = task_in(claim.data)
        except (ValueError, TypeError) as error:
            if (label := label_of(claim.data)) and is_newer(label[1].version):
                return self._pass_over_newer(claim, *label)
            log.warning("job %r is refused, as it is not one of pickapart's stages: %s", claim.job, error)
            return self._queue.refuse(claim)
        if task.made_by and is_newer(task.made_by.version):
            return self._pass_over_newer(claim, task.frame.feed, task.made_by)
        if not task.key:
            self._tray.note_live_frame()
        if claim.retries:
            log.info("%s: %s is tried again", describe(task.frame), claim.stage)
            task = replace(task, retries=task.retries + claim.retries)
        try:
            ending = commit(claim.stage, task, self._perform(claim, task, lane), self._queue.worker)
        except BrokerError:
            raise  # the lease runs out, and the job is tried again
        except UnfitError as error:
            return self._leave_to_others(claim, task.frame.feed, str(error))
        except Exception as error:
            log.exception("%s: %s failed", describe(task.frame), self._in_hand[lane].stage)
            return self._queue.retry(claim, f"{type(error).__name__}: {error}".splitlines()[0])
        finally:
            del self._in_hand[lane]
        self._done += 1
        return ending

    def _perform(self, claim: Claim, task: Task, lane: int) -> Outcome:
        since, pixels = time.monotonic(), self._workbench.pixels_of(task)

        def perform(stage: Stage, task: Task) -> Outcome:
            self._in_hand[lane] = _InHand(claim, stage, task.frame, since, time.monotonic() + task.timeout_s)
            return self._workbench.perform(task, pixels)

        self._in_hand[lane] = _InHand(claim, claim.stage, task.frame, since, since + TEACHING_S)
        self._workbench.prepare(task.recipe)
        outcome = perform(claim.stage, task)
        if not isinstance(outcome, Onward) or outcome.stage not in self._stages:
            return outcome
        if claim.retries:  # the second stage may have been at fault, and as a job of its own it will show
            return Onward(outcome.stage, replace(outcome.task, retries=task.retries - claim.retries), claim.retries)
        return outcome if outcome.stage in self._shared else perform(outcome.stage, outcome.task)

    def _pass_over_newer(self, claim: Claim, feed: str | None, made_by: MadeBy) -> Ending:
        """After a downgrade no worker can do it, so it is refused, and its producer sends the frame again."""
        if version_sending(self._server, made_by.recipe) != made_by.version:
            return self._queue.refuse(claim)
        cause = f"it is version {product_version()}, and the producer {made_by.version}: upgrade it"
        return self._leave_to_others(claim, feed, cause)

    def _leave_to_others(self, claim: Claim, feed: str | None, cause: str) -> Ending:
        self._unfit = f"a {self._name} on {socket.gethostname()} handed its job back and left: {cause}"
        with contextlib.suppress(BrokerError):
            self._server.call(*warning(feed or "", self._unfit))
        return self._queue.hand_back(claim)

    def _keep(self, leaving: threading.Event) -> None:
        while not leaving.is_set():
            in_hand = self._in_hand.copy().values()
            # Compiled code cannot be interrupted, so a hang ends the process. faulthandler's timer needs no GIL.
            faulthandler.dump_traceback_later(STALL_S, exit=True, file=2)
            for hung in (each for each in in_hand if time.monotonic() > each.deadline):
                log.error("%s: %s took longer than timeout_s; the worker ends", describe(hung.frame), hung.stage)
                os._exit(HUNG_STATUS)
            with contextlib.suppress(BrokerError):  # the other thread reports it
                self._shared = self._queue.beat([each.claim for each in in_hand], self._done)
                self._clear_tray()
            leaving.wait(BEAT_S)
        faulthandler.cancel_dump_traceback_later()
