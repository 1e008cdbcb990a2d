"""How far the finds agree with a person: which fibers differ, and the bias of counts and measures."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.spatial import KDTree

from pickapart.config.profiles import Check
from pickapart.counting.areas import CountedArea
from pickapart.counting.rules import Rules
from pickapart.fibers.eyes import Eyes
from pickapart.fibers.separation import separate_fibers
from pickapart.geometry.curves import resample
from pickapart.geometry.pairing import Rule, Score, score
from pickapart.learning.labels import Drawn, LabelledField
from pickapart.records.errors import FrameError, UsageError
from pickapart.records.fibers import Fiber, FiberFindings
from pickapart.records.result import result_of

SAME_FIBER = Rule(overlap=0.5, diameters=0.75, least_px=5)
"""A find that is half of a fiber counts it once, and shows in the bias of length. A hand strays a few pixels."""
BORDER_PX = 3.5  # a labelled end this near the border lies on it
MEASURES = ("length", "diameter")
FEW_FIBERS = 30  # with fewer, one fiber moves a share by several points
UNSEEN_ERRORS = 3  # where none was seen, there may still be this many to be expected, with 95% confidence


class Compared(NamedTuple):
    name: str
    code: str
    pixel_size_um: float | None
    crowded: bool
    unreliable: bool
    theirs: float
    """The person's count."""
    ours: float
    score: Score | None
    """None if the person only counted."""


class Limited(NamedTuple):
    """A figure with its 95% limits, which are None if it rests on one field."""

    value: float
    lower: float | None
    upper: float | None


class Bias(NamedTuple):
    """Of a measure, as shares of the person's: 0.1 is a tenth too large."""

    pairs: int
    mean: Limited
    single: tuple[float, float]
    """Between these lie 95% of the single fibers."""
    usual: float
    """The median size of the error."""


class Band(NamedTuple):
    lower: float
    upper: float
    labelled: int
    missed: int
    finds: int
    false: int


def findings_in(field: LabelledField, eyes: Eyes) -> FiberFindings:
    try:
        return separate_fibers(
            *eyes.trace(field.image, field.frame.region, field.mask), field.frame.pixel_size_um, eyes.vetting
        )
    except FrameError as error:
        raise UsageError(f"{field.name}: {error}") from error


def compare(field: LabelledField, findings: FiberFindings, rules: Rules | None = None) -> Compared:
    """Without `rules` each fiber counts 1. With them it counts a half for each end in the field, if it meets them."""
    size = field.frame.pixel_size_um
    if rules and not size:
        raise UsageError(f"{field.name} has no pixel size, which --rules needs: give --pixel-size")
    area = CountedArea.of(result_of(field.frame, "ok", region=findings.region, excluded=findings.excluded))

    def weight(fiber: Fiber | Drawn, twin: Fiber | None = None) -> float:
        if not (rules and size):
            return 1
        length, diameter = fiber.length_px * size, fiber.diameter_px or (twin and twin.diameter_px)
        if diameter:
            counts = rules.counts(length, diameter * size)
        else:  # the person took it for a fiber, and only its length is known
            counts = all(limit.admits(length, 0) for limit in rules.limits if limit.measure == "length")
        if isinstance(fiber, Fiber):
            return counts * fiber.ends_in_field / 2
        return counts * int(np.sum(area.depths_px(np.array(fiber.centerline)[[0, -1]]) > BORDER_PX)) / 2

    facts = field.name, field.code, size, findings.crowded, findings.unreliable
    if field.fibers is None:
        return Compared(*facts, field.counted or 0, sum(map(weight, findings)), None)
    paired = score(findings.fibers, [each for each in field.fibers if not each.doubtful], SAME_FIBER)
    doubtful = [each for each in field.fibers if each.doubtful]
    kept = Score(
        [(find, label) for find, label in paired.pairs if weight(label, find) or weight(find)],
        [label for label in paired.missed if weight(label)],
        [find for find in paired.false if weight(find) and share_along(find, doubtful) < SAME_FIBER.overlap],
    )
    theirs = sum(weight(label, find) for find, label in kept.pairs) + sum(map(weight, kept.missed))
    return Compared(*facts, theirs, sum(weight(find) for find, _ in kept.pairs) + sum(map(weight, kept.false)), kept)


def share_along(fiber: Fiber | Drawn, others: Iterable[Fiber | Drawn]) -> float:
    """How much of a fiber's centre line lies on others."""
    points = resample(np.array(fiber.centerline), 1)
    near = np.zeros(len(points), bool)
    for other in others:
        reach = max(SAME_FIBER.least_px, SAME_FIBER.diameters * (other.diameter_px or 0))
        near |= KDTree(resample(np.array(other.centerline), 1)).query(points, distance_upper_bound=reach)[0] < reach
    return float(near.mean())


class Agreement:
    """The figures of some fields. Limits of a bias take the field as the unit, since its fibers share their errors."""

    def __init__(self, fields: Sequence[Compared]) -> None:
        self.fields = fields
        self.scores = [(field, field.score) for field in fields if field.score]
        total = sum((each for _, each in self.scores), Score())
        self.check = Check(len(total.pairs), len(total.missed), len(total.false))
        self.theirs, self.ours = sum(field.theirs for field in fields), sum(field.ours for field in fields)
        self.uncounted = sum(field.crowded or field.unreliable for field in fields)
        self.unit = "µm" if all(field.pixel_size_um for field, _ in self.scores) else "px"

    @property
    def missed(self) -> Limited | None:
        """As a share of the labelled fibers."""
        return _share(self.check.missed, self.check.found + self.check.missed)

    @property
    def false(self) -> Limited | None:
        """As a share of the finds."""
        return _share(self.check.false, self.check.found + self.check.false)

    @property
    def count_bias(self) -> Limited | None:
        """The program's total over the person's, less 1."""
        if not self.theirs:
            return None
        theirs, ours = np.array([(field.theirs, field.ours) for field in self.fields]).T
        value, lower, upper = _ratio(ours - theirs, theirs)
        if lower is None or upper is None:
            return Limited(value, None, None)
        least = UNSEEN_ERRORS / self.theirs
        return Limited(value, max(min(lower, value - least), -1), max(upper, value + least))

    @property
    def field_limits(self) -> tuple[float, float] | None:
        """Bland and Altman's limits of agreement: 95% of fields differ from the person's count by no more."""
        if len(differences := [field.ours - field.theirs for field in self.fields]) < 2:
            return None
        reach = stats.t.ppf(0.975, len(differences) - 1) * np.std(differences, ddof=1)
        return float(np.mean(differences) - reach), float(np.mean(differences) + reach)

    def pairs(self, measure: str) -> list[np.ndarray]:
        """For each field that has any, (fibers, 2): the person's `length` or `diameter` in our unit, and the find's."""
        sizes = (
            [[self._size(field, each, measure) for each in pair[::-1]] for pair in paired.pairs]
            for field, paired in self.scores
        )
        return [known for rows in sizes if len(known := np.array([row for row in rows if all(row)]))]

    def bias(self, measure: str) -> Bias | None:
        """The mean is geometric, so that twice too long and half too short cancel."""
        if not (logs := [np.log(pairs[:, 1] / pairs[:, 0]) for pairs in self.pairs(measure)]):
            return None
        value, lower, upper = _ratio(np.array([each.sum() for each in logs]), np.array([len(each) for each in logs]))
        errors = np.expm1(np.concatenate(logs))
        mean = Limited(math.expm1(value), lower and math.expm1(lower), upper and math.expm1(upper))
        least, most = np.quantile(errors, [0.025, 0.975]).tolist()
        return Bias(len(errors), mean, (least, most), float(np.median(abs(errors))))

    def bands(self, measure: str) -> list[Band]:
        """Missed and false fibers by `length` or `diameter`. None by a measure that the labels lack."""
        labelled, missed, finds, false = sizes = [list[float]() for _ in range(4)]
        for field, paired in self.scores:
            found, met = zip(*paired.pairs, strict=True) if paired.pairs else ((), ())
            groups = [*met, *paired.missed], paired.missed, [*found, *paired.false], paired.false
            for values, fibers in zip(sizes, groups, strict=True):
                values += [self._size(field, fiber, measure) for fiber in fibers]
        if not (every := labelled + finds) or not all(every):
            return []
        decades = range(math.floor(math.log10(min(every))), math.floor(math.log10(max(every))) + 2)
        edges = [step * 10.0**decade for decade in decades for step in (1, 2, 5)]
        counts = np.array([np.histogram(values, edges)[0] for values in (labelled, missed, finds, false)]).T
        return [Band(*band, *row.tolist()) for band, row in zip(pairwise(edges), counts, strict=True) if row.any()]

    def _size(self, field: Compared, fiber: Fiber | Drawn, measure: str) -> float:
        """0 if it is not known."""
        return (getattr(fiber, f"{measure}_px") or 0) * ((self.unit == "µm" and field.pixel_size_um) or 1)


def _share(part: int, whole: int) -> Limited | None:
    """With exact binomial limits."""
    return Limited(part / whole, *map(float, stats.binomtest(part, whole).proportion_ci())) if whole else None


def _ratio(above: np.ndarray, below: np.ndarray) -> Limited:
    """Of two sums over the fields, with the limits of a ratio estimator."""
    value, fields = float(above.sum() / below.sum()), len(above)
    if fields < 2:
        return Limited(value, None, None)
    error = np.std(above - value * below, ddof=1) * math.sqrt(fields) / below.sum()
    reach = float(stats.t.ppf(0.975, fields - 1) * error)
    return Limited(value, value - reach, value + reach)
