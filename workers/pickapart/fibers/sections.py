"""How well one cross-section explains a candidate from end to end. Clutter may be long, but it is seldom so even."""

import math
from typing import NamedTuple

import numpy as np

from pickapart.fibers.greys import grey_at, greys_aside, is_inside
from pickapart.fibers.runs import WIDTH, X, Y, heading_at, quantile, width_of
from pickapart.kernels import kernel
from pickapart.kernels.lean import inner

ALONG, ACROSS = 24, 11
"""The most sections that are read, and the samples in each."""
BESIDE = (-3.5, -2.0, 2.0, 3.5)
"""Where the ground is tried as if a fiber lay there, in half spans of a section."""


class SectionSigns(NamedTuple):
    evenness: float
    """How closely its sections follow their mean."""
    flicker: float
    """The spread of their strengths."""
    parallel: float
    """How much more its edges change across it than along it."""
    rarity: float
    """Its mean section's strength over what the ground beside it gives."""
    lopsided: float
    solid: float
    """The level of that section's middle."""
    goes_on: float
    """The strength of that section just beyond an end."""


@kernel
def section_signs(image: np.ndarray, run: np.ndarray) -> tuple[float, ...]:
    """The `SectionSigns`, as a plain tuple, which is quicker to hand over."""
    count, reach = min(len(run), ALONG), 0.8 * width_of(run) + 2.5
    sections, rivals = np.empty((count, ACROSS)), np.empty(len(BESIDE) * count)
    usual, lengthwise, crosswise = np.zeros(ACROSS), 1e-9, 1e-9
    for sample in range(count):
        at = (2 * sample + 1) * len(run) // (2 * count)
        x, y, (along_x, along_y) = run[at, X], run[at, Y], heading_at(run, at)
        _read(image, x, y, along_x, along_y, reach, sections[sample])
        for place in range(ACROSS):
            usual[place] += sections[sample, place] / count
        for number, aside in enumerate(BESIDE):
            rivals[len(BESIDE) * sample + number] = abs(
                _crest(image, x - aside * reach * along_y, y + aside * reach * along_x, along_x, along_y, reach)
            )
        for side in (-0.5, 0.5):
            edge_x, edge_y = x - side * run[at, WIDTH] * along_y, y + side * run[at, WIDTH] * along_x
            right, left = greys_aside(image, edge_x, edge_y, along_x, along_y, 0.2 * reach)
            ahead, behind = greys_aside(image, edge_x, edge_y, along_y, -along_x, 0.2 * reach)
            crosswise, lengthwise = crosswise + abs(right - left), lengthwise + abs(ahead - behind)
    power, lopsided = _dot(usual, usual) + 1e-9, 1 - _dot(usual, usual[::-1]) / (_dot(usual, usual) + 1e-9)
    shares, misfits = np.empty(count), np.empty(count)
    for sample in range(count):
        shares[sample] = _dot(sections[sample], usual) / power
        misfits[sample] = _dot(sections[sample], sections[sample]) / power - shares[sample] ** 2
    beyond = np.zeros(2)
    for end in range(2):
        at, onward = end * (len(run) - 1), 2 * end - 1
        along_x, along_y = heading_at(run, at)
        for step in (1.0, 1.5, 2.0):
            x, y = run[at, X] + onward * step * reach * along_x, run[at, Y] + onward * step * reach * along_y
            _read(image, x, y, along_x, along_y, reach, sections[0])
            beyond[end] += is_inside(image, x, y) * _dot(sections[0], usual) / power / 3
    return (
        -math.log(min(max(quantile(misfits, 0.5), 0.005), 5.0)),
        min(quantile(shares, 0.85) - quantile(shares, 0.15), 2.0),
        math.log(min(crosswise / lengthwise, 30.0)),
        math.log(min(max(math.sqrt(power / ACROSS) / (quantile(rivals, 0.7) + 1e-6), 0.2), 30.0)),
        lopsided,
        min(max(usual[ACROSS // 2] / math.sqrt(power / ACROSS), -1.0), 3.0),
        min(max(beyond[0], beyond[1], -0.3), 1.5),
    )


@inner
def _read(
    image: np.ndarray, x: float, y: float, along_x: float, along_y: float, reach: float, section: np.ndarray
) -> None:
    """The levels across, over the slope from one flank to the other."""
    right, left = greys_aside(image, x, y, along_x, along_y, reach)
    for place in range(ACROSS):
        share = (place + 1) / (ACROSS + 1)
        aside = (2 * share - 1) * reach
        section[place] = grey_at(image, x - aside * along_y, y + aside * along_x) - (left + share * (right - left))


@inner
def _crest(image: np.ndarray, x: float, y: float, along_x: float, along_y: float, reach: float) -> float:
    right, left = greys_aside(image, x, y, along_x, along_y, reach)
    return grey_at(image, x, y) - (right + left) / 2


@inner
def _dot(one: np.ndarray, other: np.ndarray) -> float:
    total = 0.0
    for at in range(len(one)):
        total += one[at] * other[at]
    return total
