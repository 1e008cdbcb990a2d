"""Sending frames that can wait, until each is acknowledged."""

import itertools
import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from pickapart.broker.connection import BrokerError, Server
from pickapart.broker.leases import BEAT_S
from pickapart.broker.messages import Task, describe, frame_id, split_id
from pickapart.broker.outbox import BATCH, Outgoing
from pickapart.capture.crashes import CrashGuard
from pickapart.capture.growth import LOOSE_FRAMES, GrowthWatch
from pickapart.capture.journal import Entry, Journal, Read
from pickapart.capture.sender import Pace, RecipeSource, Sender, as_text
from pickapart.capture.source import FileSource, SourceFile
from pickapart.config.feed import Feed
from pickapart.images.formats import STACK_SUFFIXES
from pickapart.records.errors import FrameError
from pickapart.records.frame import Frame
from pickapart.records.picture import Picture
from pickapart.records.result import result_of

log = logging.getLogger(__name__)

GONE_AFTER_S = 60.0
"""A file that an earlier run accepted is taken to be gone if a healthy source offers nothing for this long."""
GATHER_S = 0.02
"""Frames that are read this soon after a sending go together, and the workers then take them together too."""
GATHERED_SHARE = 0.25
"""Of the window, at most: the rest keeps the workers busy meanwhile."""

Value = TypeVar("Value")


class _Halted(Exception):
    """No more frames are wanted."""


class _Pending(NamedTuple):
    task: Task
    content: np.ndarray | str
    """Its pixels, or why it has none."""


class FileSender(Sender):
    """It holds its window of frames in memory, so that it can send again whatever Redis loses."""

    live = False

    def __init__(
        self,
        server: Server,
        name: str,
        feed: Feed,
        stop: threading.Event,
        source: FileSource,
        journal: Journal,
        recipe: RecipeSource | None,
    ) -> None:
        super().__init__(server, name, feed, journal.folder, stop, source, recipe)
        self.failures = 0
        self.must_start_over = False
        """Whether it halted because the store has lost files, which the source has already offered."""
        self._files, self._journal = source, journal
        self._pace = Pace(feed.rate)
        self._changed = threading.Condition()
        """Guards the journal and all below."""
        self._gathered: list[Read] = []
        self._read_whole: list[str] = []
        """The keys of the files that have no frame after those."""
        self._gather_until = 0.0
        self._most_gathered = 1 if feed.rate else min(feed.window * GATHERED_SHARE, BATCH)
        self._pending: dict[str, _Pending] = {}
        self._unsent: dict[str, _Pending] = {}
        """Those of them that are not in flight, in order."""
        self._held_bytes = 0
        self._left_over: dict[tuple[str, int], Entry] = {}
        """What earlier runs accepted and did not see stored, by file and place."""
        self._idle_since: float | None = None

    def send_all(self, once: bool) -> None:
        with suppress(_Halted), closing(CrashGuard(self._journal.folder)) as guard:
            with self._changed, suppress(BrokerError, sqlite3.OperationalError):  # the next beat tries again
                self._reconcile()
            self._left_over = {(entry.key, entry.place): entry for entry in self._when_possible(self._journal.owed)}
            self._idle_since = time.monotonic()
            for file in self._files.files(self.halt, once):
                self._idle_since = None
                self._send_file(file._replace(key=as_text(file.key), source=as_text(file.source)), guard)
                if not file.has_next:
                    self._when_possible(self._send_gathered)
                self._idle_since = time.monotonic()
            self._when_possible(self._send_gathered)
            self._when_possible(self._give_up_left_overs)

    def _send_file(self, file: SourceFile, guard: CrashGuard) -> None:
        if any(each.file.source == file.source for each in self._gathered):  # the journal must know of those
            self._when_possible(self._send_gathered)
        accepted, whole = self._when_possible(lambda: self._journal.progress(file.key))
        if whole and not any(key == file.key for key, _ in list(self._left_over)):
            return
        may_grow = file.grows or file.source.lower().endswith(STACK_SUFFIXES)
        try:
            if may_grow and not accepted:
                accepted = self._carry_over(file, guard)
            watch = GrowthWatch(LOOSE_FRAMES if file.grows else 0)
            for place, content in enumerate(_contents(file, guard)):
                growth = watch.see(content) if may_grow else None
                entry = self._left_over.pop((file.key, place), None)
                if entry or place >= accepted:
                    self._send_frame(Read(file, place, content, growth), entry)
                if self.halt.is_set():
                    raise _Halted
        except BlockingIOError:
            pass  # still being written: the source offers it again
        except OSError as error:
            log.warning("feed %s: %r cannot be read just now: %s", self.name, file.source, error.strerror or error)
            self.failures += 1
        else:
            with self._changed:
                self._read_whole.append(file.key)

    def _carry_over(self, file: SourceFile, guard: CrashGuard) -> int:
        """How many of its frames were accepted while it was shorter."""
        if (recording := self._when_possible(lambda: self._journal.recording(file.source))) is None:
            return 0
        old_key, growth = recording
        contents = itertools.takewhile(lambda _: not self.halt.is_set(), _contents(file, guard))
        if not growth.is_start_of(contents):
            return 0
        if growth.frames == 1 and not file.grows and next(contents, None) is None:
            return 0  # a single picture that was saved again

        def carry_over() -> None:
            self._journal.carry_over(old_key, file.key, growth.frames)
            for key, place in list(self._left_over):
                if key == old_key and place < growth.frames:
                    self._left_over[file.key, place] = self._left_over.pop((key, place))._replace(key=file.key)

        self._when_possible(carry_over)
        return growth.frames

    def _send_frame(self, read: Read, entry: Entry | None) -> None:
        """With the entry of one that an earlier run accepted."""
        size = 0 if isinstance(read.content, str) else read.content.pixels.nbytes
        self._pace.wait(self.halt)
        with self._changed:
            while not (self._has_room(size) or self.halt.is_set()):
                self._changed.wait(BEAT_S)
            if self.halt.is_set():
                raise _Halted
            self._held_bytes += size
            if entry:
                self._add(entry, read.content)
            else:
                self._gathered.append(read)
                is_quick = time.monotonic() < self._gather_until
                if is_quick and len(self._gathered) < self._most_gathered and self._has_room(size):
                    return
        self._when_possible(self._send_gathered)

    def _has_room(self, size: int) -> bool:
        count = len(self._pending) + len(self._gathered)
        return not count or (count < self.feed.window and self._held_bytes + size <= self.feed.window_mb * 1e6)

    def _send_gathered(self) -> None:
        if (reads := self._gathered) or self._read_whole:
            entries = self._journal.accept(self.run, reads, self._read_whole)
            self._gathered, self._read_whole, self._gather_until = [], [], time.monotonic() + GATHER_S
            for entry, read in zip(entries, reads, strict=True):
                self._add(entry, read.content)
        if self._unsent and not self._trouble.problem:
            self._flush()

    def _when_possible(self, use_journal: Callable[[], Value]) -> Value:
        """Waits out a full disk."""
        while not self.halt.is_set():
            with self._changed, self._disk:
                if not self.halt.is_set():  # as it may have been while we waited, with the journal wiped
                    return use_journal()
            self.halt.wait(BEAT_S)
        raise _Halted

    def _add(self, entry: Entry, content: Picture | str, key: str = "") -> None:
        held: np.ndarray | str
        if isinstance(content, str):
            frame, held = Frame(source=entry.source, page=entry.place, captured_at=datetime.now(UTC)), as_text(content)
        else:
            frame, held = content
        task = self._task(frame, entry.run, entry.sequence, key or f"{entry.key}#{entry.place}")
        identity = frame_id(entry.run, entry.sequence)
        self._pending[identity] = self._unsent[identity] = _Pending(task, held)

    def _give_up_left_overs(self) -> None:
        for entry in list(self._left_over.values()):
            self._journal.forget(entry.key)
            error = f"{Path(entry.source).name}: removed or changed before it was analysed"
            self._add(entry, error, f"gone#{frame_id(entry.run, entry.sequence)}")
            del self._left_over[entry.key, entry.place]

    def _flush(self) -> None:
        """Send, in order, what is not in flight."""
        with self._holdup:
            while self._unsent:
                sound = []
                for task, content in itertools.islice(self._unsent.values(), BATCH):
                    if isinstance(content, str):
                        break
                    sound.append(Outgoing(task, content))
                if sound:
                    sent = self._outbox.submit(sound)
                else:
                    sent = self._outbox.report(task.delivery(result_of(task.frame, "failed", error=content)))
                if not sent:
                    break
                for identity in list(itertools.islice(self._unsent, sent)):
                    del self._unsent[identity]

    def _tend(self, beat: bool) -> None:
        acks = self._outbox.take_acks(BEAT_S / 2)
        with self._changed:
            if acks or beat:
                self._reconcile()
            if acks:
                self._take(acks)
            if beat:
                self._find_lost()
            self._flush()
            if self._gathered and not (acks or self.halt.is_set()):  # the source is slow to give the next
                self._send_gathered()

    def _reconcile(self) -> None:
        if (holdings := self._outbox.holdings()) and not self._journal.reconcile(holdings):
            log.warning("feed %s: the store lacks files that it once held, so all are sent again", self.name)
            self.must_start_over = True
            self.halt.set()

    def _take(self, acks: dict[str, str]) -> None:
        stored = set(map(split_id, acks))
        self._journal.acknowledge(stored)
        for identity, status in acks.items():
            self._unsent.pop(identity, None)
            if done := self._pending.pop(identity, None):
                self._held_bytes -= 0 if isinstance(done.content, str) else done.content.nbytes
                self.failures += status == "failed"
        for place, entry in list(self._left_over.items()):
            if (entry.run, entry.sequence) in stored:
                self._left_over.pop(place, None)
        self._changed.notify()

    def _find_lost(self) -> None:
        accounted = self._outbox.accounted_for()
        missing = {identity: each for identity, each in self._pending.items() if identity not in accounted}
        if lost := [each for identity, each in missing.items() if identity not in self._unsent]:
            self._unsent = missing
            self._resubmitted += len(lost)
            log.warning("%s and %d more: lost by Redis, and sent again", describe(lost[0].task.frame), len(lost) - 1)
        idle_since = self._idle_since
        if idle_since and time.monotonic() > idle_since + GONE_AFTER_S and not self._source.problem:
            self._give_up_left_overs()

    def _all_stored(self) -> bool:
        return not self._pending


def _contents(file: SourceFile, guard: CrashGuard) -> Iterator[Picture | str]:
    """A file's pictures and, in place of the first that cannot be read, the cause."""
    pictures = None
    try:
        for place in itertools.count():
            with guard.decoding(f"{file.key}#{place}", file.source):
                pictures = pictures or iter(file.read())
                picture = next(pictures, None)
            if picture is None:
                return
            yield picture
    except FrameError as error:
        yield str(error)
