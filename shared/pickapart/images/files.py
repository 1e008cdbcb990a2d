"""Picture files to frames."""

import hashlib
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from pickapart.images.decoding import decode_pages
from pickapart.records.errors import FrameError
from pickapart.records.frame import Frame
from pickapart.records.picture import Picture

SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})


def is_picture(path: Path) -> bool:
    """By its name alone. Hidden files, such as the `._x.png` that macOS leaves, are not pictures."""
    return path.suffix.lower() in SUFFIXES and not path.name.startswith(".")


def list_pictures(folder: Path) -> list[Path]:
    """The pictures in a folder and its sub-folders, in name order."""
    return sorted(path for path in folder.rglob("*") if is_picture(path) and path.is_file())


def read_pictures(path: Path, pixel_size_um: float | None = None) -> Iterator[Picture]:
    """One picture a page. `pixel_size_um` is the user's figure. Raises FrameError, which names the file."""
    start = time.perf_counter()
    try:
        data, saved = path.read_bytes(), datetime.fromtimestamp(path.stat().st_mtime, UTC)
    except OSError as error:
        raise FrameError(f"{path.name}: {error.strerror}") from error
    sha256 = hashlib.sha256(data).hexdigest()
    for page, pixels in enumerate(decode_pages(data, path.name)):
        timings = {"decode": round((time.perf_counter() - start) * 1e3, 3)}
        frame = Frame(
            source=str(path),
            page=page,
            captured_at=saved,
            sha256=sha256,
            pixel_size_um=pixel_size_um,
            timings_ms=timings,
        )
        yield Picture(frame, pixels)
        start = time.perf_counter()
