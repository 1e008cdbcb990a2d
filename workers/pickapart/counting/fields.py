"""A result as a field of a sample. Each folder of pictures is a sample."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from msgspec.structs import replace

from pickapart.images.files import SUFFIXES
from pickapart.records.fibers import Fiber
from pickapart.records.result import Result

COURSE_TOLERANCE_PX = 0.5


@dataclass
class Field:
    """One frame, and what the analyst changed in it."""

    number: int
    """Its place in the order of analysis."""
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

    @cached_property
    def code(self) -> str:
        return code_of(self.result)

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
    """With only the points that its centre lines need, since a report holds hundreds of fields."""
    fibers = []
    for fiber in result.fibers or ():
        # The last point is held back, since OpenCV takes a line that ends where it began for a ring.
        *course, last = fiber.centerline
        corners = cv2.approxPolyDP(np.array(course, np.float32), COURSE_TOLERANCE_PX, closed=False)
        fibers.append(replace(fiber, centerline=[course[0], *map(tuple, corners[1:, 0].tolist()), last]))
    return replace(result, fibers=fibers)


def code_of(result: Result) -> str:
    """Stands for a picture's content: it outlasts a renaming, and changes with any pixel."""
    content = result.sha256 or f"{result.source} {'' if is_from_file(result) else (result.run, result.sequence)}"
    # The letter keeps a spreadsheet from reading a code such as 12e4567 as a number.
    return "f" + hashlib.sha256(f"{content} {result.page}".encode()).hexdigest()[:11]


def is_from_file(result: Result) -> bool:
    return result.source.lower().endswith(SUFFIXES)


def folder_of(file: Path | str) -> str:
    return os.path.dirname(os.path.abspath(file))  # noqa: PTH100, PTH120 - Path.absolute keeps ".."


def name_samples(folders: Iterable[str]) -> tuple[Path, dict[str, str]]:
    """The folder that holds all of these, and the sample's name for each."""
    folders = set(folders)
    root = Path(os.path.commonpath(folders or ["."]))
    names = {folder: Path(folder).relative_to(root).as_posix() for folder in folders}
    if str(root) in names:
        names[str(root)] = f"{root.name} (top)" if root.name in names.values() else root.name or "top"
    return root, names
