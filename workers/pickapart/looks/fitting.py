"""Move a view onto the edges of one level of a frame, and measure how well it then fits."""

import math

import numpy as np

from pickapart.geometry.pixels import grey_at, is_within
from pickapart.geometry.vectors import Record, cross, dot, size, solve, times, unit
from pickapart.kernels.lean import entry, inner, on_stack, tiny
from pickapart.looks.views import FITTED, Views

SIGHTING = np.dtype(
    [
        # The view that it is `of` lies at `zoom * at + shift`, in full pixels. `sign` is -1 under reversed contrast.
        ("zoom", "c16"),
        ("shift", "c16"),
        ("of", "i4"),
        ("sign", "f8"),
        # The mean cosine between its normals and the frame's gradients, and the correlation of their greys.
        ("agreement", "f8"),
        ("correlation", "f8"),
        # How much less the edges agree that keep it from sliding lengthwise. Streaks meet only the others.
        ("slide", "f8"),
        # The frame's contrast there as a share of the model's; and how far that falls short, given the exposure.
        ("gain", "f8"),
        ("faint", "f8"),
        # The log of how many sliding sightings in the frame are about as alike as it is.
        ("imitated", "f8"),
        # Shares of its edges: those within the frame, those that are met, and those where the frame is flat.
        ("in_view", "f8"),
        ("coverage", "f8"),
        ("absent", "f8"),
        ("is_met", "u1", FITTED),
        # How far the edges that are met are off, in the level's pixels.
        ("roughness", "f8"),
        # How alike it is, and the chance that it is right; whether it looks like its view at all; and its
        # number in another search, or -1.
        ("score", "f8"),
        ("chance", "f8"),
        ("is_sighted", "?"),
        ("pose", "i4"),
    ],
    align=True,
)
FREE_PX = 2.0
"""What the edges leave open is held within about so many of the level's pixels, against an error of one in each."""
MET_COSINE = 0.85
FLAT_SHARE = 0.25
"""An edge is absent where the slope is under this share of what the rest of the part leads one to expect."""
LEAST_PROMISE = 0.45
"""A place is given up if the agreement is less after a first round on a third of the edges."""
MOST_SLOPES = 7
"""Across an edge that is sought two pixels either way."""
MORE_ROUNDS = 2
SETTLED_PX = 0.25
"""So many further rounds are spent on a pose that still moves by more than this."""


def joined(*sightings: np.ndarray) -> np.ndarray:
    """As bytes, since numpy joins records field by field. For the same reason, use `take` and `compress` on them."""
    return np.concatenate([np.zeros(0, np.uint8), *(each.view(np.uint8) for each in sightings)]).view(SIGHTING)


@entry
def fit(views: Views, sightings: np.ndarray, image: np.ndarray, level: int, floor: float) -> None:
    """Align and measure hits, on their level of scoring."""
    for sighting in sightings:
        _align(views, sighting, image, level, floor, np.int64(2), np.int64(3))
        _agree(views, sighting, image, level, floor, np.int64(2))
        if sighting.agreement >= LEAST_PROMISE:
            for _ in range(1 + MORE_ROUNDS):
                if _align(views, sighting, image, level, floor, np.int64(2), np.int64(2)) < SETTLED_PX:
                    break
            _align(views, sighting, image, level, floor, np.int64(1), np.int64(1))
            _measure(views, sighting, image, level, floor)


@entry
def polish(views: Views, sightings: np.ndarray, image: np.ndarray, level: int, floor: float) -> None:
    """Align those that have edges for this level, which is finer than the one of their scoring."""
    for sighting in sightings:
        view, roughness = views.table[sighting.of], sighting.roughness
        if level <= max(view.level - 2, 0) and view.end[level] > view.first[level]:
            for reach in (2, 1):
                _align(views, sighting, image, level, floor, np.int64(reach), np.int64(reach))
        sighting.roughness = roughness


@entry
def measure(views: Views, sightings: np.ndarray, image: np.ndarray, level: int, floor: float) -> None:
    """Those that are scored on this level, as they lie, under whichever contrast fits."""
    for sighting in sightings:
        if max(views.table[sighting.of].level - 1, 0) == level:
            sighting.sign = 0
            _measure(views, sighting, image, level, floor)


@inner
def _align(
    views: Views,
    sighting: Record,
    image: np.ndarray,
    level: int,
    floor: float,
    reach: np.int64,
    stride: np.int64,
) -> float:
    """One round of robust least squares, on edges within `reach` of the level's pixels. Returns how far they moved."""
    view, matrix, slopes = views.table[sighting.of], on_stack(4, 5), on_stack(1, MOST_SLOPES)[0]
    zoom, shift = times(sighting.zoom, 1 / (1 << level)), times(sighting.shift, 1 / (1 << level))
    turn, radius = times(unit(zoom), sighting.sign), view.radius * size(zoom)
    weights = squares = 1e-9
    for place in range(view.first[level], view.end[level], stride):
        edge = views.edges[place]
        arm, normal = zoom * edge.at, turn * edge.normal
        if not is_within(image, shift + arm, reach + 1.6):
            continue
        gap = _gap_to_edge(image, shift + arm, normal, reach, floor, slopes)
        if abs(gap) > reach:
            continue
        weight = 1 / (1 + (2 * gap / reach) ** 2) ** 2
        terms = dot(normal, arm), cross(arm, normal), normal.real, normal.imag, gap
        for row in range(4):
            for column in range(5):
                matrix[row, column] += weight * terms[row] * terms[column] if column >= row else 0.0
        weights, squares = weights + weight, squares + weight * gap * gap
    for row in range(4):
        matrix[row, row] += (radius**2 if row < 2 else 1) / FREE_PX**2
    gain = solve(matrix, 4)
    scale = min(max(size(sighting.zoom) * (1 + matrix[0, 4]), view.least_scale), view.most_scale)
    sighting.zoom = times(unit(sighting.zoom * complex(1, matrix[1, 4])), scale)
    sighting.shift += times(complex(matrix[2, 4], matrix[3, 4]), 1 << level)
    sighting.roughness = math.sqrt(max(squares - gain, 0.0) / weights)
    return math.sqrt(gain / weights)


@tiny
def _gap_to_edge(
    image: np.ndarray, at: complex, normal: complex, reach: np.int64, floor: float, slopes: np.ndarray
) -> float:
    """How far along the normal the steepest rise is, nearer ones being favoured; or infinity."""
    before = grey_at(image, at - times(normal, reach + 1.5))
    for step in range(2 * reach + 3):
        grey = grey_at(image, at + times(normal, step - reach - 0.5))
        slopes[step], before = grey - before, grey
    best, most = 0, floor / 4
    for step in range(1, 2 * reach + 2):
        worth = slopes[step] * (1 - 0.15 * abs(step - reach - 1))
        is_best = (worth > most) & (slopes[step - 1] <= slopes[step]) & (slopes[step] >= slopes[step + 1])
        best, most = step if is_best else best, worth if is_best else most
    if not best:
        return np.inf
    left, right = slopes[best] - slopes[best - 1], slopes[best] - slopes[best + 1]
    return best - reach - 1 + 0.5 * (left - right) / (left + right + 1e-9)


@inner
def _measure(views: Views, sighting: Record, image: np.ndarray, level: int, floor: float) -> None:
    view = views.table[sighting.of]
    zoom, shift = times(sighting.zoom, 1 / (1 << level)), times(sighting.shift, 1 / (1 << level))
    _correlate(views.patches[view.first_patch : view.end_patch], sighting, image, zoom, shift)
    _agree(views, sighting, image, level, floor, np.int64(1))


@tiny
def _correlate(patches: np.ndarray, sighting: Record, image: np.ndarray, zoom: complex, shift: complex) -> None:
    count = own = seen = own_squares = seen_squares = products = 1e-9
    for patch in patches:
        at = shift + zoom * patch.at
        if is_within(image, at, 0.0):
            taught, grey = float(patch.grey), grey_at(image, at)
            count, own, seen, products = count + 1, own + taught, seen + grey, products + taught * grey
            own_squares, seen_squares = own_squares + taught * taught, seen_squares + grey * grey
    own_spread, seen_spread = own_squares - own * own / count + 1, seen_squares - seen * seen / count + 1
    correlation = (products - own * seen / count) / math.sqrt(own_spread * seen_spread)
    sighting.sign = sighting.sign or math.copysign(1.0, correlation)
    sighting.correlation = sighting.sign * correlation
    sighting.gain = math.sqrt(seen_spread / own_spread)


@inner
def _agree(views: Views, sighting: Record, image: np.ndarray, level: int, floor: float, stride: np.int64) -> None:
    view = views.table[sighting.of]
    zoom, shift = times(sighting.zoom, 1 / (1 << level)), times(sighting.shift, 1 / (1 << level))
    turn, count = times(unit(zoom), sighting.sign), max(view.end[level] - view.first[level], 1)
    seen = met = flat = 0
    total, lean, met_lean = 0.0, 0j, 0j
    for place in range(0, view.end[level] - view.first[level], stride):
        edge = views.edges[view.first[level] + place]
        at, normal = shift + zoom * edge.at, turn * edge.normal
        sighting.is_met[place] = False
        if not is_within(image, at, 1.1):
            continue
        rise = grey_at(image, at + normal) - grey_at(image, at - normal)
        aside = grey_at(image, at + 1j * normal) - grey_at(image, at - 1j * normal)
        slope = math.sqrt(rise * rise + aside * aside)
        cosine = rise / max(slope, floor)
        sighting.is_met[place] = cosine > MET_COSINE
        seen, total, met = seen + 1, total + cosine, met + (cosine > MET_COSINE)
        flat += slope < FLAT_SHARE * sighting.gain * edge.contrast
        axis = edge.normal * edge.normal  # its angle doubled, so that opposite sides add up
        lean, met_lean = lean + axis, met_lean + times(axis, cosine)
    sighting.in_view, sighting.coverage = seen * stride / count, met * stride / count
    sighting.agreement, sighting.absent = total / max(seen, 1), flat / max(seen, 1)
    # Each edge counts by the squared sine between its normal and the commonest.
    lengthwise = (total - dot(met_lean, unit(lean))) / (seen - size(lean) + 1)
    sighting.slide = min(max(sighting.agreement - lengthwise, 0.0), 1.0)
