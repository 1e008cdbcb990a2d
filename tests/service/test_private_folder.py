import fcntl
import os

import pytest

from pickapart.records.errors import UsageError
from pickapart.service.private import PrivateFolder


def test_a_removed_folder_comes_back_private_and_locked_against_cleaners():
    with PrivateFolder() as folder:
        folder.path.rmdir(), folder.mend()
        assert folder.path.stat().st_mode & 0o777 == 0o700
        cleaner = os.open(folder.path, os.O_RDONLY)
        with pytest.raises(BlockingIOError):
            fcntl.flock(cleaner, fcntl.LOCK_EX | fcntl.LOCK_NB)
        os.close(cleaner)
    assert not folder.path.exists()


def test_what_has_taken_its_name_is_neither_used_nor_removed(tmp_path):
    with PrivateFolder() as folder:
        folder.path.rmdir(), folder.path.symlink_to(tmp_path)
        with pytest.raises(UsageError, match="not private"):
            folder.mend()
    assert folder.path.is_symlink()
    folder.path.unlink()
