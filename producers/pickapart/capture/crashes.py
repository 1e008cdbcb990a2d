"""Getting past a file that crashes its decoder, and the producer with it."""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from pickapart.broker.rq_layout import TRIES
from pickapart.records.errors import FrameError

MARK_FILE = "decoding"
_NO_MARK = bytes(17)


class CrashGuard:
    """While a frame is decoded, a small file holds a hash of its name and its number of tries. A crash leaves it."""

    def __init__(self, folder: Path) -> None:
        (folder / MARK_FILE).touch()
        self._file = (folder / MARK_FILE).open("r+b", buffering=0)
        self._left = self._file.read()

    def close(self) -> None:
        self._file.close()

    @contextlib.contextmanager
    def decoding(self, key: str, source: str) -> Iterator[None]:
        """Raises FrameError if the frame with this key has used up its tries."""
        name = hashlib.sha256(key.encode()).digest()[:16]
        tries = self._left[-1] if self._left[:-1] == name else 0
        if tries >= TRIES:
            raise FrameError(f"{Path(source).name}: the producer died {tries} times while reading it")
        self._mark(name + bytes([tries + 1]))
        try:
            yield
        finally:
            self._mark(_NO_MARK)

    def _mark(self, mark: bytes) -> None:
        with contextlib.suppress(OSError):  # a full disk is the journal's to report
            os.pwrite(self._file.fileno(), mark, 0)
