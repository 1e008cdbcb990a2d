"""A candidate: one face of one model, placed in the frame."""

import math

import numpy as np

from pickapart.geometry.vectors import Record, cross, dot, size
from pickapart.kernels.lean import tiny

TERMS = (
    *("outline", "runs", "bends", "pose", "resized", "unusual"),
    *("bare", "slips", "bare in light", "slips in light", "uncovered in light"),
)
"""Of a pose's evidence, which is their weighted sum. `evidence.py` says what each is."""
POSE = np.dtype(
    [
        # The face lies at `zoom * sample + shift`, with its edges `swell` px further out, as exposure moves them.
        ("zoom", "c16"),
        ("shift", "c16"),
        ("swell", "f8"),
        ("face", "i4"),
        # An edge within `tolerance` px matches, and those that do are `roughness` px off on average.
        ("tolerance", "f8"),
        ("roughness", "f8"),
        # The share of the outline that `grow` met, less for loose edges and bare belt; and the share that `weigh` met.
        ("grown", "f8"),
        ("coverage", "f8"),
        # Its points on bare belt, as a share of its samples.
        ("bare", "f8"),
        # The log odds against chance; contradictions for each match; the evidence of the best pose that it beat.
        ("terms", "f4", len(TERMS)),
        ("evidence", "f8"),
        ("doubt", "f8"),
        ("rival", "f8"),
        # The votes of sure poses for its scale, and how many more seeds on its edges may propose rivals.
        ("support", "f8"),
        ("patience", "i4"),
        # OPEN, CHOSEN or DROPPED; the pose that was filed before it; a chosen pose that took some of its edges.
        ("state", "i4"),
        ("older", "i4"),
        ("beaten_by", "i4"),
    ],
    align=True,
)
OPEN, CHOSEN, DROPPED = range(3)

USUAL = np.dtype([("scale", "f8"), ("roughness", "f8"), ("support", "f8"), ("snug", "?")], align=True)
"""What the surest parts of a frame have in common, since one camera sees them on one belt. All 0 until one is found."""


@tiny
def distance_between(face: Record, pose: Record, other: Record) -> float:
    """About how far the outline moves from one pose of a face to another, in pixels, its symmetry aside."""
    shift = size(pose.shift - other.shift) + face.radius * abs(size(pose.zoom) - size(other.zoom)) / 2
    if shift > face.radius / 2 or not face.symmetry:
        return shift
    turns = math.atan2(cross(pose.zoom, other.zoom), dot(pose.zoom, other.zoom)) * face.symmetry / (2 * math.pi)
    return shift + abs(turns - math.floor(turns + 0.5)) * math.pi / face.symmetry * face.radius


@tiny
def scale_spread(pose: Record) -> float:
    """How far a right pose's scale strays from the frame's usual one, as a share."""
    return 0.003 + 0.04 * pose.roughness
