"""Judges how likely each candidate is to be a fiber, and sorts out the unlikely ones and the repeats."""

from typing import NamedTuple

import numpy as np

from pickapart.fibers.candidates import Candidate
from pickapart.fibers.claims import claim, claimed_share, flanked_share, no_claims
from pickapart.fibers.field import Field
from pickapart.fibers.judges import Judge
from pickapart.fibers.runs import enlarged
from pickapart.fibers.signs import SIGNS, signs_of

REPEAT_SHARE = 0.4
"""A candidate repeats likelier ones if this much of it lies on them, in their direction."""
FLANKED_SHARE = 0.5
"""With this much of it on or beside likelier ones of the other sign, it is their core, halo or gap."""
HOLLOW = 0.3
"""A wide candidate that is less `solid`, with finds along its rims, is the ground between two fibers."""
LEAST_CHANCE = 0.1
"""A candidate that is less likely to lie on a fiber is not worth a reviewer's look."""
MEASURED_WEIGHT, LENGTH_POWER = 0.3, 0.25
"""Of rivals the likeliest to be whole and rightly measured wins, and between near equals the longer."""
CLAIMED_WIDTHS = 1.05
"""A find claims its rims too, which are often traced as thin fibers of their own."""
LEAST_WHOLE = 0.38
"""Under even odds, since a false find is in front of the analyst, and a missed fiber makes a filter look clean."""
LEAST_REAL, LONG_WIDTHS = 0.45, 12.0
"""A long piece that may well be fiber counts too, though in a tangle it is seldom sure to be whole."""
MEASURED_FLOOR, MEASURED_POWER = 0.5, 1.5
"""In a crowded field a stretch is measured if its chance reaches this share of the usual one to this power: about a
half where edges are crisp, and next to nothing among soft fibrils, of which none is sure."""
LEAST_MEASURED = 0.25
"""Or if it reaches this, and would count. A wide fiber among thin ones seldom looks as sure as they do."""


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
    signs = signs_of(candidates)
    hollow = signs[:, SIGNS.index("solid")] < HOLLOW
    whole, real, measured = 1 / (1 + np.exp(-judge(signs).clip(-30, 30).T))
    lengths = np.array([each.length * each.field.zoom for each in candidates])
    claims = no_claims(finest.pixels), no_claims(finest.pixels)  # of the bright finds, and of the dark
    used, vetted = set[tuple[int, int]](), []
    for index in np.argsort(-(whole + MEASURED_WEIGHT * measured) * lengths**LENGTH_POWER).tolist():
        candidate = candidates[index]
        zoom = candidate.field.zoom
        pieces = [(zoom, piece) for piece in candidate.chain.pieces]
        if real[index] < LEAST_CHANCE or not used.isdisjoint(pieces):
            continue
        run, width = enlarged(candidate.run, zoom), candidate.profile.width
        bright = candidate.image is candidate.field.image
        own, other = claims if bright else claims[::-1]
        if zoom > 1 and hollow[index] and flanked_share(own, run, width) > FLANKED_SHARE:
            continue
        if claimed_share(own, run) <= REPEAT_SHARE and flanked_share(other, run, width) <= FLANKED_SHARE:
            claim(own, run, CLAIMED_WIDTHS * width)
            used.update(pieces)
            vetted.append(
                Vetted(candidate, run, *map(float, (lengths[index], width, whole[index], real[index], measured[index])))
            )
    return vetted


def countable(vetted: list[Vetted]) -> np.ndarray:
    return np.array(
        [
            each.whole > LEAST_WHOLE or (each.real > LEAST_REAL and each.length > LONG_WIDTHS * (each.width + 2))
            for each in vetted
        ],
        bool,
    )


def measurable(vetted: list[Vetted]) -> np.ndarray:
    if not vetted:
        return np.zeros(0, bool)
    chances, lengths = np.array([(each.measured, each.length) for each in vetted]).T
    usual = np.quantile(chances, 0.5, weights=lengths, method="inverted_cdf")
    return (chances >= MEASURED_FLOOR * usual**MEASURED_POWER) | (countable(vetted) & (chances > LEAST_MEASURED))
