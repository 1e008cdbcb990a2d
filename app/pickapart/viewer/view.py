"""What the page is told about one frame."""

import re
from pathlib import PureWindowsPath

import msgspec
import numpy as np

from pickapart.records.result import NoCount, Result

BLANK_SIZE = (640, 480)
"""Of a frame that has no pixels."""
STEM_CHARACTERS = 80


class View(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    result: Result
    width: int
    height: int
    recipe: str
    """The digest by which the page asks for the models' outlines."""
    preview: bytes | None = None
    """A JPEG, which may be smaller than the frame."""
    no_count: NoCount | None = None
    """Always the result's own, whose properties the JSON lacks."""

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(self, "no_count", self.result.no_count)


def view_of(id: str, result: Result, pixels: np.ndarray | None, recipe: str, preview: bytes | None) -> View:
    width, height = BLANK_SIZE if pixels is None else pixels.shape[::-1]
    return View(id=id, result=result, width=width, height=height, recipe=recipe, preview=preview)


def download_name(result: Result, suffix: str = ".tif") -> str:
    """A name that tells frames apart, and needs no quoting in a header or a shell."""
    stem = PureWindowsPath(result.source).stem[:STEM_CHARACTERS] if result.sha256 or result.error else ""
    words = re.findall(r"\w+", f"{result.feed} {result.captured_at:%Y%m%dT%H%M%SZ} {result.sequence} {stem}")
    return "-".join(words) + suffix
