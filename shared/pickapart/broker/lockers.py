"""Pixels in memory that all clients of an embedded server share. Redis then holds only a frame's *ticket*.

The memory is one sparse file without a name, so it is no part of /dev/shm, and goes with its last user however that
ends. A link beside the server's socket leads to it. It is read and written, never mapped: a lack of memory is then an
error, and the frame goes through Redis.

    file: bank, bank, …        a producer holds a lock on one, and alone writes there
    bank: locker, locker, …
    locker: label, pixels      the label has a new stamp before any pixel changes, and is read after all of them
"""

import contextlib
import errno
import functools
import mmap
import os
import struct
import time
from collections.abc import Callable, Container, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pickapart.broker.messages import Ticket
from pickapart.records.errors import UnfitError

LOCKER_BYTES = 1 << 30
LABEL_BYTES = mmap.PAGESIZE
"""A whole page, so that the pixels' pages can be given back without it."""
LOCKERS = 1 << 14
"""In a bank: more than the largest window."""
BANKS = 1 << 12
SPARE_S = 2.0
"""An empty locker keeps its memory for this long, since new pages cost several times what a copy does."""
LINK = "pixels"
_STAMP = struct.Struct("Q")
_LOCK = struct.Struct("hhqqi4x")
"""C's `struct flock`."""


class _Label(NamedTuple):
    feed: str
    identity: str
    size: int


@contextlib.contextmanager
def shared_memory(folder: Path) -> Iterator[Callable[[], None]]:
    """For the clients of a server whose socket is in this private folder. Off Linux they do without.

    It gives a function that puts the link back, should that have been removed.
    """
    try:
        descriptor = os.memfd_create(folder.name)
    except (AttributeError, OSError):
        descriptor = None

    def link() -> None:
        if descriptor is not None:
            with contextlib.suppress(OSError):
                (folder / LINK).symlink_to(f"/proc/{os.getpid()}/fd/{descriptor}")

    link()
    try:
        yield link
    finally:
        if descriptor is not None:
            os.ftruncate(descriptor, 0)  # a program that pushes frames may still have it open
            os.close(descriptor)


def take_out(socket: str, ticket: Ticket) -> np.ndarray | None:
    """A copy of a frame's pixels, or None if its locker has gone to another."""
    pixels = np.empty(ticket.shape, ticket.kind)
    try:
        descriptor = os.open(_link_beside(socket), os.O_RDONLY | os.O_NONBLOCK)
        try:
            size = os.preadv(descriptor, [pixels.data], ticket.place + LABEL_BYTES)
            stamp = os.pread(descriptor, _STAMP.size, ticket.place)
        finally:
            os.close(descriptor)
        if size == ticket.size and stamp == _STAMP.pack(ticket.stamp):
            return pixels
        _memory_beside(socket)  # or a reader of some other file would send every frame back, without a word
    except OSError as error:
        advice = "run it beside `pickapart run` as the same user, or give both a `redis` of their own"
        raise UnfitError(f"it cannot read the embedded server's shared memory ({error.strerror}): {advice}") from error
    return None


class Bank:
    """One producer's lockers, with whatever an earlier holder has left in them. For one thread at a time."""

    def __init__(self, socket: str) -> None:
        """Raises OSError if the server has no shared memory that this process may use."""
        self._file = _memory_beside(socket).open("r+b", buffering=0)
        self._full: dict[int, _Label] = {}
        self._spare: list[tuple[int, int, float]] = []
        """The place, size and time of each that is empty and still has memory, the latest last."""
        self._bare: list[int] = []
        self._stamp = int.from_bytes(os.urandom(_STAMP.size - 1))
        try:
            self._start = self._end = self._take_a_bank()
            while (label := os.pread(self._file.fileno(), LABEL_BYTES, self._end)).strip(b"\0"):
                feed, identity, size = label[_STAMP.size :].partition(b"\0")[0].decode().split()
                self._full[self._end] = _Label(feed, identity, int(size))
                self._end += LOCKER_BYTES
        except OSError:
            self.close()
            raise

    def close(self) -> None:
        self._file.close()

    @property
    def spare(self) -> int:
        return len(self._spare)

    def feeds(self) -> list[str]:
        """Of each frame that it holds."""
        return [label.feed for label in self._full.values()]

    def put(self, feed: str, identity: str, pixels: np.ndarray) -> Ticket | None:
        """None if there is no room."""
        size, descriptor = pixels.nbytes, self._file.fileno()
        if not 0 < size <= LOCKER_BYTES - LABEL_BYTES or (empty := self._an_empty_one()) is None:
            return None
        place, old_size = empty
        self._full[place], self._stamp = _Label(feed, identity, size), self._stamp + 1
        with contextlib.suppress(OSError):
            label = _STAMP.pack(self._stamp) + f"{feed} {identity} {size}\0".encode()
            if os.pwrite(descriptor, label, place) == len(label):
                self._give_back(place, size, old_size)
                if os.pwrite(descriptor, np.ascontiguousarray(pixels).data, place + LABEL_BYTES) == size:
                    return Ticket(size, place, self._stamp, pixels.dtype.str, pixels.shape)
        return None

    def keep_only(self, feed: str, wanted: Container[str]) -> None:
        """Empty the lockers of this feed's other frames."""
        now = time.monotonic()
        for place in [at for at, label in self._full.items() if label.identity not in wanted and label.feed == feed]:
            self._spare.append((place, self._full.pop(place).size, now))

    def shrink(self, spare_s: float) -> None:
        """Give back the memory of the lockers that have been empty for this long."""
        while self._spare and self._spare[0][2] <= time.monotonic() - spare_s:
            place, size, _ = self._spare.pop(0)
            self._bare.append(place)
            with contextlib.suppress(OSError):
                os.pwrite(self._file.fileno(), _STAMP.pack(0), place)
                self._give_back(place, 0, size)

    def _an_empty_one(self) -> tuple[int, int] | None:
        """Its place and size. The one used last is the likeliest to be in the CPU's cache."""
        if self._spare:
            return self._spare.pop()[:2]
        if self._bare:
            return self._bare.pop(), 0
        if self._end == self._start + LOCKERS * LOCKER_BYTES:
            return None
        self._end += LOCKER_BYTES
        return self._end - LOCKER_BYTES, 0

    def _give_back(self, place: int, size: int, old_size: int) -> None:
        """The pages between the two sizes. Python has no other way to punch a hole in a file than through a map."""
        kept = -(-size // mmap.PAGESIZE) * mmap.PAGESIZE
        if old_size > kept:
            with (
                contextlib.suppress(ValueError),  # the file is shorter, since that write had failed
                mmap.mmap(self._file.fileno(), old_size - kept, offset=place + LABEL_BYTES + kept) as pages,
            ):
                pages.madvise(mmap.MADV_REMOVE)

    def _take_a_bank(self) -> int:
        """The lock goes with a process that dies, and stays with one that is frozen in the middle of a write."""
        import fcntl  # which Windows lacks

        for start in range(0, BANKS * LOCKERS * LOCKER_BYTES, LOCKERS * LOCKER_BYTES):
            with contextlib.suppress(BlockingIOError):
                fcntl.fcntl(self._file, fcntl.F_OFD_SETLK, _LOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, start, 1, 0))
                return start
        raise BlockingIOError


def _memory_beside(socket: str) -> Path:
    """Where the link leads. In another container its process number is some other process's."""
    target, name = _link_beside(socket).readlink(), Path(socket).parent.name
    if target.readlink().name != f"memfd:{name} (deleted)" or target.stat().st_uid != os.geteuid():
        raise PermissionError(errno.EACCES, "its link leads elsewhere")
    return target


@functools.cache
def _link_beside(socket: str) -> Path:
    if not socket:
        raise OSError(errno.ENOENT, "the server is reached over TCP")
    return Path(socket).with_name(LINK)
