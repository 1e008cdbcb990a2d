"""What has been taught, kept in the user's cache. A fault of the cache costs time, and nothing else.

A file is named by a digest of all that its content follows from: the caller's inputs, pickapart's own code and data,
the installed packages, and the processor. It holds the arrays, then the rows of `flat`, then a trailer. The arrays are
mapped, so processes that use the same models share one copy.
"""

import contextlib
import ctypes
import hashlib
import logging
import mmap
import os
import shutil
import struct
import sys
import tempfile
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import cv2
import msgspec

import pickapart
from pickapart.models.flat import Flattened, restore
from pickapart.records.wire import pack

MOST_BYTES, MOST_FILES = 1_000_000_000, 500
"""Those used longest ago make way. The largest catalogue takes about half of the first."""
SPARED_BYTES = 500_000_000
"""Nothing is kept that would leave less of its disk free: the results may be stored there too."""
BRIEF_S = 0.3
"""Shorter teaching frees a few megabytes at most, which the first frame would only have to fetch again."""
_TRAILER = struct.Struct("<QI")
"""Where the rows start, and a checksum of the file's name and all before the trailer. Kernels check no bounds."""

log = logging.getLogger(__name__)

Taught = TypeVar("Taught")


def _installation() -> bytes:
    digest = hashlib.sha256(f"{sys.version} {cv2.getCPUFeaturesLine()}".encode())
    for root in pickapart.__path__:
        for path in sorted(path for pattern in ("*.py", "*.json") for path in Path(root).rglob(pattern)):
            with contextlib.suppress(OSError):  # such as an editor's lock
                digest.update(hashlib.sha256(path.read_bytes()).digest())
    packages = sorted(path.name for path in Path(msgspec.__file__).parents[1].glob("*.dist-info"))
    return digest.digest() + " ".join(packages).encode()


_INSTALLATION = _installation()
"""Read with the code, or a process that outlasts an upgrade would keep its own results under the new code's name."""


def kept(inputs: object, teach: Callable[[], Taught]) -> Taught:
    """What `teach` gives, from the cache if it is there. It must follow from `inputs` alone, which `pack` must take."""
    path = None
    with contextlib.suppress(Exception):
        path = cache_folder() / hashlib.sha256(_INSTALLATION + pack(inputs)).hexdigest()[:32]
        return _load(path)
    start, taught = time.thread_time(), teach()
    try:
        if path:
            _save(path, Flattened(taught))
            taught = _load(path)
    except Exception as error:
        log.debug("what was taught is not kept: %s", error)
    if time.thread_time() - start > BRIEF_S:
        _give_memory_back()
    return taught


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "pickapart", "taught")


def _give_memory_back() -> None:
    """glibc would hold on to all that teaching has freed: 100 MB after a thousand models."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _load(path: Path) -> Any:
    """Raises ValueError if the file is damaged."""
    with path.open("rb") as file:
        # Copy on write, since numba would compile every kernel again for a read-only array.
        mapped, checksum = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY), zlib.crc32(path.name.encode())
        end = len(mapped) - _TRAILER.size
        while piece := file.read(max(min(end - file.tell(), 1 << 18), 0)):  # so that no unused page becomes resident
            checksum = zlib.crc32(piece, checksum)
    start, expected = _TRAILER.unpack(mapped[end:]) if end > 0 else (0, None)
    if checksum != expected:
        raise ValueError(f"{path} is damaged")
    with contextlib.suppress(OSError):  # a read-only cache still serves
        os.utime(path)
    return restore(msgspec.msgpack.decode(mapped[start:end]), mapped)


def _save(path: Path, flat: Flattened) -> None:
    """By renaming, so that no reader sees half a file, and two writers do no harm."""
    rows = msgspec.msgpack.encode(flat.rows)
    size = flat.size + len(rows) + _TRAILER.size
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    if size > min(MOST_BYTES, shutil.disk_usage(path.parent).free - SPARED_BYTES):
        raise OSError("there is no room")
    _make_room(path.parent, size)
    descriptor, draft = tempfile.mkstemp(dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            checksum = zlib.crc32(path.name.encode())
            for piece in (*(array.data for array in flat.pieces), memoryview(rows)):
                file.write(piece)
                checksum = zlib.crc32(piece, checksum)
            file.write(_TRAILER.pack(flat.size, checksum))
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


def _make_room(folder: Path, size: int) -> None:
    """The drafts of writers that were killed go the same way. A process keeps what it has mapped."""
    files = []
    for path in folder.iterdir():
        with contextlib.suppress(OSError):  # another process has removed it
            files.append(((status := path.stat()).st_mtime, status.st_size, path))
    for count, (_, own, path) in enumerate(sorted(files, reverse=True), 2):
        if (size := size + own) > MOST_BYTES or count > MOST_FILES:
            with contextlib.suppress(OSError):
                path.unlink()
