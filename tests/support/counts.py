"""Results with fibers of known size, for tests of the counting."""

import hashlib
from datetime import UTC, datetime
from typing import NamedTuple

from pickapart.counting.gathering import Gathering
from pickapart.counting.rules import STANDARDS
from pickapart.counting.sampling import parse_sampling
from pickapart.counting.tally import review, tally
from pickapart.records.fibers import Fiber
from pickapart.records.result import Result


def fiber(length=100.0, diameter=5.0, ends=2, at=(50, 50), confidence=0.9):
    """A level one. Sizes are in pixels."""
    x, y = at
    course = {"centerline": [(x, y), (x + length, y)], "orientation_deg": 0, "ends_in_field": ends}
    return Fiber(length_px=length, diameter_px=diameter, confidence=confidence, **course)


def field_result(source, fibers=(), pixel_size_um=0.1, content=None, **fields):
    """A field of 1000 by 1000 pixels: 0.01 mm² at the usual pixel size."""
    usual = {"status": "ok", "region": (0, 0, 1000, 1000), "captured_at": datetime(2026, 1, 1, tzinfo=UTC)}
    usual["sha256"] = hashlib.sha256((content or source).encode()).hexdigest()
    return Result(source=source, fibers=list(fibers), pixel_size_um=pixel_size_um, **usual | fields)


class Count(NamedTuple):
    samples: list
    fields: list
    changes: list


def count(*results, areas=(), volumes=(), corrections=None):
    """By the WHO rules."""
    fields, sampling = [], parse_sampling(areas, volumes)
    with Gathering() as gathering:
        for result in results:
            gathering.add(result)
        sampling.check_names(gathering.samples.values())
        changes = review(gathering, corrections)
        return Count(tally(gathering, changes, STANDARDS["who"], sampling, [fields.append]), fields, changes)
