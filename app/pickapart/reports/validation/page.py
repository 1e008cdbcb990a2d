"""A validation as one HTML file that needs nothing else, as sentences, and as JSON."""

from datetime import UTC, datetime
from typing import Any, NamedTuple

import msgspec

from pickapart.config.profiles import Notes
from pickapart.counting.figures import figure, halves
from pickapart.counting.rules import Rules
from pickapart.learning.agreement import MEASURES, Agreement, Limited
from pickapart.records.result import MadeBy
from pickapart.reports.templates import templates_of
from pickapart.reports.validation.charts import draw_charts
from pickapart.reports.validation.disagreements import COUNTED, FALSE, FAR_OFF, MEASURED, MISSED, Disagreement

VALIDATION_VERSION = 1


class Validation(NamedTuple):
    agreement: Agreement
    disagreements: list[Disagreement]
    """Those that no longer fit the page have no `jpeg`."""
    left_out: dict[str, list[str]]
    """The names of fields, by the reason."""
    cautions: list[str]
    made_by: MadeBy
    profile: Notes | None
    rules: Rules | None
    command: str


class Row(NamedTuple):
    heading: str
    value: str
    limits: str
    basis: str


def rows_of(agreement: Agreement) -> list[Row]:
    """The figures that these fields give."""
    check, fields = agreement.check, agreement.fields
    rows = [
        _row("Missed", agreement.missed, "", f"{check.missed} of {check.found + check.missed} labelled fibers"),
        _row("False", agreement.false, "", f"{check.false} of {check.found + check.false} finds"),
        _count_row("Bias of the count", agreement),
    ]
    if 0 < len(passed := [field for field in fields if not field.unreliable]) < len(fields):
        rows.append(_count_row("The same, without the unreliable fields", Agreement(passed)))
    if limits := agreement.field_limits:
        mean = (agreement.ours - agreement.theirs) / len(fields)
        rows.append(Row("Miscount of one field", f"{mean:+.2f}", "{:+.1f} to {:+.1f}".format(*limits), "in fibers"))
    for measure in MEASURES:
        if bias := agreement.bias(measure):
            basis = "{} fibers, 95% of them from {:+.0%} to {:+.0%}".format(bias.pairs, *bias.single)
            rows.append(_row(f"Bias of {measure}", bias.mean, "+", basis))
    return [row for row in rows if row]


def _count_row(heading: str, agreement: Agreement) -> Row:
    basis = f"{halves(agreement.ours)} against the person's {halves(agreement.theirs)}"
    return _row(heading, agreement.count_bias, "+", basis) or Row(heading, "–", "–", basis)


def _row(heading: str, share: Limited | None, sign: str, basis: str) -> Row | None:
    if share is None:
        return None
    limits = "none from one field" if share.lower is None else f"{share.lower:{sign}.1%} to {share.upper:{sign}.1%}"
    return Row(heading, f"{share.value:{sign}.1%}", limits, basis)


def render(validation: Validation) -> bytes:
    environment = templates_of(__package__)
    environment.filters |= {"figure": figure, "halves": halves}
    agreement, kinds = validation.agreement, (MISSED, FALSE, MEASURED, COUNTED)
    page = environment.get_template("page.html").render(
        **validation._asdict(),
        rows=rows_of(agreement),
        bands={measure: agreement.bands(measure) for measure in MEASURES},
        kinds={kind: [each for each in validation.disagreements if each.kind == kind] for kind in kinds},
        charts=draw_charts(agreement),
        far_off=FAR_OFF,
        made=datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
    )
    return page.encode(errors="replace")


def as_json(validation: Validation) -> bytes:
    agreement = validation.agreement
    fields = [
        {name: getattr(field, name) for name in ("name", "code", "unreliable")}
        | {"person": field.theirs, "program": field.ours}
        | {name: field.score and len(getattr(field.score, name)) for name in ("missed", "false")}
        for field in agreement.fields
    ]
    figures = {
        "version": VALIDATION_VERSION,
        "made_by": validation.made_by,
        "rules": validation.rules and validation.rules.name,
        "unit": agreement.unit,
        "fibers": msgspec.structs.asdict(agreement.check) | {"f1": agreement.check.f1} if agreement.scores else None,
        **{name: getattr(agreement, name) for name in ("missed", "false", "count_bias", "field_limits")},
        **{f"{measure}_bias": agreement.bias(measure) for measure in MEASURES},
        **{f"by_{measure}": agreement.bands(measure) for measure in MEASURES},
        "fields": fields,
        "left_out": validation.left_out,
        "cautions": validation.cautions,
    }
    return msgspec.json.format(msgspec.json.encode(_named(figures))) + b"\n"


def _named(value: Any) -> Any:
    """With named tuples as objects, which JSON would write as bare lists."""
    value = value._asdict() if hasattr(value, "_asdict") else value
    if isinstance(value, dict):
        return {key: _named(each) for key, each in value.items()}
    return [_named(each) for each in value] if isinstance(value, list) else value
