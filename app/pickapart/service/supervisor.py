"""The whole service on one machine: a server if none is named, the pools, the recorder and the producers."""

import contextlib
import fcntl
import math
import os
import select
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from pickapart.broker.connection import PASSWORD_VARIABLE, BrokerError, connect
from pickapart.broker.frames import keep_job_recipe, publish_recipe
from pickapart.broker.overview import read_overview
from pickapart.broker.rivals import NameClaim
from pickapart.capture.sender import GRACE_S
from pickapart.config.file import PUSH, URL_VARIABLE
from pickapart.config.jobs import job_recipes
from pickapart.config.service import Config
from pickapart.records.errors import UsageError
from pickapart.records.status import Overview, Stage
from pickapart.service.children import PICKAPART, Child, running
from pickapart.service.private import PrivateFolder
from pickapart.service.process import ALL_STORED, QUICK_TICK_S, SOME_FAILED, SUPERVISED_VARIABLE, TICK_S
from pickapart.service.server import Embedded, embedded_server
from pickapart.service.setups import Setup, WatchedSetups, hand_over
from pickapart.service.vetting import check_outputs, check_sources, check_teaching
from pickapart.service.web import SOCKET_VARIABLE, address_of, page_socket

SERVER_WAIT_S = 10.0
READY_WAIT_S = 60.0
"""Producers start when the pools and the recorder are ready, or after this long."""
TRIAL_S = 60.0
"""A child that rejects its setup within this time ends a service that is starting, or undoes a change."""
OVERLAP_S = 10.0
"""Workers that a change of pools replaces stay for this long, while the new ones load their kernels."""
MAX_DEFAULT_POOL = 8
"""For each of a pool's stages. A worker takes about 200 MB, and so many keep up with one producer."""

Pool = tuple[Stage, ...]
"""The stages that each of its workers does."""


def pool_sizes(config: Config) -> dict[Pool, int]:
    """Of the stages that the feeds use. Idle workers cost no CPU, so a feed's slower stages may use every core.

    Handing a belt's frame from one pool to another would cost a fifth of the rate, so by default they are one.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    analyses, chosen = {feed.analysis for feed in config.feeds.values()}, config.pools
    pools: dict[Pool, tuple[int | None, int]]
    if "parts" in analyses and chosen.segmentation is None and chosen.matching is None:
        pools = {("segmentation", "matching"): (None, cores)}
    else:
        pools = {
            ("segmentation",): (chosen.segmentation, cores if "fibers" in analyses else math.ceil(cores / 2)),
            ("matching",): (chosen.matching, cores * ("parts" in analyses)),
        }
    pools["fibers",] = chosen.fibers, cores * ("fibers" in analyses)
    sizes = {
        pool: min(usual, MAX_DEFAULT_POOL * len(pool)) if size is None else size
        for pool, (size, usual) in pools.items()
    }
    return {pool: size for pool, size in sizes.items() if size}


class Supervisor:
    """A context manager. Use it from the main thread, whose end is the end of every child."""

    def __init__(self, path: Path, once: bool, say: Callable[[str], None]) -> None:
        """Reads the config and the models. The caller checks that first setup, and this any later one."""
        self._path, self._once, self._say = str(path.absolute()), once, say
        checks = check_sources, check_outputs, check_teaching
        self._setups = WatchedSetups(path, lambda config: config.feeds, checks, say)
        self.setup = self._setups.current
        """The one that the children have."""
        self._looking: Future[Setup] | None = None
        self._is_started = self._is_handed = self._has_changed = False
        self._trial_until = math.inf
        self.pools: dict[Pool, int] = {}
        self._embedded: Embedded | None = None
        self._had_socket = False
        self._servers: list[Child] = []
        self._workers: dict[Pool, list[Child]] = {}
        self._dismissed: list[Child] = []
        self._dismiss_at = 0.0
        self._recorders: list[Child] = []
        self._producers: dict[str, Child] = {}
        self._unfinished_line = b""
        self.some_unread = False
        """Whether a producer ended with frames that failed, or files that it could not read."""

    @property
    def _config(self) -> Config:
        return self.setup.config

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as stack:
            stack.enter_context(_sole_use(self._config.data))
            self._listener = stack.enter_context(page_socket(self._config.host, self._config.port))
            self._heard, self._output = os.pipe()
            stack.callback(os.close, self._heard)
            stack.callback(os.close, self._output)
            self._private = stack.enter_context(PrivateFolder())
            self._handed = self._private.path / "setup"
            self._checker = stack.enter_context(ThreadPoolExecutor(1))
            self._environment = {
                SUPERVISED_VARIABLE: str(self._handed),
                "OMP_NUM_THREADS": "1",
                "OPENBLAS_NUM_THREADS": "1",
            }
            url = self._config.redis
            if url is None:
                self._embedded = embedded = stack.enter_context(embedded_server(self._config.data, self._private.path))
                url, self._servers = embedded.url, [Child("Redis", embedded.command, {}, self._output)]
                os.environ.pop(PASSWORD_VARIABLE, None)  # it is for some other server
            self._environment[URL_VARIABLE] = url  # not an argument, which every user could read
            self._setups.server = self.server = connect(url)
            stack.callback(self._shut_down)
            self._await_server()
            with contextlib.suppress(BrokerError):
                self._refuse_rivals()
            self._cleanup = stack.pop_all()
        self.address = address_of(self._listener)
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def start(self, stop: threading.Event) -> None:
        """Producers come last, so that no live frame waits for a worker to load its kernels."""
        with contextlib.suppress(BrokerError):
            for name, recipe in self.setup.recipes.items():
                publish_recipe(self.server, name, recipe)
                for job, each in job_recipes(recipe).items() if recipe.jobs else ():
                    keep_job_recipe(self.server, name, job, each, each.digest())
        self._hand_over()
        self._size_pools()
        recorder = self._child("the recorder", "record", self._path)
        recorder.inherits = (self._listener.fileno(),)
        recorder.environment = self._environment | {SOCKET_VARIABLE: str(self._listener.fileno())}
        self._recorders = [recorder]
        deadline = time.monotonic() + READY_WAIT_S
        while not self._is_ready() and time.monotonic() < deadline and not stop.is_set():
            self.tend()
        self._add_producers()
        self.tend()  # while there is no other thread, so that they are forked too
        self._is_started, self._trial_until = True, time.monotonic() + TRIAL_S

    @property
    def finished(self) -> bool:
        return self._once and not self._producers

    def overview(self) -> Overview:
        return read_overview(self.server, self._config.feeds)

    def tend(self) -> None:
        """Start what is not running, then pass on the children's words for a moment."""
        if self._is_started and not self._once:
            self._follow_changes()
        self._mend_files()
        for child in (*self._servers, *self._all_workers(), *self._recorders, *self._producers.values()):
            status = child.tend()
            if status is None:
                continue
            self._relay(0)
            is_on_trial = time.monotonic() < self._trial_until
            if status == 2 and is_on_trial and self._has_changed:
                self._checker.submit(self._setups.take_back, f"{child.name} cannot run with it")
                self._trial_until = 0
            elif status == 2 and ((is_on_trial and child.starts == 1) or self._once):
                raise UsageError(f"{child.name} cannot start")
            if status in (ALL_STORED, SOME_FAILED):
                self._producers = {name: each for name, each in self._producers.items() if each is not child}
                self.some_unread |= status == SOME_FAILED
            else:
                how = signal.Signals(-status).name if status < 0 else f"status {status}"
                self._say(f"{child.name.capitalize()} ended with {how}, and is started again.")
        self._relay(TICK_S if self._is_started and not self._once else QUICK_TICK_S)

    def _follow_changes(self) -> None:
        """Teaching new models can take a minute, so files are checked in another thread."""
        if self._looking is None or self._looking.done():
            if self._looking and (setup := self._looking.result()) is not self.setup:
                self.setup, self._has_changed = setup, True
                self._trial_until = 0 if self._setups.has_refused else time.monotonic() + TRIAL_S
                self._is_handed = False
                self._size_pools()
            self._looking = self._checker.submit(self._setups.look)
        self._add_producers()
        self._dismissed = [child for child in self._dismissed if running([child])]
        if time.monotonic() >= self._dismiss_at:
            for process in running(self._dismissed):
                process.terminate()

    def _mend_files(self) -> None:
        """Those in the private folder, which anything that cleans /tmp may take."""
        self._private.mend()
        if self._is_started and not (self._is_handed and self._handed.exists()):
            with contextlib.suppress(OSError):  # the children go on as they are until there is room
                self._hand_over()
        if self._embedded:
            self._embedded.link_memory()
            had_socket, self._had_socket = self._had_socket, self._embedded.socket.exists()
            if had_socket and not self._had_socket:
                for process in running(self._servers):
                    self._say(f"{self._embedded.socket} was removed.")
                    process.kill()

    def _hand_over(self) -> None:
        config = replace(self._config, redis=self._environment[URL_VARIABLE])
        hand_over(Setup(config, self.setup.recipes), self._handed)
        self._is_handed = True

    def _size_pools(self) -> None:
        self.pools = pool_sizes(self._config)
        for pool in self._workers | self.pools:
            workers, size = self._workers.setdefault(pool, []), self.pools.get(pool, 0)
            self._dismissed += workers[size:]
            if size > len(workers):
                self._dismiss_at = time.monotonic() + OVERLAP_S
            name = f"a {' and '.join(pool)} worker"
            workers[size:] = [self._child(name, "worker", *pool) for _ in range(size - len(workers))]

    def _add_producers(self) -> None:
        """One whose feed is removed ends by itself."""
        once = ["--once"] if self._once else []
        for name, feed in self._config.feeds.items():
            if feed.source != PUSH and name not in self._producers:
                self._producers[name] = self._child(
                    f"the producer of {name}", "produce", self._path, f"--feed={name}", *once
                )

    def _all_workers(self) -> list[Child]:
        return [worker for pool in self._workers.values() for worker in pool]

    def _child(self, name: str, *arguments: str) -> Child:
        return Child(name, [*PICKAPART, *arguments], self._environment, self._output)

    def _refuse_rivals(self) -> None:
        """Before any child starts, since another config's recorder would pass for ours."""
        for name, feed in self._config.feeds.items():
            self._config.folder_of(name).parent.mkdir(exist_ok=True)
            claim = NameClaim(self.server, name, "recorder", feed, self._config.folder_of(name))
            while claim.is_contested():
                self.tend()

    def _is_ready(self) -> bool:
        overview = self.overview()
        pools = all(overview.workers.get(stage) for pool in self.pools for stage in pool)
        return pools and all(feed.recorder for feed in overview.feeds.values()) and not overview.problem

    def _await_server(self) -> None:
        deadline = time.monotonic() + SERVER_WAIT_S
        while True:
            self.tend()
            try:
                return self.server.check()
            except BrokerError as error:
                if time.monotonic() > deadline:
                    raise UsageError(str(error)) from None

    def _relay(self, wait_s: float) -> None:
        if select.select([self._heard], [], [], wait_s)[0]:
            *lines, self._unfinished_line = (self._unfinished_line + os.read(self._heard, 1 << 16)).split(b"\n")
            for line in lines:
                self._say(line.decode(errors="replace"))

    def _shut_down(self) -> None:
        """In the order of the flow, so that the frames in hand are finished and stored."""
        for group in (self._producers.values(), self._all_workers() + self._dismissed, self._recorders, self._servers):
            for process in running(group):
                process.terminate()
                process.send_signal(signal.SIGCONT)
            deadline = time.monotonic() + 2 * GRACE_S
            try:
                while running(group) and time.monotonic() < deadline:
                    self._relay(QUICK_TICK_S)
            finally:
                for process in running(group):
                    process.kill()
                    process.wait()
        self._relay(0)
        self.server.close()


@contextlib.contextmanager
def _sole_use(data: Path) -> Iterator[None]:
    try:
        data.mkdir(parents=True, exist_ok=True)
        lock = (data / "run.lock").open("w")
    except OSError as error:
        raise UsageError(f"cannot write to the data folder {data}: {error.strerror}") from error
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UsageError(f"another `pickapart run` is using {data}") from None
        yield
