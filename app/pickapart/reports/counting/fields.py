"""Results as the fields of samples. Each folder of pictures is a sample."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
from msgspec.structs import replace

from pickapart.images.files import is_picture, name_order
from pickapart.records.fibers import Fiber
from pickapart.records.result import Result

COURSE_TOLERANCE_PX = 0.5


@dataclass
class Field:
    """One frame, and what the analyst changed in it."""

    result: Result
    sample: str
    name: str
    """Its file, with its page if there are several."""
    file: str = ""
    """The file's path below the folder that all samples share."""
    unusable: str = ""
    """Why nothing in it is counted or measured."""
    rejected: dict[int, str] = field(default_factory=dict)
    """The analyst's reasons, by fiber number."""
    added: list[Fiber] = field(default_factory=list)

    @property
    def code(self) -> str:
        """Stands for the picture's content: it outlasts a renaming, and changes with any pixel."""
        result = self.result
        content = result.sha256 or f"{result.source} {result.run} {result.sequence}"
        # The letter keeps a spreadsheet from reading a code such as 12e4567 as a number.
        return "f" + hashlib.sha256(f"{content} {result.page}".encode()).hexdigest()[:9]

    @property
    def found(self) -> list[Fiber]:
        return self.result.fibers or []

    @property
    def fibers(self) -> list[Fiber]:
        """Those found and then those added. They are numbered from 1."""
        return [*self.found, *self.added]

    @property
    def area_mm2(self) -> float | None:
        region, size = self.result.region, self.result.pixel_size_um
        return region[2] * region[3] * (size / 1000) ** 2 if region and size else None

    @property
    def left_out(self) -> str:
        """Why it adds to neither the count nor the area."""
        crowded = "too crowded to count" if self.result.crowded else ""
        return self.unusable or crowded or ("" if self.area_mm2 else "no pixel size")


def slim(result: Result) -> Result:
    """With only the points that its centre lines need. Hundreds of mats would not fit in memory otherwise."""
    fibers = []
    for fiber in result.fibers or ():
        # The last point is held back, since OpenCV takes a line that ends where it began for a ring.
        *course, last = fiber.centerline
        corners = cv2.approxPolyDP(np.array(course, np.float32), COURSE_TOLERANCE_PX, closed=False)
        fibers.append(replace(fiber, centerline=[course[0], *map(tuple, corners[1:, 0].tolist()), last]))
    return replace(result, fibers=fibers)


def is_from_file(result: Result) -> bool:
    return is_picture(Path(result.source))


def name_samples(files: Iterable[Path]) -> tuple[Path, dict[Path, str]]:
    """The folder that all the files share, and the sample's name for each folder that holds some."""
    folders = {_absolute(file).parent for file in files}
    root = Path(os.path.commonpath(folders or ["."]))
    names = {folder: folder.relative_to(root).as_posix() for folder in folders}
    if root in names:
        names[root] = f"{root.name} (top)" if root.name in names.values() else root.name or "top"
    return root, names


def gather_fields(results: Sequence[Result]) -> list[Field]:
    """In name order. `results` are in the order of their analysis."""
    from_files = [result for result in results if is_from_file(result)]
    root, samples = name_samples(Path(result.source) for result in from_files)
    paged = {result.source for result in from_files if result.page}
    latest = {result.source: result for result in from_files if result.page == 0}
    fields = [
        Field(result, result.feed or result.source, f"{result.source}, frame {result.sequence}")
        for result in results
        if not is_from_file(result)
    ]
    # A file that was only touched is analysed again, to the same result.
    for result in {(result.source, result.sha256, result.page): result for result in from_files}.values():
        path, last = _absolute(Path(result.source)), latest.get(result.source, result)
        page = f", page {result.page + 1}" if result.source in paged else ""
        newer = (last.run or "", last.sequence) > (result.run or "", result.sequence)
        replaced = "the file was replaced later" if newer else ""
        file = path.relative_to(root).as_posix()
        fields.append(Field(result, samples[path.parent], file + page, file, replaced))
    fields.sort(key=lambda each: (name_order(each.sample), name_order(each.name)))
    _mark_unusable(fields)
    return fields


def _mark_unusable(fields: list[Field]) -> None:
    originals: dict[tuple[str, str, float | None], Field] = {}
    for each in sorted(fields, key=lambda each: len(each.name)):  # "a.tif" is the original of "a - Copy.tif"
        if not each.unusable and each.result.status != "ok":
            each.unusable = f"{each.result.status}: {each.result.error}"
        key = each.sample, each.code, each.result.pixel_size_um
        if not each.unusable and (first := originals.setdefault(key, each)) is not each:
            each.unusable = f"a copy of {first.name}"


def _absolute(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))
