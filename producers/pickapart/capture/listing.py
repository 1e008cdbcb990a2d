"""One look at a watched folder."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from pickapart.images.files import is_picture, is_searched
from pickapart.images.metadata.sidecars import sidecar_names


class Stamp(NamedTuple):
    size: int
    modified_ns: int


class Listed(NamedTuple):
    stamp: Stamp
    sidecars: tuple[Stamp, ...]
    changed_at: float
    """The latest change to it or a sidecar, in seconds since 1970. A copy that keeps an old date counts as one."""
    among_sidecars: bool
    """Whether any picture of its folder has a sidecar."""


def stamp_of(status: os.stat_result) -> Stamp:
    return Stamp(status.st_size, status.st_mtime_ns)


def scan_folder(root: Path, leave_out: Collection[str] = ()) -> tuple[dict[str, Listed], list[OSError]]:
    """The pictures by their paths within `root`, and why some folders could not be read.

    `leave_out` has the paths within `root` of files and folders to pass over.
    """
    found, errors, folders = {}, [], [""]
    while folders:
        folder = folders.pop()
        try:
            with os.scandir(root / folder) as listing:
                entries = {entry.name: entry for entry in listing if folder + entry.name not in leave_out}
            inner = (name for name, entry in entries.items() if entry.is_dir(follow_symlinks=False))
            folders += [f"{folder}{name}/" for name in inner if is_searched(root / folder / name)]
            found.update({folder + name: listed for name, listed in _pictures(entries).items()})
        except OSError as error:
            errors.append(error)
    return found, errors


def _pictures(entries: dict[str, os.DirEntry[str]]) -> dict[str, Listed]:
    statuses = {}
    for name, entry in entries.items():
        if is_picture(entry) and entry.is_file():
            try:
                statuses[name] = [entries[each].stat() for each in (name, *sidecar_names(name)) if each in entries]
            except FileNotFoundError:  # renamed or deleted since the listing
                continue
    among_sidecars = any(len(group) > 1 for group in statuses.values())
    return {
        name: Listed(
            stamp_of(group[0]),
            tuple(map(stamp_of, group[1:])),
            max(max(status.st_mtime, status.st_ctime) for status in group),
            among_sidecars,
        )
        for name, group in statuses.items()
    }
