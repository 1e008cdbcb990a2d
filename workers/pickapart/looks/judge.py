"""How alike a sighting is to its view, and the chance that it is the part."""

import math
from typing import NamedTuple

import numpy as np

from pickapart.geometry.vectors import size
from pickapart.kernels.lean import entry
from pickapart.looks.views import Views

LEAST_SCORE = 0.5
"""A sighting that is more alike may be a part, whole or half hidden."""
FLIP_COST = 0.03
"""Taken off the score of a face-down sighting, so that face up wins unless the frame plainly says otherwise."""
UNSEEN_COST = 0.2
"""Taken off the score, times the share that lies beyond the border."""
LOOSE_SLIDE = 0.4
"""In the studios, under one true find in 400 slides more."""
AS_ALIKE = 0.1
"""The best of very many imitations leads the rest by less than this."""
SIGNS = (
    *("bias", "agreement", "correlation", "likeness", "absent", "slide", "faint", "imitated"),
    *("unseen", "roughness", "resized", "reversed", "flipped"),
    *("richness", "marked", "marked and reversed", "silhouette"),
    *("rough in silhouette", "clutter", "plain in clutter", "plain and reversed in clutter"),
)


class Ground(NamedTuple):
    is_silhouette: bool
    clutter: float
    """The root of the frame's edge points to a pixel."""
    exposure: float
    """The frame's brightest grey but for glints, as a share of white."""
    imitations: np.ndarray
    """From `imitations_among`, in rising order."""


def imitations_among(sightings: np.ndarray) -> np.ndarray:
    """The likeness of each that only its long sides hold. A streaky ground has hundreds."""
    return np.sqrt(np.abs(sightings["agreement"] * sightings["correlation"])[sightings["slide"] > LOOSE_SLIDE])


def judge(views: Views, sightings: np.ndarray, frame: Ground, weights: np.ndarray) -> np.ndarray:
    """Set each one's score, from 0 to 1, which ranks the rivals for one place; and its chance. Returns their signs."""
    signs = np.empty((len(sightings), len(SIGNS)))
    _judge(views.table, sightings, frame, weights, signs)
    return signs


@entry
def _judge(table: np.ndarray, sightings: np.ndarray, frame: Ground, weights: np.ndarray, signs: np.ndarray) -> None:
    is_silhouette, clutter, exposure, imitations = frame
    for number in range(len(sightings)):
        each, view, log_odds = sightings[number], table[sightings[number].of], 0.0
        likeness = math.sqrt(max(each.agreement, 0.0) * max(each.correlation, 0.0))
        each.score = likeness - FLIP_COST * view.flipped - UNSEEN_COST * (1 - each.in_view)
        each.is_sighted = each.score > LEAST_SCORE
        each.faint = max(-math.log(each.gain / exposure + 0.02), 0.0)
        each.imitated = math.log(1 + len(imitations) - np.searchsorted(imitations, likeness - AS_ALIKE))
        marked, turned, crisp = 1.0 - view.is_plain, 1.0 * (each.sign < 0), 1.0 * (view.is_plain and is_silhouette)
        fit = 1.0, each.agreement, each.correlation, -math.log(1.05 - each.score), math.sqrt(each.absent)
        ghost = each.slide, each.faint, each.imitated
        pose = 1 - each.in_view, each.roughness, abs(math.log(size(each.zoom) / view.scale)), turned, 1.0 * view.flipped
        # Chance imitates a plain shape more easily than a rich one.
        richness = math.log(min(max(float(view.facts), 8.0), 200.0) / 30.0)
        model = richness, marked, marked * turned, crisp, crisp * each.roughness
        around = clutter, clutter * view.is_plain, clutter * view.is_plain * turned
        for column, sign in enumerate(fit + ghost + pose + model + around):
            signs[number, column], log_odds = sign, log_odds + sign * weights[column]
        each.chance = each.is_sighted / (1 + math.exp(min(-log_odds, 30.0)))
