"""CSV files that Excel opens rightly, written a result at a time."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any, Self

from pickapart.config.recipe import Analysis
from pickapart.records.errors import UsageError
from pickapart.records.result import Result

_FORMULA_STARTS = ("=", "+", "-", "@")

_FRAME_HEADERS = ("source", "page", "feed", "sequence", "captured_at_utc", "status", "error", "pixel_size_um")
_PART_COLUMNS = {
    "model": "model",
    "x_px": "x",
    "y_px": "y",
    "angle_deg": "angle_deg",
    "scale": "scale",
    "flipped": "flipped",
    "coverage": "coverage",
    "confidence": "confidence",
    "x_mm": "x_mm",
    "y_mm": "y_mm",
    "robot_angle_deg": "robot_angle_deg",
    "track_id": "track_id",
}
_PICK_COLUMNS = {"pick_x_px": "x", "pick_y_px": "y", "pick_free": "free"}
_FIBER_COLUMNS = (
    "length_px",
    "diameter_px",
    "length_um",
    "diameter_um",
    "orientation_deg",
    "ends_in_field",
    "confidence",
)
_END_HEADERS = ("start_x_px", "start_y_px", "end_x_px", "end_y_px")


class Sheet:
    """A CSV file in UTF-8 with the mark that Excel needs. Text that would run as a formula gets a leading `'`."""

    def __init__(self, path: Path, headers: Sequence[str]) -> None:
        try:
            self._file = path.open("w", encoding="utf-8-sig", errors="replace", newline="")
        except OSError as error:
            raise UsageError(f"cannot write {path}: {error.strerror}") from error
        self._width = len(headers)
        self._rows = csv.writer(self._file)
        self._rows.writerow(headers)

    def add(self, rows: Iterable[Sequence[Any]]) -> None:
        """Short rows are filled with empty cells."""
        self._rows.writerows([*map(_cell, row), *[""] * (self._width - len(row))] for row in rows)
        self._file.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()


class CsvWriter(Sheet):
    """A row a part or a fiber, numbered from 1. A frame that failed or shows nothing gets one row with no number."""

    def __init__(self, path: Path, analysis: Analysis) -> None:
        if analysis == "parts":
            headers, self._found = ("cut_short", "part", *_PART_COLUMNS, *_PICK_COLUMNS), _part_cells
        else:
            headers, self._found = ("crowded", "fiber", *_FIBER_COLUMNS, *_END_HEADERS), _fiber_cells
        super().__init__(path, (*_FRAME_HEADERS, *headers))

    def write(self, result: Result) -> None:
        # Excel takes no time zone, and shows a time with a T in it as text.
        when = result.captured_at.strftime("%Y-%m-%d %H:%M:%S.%f")[:-3]
        frame = [result.source, result.page, result.feed, result.sequence, when, result.status, result.error]
        frame += [result.pixel_size_um, result.cut_short if result.parts is not None else result.crowded]
        self.add([[*frame, number, *cells] for number, cells in enumerate(self._found(result), 1)] or [frame])


def _part_cells(result: Result) -> Iterator[tuple[Any, ...]]:
    for part in result.parts or ():
        pick = attrgetter(*_PICK_COLUMNS.values())(part.pick) if part.pick else ()
        yield *attrgetter(*_PART_COLUMNS.values())(part), *pick


def _fiber_cells(result: Result) -> Iterator[tuple[Any, ...]]:
    for fiber in result.fibers or ():
        yield *attrgetter(*_FIBER_COLUMNS)(fiber), *fiber.centerline[0], *fiber.centerline[-1]


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, float):
        return f"{value:.7g}"
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value
