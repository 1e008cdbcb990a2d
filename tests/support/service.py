"""Real servers and real processes for the service's tests. All wait on conditions, never for a fixed time."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path

import pytest
import redis

from pickapart.broker.connection import connect
from pickapart.service.server import server_program
from support.programs import PICKAPART, free_port

PATIENCE_S = 120


def wait_until(condition, what="a condition", patience_s=PATIENCE_S):
    """The condition's first true value."""
    deadline = time.monotonic() + patience_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


class Process(subprocess.Popen):
    """Its output goes to a file, and leaving its `with` block kills it."""

    def __init__(self, *command, env=None, cwd=None):
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        environment = os.environ | (env or {})
        super().__init__(list(map(str, command)), stdout=self._log, stderr=self._log, env=environment, cwd=cwd)

    @property
    def output(self):
        with open(self._log.name, errors="replace") as log:  # noqa: PTH123
            return log.read()

    def await_words(self, pattern):
        """The match of a regular expression in the output."""
        wait_until(lambda: self.poll() is not None or re.search(pattern, self.output), pattern)
        match = re.search(pattern, self.output)
        assert match, self.output
        return match

    def stop(self, number=signal.SIGTERM):
        self.send_signal(number)
        return self.wait(PATIENCE_S)

    def __exit__(self, *_):
        self.kill()
        self.wait()
        self._log.close()


class RedisServer:
    """On a free port of the loopback, with nothing on disk. `.server` is pickapart's client, `.client` redis-py's."""

    def __init__(self, *settings):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self._command = server_program(), "--port", self.port, "--bind", "127.0.0.1", "--save", "", *settings
        self.server, self.client = connect(self.url), redis.Redis.from_url(self.url)

    def start(self):
        self.process = Process(*self._command, cwd=tempfile.gettempdir())
        self.process.await_words("(?i)ready to accept")

    def kill(self):
        self.process.__exit__()

    def restart_empty(self):
        self.kill()
        self.start()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.server.close()
        self.client.close()
        self.kill()


@contextlib.contextmanager
def running_service(config, *options, env=None):
    """`pickapart run CONFIG`, once it has started. Give the config `port = 0`: `.address` is where it listens."""
    with Process(PICKAPART, "run", config, *options, env=env) as service:
        service.address = service.await_words(r"Metrics +(http\S+)/metrics")[1]
        yield service
        if service.poll() is None:
            service.stop()


def fetch(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=PATIENCE_S) as response:
        return response.read().decode()


def children_of(process):
    """Their command lines, by process id."""
    found = {}
    for pid in Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split():
        with contextlib.suppress(OSError):
            found[int(pid)] = Path(f"/proc/{pid}/cmdline").read_text()
    return found


needs_proc = pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="child processes are read from /proc")
