"""Pictures in a folder and its sub-folders, each offered when it is whole.

The folder is polled, since a network share raises no events, and waits are timed on our own clock, since a share's
may be wrong. A file that has settled may still be half written, so reading it can put it off again.
"""

import functools
import itertools
import logging
import math
import os
import threading
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pickapart.capture.listing import Changes, Listed, Listing, Stamp, stamp_of
from pickapart.capture.source import FileSource, SourceFile
from pickapart.config.feed import Feed
from pickapart.images.files import name_order, read_pictures, source_of
from pickapart.images.formats import passed_over_words
from pickapart.images.metadata.sidecars import sidecar_is_cut
from pickapart.records.errors import FrameError, UsageError
from pickapart.records.picture import Picture

log = logging.getLogger(__name__)

POLL_S = 0.1
REST_SHARE = 4  # a large folder rests this many times as long as a look at it took
ONCE_DAMAGED_S = 3  # a run that is to end waits no longer for a file that cannot be decoded
LIKELY_SIDECAR = 6  # times `sidecar_s`
ZERO_TAIL_SHARE = 0.02  # of a file: more than the black last rows of a data bar
MIN_ZERO_TAIL_BYTES = 256


@dataclass(slots=True)
class _Watched:
    """One state of one file. Times are monotonic."""

    name: str
    listed: Listed
    unchanged_since: float
    settled_at: float
    """When we ourselves will have seen it stay the same for `settle_s`."""
    due: float
    """When to offer it; infinite once it has been."""
    held_for: str = ""
    """Why it was put off after it had settled."""


class FolderSource(FileSource):
    def __init__(self, feed: Feed) -> None:
        self._root = Path(feed.source)
        self._settings = feed.folder
        self._read_pages = functools.partial(
            read_pictures, pixel_size_um=feed.pixel_size_um, tints=feed.analysis == "fibers"
        )
        self._needs_scale = feed.analysis == "fibers"
        root, own = self._root.resolve(), [path.resolve() for path in (feed.models, feed.mask) if path]
        self._own = {path.relative_to(root).as_posix() for path in own if path.is_relative_to(root)}
        """Pictures of the feed's own that are no frames."""
        self._listing = Listing(self._root, self._own)
        self._waiting: dict[str, _Watched] = {}
        """The files that are yet to be offered."""

    def files(self, stop: threading.Event, once: bool) -> Iterator[SourceFile]:
        self._listing, self._waiting = Listing(self._root, self._own), {}
        rest_s, wanted = 0.0, self._look()
        self._wait_for(wanted, are_old=True)
        wanted = wanted if once else {}
        if self.passed_over:
            log.info("%s: only pictures are read", source_of(f"{self._root}: {passed_over_words(self.passed_over)}"))
        while True:
            now = time.monotonic()
            ready = sorted((name for name, file in self._waiting.items() if file.due <= now), key=name_order)
            for name in ready:
                if stop.is_set():
                    return
                file, path = self._waiting[name], self._root / name
                file.due = math.inf
                key, read = file_key(name, file.listed.stamp), functools.partial(self._read, path, file, once)
                yield SourceFile(key, source_of(path), read, has_next=name != ready[-1])
                if file.due == math.inf:
                    del self._waiting[name]
            self.held = _held_words([file for file in self._waiting.values() if file.held_for])
            if once and not self._waiting:
                if self.problem:
                    raise UsageError(self.problem)
                return
            soonest = min((file.due for file in self._waiting.values()), default=math.inf)
            if stop.wait(max(POLL_S, min(rest_s, soonest - time.monotonic()))):
                return
            start, changes = time.monotonic(), self._look()
            self._wait_for({name: each for name, each in changes.items() if name in wanted or not once})
            rest_s = REST_SHARE * (time.monotonic() - start)

    def _look(self) -> Changes:
        changes = self._listing.look(self._waiting)
        error = next(iter(self._listing.errors.values()), None)
        problem = error and f"cannot read {error.filename.rstrip('/')}: {error.strerror}"
        self.reconnects += bool(self.problem and not problem)
        self.problem, self.passed_over = problem or None, self._listing.passed_over()
        return changes

    def _wait_for(self, changes: Changes, are_old: bool = False) -> None:
        """Only what was there before us is dated by its own time."""
        now, clock, settle = time.monotonic(), time.time(), self._settings.settle_s
        for name, listed in changes.items():
            if listed is None:
                self._waiting.pop(name, None)
            else:
                since = now - max(clock - listed.changed_at, 0) if are_old else now
                self._waiting[name] = _Watched(name, listed, since, settled_at=now + settle, due=since + settle)

    def _read(self, path: Path, file: _Watched, once: bool) -> Iterable[Picture]:
        patience = self._settings.unfinished_s
        try:
            if _ends_in_zeros(path, file.listed.stamp.size):
                _hold(file, patience, f"it ends in zeros, so it waits for unfinished_s, {patience:g} s")
            pictures = self._whole(path, file, once)
        except OSError:
            file.due = file.due if file.due < math.inf else time.monotonic() + self._settings.settle_s
            raise
        except FrameError as error:
            if isinstance(error.__cause__, OSError) and error.__cause__.errno and not once:
                # Locked by its writer, or the share is away. Only a lasting refusal is the file's own fault.
                wait = patience if isinstance(error.__cause__, PermissionError) else math.inf
                _hold(file, wait, str(error), retry_s=self._settings.settle_s)
            else:
                _hold(file, self._damaged_s(once), str(error))
            _check_unchanged(path, file)
            raise
        _check_unchanged(path, file)
        return pictures

    def _whole(self, path: Path, file: _Watched, once: bool) -> Iterable[Picture]:
        pages = self._read_pages(path, colour=self.colour)
        first = next(pages)
        if self._needs_scale and not once and first.frame.pixel_size_um is None:
            likely = LIKELY_SIDECAR if self._listing.is_among_sidecars(file.name) else 1
            _hold(file, likely * self._settings.sidecar_s, "its sidecar may yet come")
        if self._needs_scale and file.listed.sidecars and sidecar_is_cut(path):
            _hold(file, self._damaged_s(once), "its sidecar may not be whole yet")
        try:
            more = sum(1 for _ in pages)  # no page goes out before the last is known to be there
        except FrameError as error:
            _hold(file, self._damaged_s(once), str(error))
            more = 1
        later = itertools.islice(self._read_pages(path, colour=self.colour), 1, None) if more else ()
        return itertools.chain([first], later)

    def _damaged_s(self, once: bool) -> float:
        return min(self._settings.unfinished_s, ONCE_DAMAGED_S if once else math.inf)


def file_key(name: str, stamp: Stamp) -> str:
    """What one state of a file is known by, from its path within the folder."""
    return f"{source_of(name)} {stamp.size} {stamp.modified_ns}"


def _hold(file: _Watched, wait_s: float, reason: str, retry_s: float = math.inf) -> None:
    """Put a file off, unless it has already been unchanged for `wait_s`."""
    now, until = time.monotonic(), max(file.unchanged_since + wait_s, file.settled_at)
    if now < until:
        file.due, file.held_for = min(until, now + retry_s), reason
        raise BlockingIOError(reason)


def _held_words(files: list[_Watched]) -> str | None:
    if not files:
        return None
    first = min(files, key=lambda file: file.unchanged_since)
    more = f" and {len(files) - 1:,} more" * (len(files) > 1)
    cause = first.held_for.removeprefix(f"{Path(first.name).name}: ")
    return f"{first.name}{more} may be unfinished ({cause})"


def _check_unchanged(path: Path, file: _Watched) -> None:
    try:
        if stamp_of(path.stat()) != file.listed.stamp:
            raise BlockingIOError("it is still being written")
    except OSError:
        file.due = time.monotonic()
        raise


def _ends_in_zeros(path: Path, size: int) -> bool:
    """As a file does that was given its full size first. It may well decode, with its last rows black."""
    length = max(int(size * ZERO_TAIL_SHARE), MIN_ZERO_TAIL_BYTES)
    try:
        with path.open("rb") as file:
            file.seek(-length, os.SEEK_END)
            return file.read(length) == bytes(length)
    except OSError:  # too short, or unreadable: the decoder will say
        return False
