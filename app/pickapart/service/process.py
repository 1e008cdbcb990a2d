"""What every long-running command sets up: its log, its signals and its threads."""

import _thread
import logging
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import TypeVar

SUPERVISED_VARIABLE = "PICKAPART_SUPERVISED"
ALL_STORED, SOME_FAILED = 10, 11
"""How a supervised producer says that its source has ended, as 0 and 1 could also mean SIGTERM and a crash."""

Value = TypeVar("Value")


def is_supervised() -> bool:
    """Whether `pickapart run` started this process, and so has already checked the models and the server."""
    return SUPERVISED_VARIABLE in os.environ


def start_log() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("pickapart").setLevel(logging.INFO)


def stop_on_signal() -> threading.Event:
    """An event that Ctrl-C, SIGTERM and a closed terminal set, the last unless under `nohup`."""
    stop = threading.Event()
    hangup = [signal.SIGHUP] if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL else []
    for number in (signal.SIGINT, signal.SIGTERM, *hangup):
        # From a new thread, since the interrupted one may hold the event's lock.
        signal.signal(number, lambda *_: _thread.start_new_thread(stop.set, ()))
    return stop


def run_together(loops: Sequence[Callable[[], Value]], stop: threading.Event) -> list[Value]:
    """Each in its own thread. If one raises, the others are stopped and its error is raised."""
    with ThreadPoolExecutor(max(len(loops), 1)) as threads:
        running = [threads.submit(loop) for loop in loops]
        # In short waits: a signal that lands on another thread is handled only when this one wakes.
        while (outcome := wait(running, 0.25, FIRST_EXCEPTION)).not_done:
            if any(each.exception() for each in outcome.done):
                stop.set()
                break
    return [each.result() for each in running]
