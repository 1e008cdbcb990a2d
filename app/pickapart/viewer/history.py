"""A folder feed's stored results, with their pictures read again from the folder."""

import hashlib
import itertools
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pickapart.capture.folder import file_key
from pickapart.capture.journal import read_grown
from pickapart.capture.listing import stamp_of
from pickapart.config.conveyor import is_video
from pickapart.config.feed import Feed
from pickapart.config.file import names_a_path
from pickapart.images.files import MAX_FILE_BYTES, is_picture, read_pictures
from pickapart.recording.browsing import Place, browse
from pickapart.records.errors import FrameError
from pickapart.records.result import Result

MOST_FAILED = 50
"""The newest picture is looked for behind so many files that failed."""


class Shown(NamedTuple):
    result: Result
    pixels: np.ndarray | None
    why_no_pixels: str | None = None


class SourceFolder:
    def __init__(self, feed: Feed, store: Path) -> None:
        self._root, self._store, self._feed = Path(feed.source), store, feed

    def newest(self) -> Shown | None:
        with closing(browse(self._store)) as rows:
            found = next((row for row in itertools.islice(rows, MOST_FAILED) if row[1].status == "ok"), None)
        return found and self._with_pixels(*found)

    def beside(self, place: Place | None, step: int) -> Shown | None:
        with closing(browse(self._store, place, step)) as rows:
            found = next(rows, None)
        return found and self._with_pixels(*found)

    def read(self, path: Path, most_bytes: float = MAX_FILE_BYTES) -> bytes | None:
        """A result's path has come through Redis, so it is read only if it is a picture within the source."""
        try:
            if is_picture(path) and path.resolve().is_relative_to(self._root.resolve()) and path.is_file():
                return path.read_bytes() if path.stat().st_size <= most_bytes else None
        except OSError:
            pass
        return None

    def _with_pixels(self, key: str | None, result: Result) -> Shown:
        """A file that failed, or has changed, is not decoded: it could crash the recorder."""
        if result.status != "ok":
            return Shown(result, None)
        path = Path(result.source)
        if (data := self.read(path)) is None:
            return Shown(result, None, "The file is no longer in the folder, so only what was found is shown.")
        try:
            if hashlib.sha256(data).hexdigest() == result.sha256 or self._has_only_grown(path, key or ""):
                is_fibers = self._feed.analysis == "fibers"
                colour = not is_fibers or self._feed.profile is not None  # models and profiles may go by it
                pages = read_pictures(path, self._feed.pixel_size_um, is_fibers, colour)
                if picture := next(itertools.islice(pages, result.page, None), None):
                    return Shown(result, picture.pixels)
        except (FrameError, OSError) as error:
            return Shown(result, None, f"The file cannot be read again: {error}")
        return Shown(result, None, "The file has changed since, so only what was found is shown.")

    def _has_only_grown(self, path: Path, key: str) -> bool:
        present = read_grown(self._store).get(key.rpartition("#")[0])
        if present is None or not path.is_relative_to(self._root):
            return False
        return present[0] == file_key(path.relative_to(self._root).as_posix(), stamp_of(path.stat()))


def source_folder(feed: Feed, store: Path) -> SourceFolder | None:
    """None for a camera or a video. A share that is away just now is still a folder."""
    return SourceFolder(feed, store) if names_a_path(feed.source) and not is_video(feed.source) else None
