"""Finds against truth. Scores add up: `sum(scores, Score())`."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pickapart.geometry.curves import distance_to_curve
from pickapart.geometry.poses import angle_between, transform_points
from pickapart.records.parts import Part
from pickapart.simulation.belt.scenes import Scene, TruePart

PROBES = 60
"""Points of a find's outline that are measured against the true one."""


class Pair(NamedTuple):
    find: Part
    truth: TruePart

    @property
    def position_error_px(self) -> float:
        return math.hypot(self.find.x - self.truth.x, self.find.y - self.truth.y)

    @property
    def angle_error_deg(self) -> float:
        """Signed, and within the shape's symmetry."""
        shape = self.truth.shape
        turned_over = 180 * (shape.mirrored and self.find.flipped)
        angle = self.find.angle_deg + turned_over
        return float(angle_between(angle, self.truth.angle_deg, 360 / shape.symmetry)) if shape.symmetry else 0.0


@dataclass(frozen=True)
class Score:
    pairs: list[Pair] = field(default_factory=list)
    missed: list[TruePart] = field(default_factory=list)
    false: list[Part] = field(default_factory=list)

    def __add__(self, other: "Score") -> "Score":
        return Score(self.pairs + other.pairs, self.missed + other.missed, self.false + other.false)

    def showing(self, least: float) -> "Score":
        """Without the true parts that show less than this share of their outline."""
        pairs = [pair for pair in self.pairs if pair.truth.visible >= least]
        return Score(pairs, [part for part in self.missed if part.visible >= least], self.false)

    @property
    def recall(self) -> float:
        return len(self.pairs) / (len(self.pairs) + len(self.missed)) if self.missed else 1.0

    @property
    def precision(self) -> float:
        return len(self.pairs) / (len(self.pairs) + len(self.false)) if self.false else 1.0


def score(finds: Iterable[Part], scene: Scene, tolerance_px: float = 3.0) -> Score:
    """A find is right if it names the model and puts 95% of its outline within the tolerance of the true one.

    The nearest pairs are made first, and a second find of one part is false.
    """
    finds = list(finds)
    misfits = sorted(
        (_misfit_px(find, truth), nth, which)
        for nth, find in enumerate(finds)
        for which, truth in enumerate(scene.parts)
        if find.model == truth.model
    )
    partners: dict[int, int] = {}
    for misfit, nth, which in misfits:
        if misfit <= tolerance_px and nth not in partners and which not in partners.values():
            partners[nth] = which
    return Score(
        [Pair(finds[nth], scene.parts[which]) for nth, which in sorted(partners.items())],
        [truth for which, truth in enumerate(scene.parts) if which not in partners.values()],
        [find for nth, find in enumerate(finds) if nth not in partners],
    )


def _misfit_px(find: Part, truth: TruePart) -> float:
    points = np.concatenate(truth.shape.rings)
    probes = transform_points(find.transform, points[:: max(len(points) // PROBES, 1)])
    rings = [transform_points(truth.transform, ring) for ring in truth.shape.rings]
    return float(np.quantile(np.min([distance_to_curve(probes, ring, closed=True) for ring in rings], axis=0), 0.95))
