"""The count as files for other programs: CSV for a spreadsheet, and ROI sets for ImageJ."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import roifile

from pickapart.reports.counting.corrections import rejection_of
from pickapart.reports.counting.fields import Field
from pickapart.reports.counting.rules import Rules
from pickapart.reports.counting.samples import CountedField, Entry, Sample
from pickapart.reports.counting.statistics import Estimate
from pickapart.reports.spreadsheets import Sheet

Row = dict[str, Any]
# Alpha, red, green and blue. Half clear, since the line is as wide as the fiber.
COUNTED_COLOUR, OTHER_COLOUR = bytes((128, 39, 224, 143)), bytes((128, 143, 199, 255))
_FIBER_HEADERS = (
    *("sample", "field", "fiber", "weight", "why_not_counted", "doubt", "review", "length_um", "diameter_um"),
    *("length_px", "diameter_px", "orientation_deg", "ends_in_field", "confidence", "line_to_reject"),
)


def export_samples(folder: Path, samples: Sequence[Sample], rules: Rules) -> None:
    """Writes samples.csv, fields.csv, fibers.csv, and under rois/ one set for each picture file."""
    fields = [each for sample in samples for each in sample.fields]
    _write(folder / "samples.csv", samples, lambda sample: _sample_row(sample, rules))
    _write(folder / "fields.csv", fields, _field_row)
    with Sheet(folder / "fibers.csv", _FIBER_HEADERS) as sheet:
        sheet.add(_fiber_row(each.field, entry) for each in fields for entry in each.entries)
    _write_rois(folder / "rois", fields)


def _write(path: Path, items: Sequence[Any], row_of: Callable[[Any], Row]) -> None:
    rows = [row_of(item) for item in items]
    with Sheet(path, list(rows[0])) as sheet:
        sheet.add(list(row.values()) for row in rows)


def _estimate(unit: str, estimate: Estimate | None) -> Row:
    names = (f"fibers_{unit}", f"lower_95_{unit}", f"upper_95_{unit}", f"detection_limit_{unit}")
    return dict(zip(names, estimate or [None] * len(names), strict=True))


def _sample_row(sample: Sample, rules: Rules) -> Row:
    row = {
        "sample": sample.name,
        "rules": f"{rules.name}: {', '.join(map(str, rules.limits))}",
        "fields_counted": len(sample.counted),
        "fields_left_out": len(sample.left_out),
        "area_mm2": sample.area_mm2,
        "fibers_counted": sample.count and sample.count.value,
        "thin_fibers_apart": sample.count and sample.total("thin_weight"),
        **_estimate("per_mm2", sample.per_mm2),
        "filter_area_mm2": sample.filter_area_mm2,
        "air_volume_m3": sample.air_volume_m3,
        **_estimate("per_m3", sample.per_m3),
    }
    for unit, header_unit in (("µm", "um"), ("px", "px")):
        diameters = sample.diameters if sample.unit == unit else None
        for name in ("mean", "deviation", "d10", "d50", "d90", "geometric_mean", "a22"):
            row[f"diameter_{name}_{header_unit}"] = diameters and getattr(diameters, name)
    return row | {
        "effective_fibers": sample.diameters and sample.diameters.effective_count,
        "orientation_deg": sample.orientation and sample.orientation.mean_deg,
        "alignment": sample.orientation and sample.orientation.alignment,
        "cautions": " ".join(sample.cautions),
    }


def _field_row(counted: CountedField) -> Row:
    field, result = counted.field, counted.field.result
    return {
        "sample": field.sample,
        "field": field.name,
        "code": field.code,
        "fibers_counted": None if field.left_out else counted.weight,
        "why_left_out": field.left_out,
        "area_mm2": field.area_mm2,
        "pixel_size_um": result.pixel_size_um,
        "pixel_size_from": result.pixel_size_from,
        "notes": "; ".join(result.notes),
        "sha256": result.sha256,
    }


def _fiber_row(field: Field, entry: Entry) -> list[Any]:
    fiber, verdict = entry.fiber, entry.verdict
    sizes_um = (entry.length, entry.diameter) if field.result.pixel_size_um else (None, None)
    return [
        *(field.sample, field.name, entry.number, verdict.weight, verdict.why_not, verdict.doubt, entry.review),
        *(*sizes_um, fiber.length_px, fiber.diameter_px, fiber.orientation_deg, fiber.ends_in_field),
        *((None, None) if entry.review == "added" else (fiber.confidence, rejection_of(field, fiber))),
    ]


def _write_rois(folder: Path, fields: Iterable[CountedField]) -> None:
    sets: dict[str, list[roifile.ImagejRoi]] = defaultdict(list)
    for each in fields:
        kept = (entry for entry in each.entries if entry.review != "rejected" and not each.field.unusable)
        sets[each.field.file or each.field.code] += [_roi(each.field, entry) for entry in kept]
    for name, rois in sets.items():
        path = folder / f"{name}.zip"
        if rois:
            path.parent.mkdir(parents=True, exist_ok=True)
            roifile.roiwrite(path, rois, mode="w")
        else:  # ImageJ refuses an empty set, and one from before the corrections would be wrong
            path.unlink(missing_ok=True)


def _roi(field: Field, entry: Entry) -> roifile.ImagejRoi:
    """ImageJ puts a line's whole coordinates at pixel centres, as we do."""
    page = f"page{field.result.page + 1}-" if field.file != field.name else ""
    roi = roifile.ImagejRoi.frompoints(np.array(entry.fiber.centerline, np.float32), name=f"{page}fiber{entry.number}")
    roi.roitype, roi.position = roifile.ROI_TYPE.POLYLINE, field.result.page + 1
    roi.stroke_width, roi.float_stroke_width = max(round(entry.fiber.diameter_px), 1), entry.fiber.diameter_px
    roi.stroke_color = COUNTED_COLOUR if entry.verdict.weight else OTHER_COLOUR
    return roi
