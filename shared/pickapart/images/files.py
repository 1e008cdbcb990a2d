"""Picture files to frames."""

import hashlib
import itertools
import os
import re
import time
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import cv2

from pickapart.images.decoding import decode_pages
from pickapart.images.electron import electron_claims
from pickapart.images.formats import HEAD_BYTES, count_by_suffix, format_of, is_picture_name
from pickapart.images.metadata.claims import weigh
from pickapart.images.metadata.sidecars import read_sidecars, sidecar_names
from pickapart.images.metadata.tags import embedded_claims
from pickapart.records.errors import FrameError
from pickapart.records.frame import Frame
from pickapart.records.picture import Picture

MAX_FILE_BYTES = 2_000_000_000
KEPT_FOLDER = "kept"
"""In `DATA/feeds/NAME`: the frames that need a look."""
FRAMES_SUFFIX = ".frames"
"""Of the folder beside a COCO file that holds copies of frames."""
_SYSTEM_FOLDERS = (
    "@eaDir",
    "#recycle",
    "#snapshot",
    "$RECYCLE.BIN",
    "__MACOSX",
    "lost+found",
    "System Volume Information",
)


def is_picture(path: Path | os.DirEntry[str]) -> bool:
    return is_picture_name(path.name)


def is_searched(folder: Path) -> bool:
    """Not a hidden one, one where a file server keeps thumbnails or deleted files, or one of our own frames."""
    is_ours = folder.name == KEPT_FOLDER and folder.absolute().parent.parent.name == "feeds"
    is_ours |= folder.name.endswith(FRAMES_SUFFIX) and folder.with_suffix(".json").is_file()
    return not (is_ours or folder.name.startswith(".") or folder.name in _SYSTEM_FOLDERS)


def list_pictures(folder: Path, passed_over: Counter[str] | None = None, links: list[Path] | None = None) -> list[Path]:
    """The pictures in a folder and its sub-folders, in name order.

    A folder that cannot be read is listed itself, so that it fails as a picture would and is not missed silently.
    Files that are neither pictures nor their sidecars are counted into `passed_over`, by extension. Links to
    folders are not followed, and are added to `links`.
    """
    found: list[Path] = []
    errors: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=errors.append):
        folders[:] = [name for name in folders if is_searched(Path(parent, name))]
        if links is not None:
            links += filter(Path.is_symlink, (Path(parent, name) for name in folders))
        pictures = list(filter(is_picture_name, names))
        found += [Path(parent, name) for name in pictures]
        if passed_over is not None and len(pictures) < len(names):
            passed_over += count_by_suffix(set(names).difference(pictures, *map(sidecar_names, pictures)))
    found += [Path(error.filename) for error in errors]
    return sorted(sorted(found), key=name_order)


def name_order(path: Path | str) -> str:
    """A key that sorts as a file manager does, with `field2` before `field10`."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), str(path))


def source_of(path: Path | str) -> str:
    """A path as text that can be stored, with escapes for bytes that are not UTF-8."""
    return os.fsencode(path).decode("utf-8", "backslashreplace")


def read_pictures(
    path: Path, pixel_size_um: float | None = None, tints: bool = False, colour: bool = False
) -> Iterator[Picture]:
    """One picture a page, and at least one. `pixel_size_um` is the user's figure, which overrides the file's.

    `tints` is for fibers, and `colour` keeps RGB, as in `as_pixels`. Raises FrameError, which names the file.
    """
    start = time.perf_counter()
    name = source_of(path.name)
    try:
        data, saved, sidecars = _read(path), datetime.fromtimestamp(path.stat().st_mtime, UTC), read_sidecars(path)
    except OSError as error:
        raise FrameError(f"{source_of(Path(error.filename or name).name)}: {error.strerror}") from error
    except FrameError as error:
        raise FrameError(f"{name}: {error}") from error
    sha256 = hashlib.sha256(data).hexdigest()
    pages = decode_pages(data, name, tints, colour)
    first = next(pages)  # a damaged file is refused here, before its metadata is read
    try:
        embedded = electron_claims(data) or embedded_claims(data)
    except FrameError as error:
        raise FrameError(f"{name}: {error}") from error
    for page, pixels in enumerate(itertools.chain([first], pages)):
        frame = Frame(
            source=source_of(path),
            page=page,
            captured_at=saved,
            sha256=sha256,
            **weigh([*embedded[min(page, len(embedded) - 1)], *sidecars], pixels.shape[:2], pixel_size_um)._asdict(),
            timings_ms={"decode": round((time.perf_counter() - start) * 1e3, 3)},
        )
        if frame.stretch != 1:
            pixels = cv2.resize(pixels, None, fx=1, fy=frame.stretch, interpolation=cv2.INTER_CUBIC)
        yield Picture(frame, pixels)
        start = time.perf_counter()


def _read(path: Path) -> bytes:
    """Of a file that is no picture, only enough for the decoder to say so."""
    if path.is_fifo():
        raise FrameError("a pipe, not a file")
    with path.open("rb") as file:
        if not format_of(head := file.read(HEAD_BYTES)):
            return head
        if (size := os.fstat(file.fileno()).st_size) > MAX_FILE_BYTES:
            raise FrameError(f"the file has {size / 1e9:.1f} GB, and the limit is {MAX_FILE_BYTES / 1e9:g} GB")
        file.seek(0)
        return file.read()
