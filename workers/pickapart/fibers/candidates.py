"""Measures each linked run, and finds its ends."""

from typing import NamedTuple

import numpy as np

from pickapart.fibers.claims import claim, no_claims
from pickapart.fibers.ends import Ends, with_ends
from pickapart.fibers.field import Field
from pickapart.fibers.linking import Chain
from pickapart.fibers.pieces import REGULAR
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
FAR_PX, FAR_SHARE = 8.0, 0.12
"""Among soft or crooked fibers, ends that were followed so far, and this share of the traced length, may have strayed
onto clutter. The fiber is then also offered without that, and vetting chooses."""
OPEN_COVER = 0.25
"""In a fuller field an end is mostly followed under other fibers, and rightly, so such a rival would shorten them."""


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
    forgone: float = 0.0
    """How much longer its rival is, whose ends were followed beyond the traced line. 0 if it has no such rival."""


def candidates_of(field: Field, chains: list[Chain]) -> list[Candidate]:
    long_runs = no_claims(field.image)
    for run, *_ in () if field.dense else chains:
        width = width_of(run)
        if STEP * len(run) > LONG_WIDTHS * (width + 6):
            claim(long_runs, run, width)
    return [candidate for chain in chains for candidate in _readings(field, long_runs, chain)]


def _readings(field: Field, long_runs: np.ndarray, chain: Chain) -> list[Candidate]:
    """The fiber with its ends followed, and perhaps its wary rival. Neither if it is too short to be a fiber."""
    run = chain.run
    if run[:, CHANCE].sum() < LEAST_EVIDENCE:
        return []
    image, traced = field.showing(run), smoothed(run, int(5 + width_of(run) / 2))
    run, ends = with_ends(field, image, long_runs, traced)
    profile, length = measure(image, traced, field.noise), length_of(run)
    if not _long_enough(length, width := profile.width, ends):
        return []
    if field.finest:
        profile = _at_full_size(field.finest, enlarged(traced, field.zoom), width * field.zoom)
    readings = [Candidate(field, image, chain, traced, run, length, profile, ends)]
    may_stray = field.regularity < REGULAR and field.cover < OPEN_COVER
    if may_stray and length > FAR_PX + (1 + FAR_SHARE) * STEP * (len(traced) - 1):
        run, ends = with_ends(field, image, long_runs, traced, wary=True)
        if (shorter := length_of(run)) < length - FAR_PX and _long_enough(shorter, width, ends):
            readings.append(Candidate(field, image, chain, traced, run, shorter, profile, ends, length - shorter))
    return readings


def _long_enough(length: float, width: float, ends: Ends) -> bool:
    return length >= max(SHORTEST_PX, (LEAST_ASPECT if ends.in_field == 2 else LEAST_CUT_ASPECT) * width)


def _at_full_size(finest: Field, run: np.ndarray, width: float) -> Profile:
    """The profile of a wide fiber, whose `width` is from a coarse level. That stands if its edges are too soft."""
    run[:, WIDTH] = width
    profile = measure(finest.showing(run), run, finest.noise)
    return profile if profile.seen > LEAST_SEEN else Profile(width, 0.0, 0.0, 0.0, 0.0, 0.0)
