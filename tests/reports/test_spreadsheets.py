import csv
from datetime import UTC, datetime

import pytest

from pickapart.records.errors import UsageError
from pickapart.records.fibers import Fiber
from pickapart.records.parts import Part
from pickapart.records.result import Result
from pickapart.reports.spreadsheets import CsvWriter

FIBER = Fiber(
    centerline=[(1, 2), (31, 42)], length_px=50.0, diameter_px=2.5, orientation_deg=127, ends_in_field=2, confidence=0.9
)


def result(source="a.tif", status="ok", **fields):
    return Result(source=source, captured_at=datetime(2026, 3, 4, 5, 6, tzinfo=UTC), status=status, **fields)


def rows_of(path, analysis, *results):
    with CsvWriter(path, *analysis.split()) as out:
        for each in results:
            out.write(each)
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_every_fiber_and_every_frame_without_one_has_a_row(tmp_path):
    frames = result(fibers=[FIBER, FIBER]), result("b.tif", fibers=[]), result("c.tif", "failed", error="cut, short")
    rows = rows_of(tmp_path / "out.csv", "fibers", *frames)
    assert [(row["source"], row["fiber"], row["length_px"], row["error"]) for row in rows] == [
        ("a.tif", "1", "50", ""),
        ("a.tif", "2", "50", ""),
        ("b.tif", "", "", ""),
        ("c.tif", "", "", "cut, short"),
    ]


def test_names_stay_text_and_negative_numbers_stay_numbers(tmp_path):
    pose = {"x": -1.5, "y": 2.0, "angle_deg": 0.0, "scale": 1.0, "flipped": True, "transform": ((1, 0, 0), (0, 1, 0))}
    part = Part(model="@µ", coverage=1.0, confidence=1.0, **pose)
    row, fiber = rows_of(tmp_path / "out.csv", "parts fibers", result("=1+1.tif", parts=[part]), result(fibers=[FIBER]))
    assert (row["confidence"], row["length_px"], fiber["confidence"], fiber["model"]) == ("1", "", "0.9", "")
    assert (row["source"], row["model"], row["x_px"], row["flipped"]) == ("'=1+1.tif", "'@µ", "-1.5", "TRUE")
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbf")


def test_a_file_that_cannot_be_written_is_named(tmp_path):
    with pytest.raises(UsageError, match=r"cannot write .*out\.csv"):
        CsvWriter(tmp_path / "missing" / "out.csv", "parts")
