"""Judges how likely each candidate is to be a fiber, and sorts out the unlikely ones and the repeats."""

from typing import NamedTuple

import numpy as np

from pickapart.fibers.candidates import Candidate
from pickapart.fibers.claims import claim, claimed_share, no_claims
from pickapart.fibers.field import Field
from pickapart.fibers.judges import Judge
from pickapart.fibers.runs import enlarged
from pickapart.fibers.signs import signs_of

REPEAT_SHARE = 0.4
"""A candidate repeats likelier ones if this much of it lies on them, in their direction."""
LEAST_CHANCE = 0.1
"""A candidate that is less likely to lie on a fiber is not worth a reviewer's look."""
MEASURED_SHARE, LENGTH_POWER = 0.2, 0.25
"""Of rivals the likeliest to be whole wins. Between near equals it is the better measured, and the longer."""
P = [0.65, 0.5, 0.5, 1.5, 1.5, 0.25]
COUNTED, REAL_SHARE = 0.65, 0.5
"""A candidate counts if `whole` and this share of `real` reach the first. That takes a `whole` of 0.43 where the two
are alike, and less for a sure piece of fiber whose extent is in doubt: leaving it out would make a count too low."""
MEASURED_FLOOR, MEASURED_POWER = 0.5, 1.5
"""In a crowded field a stretch is measured if its chance reaches this share of the usual one to this power: about a
half where edges are crisp, and next to nothing among soft fibrils, of which none is sure."""


class Vetted(NamedTuple):
    candidate: Candidate
    run: np.ndarray
    """This and the next two are in the pixels of the finest level."""
    length: float
    width: float
    whole: float
    """The chance that it is one whole fiber."""
    real: float
    """The chance that it lies along fibers."""
    measured: float
    """The chance that it does, and has their width."""


def vet(finest: Field, candidates: list[Candidate], judge: Judge) -> list[Vetted]:
    """The candidates of all levels without the repeats, the likeliest first."""
    if not candidates:
        return []
    whole, real, measured = 1 / (1 + np.exp(-judge(signs_of(candidates)).clip(-30, 30).T))
    lengths = np.array([each.length * each.field.zoom for each in candidates])
    claims, used, vetted = no_claims(finest.pixels), set[tuple[int, int]](), []
    for index in np.argsort(-(whole + P[4] * measured) * lengths**LENGTH_POWER).tolist():
        candidate = candidates[index]
        zoom = candidate.field.zoom
        pieces = [(zoom, piece) for piece in candidate.chain.pieces]
        if real[index] < LEAST_CHANCE or not used.isdisjoint(pieces):
            continue
        run, width = enlarged(candidate.run, zoom), candidate.profile.width
        if claimed_share(claims, run) <= REPEAT_SHARE:
            claim(claims, run, 1.05 * width)
            used.update(pieces)
            vetted.append(
                Vetted(candidate, run, *map(float, (lengths[index], width, whole[index], real[index], measured[index])))
            )
    return vetted


def countable(vetted: list[Vetted]) -> np.ndarray:
    return np.array([each.whole + P[1] * each.real > P[0] for each in vetted], bool)


def measurable(vetted: list[Vetted]) -> np.ndarray:
    if not vetted:
        return np.zeros(0, bool)
    chances, lengths = np.array([(each.measured, each.length) for each in vetted]).T
    usual = np.quantile(chances, 0.5, weights=lengths, method="inverted_cdf")
    return (chances >= P[2] * usual ** P[3]) | (countable(vetted) & (chances > P[5]))
