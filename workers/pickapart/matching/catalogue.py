"""All the taught shapes as flat arrays. A face is a model lying face up, or face down if that looks different."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from pickapart.config.matching import MatchSettings
from pickapart.geometry.curves import area_and_centroid, curve_length, resample
from pickapart.matching.index import Index, IndexBuilder
from pickapart.matching.stretches import (
    CURVE,
    GROWTH,
    SHORTEST_PX,
    UNIT_RAD,
    distinct_signatures,
    lay_stretches,
    length_of,
)
from pickapart.records.shape import Shape

SAMPLES = 320
"""About so many points stand for an outline, unless that would put them too near or too far apart."""
LEAST_SPACING_PX, MOST_SPACING_PX = 1.5, 8.0
MOST_SAMPLES = 2000
SAMPLES_A_RADIUS = 24
"""An outline that is long for its size, such as a comb's, gets more points: so many in the length of its radius."""
INNER_POINTS = 150
INSET_PX = 2.5
"""How far inside its outline a part must surely be, though its edge be a little off."""
LEAST_STRETCH_SAMPLES = 5
SCALE_STEP = 1.08
"""Stretches are indexed at scales this far apart."""
SHORT_LEVELS = 2
"""The shortest stretches say too little of the scale for that, so these levels have every third one."""
STARTS_A_LENGTH = 24
"""So many stretches start within the length of one. Twice as many find no more parts, among 14 models or 1,000."""
LEAST_CHANGE = 0.06 / UNIT_RAD
"""Neighbouring stretches that are more alike than this share one entry."""

SAMPLE = np.dtype(
    [("at", "c8"), ("normal", "c8"), ("inset", "f4"), ("bend", "f4"), ("first", "i4"), ("count", "i4")], align=True
)
"""A point of an outline, from the centroid; its outward normal; how far in to look for matter; the outline's turn
there in radians, whichever way; and the samples of its ring."""
FACE = np.dtype(
    [
        *[(name, "i4") for name in ("model", "first", "count", "first_inner", "inner_count", "symmetry")],
        *[(name, "f4") for name in ("spacing", "radius", "area", "play")],
        ("flipped", "?"),
    ],
    align=True,
)


class Catalogue(NamedTuple):
    faces: np.ndarray
    samples: np.ndarray
    inner: np.ndarray
    """Points well inside each face, from its centroid."""
    weights: np.ndarray
    """Of the terms of a pose's evidence."""
    most_samples: int
    """Of one face."""


def build_catalogue(
    shapes: Sequence[Shape], settings: MatchSettings, weights: np.ndarray
) -> tuple[Catalogue, Index, list[int]]:
    """The faces, the index of their stretches, and the levels that those are of."""
    faces: list[tuple[float, ...]] = []
    all_samples, all_inner, index = bytearray(), bytearray(), IndexBuilder()
    first = first_inner = 0
    for model, shape in enumerate(shapes):
        rings = [ring - shape.centroid for ring in shape.rings]
        for flipped in (False, True)[: 1 if shape.mirrored or settings.face_up_only else 2]:
            samples, curves, inner = _sample([ring[::-1] * (-1, 1) for ring in rings] if flipped else rings)
            radius = np.abs(samples["at"]).max()
            if shape.outlined:
                index.add(len(faces), radius, *_stretches(samples, curves, shape.symmetry, settings.scale_range))
            samples["first"] += first
            sizes = curves["spacing"][0], radius, area_and_centroid(rings)[0], shape.play_px
            faces.append((model, first, len(samples), first_inner, len(inner), shape.symmetry, *sizes, flipped))
            all_samples += samples.tobytes()
            all_inner += inner.tobytes()
            first, first_inner = first + len(samples), first_inner + len(inner)
    table = np.array(faces, FACE)
    samples, inner = np.frombuffer(all_samples, SAMPLE), np.frombuffer(all_inner, "c8")
    return Catalogue(table, samples, inner, weights, int(table["count"].max())), *index.finish(table)


def _sample(rings: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A face's samples, its rings as curves of them, and its inner points."""
    lengths = [curve_length(ring, closed=True) for ring in rings]
    radius = np.hypot(*rings[0].T).max()
    spacing = min(sum(lengths) / SAMPLES, radius / SAMPLES_A_RADIUS, MOST_SPACING_PX)
    spacing = max(spacing, LEAST_SPACING_PX, sum(lengths) / MOST_SAMPLES)
    pieces, curves, first = [], [], 0
    for ring, length in zip(rings, lengths, strict=True):
        at = resample(ring, spacing, closed=True) @ [1, 1j]
        around = np.concatenate([at[-2:], at, at[:2]])
        normals = np.exp(1j * np.angle((around[2:] - around[:-2]) * -1j))
        samples = np.zeros(len(at), SAMPLE)
        samples["at"], samples["normal"], samples["first"], samples["count"] = at, normals[1:-1], first, len(at)
        # The net turn over a few samples, since noise would add up in the turns between neighbours.
        samples["bend"] = np.abs(np.angle(np.roll(normals[1:-1], -2) / np.roll(normals[1:-1], 2))) / 4
        pieces.append(samples)
        curves.append((first, len(at), True, length / len(at)))
        first += len(at)
    samples = np.concatenate(pieces, dtype=SAMPLE)

    zoom = min(1.0, 150 / radius)
    corner = rings[0].min(axis=0) - 4 / zoom
    width, height = ((np.ptp(rings[0], axis=0) * zoom) + 9).astype(int)
    mask = np.zeros((height, width), np.uint8)
    cv2.fillPoly(mask, [np.rint((ring - corner) * zoom * 16).astype(np.int32) for ring in rings], 255, shift=4)
    depth = cv2.distanceTransform(mask, cv2.DIST_L2, 3) / zoom - 1
    probes = (samples["at"] - INSET_PX * samples["normal"] - complex(*corner)) * zoom + 0.5 + 0.5j
    samples["inset"] = np.clip(depth[probes.imag.astype(int), probes.real.astype(int)] + 0.5, 0.5, INSET_PX)
    deep = depth > INSET_PX + 1
    step = max(math.isqrt(np.count_nonzero(deep) // INNER_POINTS), 3)
    rows, columns = np.nonzero(deep[::step, ::step])
    return samples, np.array(curves, CURVE), ((columns + 1j * rows) * step / zoom + complex(*corner)).astype("c8")


def _stretches(
    samples: np.ndarray, curves: np.ndarray, symmetry: int, scale_range: tuple[float, float]
) -> tuple[np.ndarray, np.ndarray]:
    """A face's stretches and signatures, as a scene would show them at each level and scale. Symmetry repeats none."""
    points, spacing = samples["at"].astype(complex), float(curves["spacing"][0])
    least, most = scale_range
    steps = max(math.ceil(math.log(most / least, SCALE_STEP)), 1)
    scales = least * (most / least) ** ((np.arange(steps) + 0.5) / steps)
    shortest = LEAST_STRETCH_SAMPLES * spacing * max(curves["count"][0] / (2 * SAMPLES), 1)
    lowest = max(math.ceil(math.log(shortest * least / SHORTEST_PX, GROWTH)), 0)
    highest = max(math.floor(math.log(0.5 * curves["count"][0] * spacing / SHORTEST_PX, GROWTH)), lowest)
    few = scales[1::3] if steps > 1 else scales
    plan = [
        (level, length, max(length / STARTS_A_LENGTH, 1.0))
        for level in range(lowest, highest + 1)
        for length in length_of(level) / (few if level < min(lowest + SHORT_LEVELS, highest) else scales)
    ]
    stretches = lay_stretches(curves, np.array(plan))
    sector = np.angle(points[stretches["middle"]]) % (2 * np.pi) <= 2 * np.pi / max(symmetry, 1) + 0.1
    return distinct_signatures(points, curves, stretches[sector], LEAST_CHANGE)
