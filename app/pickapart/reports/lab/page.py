"""The report: one HTML file that needs nothing else."""

import hashlib
import os
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from pickapart.config.product import product_version
from pickapart.counting.amending import Change
from pickapart.counting.batches import CountedField
from pickapart.counting.corrections import USUAL_CLASSES, Corrections
from pickapart.counting.figures import figure, halves, limits, stated
from pickapart.counting.rules import Rules
from pickapart.counting.samples import UNCLASSED, Sample, diameters_in
from pickapart.counting.statistics import A22_FIBERS
from pickapart.mats.figures import FIGURES, HEADLINES
from pickapart.mats.samples import MAX_COMPARED, compare
from pickapart.reports.lab.charts import draw_charts
from pickapart.reports.lab.drawing import draw_field, look_of, shown_entries
from pickapart.reports.lab.pictures import make_thumbnails
from pickapart.reports.lab.selection import Selection
from pickapart.reports.lab.stored import Gone
from pickapart.reports.mats.charts import charts_of
from pickapart.reports.mats.survey import Survey
from pickapart.reports.templates import templates_of

REPORT_BYTES = 18_000_000  # mail adds a third, and servers take 25 MB
MAX_CHARTS = 50  # samples; each takes a fifth of a second
MAX_LISTED = 500  # of the files that went
PICTURE_BYTES = (4_000, 400_000)  # the least and the most for one field
FIELD_TEXT_BYTES, FIBER_TEXT_BYTES, CORNER_TEXT_BYTES = 1_800, 300, 9  # about what the template writes for each
MAT_TABLES = (
    [figure.key for figure in HEADLINES],
    ("diameter_median", "diameter_spread", "unevenness", "beads", "bead_diameter"),
    ("porosity_traced", "pore_width", "pore_area", "pores", "crossing_spacing", "traced_length"),
)


class Report(NamedTuple):
    samples: list[Sample]
    survey: Survey
    selection: Selection
    rules: Rules
    corrections: Corrections | None
    changes: list[Change]
    settings: dict[str, str]
    """What it takes to repeat the analysis, by heading."""
    gone: list[Gone]
    out_of_reach: bool
    laboratory: str
    client: str
    number: str

    @property
    def digest(self) -> str:
        """Changes with anything that the figures depend on: results, corrections, rules and sampling."""
        samples = [(each.name, each.filter_area_mm2, each.air_volume_m3, each.is_blank) for each in self.samples]
        changes = [(change.correction.statement, change.correction.reason) for change in self.changes]
        facts = product_version(), self.selection.sha256, self.rules.limits, samples, changes, *self.survey.mats
        return hashlib.sha256(ascii(facts).encode()).hexdigest()[:12]

    @property
    def classes(self) -> list[str]:
        """All of the lab's list once a fiber has a class, since "none found" is a result too."""
        if not any(change.correction.kind for change in self.changes):
            return []
        return [*((self.corrections and self.corrections.classes) or USUAL_CLASSES), UNCLASSED]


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
    fields = report.selection.by_name
    survey, counted = report.survey, [each for each in report.samples if not each.is_mat]
    charts = {each.name: draw_charts(each) for each in [each for each in counted if each.diameters][:MAX_CHARTS]}
    mats, mat_charts = list(survey.mats.values()), [(each.title, *each.drawn("svg")) for each in charts_of(survey)]
    painters = {code: marks.over for code, (_, marks) in survey.shown.items() if marks}
    room = (REPORT_BYTES - sum(map(_text_bytes, fields))) * 3 // 4
    share = (room - sum(map(len, charts.values())) - sum(len(svg) for _, svg in mat_charts)) // max(len(fields), 1)
    thumbnails = make_thumbnails([each.field for each in fields], sorted((share, *PICTURE_BYTES))[1], jobs, painters)
    environment = templates_of(__package__)
    environment.filters |= {helper.__name__.lstrip("_"): helper for helper in (figure, halves, limits, stated, _css)}
    environment.globals |= {helper.__name__: helper for helper in (draw_field, shown_entries, look_of, diameters_in)}
    environment.globals |= {"A22_FIBERS": A22_FIBERS, "UNCLASSED": UNCLASSED, "MAX_LISTED": MAX_LISTED}
    environment.globals |= {"MAX_COMPARED": MAX_COMPARED}
    return environment.get_template("report.html").generate(
        **report._asdict() | {"samples": counted},
        mats=mats,
        mat_unit="µm" if any(mat.unit == "µm" for mat in mats) else "px",
        mat_tables=[
            [FIGURES[key] for key in keys if any(key in row.figures for mat in mats for row in mat.rows)]
            for keys in MAT_TABLES
        ],
        mat_charts=mat_charts,
        comparisons=compare(mats),
        shown=survey.shown,
        fields=fields,
        charts=charts,
        thumbnails=thumbnails,
        made=datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
        version=product_version(),
        digest=report.digest,
        classes=report.classes,
    )


def _text_bytes(counted: CountedField) -> int:
    result, fibers = counted.field.result, len(shown_entries(counted))
    corners = sum(map(len, (*(result.excluded or ()), *(result.unexplained or ()))))
    return FIELD_TEXT_BYTES + fibers * FIBER_TEXT_BYTES + corners * CORNER_TEXT_BYTES


def _css(text: str) -> str:
    """For a string in a style sheet, with nothing in it that could end the string or the sheet."""
    return "".join(letter if letter.isalnum() or letter == "-" else f"\\{ord(letter):06x}" for letter in text)
