"""Completes each linked run, and judges whether it is a fiber."""

import math
from typing import NamedTuple

import numpy as np

from pickapart.fibers.claims import claim, claimed_share, no_claims
from pickapart.fibers.ends import ends_clear_of_border, with_ends
from pickapart.fibers.field import Field
from pickapart.fibers.profiles import Profile, measure, step_across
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
    if shown < max(6, 0.5 * width):
        return None
    run = smoothed(run, int(6 + width / 2))
    profile = measure(field.image, run, field.noise)
    if field.crowded:
        if profile.seen * len(run) * STEP < 2.9 * (width + 6) or profile.spread > 0.15 * width:
            return None
        return Candidate(run, length_of(run), shown, profile, ends_clear_of_border(field.image, run))
    run, ends = with_ends(field.image, run)
    length = length_of(run)
    if length < max(16, (2.8 if ends == 2 else 1.2) * profile.width):
        return None
    return Candidate(run, length, shown, profile, ends)


def features(field, c, typical, usual):
    p = c.profile
    short = min(math.log(c.length / (p.width + 6)), 1.5) - 1.5
    ratio = math.log(p.width / usual)
    return [
        1,
        math.log(c.shown / c.length),
        min(p.spread / p.width, 0.3),
        p.seen,
        min(step_across(field.image, c.run), 1),
        short,
        short * (2 - c.ends_in_field),
        min(abs(ratio), 1.2),
        field.roughness - 1,
        (field.roughness - 1) * min(abs(ratio), 1.2),
        min(math.log((p.fall or typical) / typical) + 0.3, 0),
    ]


def vet(field: Field, candidates: list[Candidate]) -> list[tuple[Candidate, float]]:
    if not candidates:
        return []
    rises = np.array([c.profile.fall + 1e-3 for c in candidates])
    weights = rises * [c.shown for c in candidates]
    typical = np.average(rises, weights=weights)
    usual = np.exp(np.average(np.log([c.profile.width for c in candidates]), weights=weights))
    claims, vetted = no_claims(field.image), []
    for c in sorted(candidates, key=lambda c: -c.shown * c.profile.width):
        f = features(field, c, typical, usual)
        odds = math.exp(np.dot(f, W))
        if odds < (0.1 if field.crowded else 0.6) or claimed_share(claims, c.run) > 0.4:
            continue
        claim(claims, c.run, 0.8 * c.profile.width)
        LOG.append(f)
        vetted.append((c, odds / (1 + odds)))
    return vetted


W = [5.12, 2.75, -3.33, 0.57, -1.52, 5.34, -3.93, -0.15, -0.77, -0.83, 1.08]
