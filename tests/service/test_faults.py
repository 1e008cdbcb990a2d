"""A seeded run through every kind of fault. The long one, with the real fiber analysis:

FAULT_FRAMES=10000 FAULTS=64 FAULT_WORKERS=real pytest tests/service/test_faults.py -s --timeout 0
"""

import itertools
import os
import random
import signal
import threading
from collections import Counter
from pathlib import Path

from support.links import Link
from support.rig import numbers_in
from support.service import wait_until

FRAMES = int(os.environ.get("FAULT_FRAMES", 600))
FAULTS = int(os.environ.get("FAULTS", 8))
SEED = int(os.environ.get("FAULT_SEED", 1))
REAL = os.environ.get("FAULT_WORKERS") == "real"

ROLES = "segmentation", "fibers", "producer", "camera", "recorder"
KINDS = "kill", "freeze", "terminate", "cut", "reset"
OUTAGES_S = 1, 4, 7
"""Shorter than a lease, longer than a lease, and longer than a socket's timeout."""


class Piece:
    """One process, with its own link to Redis, that is started again when it has ended."""

    def __init__(self, rig, role):
        self._rig, self._role = rig, role
        self.link = rig.enter_context(Link(rig.redis.port))
        self.processes, self._mending = [], None
        self.revive()

    def revive(self):
        if self.processes and self.processes[-1].poll() is None:
            return
        rig, role, env = self._rig, self._role, {"PICKAPART_REDIS_URL": self.link.url}
        if role == "camera":
            process = rig.start_stand_in("camera", rig.path, "camera", env=env)
        elif role in ("producer", "recorder"):
            process = rig.start("produce" if role == "producer" else "record", rig.path, env=env)
        elif REAL:
            process = rig.start("worker", role, env=env)
        else:
            process = rig.start_stand_in("worker", role, self.link.url, rig.folder)
        self.processes.append(process)

    def suffer(self, kind, seconds):
        self.mend()
        process = self.processes[-1]
        if kind == "reset":
            self.link.reset()
        elif kind == "cut":
            self.link.up.clear()
        else:
            process.send_signal({"kill": signal.SIGKILL, "freeze": signal.SIGSTOP, "terminate": signal.SIGTERM}[kind])
        self._mending = threading.Timer(seconds, self.mend)
        self._mending.start()

    def mend(self):
        if self._mending:
            self._mending.cancel()
        self.link.up.set()
        self.processes[-1].send_signal(signal.SIGCONT)


def plan(chance):
    """Every kind of fault to every role before any comes twice, and an empty Redis as every eighth."""
    kinds, roles = chance.sample(KINDS, len(KINDS)), chance.sample(ROLES, len(ROLES))
    pairs = itertools.cycle((kinds[n % 5], roles[(n + n // 5) % 5]) for n in range(25))
    return [("empty", "redis") if number % 8 == 3 else next(pairs) for number in range(FAULTS)]


def test_through_every_fault_each_frame_has_exactly_one_result(rig):
    chance = random.Random(SEED)
    rig.configure(files="window = 32\nrate = 300", camera="rate = 20")
    rig.add_files(range(FRAMES), side=32)
    pieces = {role: Piece(rig, role) for role in ROLES}

    def stored(count):
        for piece in pieces.values():
            piece.revive()
        return rig.count() >= count

    faults = plan(chance)
    for number, (kind, role) in enumerate(faults, 1):
        wait_until(lambda number=number: stored(FRAMES * number // (FAULTS + 1)), f"progress before fault {number}")
        if kind == "empty":
            rig.redis.restart_empty()
        else:
            pieces[role].suffer(kind, chance.choice(OUTAGES_S))
    wait_until(lambda: stored(FRAMES), "every file")
    for piece in pieces.values():
        piece.mend()
    wait_until(lambda: stored(FRAMES) and rig.status("camera").producer, "the camera")
    pieces.pop("camera").processes[-1].stop()
    wait_until(lambda: stored(FRAMES) and not rig.status().in_flight and has_no_gap(rig), "the gaps to be filled")

    files, live = rig.results(), rig.results("camera")
    assert sorted(Path(each.source).name for each in files) == [f"{n:06d}.png" for n in range(FRAMES)]
    assert [each.sequence for each in files] == list(range(FRAMES))
    assert {each.status for each in files} == {"ok"}
    assert {each.status for each in live} <= {"ok", "dropped"}
    if not REAL:
        assert sorted(numbers_in(files)) == list(range(FRAMES))
        assert all(each.sequence == numbers_in([each])[0] for each in live if each.status == "ok")
    print(f"\nfaults: {dict(Counter(kind for kind, _ in faults))}")
    print(f"files: {len(files)}, all ok; live frames: {dict(Counter(each.status for each in live))}")
    for piece in pieces.values():
        assert not [process.output for process in piece.processes if "Traceback" in process.output]


def has_no_gap(rig):
    runs = itertools.groupby(rig.results("camera"), lambda result: result.run)
    return all(result.sequence == place for _, results in runs for place, result in enumerate(results))
