"""Judges how likely each candidate is to be a fiber, and sorts out the unlikely ones and the repeats."""

from typing import NamedTuple

import numpy as np

from pickapart.fibers.candidates import Candidate
from pickapart.fibers.claims import claim, claimed_share, no_claims
from pickapart.fibers.field import Field
from pickapart.fibers.judges import Judge
from pickapart.fibers.runs import enlarged
from pickapart.fibers.signs import signs_of

P = [0.2, 0.25]
REPEAT_SHARE = 0.4
"""A candidate repeats likelier ones if this much of it lies on them, in their direction."""
LEAST_CHANCE = 0.1
"""A candidate that is less likely to lie on a fiber is not worth a reviewer's look."""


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
    for index in np.argsort(-(whole + P[0] * measured) * lengths ** P[1]).tolist():
        candidate = candidates[index]
        zoom = candidate.field.zoom
        pieces = [(zoom, piece) for piece in candidate.chain.pieces]
        if real[index] < LEAST_CHANCE or not used.isdisjoint(pieces):
            continue
        run, width = enlarged(candidate.run, zoom), candidate.profile.width * zoom
        if claimed_share(claims, run) <= REPEAT_SHARE:
            claim(claims, run, 0.8 * width)
            used.update(pieces)
            vetted.append(Vetted(candidate, run, *map(float, (lengths[index], width, whole[index], real[index], measured[index]))))
    return vetted
