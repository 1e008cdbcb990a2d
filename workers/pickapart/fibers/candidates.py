"""Measures each linked run, and finds its ends."""

from typing import NamedTuple

import numpy as np

from pickapart.fibers.claims import claim, no_claims
from pickapart.fibers.ends import ends_clear_of_border, with_ends
from pickapart.fibers.field import Field
from pickapart.fibers.profiles import Profile, changes_sign, measure
from pickapart.fibers.runs import STEP, STRENGTH, Y, length_of, smoothed, width_of

SHORTEST_PX = 16.0
LEAST_ASPECT = 2.8
"""Length over width. Counting rules ask for 3, and judge that themselves."""
LEAST_CUT_ASPECT = 1.2
"""The same for a fiber that leaves the field."""
SCAN_LINE_PX = 5.0
"""The most that a few bright rows together may look wide."""
LONG_WIDTHS = 3.0
"""A run this many widths long, each counted 6 px longer, is a fiber in its own right and no stub of another."""
STRETCH_WIDTHS = 2.0
"""In a crowded field, both edges of a stretch must show for this many widths, each counted 6 px longer."""
STRETCH_SPREAD = 0.15
"""And its width must vary by less than this share, or its edges belong to two fibers."""


class Candidate(NamedTuple):
    run: np.ndarray
    length: float
    shown: float
    """The length that is plain to see, in pixels."""
    profile: Profile
    ends_in_field: int


def candidates_of(field: Field, runs: list[np.ndarray]) -> list[Candidate]:
    long_runs = no_claims(field.image)
    for run in [] if field.crowded else runs:
        width = width_of(run)
        if STEP * len(run) > LONG_WIDTHS * (width + 6):
            claim(long_runs, run, width)
    return [candidate for run in runs if (candidate := _complete(field, long_runs, run))]


def _complete(field: Field, long_runs: np.ndarray, run: np.ndarray) -> Candidate | None:
    """None if the run is too short to be a fiber. In a crowded field its ends stay where it was last seen."""
    width, shown = width_of(run), STEP * float(run[:, STRENGTH].sum())
    if shown < max(6, width / 2) or (field.crowded and STEP * len(run) < STRETCH_WIDTHS * (width + 6)):
        return None
    run = smoothed(run, int(6 + width / 2))
    profile = measure(field.image, run, field.noise)
    if _is_scan_line(field.image, run, profile) or changes_sign(field.image, run):
        return None
    if field.crowded:
        if profile.seen * STEP * len(run) < STRETCH_WIDTHS * (width + 6) or profile.spread > STRETCH_SPREAD * width:
            return None
        return Candidate(run, length_of(run), shown, profile, ends_clear_of_border(field.image, run))
    run, ends = with_ends(field.image, long_runs, run)
    length = length_of(run)
    if length < max(SHORTEST_PX, (LEAST_ASPECT if ends == 2 else LEAST_CUT_ASPECT) * profile.width):
        return None
    return Candidate(run, length, shown, profile, ends)


def _is_scan_line(image: np.ndarray, run: np.ndarray, profile: Profile) -> bool:
    """Whether a thin run keeps to one row, which stands out about as much across the whole field."""
    if profile.width > SCAN_LINE_PX or np.ptp(run[:, Y]) > 2:
        return False
    row = round(run[:, Y].mean())
    above, middle, below = image.take([row - 3, row, row + 3], axis=0, mode="clip")
    return bool(np.median(middle - (above + below) / 2) > profile.fall)
