"""Stretches for a packed field, where fibrils lie so close and so alike that the network sees a texture."""

from collections import Counter

import numpy as np

from pickapart.fibers.candidates import Candidate
from pickapart.fibers.ends import Ends, ends_clear_of_border
from pickapart.fibers.field import Field
from pickapart.fibers.linking import Chain
from pickapart.fibers.profiles import measure
from pickapart.fibers.reliability import CROWDED_COVER, left_unexplained
from pickapart.fibers.ridges import FIBRIL, Ridge
from pickapart.fibers.runs import BRIGHT, CHANCE, COLUMNS, STRENGTH, WIDTH, length_of, resample, smoothed
from pickapart.fibers.vetting import Vetted

PACKED_DENSITY = 0.04
"""Length over area, in 1/px. Stretches that reach this account for the field."""
LEAST_DENSITY = 0.01
"""Fewer ridges than this are the grain of the ground between the stretches."""
WIDTH_IN_RIDGES = 1.3
"""A ridge is found at the scale that suits it, so its fibril is about this many times that scale's width."""
LEAST_DARK_SHARE = 0.7
"""Fibrils and their gaps look alike. The dark ones are the fibrils if the network takes this share for such."""
WHOLE_CHANCE, REAL_CHANCE = 0.05, 0.5
"""No judge sees a ridge, so these are ranks: it is seldom a whole fibril."""


def packed_stretches(field: Field, stretches: list[Vetted]) -> list[Vetted]:
    """The ridges that a crowded field's stretches leave, if those are too few to be what crowds it."""
    length, cover = sum(each.length for each in stretches), sum(each.length * each.width for each in stretches)
    if length > PACKED_DENSITY * field.area or cover > CROWDED_COVER * field.area or field.dense:
        return []
    stations = np.concatenate([np.zeros((1, COLUMNS)), *(line.run for line in field.lines)])
    dark = stations[:, CHANCE] @ (stations[:, BRIGHT] < 0.5) > LEAST_DARK_SHARE * stations[:, CHANCE].sum()
    ridges = left_unexplained(field, stretches, FIBRIL._replace(only_sign=-1 if dark else 1))
    lengths: Counter[float] = Counter()
    for ridge in ridges:
        lengths[ridge.width] += round(ridge.length)
    usual = max(lengths, key=lengths.__getitem__, default=0)  # ridges of other scales are bundles, or the grain
    if lengths[usual] < LEAST_DENSITY * field.area:
        return []
    return [_stretch(field, ridge, dark) for ridge in ridges if ridge.width == usual]


def _stretch(field: Field, ridge: Ridge, dark: bool) -> Vetted:
    run = np.zeros((len(ridge.line), COLUMNS))
    run[:, :2], run[:, WIDTH], run[:, BRIGHT] = ridge.line, WIDTH_IN_RIDGES * ridge.width, not dark
    run[:, STRENGTH] = run[:, CHANCE] = REAL_CHANCE
    image, run = field.showing(run), smoothed(resample(run), 4)
    profile, length = measure(image, run, 0.0), length_of(run)  # such a field has no quiet part to tell its noise
    candidate = Candidate(
        field, image, Chain(run, ()), run, run, length, profile, Ends(ends_clear_of_border(image, run), 0, 0)
    )
    return Vetted(candidate, run, length, profile.width, WHOLE_CHANCE, REAL_CHANCE, REAL_CHANCE)
