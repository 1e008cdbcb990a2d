"""Completes each linked run, and judges whether it is a fiber."""

import math
from typing import NamedTuple

import numpy as np

from pickapart.fibers.claims import claim, claimed_share, no_claims
from pickapart.fibers.ends import with_ends
from pickapart.fibers.field import Field
from pickapart.fibers.profiles import Profile, measure
from pickapart.fibers.runs import STEP, STRENGTH, length_of, smoothed, width_of

LOG = []


class Candidate(NamedTuple):
    run: np.ndarray
    length: float
    shown: float
    """The length that is plain to see, in pixels."""
    profile: Profile
    ends_in_field: int


def complete(field: Field, run: np.ndarray) -> Candidate | None:
    width, shown = width_of(run), STEP * float(run[:, STRENGTH].sum())
    if shown < max(6.0, 0.5 * width):
        return None
    run = smoothed(run, int(6 + width / 2))
    profile = measure(field.image, run, field.noise)
    if field.crowded:
        if profile.seen * len(run) * STEP < 1.5 * (width + 6) or profile.spread > 0.15 * width:
            return None
        return Candidate(run, length_of(run), shown, profile, 2)
    run, ends = with_ends(field.image, run)
    length = length_of(run)
    if length < max(16.0, (2.8 if ends == 2 else 1.5) * profile.width):
        return None
    return Candidate(run, length, shown, profile, ends)


def features(field, c, typical, usual):
    p = c.profile
    rise = (p.weaker or p.stronger) / 2 + p.stronger / 2 + 1e-3
    return [
        1,
        min(math.log(c.shown / (p.width + 6)), 2.5),
        math.log(c.shown / c.length),
        min(math.log(rise / typical), -0.3),
        min(math.log(rise / field.noise), 1.5),
        min(p.spread / p.width, 0.3),
        p.seen,
        min(p.step, 1),
        c.ends_in_field < 2,
        min(math.log(p.width / usual), 0),
        max(math.log(p.width / usual), 0),
        min(math.log(c.length / (p.width + 6)), 1.5),
    ]


def vet(field: Field, candidates: list[Candidate]) -> list[tuple[Candidate, float]]:
    if not candidates:
        return []
    rises = np.array([(c.profile.weaker + c.profile.stronger) / 2 + 1e-3 for c in candidates])
    weights = rises * [c.shown for c in candidates]
    typical = np.average(rises, weights=weights)
    usual = np.exp(np.average(np.log([c.profile.width for c in candidates]), weights=weights))
    claims, vetted = no_claims(field.image), []
    for c in sorted(candidates, key=lambda c: -c.shown * c.profile.width):
        f = features(field, c, typical, usual)
        odds = math.exp(np.dot(f, W))
        if field.crowded:
            odds = 1
        if odds < 0.6 or claimed_share(claims, c.run) > 0.5:
            continue
        claim(claims, c.run, 0.8 * c.profile.width)
        LOG.append(f)
        vetted.append((c, odds / (1 + odds)))
    return vetted


W = [0.68, -0.02, 1.99, 2.91, -1.49, -7.09, 1.03, -1.11, 0.71, 0.86, -0.75, 3.8]
