"""Measures each linked run, and finds its ends."""

from typing import NamedTuple

import numpy as np

from pickapart.fibers.claims import claim, no_claims
from pickapart.fibers.ends import Ends, with_ends
from pickapart.fibers.field import Field
from pickapart.fibers.linking import Chain
from pickapart.fibers.profiles import Profile, measure
from pickapart.fibers.runs import CHANCE, STEP, WIDTH, enlarged, length_of, smoothed, width_of

SHORTEST_PX = 9.0
LEAST_ASPECT = 2.2
"""Length over width. Counting rules ask for 3, and judge that themselves."""
LEAST_CUT_ASPECT = 1.2
"""The same for a fiber that leaves the field."""
LEAST_EVIDENCE = 1.8
"""The sum of the network's chances over a run's stations: three fair ones. With less no judge is needed."""
LEAST_SEEN = 0.2
"""The share of a wide fiber that must show both edges at full size, to be measured there."""
LONG_WIDTHS = 3.0
"""A run this many widths long, each counted 6 px longer, is a fiber in its own right and no stub of another."""


class Candidate(NamedTuple):
    """In the pixels of its field, but for `profile`."""

    field: Field
    image: np.ndarray
    """The field's, in which this fiber is bright."""
    chain: Chain
    traced: np.ndarray
    """The run as it was linked."""
    run: np.ndarray
    """The same from end to end."""
    length: float
    profile: Profile
    """In the pixels of the finest level."""
    ends: Ends


def candidates_of(field: Field, chains: list[Chain]) -> list[Candidate]:
    long_runs = no_claims(field.image)
    for run, *_ in () if field.dense else chains:
        width = width_of(run)
        if STEP * len(run) > LONG_WIDTHS * (width + 6):
            claim(long_runs, run, width)
    return [candidate for chain in chains if (candidate := _complete(field, long_runs, chain))]


def _complete(field: Field, long_runs: np.ndarray, chain: Chain) -> Candidate | None:
    """None if the run is too short to be a fiber."""
    run = chain.run
    if run[:, CHANCE].sum() < LEAST_EVIDENCE:
        return None
    image, traced = field.showing(run), smoothed(run, int(5 + width_of(run) / 2))
    run, ends = with_ends(field, image, long_runs, traced)
    profile, length = measure(image, traced, field.noise), length_of(run)
    if length < max(SHORTEST_PX, (LEAST_ASPECT if ends.in_field == 2 else LEAST_CUT_ASPECT) * profile.width):
        return None
    if field.finest:
        profile = _at_full_size(field.finest, enlarged(traced, field.zoom), profile.width * field.zoom)
    return Candidate(field, image, chain, traced, run, length, profile, ends)


def _at_full_size(finest: Field, run: np.ndarray, width: float) -> Profile:
    """The profile of a wide fiber, whose `width` is from a coarse level. That stands if its edges are too soft."""
    run[:, WIDTH] = width
    profile = measure(finest.showing(run), run, finest.noise)
    return profile if profile.seen > LEAST_SEEN else Profile(width, 0.0, 0.0, 0.0, 0.0, 0.0)
