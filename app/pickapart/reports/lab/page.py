"""The report: one HTML file that needs nothing else."""

import base64
import hashlib
import os
from collections.abc import Iterator
from datetime import UTC, datetime
from importlib import resources
from pathlib import Path
from typing import NamedTuple

import jinja2

from pickapart.config.product import product_version
from pickapart.counting.corrections import (
    CORRECTIONS_VERSION,
    Change,
    Corrections,
    acceptance_of,
    rejection_of,
    review_of,
)
from pickapart.counting.figures import figure, halves, limits
from pickapart.counting.rules import Rules
from pickapart.counting.samples import CountedField, Sample
from pickapart.counting.statistics import A22_FIBERS
from pickapart.reports.lab.charts import draw_charts
from pickapart.reports.lab.drawing import draw_field, shown_candidates, shown_entries
from pickapart.reports.lab.pictures import make_thumbnails
from pickapart.reports.lab.selection import Selection

REPORT_BYTES = 18_000_000  # mail adds a third, and servers take 25 MB
MAX_CHARTS = 50  # samples; each takes a fifth of a second
PICTURE_BYTES = (4_000, 400_000)  # the least and the most for one field
FIELD_TEXT_BYTES, FIBER_TEXT_BYTES, CORNER_TEXT_BYTES = 1_800, 420, 9  # about what the template writes for each


class Report(NamedTuple):
    samples: list[Sample]
    selection: Selection
    rules: Rules
    corrections: Corrections | None
    changes: list[Change]
    settings: dict[str, str]
    """What it takes to repeat the analysis, by heading."""


def write_report(path: Path, report: Report, jobs: int) -> None:
    """An earlier report is replaced only by a whole one."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("w", encoding="utf-8", errors="replace", newline="") as file:
            file.writelines(_render(report, jobs))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _render(report: Report, jobs: int) -> Iterator[str]:
    fields = report.selection.by_doubt
    charts = {each.name: draw_charts(each) for each in [each for each in report.samples if each.diameters][:MAX_CHARTS]}
    room = (REPORT_BYTES - sum(map(_text_bytes, fields))) * 3 // 4
    share = (room - sum(map(len, charts.values()))) // max(len(fields), 1)
    thumbnails = make_thumbnails([each.field for each in fields], sorted((share, *PICTURE_BYTES))[1], jobs)
    folder = resources.files(__package__)
    script = folder.joinpath("review.js").read_text(encoding="utf-8")
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"figure": figure, "halves": halves, "limits": limits, "base64": _base64}
    helpers = draw_field, shown_entries, shown_candidates, rejection_of, acceptance_of, review_of
    environment.globals |= {helper.__name__: helper for helper in helpers} | {"A22_FIBERS": A22_FIBERS}
    return environment.get_template("report.html").generate(
        **report._asdict(),
        fields=fields,
        charts=charts,
        thumbnails=thumbnails,
        made=datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
        version=product_version(),
        corrections_version=CORRECTIONS_VERSION,
        script=script,
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
    )


def _text_bytes(counted: CountedField) -> int:
    result, fibers = counted.field.result, len(shown_entries(counted)) + len(shown_candidates(counted))
    corners = sum(map(len, (*(result.excluded or ()), *(result.unexplained or ()))))
    return FIELD_TEXT_BYTES + fibers * FIBER_TEXT_BYTES + corners * CORNER_TEXT_BYTES


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
