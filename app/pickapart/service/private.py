"""A temporary folder that only this user can enter, for a service that runs for longer than /tmp is kept."""

import contextlib
import fcntl
import os
import shutil
import stat
import tempfile
from pathlib import Path
from typing import Self

from pickapart.records.errors import UsageError

MAX_TEMP_BYTES = 70
"""Of the temporary folder's path: a socket's whole path may have only 103."""
MODE = 0o700


class PrivateFolder:
    """A context manager. It holds a lock on the folder, which keeps systemd-tmpfiles from ageing it out."""

    def __enter__(self) -> Self:
        parent = None if len(os.fsencode(tempfile.gettempdir())) <= MAX_TEMP_BYTES else "/tmp"
        self.path = Path(tempfile.mkdtemp(prefix="pickapart-", dir=parent))
        self._descriptor = self._lock()
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_there():
            shutil.rmtree(self.path, ignore_errors=True)
        os.close(self._descriptor)

    def mend(self) -> None:
        """Make it again if it was removed. Raises UsageError if another user has taken its name."""
        if self._is_there():
            return
        with contextlib.suppress(OSError):  # such as a full disk: the next call tries again
            with contextlib.suppress(FileExistsError):
                self.path.mkdir(MODE, parents=True)
            found = self.path.lstat()
            if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid() or found.st_mode & 0o077:
                raise UsageError(f"{self.path} was replaced by a folder that is not private: start the service again")
            removed, self._descriptor = self._descriptor, self._lock()
            os.close(removed)

    def _is_there(self) -> bool:
        try:
            return os.path.samestat(self.path.lstat(), os.fstat(self._descriptor))
        except OSError:
            return False

    def _lock(self) -> int:
        descriptor = os.open(self.path, os.O_RDONLY)
        with contextlib.suppress(OSError):  # some file systems have no locks
            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
        return descriptor
