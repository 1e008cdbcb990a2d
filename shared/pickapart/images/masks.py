"""A picture that says which pixels of a frame are analysed."""

from pathlib import Path

import numpy as np

from pickapart.images.decoding import decode_pages
from pickapart.records.errors import FrameError, UsageError

JPEG_SIGNATURE = b"\xff\xd8"


def read_mask(path: Path) -> bytes:
    """The file's bytes, as a recipe carries them, if they make a mask. Raises UsageError."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read the mask {path}: {error.strerror}") from error
    decode_mask(data, f"the mask {path.name}")
    return data


def decode_mask(data: bytes, name: str = "the mask") -> np.ndarray:
    """(rows, columns) bool: true wherever the picture is not black. Raises UsageError."""
    try:
        pixels = next(decode_pages(data, name))
    except FrameError as error:
        raise UsageError(str(error)) from error
    # JPEG speckles the black beside every edge.
    mask = pixels > (pixels.max() // 2 if data.startswith(JPEG_SIGNATURE) else 0)
    if not mask.any():
        raise UsageError(f"{name} is black all over: make white what is to be analysed")
    return mask
