"""The signs by which a judge decides whether a candidate is a fiber. Sizes and ratios are logs."""

import math
from typing import NamedTuple

import numpy as np

from pickapart.fibers.candidates import Candidate
from pickapart.fibers.greys import body_at, flanks_at, greys_aside
from pickapart.fibers.linking import UNLIKELIEST
from pickapart.fibers.runs import (
    CHANCE,
    END,
    LINE,
    STEP,
    STRENGTH,
    WIDTH,
    X,
    Y,
    bend_of,
    heading_at,
    quantile,
    size_of,
    turn_at,
)
from pickapart.fibers.sections import SectionSigns, section_signs
from pickapart.kernels import kernel

ENOUGH_STATIONS = 40
PRIOR_PX = 20.0
"""What is said of a field's other lines rests also on an imagined one of this length, since there may be none."""
NEAR_PX = 100.0
"""Clutter comes in patches of about this radius."""
PEER_STEP = 0.06
"""Widths are alike if their logs differ by about this."""


class LineSigns(NamedTuple):
    """Of the traced line, and the ground beside it."""

    chance: float
    """The log odds of the network's mean chance along the line."""
    low_chance: float
    high_chance: float
    uncovered: float
    bend: float
    kink: float
    """Its sharpest turn over its usual one."""
    step: float
    """How far the ground differs between its sides, as at the edge of a plate."""
    dimming: float
    """The lower quartile of its height over the ground, as a share of the upper."""
    standing: float
    """Its height over the unevenness of the ground beside it."""
    taper: float
    """The spread of its traced width, as a share."""
    strand: float
    """The share of it that is a raft's strand."""
    bridged: float
    """The share that is inferred between linked pieces."""
    tail_chance: float
    """The network's mean chance along the weaker of its outer quarters."""
    inner_end: float
    """The network's highest chance that a fiber ends on it, away from its own ends."""
    height_shift: float
    """How far its two halves differ, as they do if it is two things."""
    width_shift: float


class ContextSigns(NamedTuple):
    """Of a candidate's measures, and how it compares with the others. Each holds one value for every candidate."""

    contrast: np.ndarray
    """Its height over that of the field's other lines."""
    plainness: np.ndarray
    """Its height over the noise."""
    length: np.ndarray
    aspect: np.ndarray
    width: np.ndarray
    coarse: np.ndarray
    """Whether it was found on a reduced level."""
    edges: np.ndarray
    """The share of it along which both edges show."""
    ragged: np.ndarray
    softness: np.ndarray
    cut_ends: np.ndarray
    surer_end: np.ndarray
    """The network's chance that the fiber ends where the line does."""
    vaguer_end: np.ndarray
    followed: np.ndarray
    """The share of its length that was followed beyond the traced line."""
    company: np.ndarray
    """The mean chance of the field's other lines."""
    kin: np.ndarray
    """The share of those that are bright if it is bright, or dark if it is dark."""
    peers: np.ndarray
    """The share of those that are about as wide."""
    field_cover: np.ndarray
    field_regularity: np.ndarray
    weakest_link: np.ndarray
    declined_link: np.ndarray
    forgone: np.ndarray
    """How much longer the rival is whose ends were followed further."""
    relative_width: np.ndarray
    """Over that of the field's other lines."""
    relative_length: np.ndarray
    load: np.ndarray
    """The length of those lines, in sides of the field."""
    doubts: np.ndarray
    """The same for the lines that the network is unsure of."""
    thicket: np.ndarray
    """The length of such lines near it."""


SIGNS = (*LineSigns._fields, *SectionSigns._fields, *ContextSigns._fields)


def signs_of(candidates: list[Candidate]) -> np.ndarray:
    """(candidates, signs), for all the candidates of a frame."""
    looks = np.array([_look(each.image, each.traced) for each in candidates])
    height, chance = looks[:, -1], 1 / (1 + np.exp(-looks[:, 0]))
    facts = [
        (
            each.length,
            each.field.zoom,
            each.field.noise,
            each.field.cover,
            each.field.area,
            each.forgone,
            len(each.traced),
            each.image is each.field.image,
        )
        for each in candidates
    ]
    length, zoom, noise, cover, area, forgone, stations, bright = np.array(facts).T
    width, spread, seen, _, blur, _ = np.array([each.profile for each in candidates]).T
    in_field, first_end, last_end = np.array([each.ends for each in candidates]).T
    once = length * zoom * (forgone == 0) * [each.chain.declined == UNLIKELIEST for each in candidates]
    weight, doubt, side = once * chance**4, once * (1 - chance) ** 2, zoom * np.sqrt(area + 1)
    middles = np.array([each.run[len(each.run) // 2, :2] for each in candidates]) * zoom[:, None]

    def others(values: np.ndarray, prior: np.ndarray | float) -> np.ndarray:
        """For each candidate the mean over the rest, and over one short fiber with the prior."""
        return (weight @ values - weight * values + PRIOR_PX * prior) / (weight.sum() - weight + PRIOR_PX)

    context = ContextSigns(
        contrast=np.log(height / others(height, height)).clip(-3, 1),
        plainness=np.log((height / noise).clip(0.5, 50)),
        length=np.log(length),
        aspect=np.log(length / (width / zoom + 1)),
        width=np.log(width / zoom),
        coarse=zoom > 1,
        edges=seen,
        ragged=np.log(0.02 + np.where(seen, spread / width, 0.3)),
        softness=np.log(blur.clip(0.7, 5)),
        cut_ends=2 - in_field,
        surer_end=np.maximum(first_end, last_end),
        vaguer_end=np.minimum(first_end, last_end),
        followed=(1 - STEP * (stations - 1) / length).clip(-0.3, 1),
        company=others(chance, 0.7),
        kin=np.abs(1 - bright - others(bright, 0.5)),
        peers=np.log(_peers(np.log(width + 4), weight) + 0.03),
        field_cover=np.log(cover + 0.03),
        field_regularity=np.array([each.field.regularity for each in candidates]),
        weakest_link=np.array([each.chain.weakest for each in candidates]),
        declined_link=np.array([each.chain.declined for each in candidates]),
        forgone=np.log1p(forgone / length),
        relative_width=np.log(width + 2) - others(np.log(width + 2), np.log(width + 2)),
        relative_length=np.log(length * zoom) - others(np.log(length * zoom), np.log(length * zoom)),
        load=np.log(0.05 + (weight.sum() - weight) / side).clip(max=1.5),
        doubts=np.log(0.01 + (doubt.sum() - doubt) / side).clip(max=1),
        thicket=np.log1p(_nearby(middles, np.argsort(middles[:, Y]), doubt) / PRIOR_PX),
    )
    return np.column_stack([looks[:, :-1], [section_signs(each.image, each.run) for each in candidates], *context])


def _peers(log_widths: np.ndarray, weights: np.ndarray) -> np.ndarray:
    bins = (log_widths / PEER_STEP).astype(int)
    near = np.convolve(np.bincount(bins, weights), [1, 1, 1])[bins + 1]
    return (near - weights + PRIOR_PX / 2) / (weights.sum() - weights + PRIOR_PX)


@kernel
def _nearby(places: np.ndarray, by_row: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each place, the sum of the others' weights, which fade with their distance."""
    sums = np.zeros(len(places))
    for rank in range(len(by_row)):
        for later in range(rank + 1, len(by_row)):
            one, other = by_row[rank], by_row[later]
            down = places[other, Y] - places[one, Y]
            if down > NEAR_PX:
                break
            fade = max(1 - size_of(places[other, X] - places[one, X], down) / NEAR_PX, 0.0)
            sums[one], sums[other] = sums[one] + fade * weights[other], sums[other] + fade * weights[one]
    return sums


@kernel
def _look(image: np.ndarray, run: np.ndarray) -> tuple[float, ...]:
    """The `LineSigns`, and the run's height over the ground in grey levels."""
    count = min(len(run), ENOUGH_STATIONS)
    heights, steps, flanks = np.empty(count), np.empty(2 * count), np.empty(2 * count)
    chances, widths = np.empty(count), np.empty(count)
    for sample in range(count):
        at = (2 * sample + 1) * len(run) // (2 * count)
        along_x, along_y = heading_at(run, at)
        x, y, width = run[at, X], run[at, Y], run[at, WIDTH]
        right, left = flanks_at(image, x, y, along_x, along_y, 1.2 * width + 2)
        far_right, far_left = greys_aside(image, x, y, along_x, along_y, 1.5 * width + 8)
        heights[sample] = body_at(image, x, y, along_x, along_y, width) - (right + left) / 2
        steps[2 * sample], steps[2 * sample + 1] = left - right, far_left - far_right
        flanks[2 * sample], flanks[2 * sample + 1] = abs(right - far_right), abs(left - far_left)
        chances[sample], widths[sample] = run[at, CHANCE], width
    height_shift, width_shift = _shift(heights), _shift(widths)
    height, chance = max(quantile(heights, 0.75), 1e-3), run[:, CHANCE].mean()
    bend, sharpest, inner_end = bend_of(run), 0.0, 0.0
    margin, quarter = int(4 + run[0, WIDTH] / 2), len(run) // 4 + 1
    for at in range(margin, len(run) - margin):
        inner_end = max(inner_end, run[at, END])
    for at in range(0, len(run), 2):
        sharpest = max(sharpest, turn_at(run, at))
    return (
        math.log((chance + 0.02) / (1.02 - chance)),
        quantile(chances, 0.2),
        quantile(chances, 0.8),
        run[:, STRENGTH].mean() / (chance + 1e-3),
        math.log(bend + 0.02),
        math.log((sharpest + 0.03) / (bend + 0.03)),
        min(max(quantile(steps, 0.3), -quantile(steps, 0.7), 0.0) / height, 1.0),
        max(quantile(heights, 0.25) / height, -1.0),
        math.log(min(max(height / (quantile(flanks, 0.7) + 1e-6), 0.5), 30.0)),
        math.log(quantile(widths, 0.9) / quantile(widths, 0.1)),
        (run[:, LINE] < 0).mean(),
        (run[:, STRENGTH] == 0).mean(),
        min(run[:quarter, CHANCE].mean(), run[-quarter:, CHANCE].mean()),
        inner_end,
        min(height_shift / height, 1.5),
        width_shift / (quantile(widths, 0.5) + 1),
        height,
    )


@kernel
def _shift(values: np.ndarray) -> float:
    """Between the medians of the two halves, within each of which the values are reordered."""
    return abs(quantile(values[: len(values) // 2], 0.5) - quantile(values[len(values) // 2 :], 0.5))
