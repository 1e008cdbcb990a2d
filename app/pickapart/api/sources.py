"""Whatever a program gives a finder, as the files and pages that the commands analyse."""

import io
import os
import threading
from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import cast

import numpy as np
from msgspec.structs import replace
from PIL import Image, ImageOps

from pickapart.analysis.analyser import Analyser
from pickapart.analysis.batch import Page, Reader, page_of, pages_of
from pickapart.cli.oneshot import find_files
from pickapart.config.feed import Feed
from pickapart.records.errors import FrameError, UsageError
from pickapart.records.frame import Frame
from pickapart.records.picture import Picture
from pickapart.records.result import Result

FileName = str | os.PathLike[str]
Source = FileName | np.ndarray | Picture
Sources = Source | Iterable[Source]

ARRAY = "array"
"""The `source` of a frame that came as an array. Its `page` is its place among the sources."""
MOST_CHANNELS = 4


def gather(sources: Sources, analyser: Analyser, feed: Feed, is_live: bool) -> Iterator[Path | Page]:
    """Paths that are given all at once are checked at once, so that a slip costs no analysis.

    Arrays are timed by the feed's `rate`. Without one they are timed as they come from a live iterator, and otherwise
    all get one time, which tells the tracker that there is none.
    """
    items: Iterable = [sources] if is_one(sources) else sources  # type: ignore[assignment]
    leave_out, is_whole = feed.models or feed.mask, isinstance(items, Collection)
    if is_whole and (paths := [path_of(item) for item in items if _is_path(item)]) and all(map(_is_path, items)):
        return iter(find_files(paths, leave_out))

    def pages() -> Iterator[Path | Page]:
        start = datetime.now(UTC)
        for place, item in enumerate(items):
            if _is_path(item):
                yield from find_files([path], leave_out) if (path := path_of(item)).is_dir() else [path]
            elif isinstance(item, Picture):
                yield page_of(_in_utc(item.frame), _as_array(item.pixels), analyser)
            else:
                untimed = datetime.now(UTC) if is_live and not is_whole else start
                time = start + timedelta(seconds=place / feed.rate) if feed.rate else untimed
                yield page_of(Frame(source=ARRAY, page=place, captured_at=time), _as_array(item), analyser)

    return pages()


def _in_utc(frame: Frame) -> Frame:
    """A time without a zone is the local one, as it is for Python."""
    if not (isinstance(frame, Frame) and isinstance(frame.captured_at, datetime)):
        raise UsageError("a Picture starts with a Frame, whose `captured_at` is a datetime")
    return replace(frame, captured_at=frame.captured_at.astimezone(UTC))


def _is_path(item: object) -> bool:
    return isinstance(item, str | os.PathLike)


def path_of(name: FileName) -> Path:
    """With `~` as the home folder, since no shell has seen it."""
    return Path(os.path.expanduser(name))  # noqa: PTH111  # Path's own method raises for a file named "~a.png"


def _as_array(item: object) -> object:
    """Of a tensor or the like, and of a Pillow image as it shows. Anything else stays as it is."""
    if isinstance(item, Image.Image):
        upright = ImageOps.exif_transpose(item)
        is_plain = upright.mode.startswith(("1", "L", "I", "F", "RGB")) and upright.mode != "LAB"
        return np.asarray(upright if is_plain else upright.convert("RGBA" if item.has_transparency_data else "RGB"))
    return np.asarray(item) if hasattr(item, "__array__") else item


def is_one(sources: object) -> bool:
    """By its shape alone, so that a stack that lies on a disk is not read."""
    if hasattr(sources, "__array__") and len(shape := np.shape(cast(np.ndarray, sources))) > 1:
        return not (len(shape) == 4 or (len(shape) == 3 and shape[2] > MOST_CHANNELS))
    if isinstance(sources, np.ndarray):
        return sources.ndim == 0 or sources.dtype.kind not in "UO"
    return _is_path(sources) or isinstance(sources, Picture | bytes | io.IOBase) or not isinstance(sources, Iterable)


class Rereader:
    """Reads a result's frame from its file again. Asked in order, it goes through a video or a stack only once."""

    def __init__(self, analyser: Analyser, read_video: Reader | None) -> None:
        self._analyser, self._read_video, self._lock = analyser, read_video, threading.Lock()
        self._pages: Iterator[Page] = iter(())
        self._last: Picture | None = None

    def __reduce__(self) -> tuple[type, tuple[Analyser, Reader | None]]:
        """For a program that returns findings from another process: an open file cannot go along."""
        return Rereader, (self._analyser, self._read_video)

    def __call__(self, result: Result) -> np.ndarray:
        with self._lock:
            page: Page | None = self._last
            if self._last is None or self._last.frame.source != result.source or self._last.frame.page > result.page:
                page, self._pages = None, pages_of(Path(result.source), self._analyser, self._read_video)
            if not (isinstance(page, Picture) and page.frame.page == result.page):
                later = (each for each in self._pages if isinstance(each, Picture) and each.frame.page == result.page)
                page = next(later, None)
            self._last = page
            if page is None or _identity(page.frame) != _identity(result):
                raise FrameError(f"{result.source} has changed or gone since it was analysed")
            return page.pixels


def _identity(frame: Frame) -> object:
    """A video's frames have no digest, but their times follow from the file's."""
    return frame.sha256 or frame.captured_at
