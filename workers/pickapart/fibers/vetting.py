"""Judges how likely each candidate is to be a fiber, and sorts out the unlikely ones and the repeats."""

from typing import NamedTuple

import numpy as np

from pickapart.fibers.candidates import Candidate
from pickapart.fibers.claims import claim, claimed_share, no_claims
from pickapart.fibers.judges import Judge
from pickapart.fibers.runs import enlarged
from pickapart.fibers.signs import signs_of

REPEAT_SHARE = 0.4
"""A candidate repeats likelier ones if this much of it lies on them, in their direction."""
LEAST_CHANCE = 0.05
"""A candidate that is less likely to lie on a fiber is not worth a reviewer's look."""


class Vetted(NamedTuple):
    candidate: Candidate
    run: np.ndarray
    """In the pixels of the finest level."""
    whole: float
    """The chance that it is one whole fiber."""
    real: float
    """The chance that it lies along a fiber, and has that fiber's width."""


def vet(pixels: np.ndarray, candidates: list[Candidate], judge: Judge) -> list[Vetted]:
    """The candidates of all levels without the repeats, the likeliest first."""
    if not candidates:
        return []
    whole, real = 1 / (1 + np.exp(-judge(signs_of(candidates)).clip(-30, 30).T))
    lengths = np.array([each.length * each.field.zoom for each in candidates])
    claims, vetted = no_claims(pixels), []
    for index in np.argsort(-(whole + real / 2) * lengths**0.25).tolist():
        candidate = candidates[index]
        run = enlarged(candidate.run, candidate.field.zoom)
        if real[index] >= LEAST_CHANCE and claimed_share(claims, run) <= REPEAT_SHARE:
            claim(claims, run, 0.8 * candidate.profile.width * candidate.field.zoom)
            vetted.append(Vetted(candidate, run, float(whole[index]), float(real[index])))
    return vetted
