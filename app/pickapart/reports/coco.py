"""Finds as a COCO data set of instance masks, written a frame at a time."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

import cv2
import msgspec
import numpy as np

from pickapart.config.conveyor import is_video
from pickapart.images.files import FRAMES_SUFFIX
from pickapart.records.fibers import Fiber
from pickapart.records.frame import Frame
from pickapart.records.parts import Part
from pickapart.records.result import MadeBy, Result
from pickapart.records.shape import Shape
from pickapart.reports.outlines import mask_of, outlines_of

FIBER = "fiber"
_LISTED = ("parts", "fibers", "candidates", "timings_ms", "condition")
"""The fields of a result that its image's `attributes` leave out."""
_LETTER_SHIFTS = np.arange(0, 30, 5)[:, None]
"""Six letters hold a run of 500 million pixels, which is more than a frame may have."""


class CocoWriter:
    """The categories are the models by name, or `fiber`.

    File names start from the file's folder. A frame that is no picture file of its own is saved in `NAME.frames`.
    """

    def __init__(self, path: Path, shapes: Mapping[str, Shape], made_by: MadeBy) -> None:
        self._path, self._shapes, self._made_by = path, shapes, made_by
        self._categories = {name: number for number, name in enumerate(sorted(shapes) or [FIBER], 1)}
        self._images: list[msgspec.Raw] = []
        self._annotations = 0
        self._file = path.open("wb")
        self._file.write(b'{"annotations":[')

    def write(self, result: Result, shape: tuple[int, ...], fetch: Callable[[], np.ndarray]) -> None:
        """Of a frame that was analysed. `fetch` gives its pixels, if they must be saved."""
        number, (rows, columns) = len(self._images) + 1, shape[:2]
        name = self._file_name(result, (columns, rows), fetch, number)
        image = {"id": number, "file_name": name, "width": columns, "height": rows}
        self._images.append(msgspec.Raw(msgspec.json.encode(image | {"attributes": _fields(result, *_LISTED)})))
        things: list[Part | Fiber] = [*(result.parts or ()), *(result.fibers or ())]
        for thing, rings in zip(things, outlines_of(result, self._shapes), strict=True):
            self._annotations += 1
            annotation = {
                "id": self._annotations,
                "image_id": number,
                "category_id": self._categories[thing.model if isinstance(thing, Part) else FIBER],
                **_segment(rings, rows, columns),
                "iscrowd": int(bool(result.crowded)),
                "score": thing.confidence,
                "attributes": thing,
            }
            self._file.write(b",\n"[self._annotations == 1 :] + msgspec.json.encode(annotation))

    def _file_name(self, frame: Frame, size: tuple[int, int], fetch: Callable[[], np.ndarray], number: int) -> str:
        path = Path(frame.source)
        if frame.page or is_video(frame.source) or not _shows_as_analysed(path, size):
            path = self._path.with_suffix(FRAMES_SUFFIX) / f"{number:06d}.png"
            path.parent.mkdir(exist_ok=True)
            pixels = fetch()
            path.write_bytes(cv2.imencode(".png", pixels if pixels.ndim == 2 else pixels[..., ::-1])[1].tobytes())
        try:
            return Path(os.path.relpath(path.resolve(), self._path.parent.resolve())).as_posix()
        except ValueError:  # on another drive
            return str(path.resolve())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        rest = {
            "images": self._images,
            "categories": [{"id": number, "name": name} for name, number in self._categories.items()],
            "info": {"description": "Found by pickapart, and not checked by a person", "made_by": self._made_by},
            "licenses": [],
        }
        with self._file:
            self._file.write(b"\n]," + msgspec.json.encode(rest)[1:] + b"\n")


def _shows_as_analysed(path: Path, size: tuple[int, int]) -> bool:
    """Whether Pillow opens it as one picture of this size, and need not turn it: not all loaders obey EXIF."""
    from PIL import ExifTags, Image

    try:
        with Image.open(path) as image:
            exif = Image.Exif() if image.format == "PNG" and "exif" not in image.info else image.getexif()
            is_one = image.size == size and not getattr(image, "is_animated", False)
            return is_one and exif.get(ExifTags.Base.Orientation, 1) == 1
    except Exception:  # each of its readers has errors of its own
        return False


def _fields(record: msgspec.Struct, *left_out: str) -> dict[str, Any]:
    fields = msgspec.structs.asdict(record).items()
    return {name: value for name, value in fields if value is not None and name not in left_out}


def _segment(rings: list[np.ndarray], rows: int, columns: int) -> dict[str, Any]:
    """The mask as lengths of runs down the frame's columns, since COCO's polygons can have no holes."""
    (down, across), inside = mask_of(rings, (rows, columns))
    padded = np.zeros((inside.shape[1], inside.shape[0] + 2), bool)
    padded[:, 1:-1] = inside.T
    x, y = np.divmod(np.flatnonzero(padded[:, 1:] != padded[:, :-1]), inside.shape[0] + 1)  # where runs start and end
    x, y = x + across.start, y + down.start
    places, times = np.unique(x * rows + y, return_counts=True)  # twice, where a run goes on in the next column
    runs = np.diff(np.concatenate([[0], places[times == 1], [rows * columns]]))
    box = [x[0], y.min(), x[-1] - x[0] + 1, y.max() - y.min()] if len(places) else [0] * 4
    segmentation = {"size": [rows, columns], "counts": _packed(runs if runs[-1] else runs[:-1])}
    return {"segmentation": segmentation, "area": int(runs[1::2].sum()), "bbox": list(map(int, box))}


def _packed(runs: np.ndarray) -> str:
    """COCO's text: from the fourth on, a run less the last but one; five bits a letter, and a sixth if more follow."""
    numbers = np.concatenate([runs[:3], runs[3:] - runs[1:-2]])
    rests = numbers >> _LETTER_SHIFTS
    goes_on = (rests < -16) | (rests >= 16)  # the last letter holds the sign too
    is_used = np.concatenate([np.ones_like(goes_on[:1]), goes_on[:-1]])
    return (48 + (rests & 31) + 32 * goes_on).T[is_used.T].astype(np.uint8).tobytes().decode()
