"""A seeded run through every kind of fault. The long one, with the real fiber analysis:

FAULT_FRAMES=10000 FAULTS=96 FAULT_WORKERS=real pytest tests/service/test_faults.py -s --timeout 0
"""

import itertools
import os
import random
import signal
import threading
import time
from collections import Counter
from pathlib import Path

import pytest

from pickapart.broker import rivals
from pickapart.recording.recorder import Recorder
from pickapart.records.errors import UsageError
from support.links import Link
from support.rig import numbers_in
from support.service import wait_until

FRAMES = int(os.environ.get("FAULT_FRAMES", 600))
FAULTS = int(os.environ.get("FAULTS", 12))
SEED = int(os.environ.get("FAULT_SEED", 1))
REAL = os.environ.get("FAULT_WORKERS") == "real"

ROLES = "worker", "helper", "producer", "camera", "recorder"
BOTH = "segmentation fibers"
KINDS = "kill", "freeze", "terminate", "cut", "reset"
MISHAPS = "empty", "evict", "unfit", "clock", "rival", "change"
"""Faults of the set-up, not of one piece."""
OUTAGES_S = 1, 4, 7
"""Shorter than a lease, longer than a lease, and longer than a socket's timeout."""


class Piece:
    """One process, with its own link to Redis, that is started again when it has ended.

    A producer's pixels go through shared memory and through Redis, by turns from one start to the next. The helper
    changes its stages in the same way, so that frames both go straight on and are handed over.
    """

    def __init__(self, rig, role, shared):
        self._rig, self._role = rig, role
        near, far = (rig.enter_context(Link(rig.redis.port, path=path)) for path in (shared / role, None))
        self._links = itertools.cycle({"producer": [near, far], "camera": [far, near]}.get(role, [near]))
        self._stages = itertools.cycle(["fibers", BOTH, "segmentation", BOTH] if role == "helper" else [BOTH])
        self.processes, self._mending, self.env = [], None, {}
        self.revive()

    def revive(self):
        if self.processes and self.processes[-1].poll() is None:
            return
        self.link = next(self._links)
        rig, role, env = self._rig, self._role, {"PICKAPART_REDIS_URL": self.link.url} | self.env
        if role == "camera":
            process = rig.start_stand_in("camera", rig.path, "camera", env=env)
        elif role in ("producer", "recorder"):
            process = rig.start("produce" if role == "producer" else "record", rig.path, env=env)
        elif REAL:
            process = rig.start("worker", *next(self._stages).split(), env=env)
        else:
            stages, in_turns = next(self._stages), {"LIVE_S": "0"}  # or the camera would keep them from it
            process = rig.start_stand_in("worker", stages, self.link.url, rig.folder, env=in_turns)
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
    """Every kind of fault to every role before any comes twice, with a mishap after each."""
    kinds, roles = chance.sample(KINDS, len(KINDS)), chance.sample(ROLES, len(ROLES))
    pairs = itertools.cycle((kinds[n % 5], roles[(n + n // 5) % 5]) for n in range(25))
    mishaps = itertools.cycle(chance.sample(MISHAPS, len(MISHAPS)))
    return [(next(mishaps), None) if number % 2 else next(pairs) for number in range(FAULTS)]


class Mishaps:
    def __init__(self, rig, pieces, chance):
        self._rig, self._pieces, self._chance = rig, pieces, chance
        self._times = itertools.count(1)

    def empty(self):
        self._rig.redis.restart_empty()

    def evict(self):
        """A third of the keys, of every kind."""
        keys = sorted(self._rig.client.keys())
        self._rig.client.delete("none", *self._chance.sample(keys, len(keys) // 3))

    def unfit(self):
        rig = self._rig
        worker = rig.start("worker", "segmentation", "--redis", rig.url, env={"XDG_CACHE_HOME": str(rig.path)})
        wait_until(lambda: self._revive() or worker.poll() is not None, "the unfit worker to leave")
        assert "handed its job back" in worker.output

    def clock(self):
        camera = self._pieces["camera"]
        camera.env = {"HOURS_BACK": str(next(self._times))}
        camera.suffer("kill", 0)

    def rival(self):
        rig = self._rig
        wait_until(lambda: self._revive() or rig.client.exists("pickapart:feed:files:origin-recorder"))
        recorder = Recorder(rig.server, "files", rig.config.feeds["files"], rig.folder / "rival/files", rig.metrics)
        with pytest.raises(UsageError, match="another config"):
            recorder.record(threading.Event())

    def change(self):
        """A typo that stands for long enough to be seen, and then another window and recipe."""
        self._rig.path.write_text("[feeds")
        time.sleep(2.5)
        number = next(self._times)
        self._rig.configure(files=f'window = {32 + number}\nrate = 300\npixel_size = "{number}um"', camera="rate = 20")

    def _revive(self):
        for piece in self._pieces.values():
            piece.revive()


def test_through_every_fault_each_frame_has_exactly_one_result(rig, monkeypatch):
    monkeypatch.setattr(rivals, "PATIENCE_S", 0.5)
    chance = random.Random(SEED)
    shared = rig.share_memory()
    rig.configure(files="window = 32\nrate = 300", camera="rate = 20")
    pieces = {role: Piece(rig, role, shared) for role in ROLES}

    def stored(count):
        for piece in pieces.values():
            piece.revive()
        return rig.count() >= count

    faults, mishaps = plan(chance), Mishaps(rig, pieces, chance)
    shares = [range(FRAMES * n // (FAULTS + 1), FRAMES * (n + 1) // (FAULTS + 1)) for n in range(FAULTS + 1)]
    rig.add_files(shares[0], side=32)
    for number, (kind, role) in enumerate(faults, 1):
        # Files come in shares, so that each fault meets some that are on their way, however long the last one took.
        wait_until(lambda number=number: stored(shares[number - 1].start + 1), f"progress before fault {number}")
        rig.add_files(shares[number], side=32)
        if role is None:
            getattr(mishaps, kind)()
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
    assert all(each.made_by for each in files + live)
    times = [each.captured_at for each in live if each.status == "ok"]
    assert times == sorted(times)  # runs are in their true order, whatever their producers' clocks said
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
