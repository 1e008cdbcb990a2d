"""A file's bytes to grey pixels."""

from collections.abc import Iterator

import cv2
import numpy as np

from pickapart.images.grey import as_grey
from pickapart.records.errors import FrameError


def decode_pages(data: bytes, name: str) -> Iterator[np.ndarray]:
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYDEPTH) if data else None
    if pixels is None:
        raise FrameError(f"{name}: not a picture, or damaged")
    yield as_grey(pixels)
