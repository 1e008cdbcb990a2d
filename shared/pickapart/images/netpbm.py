"""The pixels of binary and deep PGM and PPM files. Pillow would cut their colour to 8 bits, and takes seconds."""

import re
from typing import TYPE_CHECKING

import numpy as np

from pickapart.records.errors import FrameError

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile


def netpbm_pixels(data: bytes, header: "ImageFile") -> tuple[np.ndarray, bytes]:
    """The first picture, and the bytes of those that follow it. Over 8 bits, levels stay as the camera gave them."""
    start = header.tile[0].offset
    fields = re.sub(rb"#[^\r\n]*", b"", data[:start]).split()
    if fields[0] in (b"P1", b"P4"):
        return np.asarray(header), b""
    white, shape = int(fields[3]), (header.height, header.width, 3 if fields[0] in (b"P3", b"P6") else 1)
    count, kind = shape[0] * shape[1] * shape[2], np.dtype(">u2" if white > 255 else "u1")
    if fields[0] in (b"P2", b"P3"):
        levels, rest = np.fromstring(re.sub(rb"#[^\r\n]*", b"", data[start:]), kind.name, sep=" ")[:count], b""
    else:
        end = start + 1 + count * kind.itemsize
        if data[start - 1 : start + 1] == b"\r\n" and (end == len(data) or data[end : end + 1] == b"P"):
            start += 1  # the header has Windows's line ends, where the format allows one character
        levels = np.frombuffer(data, kind, min(count, (len(data) - start) // kind.itemsize), start)
        rest = data[start + levels.nbytes :].lstrip()
    if len(levels) < count:
        raise FrameError("the file is incomplete: some of its pixels are missing")
    if white < 255:
        levels = np.rint(levels.clip(max=white) * (255 / white)).astype(np.uint8)
    return levels.reshape(shape), rest if re.match(rb"P[1-6]\s", rest) else b""
