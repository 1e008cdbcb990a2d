"""Judges how likely each candidate is to be one whole fiber, and drops the unlikely ones and the repeats."""

import math
from typing import NamedTuple

import numpy as np

from pickapart.fibers.candidates import Candidate
from pickapart.fibers.claims import claim, claimed_share, no_claims
from pickapart.fibers.field import Field
from pickapart.fibers.profiles import step_across


class Doubts(NamedTuple):
    """What speaks against a candidate. Each is 0 for a long, clean fiber like the others in a field of glass."""

    hidden: float
    """Minus the log of the share of its length that is plain to see."""
    ragged: float
    """The spread of its width, as a share."""
    step: float
    """How far the ground differs between its sides, as at the edge of a plate."""
    short: float
    """How far the log of its length in widths falls short. It counts for less if the border cuts it."""
    faint: float
    """How far the log of its edges' steepness falls short of the field's usual."""
    rough: float
    """The field's roughness above 1."""
    thin: float
    """That roughness times how far the log of its width falls short: among textile, hairlines are mostly stains."""


CLEAN_LOG_ODDS = 5.0
WEIGHTS = Doubts(hidden=3.2, ragged=2.8, step=5.0, short=6.4, faint=0.7, rough=0.7, thin=1.8)
"""The log odds that each doubt takes off, by logistic regression on whether candidates matched a true fiber."""
LEAST_CONFIDENCE = 0.4
CROWDED_CONFIDENCE = 0.1
"""A stretch is only measured, not counted, and most of any is hidden."""
REPEAT_SHARE = 0.4
"""A candidate repeats larger ones if this much of it lies on them, in their direction."""


def vet(field: Field, candidates: list[Candidate]) -> list[tuple[Candidate, float]]:
    """The candidates that are kept, the largest first, each with its confidence."""
    if not candidates:
        return []
    falls, shown = np.array([(each.profile.fall + 1e-3, each.shown) for each in candidates]).T
    usual_fall = float(np.average(falls, weights=falls * shown))
    least = CROWDED_CONFIDENCE if field.crowded else LEAST_CONFIDENCE
    claims, kept = no_claims(field.image), []
    for candidate in sorted(candidates, key=lambda each: each.shown * each.profile.width, reverse=True):
        doubts = doubts_about(field, candidate, usual_fall)
        confidence = 1 / (1 + math.exp(sum(a * b for a, b in zip(WEIGHTS, doubts, strict=True)) - CLEAN_LOG_ODDS))
        if confidence >= least and claimed_share(claims, candidate.run) <= REPEAT_SHARE:
            claim(claims, candidate.run, 0.8 * candidate.profile.width)
            kept.append((candidate, confidence))
    return kept


def doubts_about(field: Field, candidate: Candidate, usual_fall: float) -> Doubts:
    profile, rough = candidate.profile, field.roughness - 1
    short = max(math.log(4.5 * (profile.width + 6) / candidate.length), 0)
    return Doubts(
        hidden=math.log(candidate.length / candidate.shown),
        ragged=min(profile.spread / profile.width, 0.3),
        step=min(step_across(field.image, candidate.run), 0.3),
        short=short if candidate.ends_in_field == 2 else short / 4,
        faint=max(math.log(0.75 * usual_fall / profile.fall), 0) if profile.seen else 0,
        rough=rough,
        thin=rough * max(math.log(6 / profile.width), 0),
    )
