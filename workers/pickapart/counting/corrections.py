"""An analyst's corrections: a text file with one change a line, and its reason after a `#`.

    reject fiber f5d41402abc4 112,40 305,88                # a scratch
    reject field f9e107d9d372                              # out of focus
    add fiber f5d41402abc4 20,31 90,75 diameter 0.4um      # faint
    accept fiber f5d41402abc4 400,12 431,80                # one of the candidates
    accept field f5d41402abc4 found 12                     # reviewed: none is missing now

A field is named by a code for its content and a fiber by its two ends, never by a file's name or a number in a
list. A review names how many fibers had been found. So a line either meets what the analyst saw, or is refused.
"""

import hashlib
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pickapart.counting.fields import Field
from pickapart.counting.statistics import OrientationSums
from pickapart.geometry.curves import curve_length, distance_to_curve, resample
from pickapart.images.units import parse_length, split_quantity
from pickapart.records.errors import UsageError
from pickapart.records.fibers import Fiber

CORRECTIONS_VERSION = 2
MAX_BYTES = 1_000_000
END_TOLERANCE_PX = 2  # two fibers with both ends closer than this cannot be told apart
BORDER_PX = 3  # an added end this near the border lies on it
SAME_COURSE = 0.6  # the share of an added fiber that must lie on another one to repeat it

_CHANGE = re.compile(
    r"(reject|add|accept) (fiber|fibre|field) (f[0-9a-f]{11})((?: -?[\d.]{1,12},-?[\d.]{1,12})*)"
    r"(?: diameter (.+)| found (\d{1,9}))?"
)
_FORMS = (
    "'reject field CODE', 'accept field CODE found N', 'reject fiber CODE X,Y X,Y', 'accept fiber CODE X,Y X,Y'"
    " or 'add fiber CODE X,Y X,Y … diameter 0.4um'"
)
_AGAIN = "review the field again in a report without this line"


class Correction(NamedTuple):
    line: int
    action: str
    """`reject` or `accept`, and `fiber` or `field`; or `add fiber`."""
    code: str
    points: np.ndarray
    diameter: str
    found: int | None
    reason: str


class Corrections(NamedTuple):
    path: Path
    text: str
    sha256: str
    entries: list[Correction]


class Change(NamedTuple):
    """A correction as it was applied."""

    correction: Correction
    field: Field
    fiber: int | None


def rejection_of(field: Field, fiber: Fiber) -> str:
    """The line that rejects a fiber."""
    return f"reject fiber {field.code} {_ends_of(fiber)}"


def acceptance_of(field: Field, candidate: Fiber) -> str:
    """The line that makes a candidate a fiber."""
    return f"accept fiber {field.code} {_ends_of(candidate)}"


def review_of(field: Field) -> str:
    """The line that lets an unreliable field count."""
    return f"accept field {field.code} found {len(field.found)}"


def _ends_of(fiber: Fiber) -> str:
    return " ".join(f"{round(x)},{round(y)}" for x, y in (fiber.centerline[0], fiber.centerline[-1]))


def read_corrections(path: Path) -> Corrections:
    """Raises UsageError, which names the line."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise UsageError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB for corrections")
        text = data.decode("utf-8-sig")
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text: save it again with the encoding UTF-8") from error
    entries: list[Correction] = []
    for number, line in enumerate(text.splitlines(), 1):
        try:
            entries += filter(None, [_parse(number, line)])
        except UsageError as error:
            raise UsageError(f"{path}, line {number}: {error}") from error
    return Corrections(path, text, hashlib.sha256(data).hexdigest(), entries)


def _parse(number: int, line: str) -> Correction | None:
    words, _, reason = line.partition("#")
    words = re.sub(r" ?, ?", ",", " ".join(words.lower().split()))
    if version := re.fullmatch(r"version (\d{1,6})", words):
        if int(version[1]) > CORRECTIONS_VERSION:
            raise UsageError(f"corrections of version {version[1]} need a newer pickapart")
        return None
    if not words:
        return None
    wrong = UsageError(f"expected {_FORMS}, with the code and the ends that the report gives, and any reason after #")
    if not (match := _CHANGE.fullmatch(words)):
        raise wrong
    action, diameter = f"{match[1]} {match[2].replace('fibre', 'fiber')}", match[5] or ""
    try:
        points = np.array([point.split(",") for point in match[4].split()], float)
    except ValueError:
        raise wrong from None
    point_counts = range(2, 1000) if action == "add fiber" else [0] if match[2] == "field" else [2]
    if action not in _ACTIONS or len(points) not in point_counts:
        raise wrong
    if bool(diameter) != (action == "add fiber") or bool(match[6]) != (action == "accept field"):
        raise wrong
    if diameter:
        _diameter_px(diameter, pixel_size_um=1)
    return Correction(number, action, match[3], points, diameter, int(match[6]) if match[6] else None, reason.strip())


def apply_corrections(corrections: Corrections, fields: list[Field]) -> list[Change]:
    """Changes the fields. Raises UsageError if any line does not fit them."""
    by_code = defaultdict(list)
    for field in fields:
        if field.result.status == "ok" and not field.unusable:
            by_code[field.code].append(field)
    changes, misfits = [], []
    # Rejections come first, so that a fiber can be rejected and drawn again.
    for entry in sorted(corrections.entries, key=lambda entry: not entry.action.startswith("reject")):
        try:
            if entry.code not in by_code:
                raise UsageError(f"no field has the code {entry.code}: its picture has changed, or is not among these")
            changes += [Change(entry, field, _ACTIONS[entry.action](entry, field)) for field in by_code[entry.code]]
        except UsageError as error:
            misfits.append((entry.line, str(error)))
    if misfits:
        (line, cause), *others = sorted(misfits)
        more = f" (nor do these lines fit: {', '.join(str(line) for line, _ in others[:20])})" if others else ""
        raise UsageError(f"{corrections.path}, line {line}: {cause}{more}")
    return sorted(changes, key=lambda change: change.correction.line)


def _reject_field(entry: Correction, field: Field) -> None:
    field.unusable = _rejected(entry)


def _accept_field(entry: Correction, field: Field) -> None:
    if field.result.no_count == "crowded":
        raise UsageError(f"{field.name} is {field.result.why_no_count}, which no review mends")
    if entry.found != len(field.found):
        raise UsageError(f"{len(field.found)} fibers are now found in {field.name}, not {entry.found}: {_AGAIN}")
    field.reviewed = True


def _reject_fiber(entry: Correction, field: Field) -> int:
    field.rejected[number := _index_by_ends(entry, field, field.found, "fiber") + 1] = _rejected(entry)
    return number


def _accept_fiber(entry: Correction, field: Field) -> int:
    candidates = field.result.candidates or []
    return _append(field, candidates[_index_by_ends(entry, field, candidates, "candidate")], "accepted")


def _index_by_ends(entry: Correction, field: Field, fibers: list[Fiber], kind: str) -> int:
    ends = np.array([(fiber.centerline[0], fiber.centerline[-1]) for fiber in fibers]).reshape(-1, 2, 2)
    misses = np.minimum(*(abs(ends - way).max(axis=(1, 2)) for way in (entry.points, entry.points[::-1])))
    exact, near = np.flatnonzero(misses <= 0.5), np.flatnonzero(misses <= END_TOLERANCE_PX)
    matches = exact if exact.size else near
    if len(matches) != 1:
        raise UsageError(f"{'more than one' if len(matches) else 'no'} {kind} of {field.name} has these ends: {_AGAIN}")
    return int(matches[0])


def _rejected(entry: Correction) -> str:
    return "rejected by the analyst" + (f": {entry.reason}" if entry.reason else "")


def _add_fiber(entry: Correction, field: Field) -> int:
    x, y, width, height = field.area.region
    margins = field.area.depths_px(entry.points)
    # A fiber may be followed beyond the border, to show that it is long enough.
    if margins.max() < -BORDER_PX or margins.min() < -max(width, height):
        extent = f"x {x} to {x + width - 1}, y {y} to {y + height - 1}"
        extent += ", less what is excluded" * bool(field.area.excluded)
        raise UsageError(f"the added fiber lies far outside the counted part of {field.name}: {extent}")
    diameter, length = _diameter_px(entry.diameter, field.result.pixel_size_um), curve_length(entry.points)
    if length <= diameter:
        raise UsageError(f"the added fiber is {length:.0f} pixels long, and no longer than it is thick")
    direction = OrientationSums()
    direction.add(entry.points.tolist(), 1)
    fiber = Fiber(
        centerline=[(x, y) for x, y in entry.points.tolist()],
        length_px=length,
        diameter_px=diameter,
        orientation_deg=direction.mean_deg,
        ends_in_field=int(np.sum(margins[[0, -1]] > BORDER_PX)),
        confidence=1,
    )
    return _append(field, fiber, "added")


def _append(field: Field, fiber: Fiber, how: str) -> int:
    """Gives its number."""
    samples = resample(np.array(fiber.centerline), fiber.length_px / 50)
    for number, other in enumerate(field.fibers, 1):
        on_it = distance_to_curve(samples, np.array(other.centerline)) <= max(other.diameter_px / 2, END_TOLERANCE_PX)
        if number not in field.rejected and on_it.mean() >= SAME_COURSE:
            raise UsageError(f"the {how} fiber lies on fiber {number} of {field.name}, and would be counted twice")
    field.added.append(fiber)
    return len(field.fibers)


def _diameter_px(text: str, pixel_size_um: float | None) -> float:
    number, unit = split_quantity(text, "diameter", "0.4um or 3px")
    if unit in ("px", "pixel", "pixels"):
        return number
    if pixel_size_um is None:
        raise UsageError("the field has no pixel size, so give the diameter in pixels, such as 3px")
    return parse_length(text, "diameter") / pixel_size_um


_ACTIONS = {
    "reject field": _reject_field,
    "accept field": _accept_field,
    "reject fiber": _reject_fiber,
    "accept fiber": _accept_fiber,
    "add fiber": _add_fiber,
}
