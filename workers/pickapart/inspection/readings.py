"""The arrays that inspection's kernels work on. Points are complex."""

from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from pickapart.geometry.vectors import Record
from pickapart.kernels.lean import tiny

PROBE = np.dtype(
    [("at", "c16"), ("normal", "c16"), *((name, "f4") for name in ("step", "slack", "inset")), ("is_mark", "?")],
    align=True,
)
"""A point of an edge, from the model's origin, and its outward normal. `step` is the slope that the model's picture
has there, `slack` how far blur alone may move the edge, and `inset` how far inwards there is surely matter."""
SPOT = np.dtype([("at", "c8"), ("contrast", "f4")], align=True)
"""A point well within the part, and its grey in the model's picture less the ground's."""
READING = np.dtype(
    [
        *((name, "f8") for name in ("offset", "deviation")),
        ("normal", "c16"),
        ("lever", "c16"),
        ("slope", "f4"),
        ("state", "i4"),
    ],
    align=True,
)
"""How far out the edge is from the pose that fits best at any size, and at the model's own size. It moves out with a
shift along `normal`, and by `lever` with the size (real) and the turn (imaginary)."""
WITHIN, BEYOND, SHORT, EMPTY, JOINED, BLIND, HIDDEN = range(7)
"""The edge is within the tolerance, too far out, or too far in; there is no edge and no matter; there is no edge, and
matter on both sides; the frame does not say; or another part or the border hides it."""
CLEAR, CROWDED, SHADED, COVERED = range(4)
"""What other parts do to a probe or a spot. Near them, added matter may be theirs; and under front light, so may the
shadow that looks like bare ground."""
FIT = np.dtype(
    [
        *((name, "c16") for name in ("zoom", "turn", "shift")),
        *((name, "f8") for name in ("mirror", "gain", "ground", "body", "texture", "resized", "deviation")),
        *((name, "i8") for name in ("within", "bare_spots")),
    ],
    align=True,
)
"""`turn` is the unit of `zoom`, and `mirror` is -1 for a part that lies face down. The frame's slopes are `gain`
times the model's, and `ground` and `body` are its greys beside and on the part. `texture` is the ground's
mean slope. `resized` is how far the part's size alone moves an edge."""
FILTER_PX = 4
"""The slope at a point, and its peak, read so far either way."""


class Gauge(NamedTuple):
    probes: np.ndarray
    spots: np.ndarray
    tolerance: float
    reach: int
    """How far from its place an edge is still taken for the part's own."""
    radius: float
    contrast: float
    """The usual one of its spots."""


class Room(NamedTuple):
    readings: np.ndarray
    is_bare: np.ndarray
    """For each spot."""
    fit: np.ndarray
    profile: np.ndarray


def new_room(gauge: Gauge) -> Room:
    readings, is_bare = np.zeros(len(gauge.probes), READING), np.zeros(len(gauge.spots), bool)
    return Room(readings, is_bare, np.zeros(1, FIT), np.empty(2 * (gauge.reach + FILTER_PX) + 1))


def fit_of(room: Room) -> Any:
    """With plain numbers as attributes."""
    return SimpleNamespace(**dict(zip(FIT.names or (), room.fit.item(), strict=True)))


@tiny
def placed(fit: Record, at: complex) -> complex:
    return fit.shift + fit.zoom * complex(at.real * fit.mirror, at.imag)


@tiny
def turned(fit: Record, normal: complex) -> complex:
    return fit.turn * complex(normal.real * fit.mirror, normal.imag)
