"""Step 1, the disparity matrix, and step 5, the transform that a set of its entries gives."""

import math
from typing import NamedTuple

import numpy as np

from pickapart.config.published import PublishedSettings
from pickapart.geometry.poses import angle_between, pose_matrix, transform_points
from pickapart.matching.published.polygons import Polygon

LEAST_SEGMENTS = 3
"""In a sequence: the paper's smallest piece of local shape. Price's runs are held to it too."""
ROTATION_TOLERANCE_DEG = 15
TRANSLATION_TOLERANCE_PX = 15
"""The paper asks that the entries of a sequence be compatible, and gives no figures."""


class Disparities(NamedTuple):
    """The matrix's compatible entries, or samples, row by row."""

    model: Polygon
    scene: Polygon
    pairs: np.ndarray
    """(n, 2): the model's segment and the scene's."""
    offsets: np.ndarray
    """(n, 3): the rotation in degrees, and the x and y at which the model's origin then lies."""

    def turn_alike(self, first: int, second: int) -> bool:
        return bool(abs(angle_between(self.offsets[first, 0], self.offsets[second, 0])) <= ROTATION_TOLERANCE_DEG)

    def agree(self, first: int, second: int) -> bool:
        """Whether two samples turn and shift the model alike."""
        apart = math.dist(self.offsets[first, 1:], self.offsets[second, 1:])
        return apart <= TRANSLATION_TOLERANCE_PX and self.turn_alike(first, second)

    def without(self, scene_segments: np.ndarray) -> "Disparities":
        kept = ~np.isin(self.pairs[:, 1], scene_segments)
        return self._replace(pairs=self.pairs[kept], offsets=self.offsets[kept])


class Match(NamedTuple):
    angle_deg: float
    x: float
    y: float
    confidence: float
    scene_segments: np.ndarray


def disparity_matrix(model: Polygon, scene: Polygon, settings: PublishedSettings) -> Disparities:
    """Pair the segments that agree in length and successor angle, and lay each pair's middles on each other."""
    longer = np.maximum.outer(model.lengths, scene.lengths)
    as_long = np.abs(np.subtract.outer(model.lengths, scene.lengths)) <= settings.length_tolerance * longer
    as_bent = np.abs(angle_between(model.turns[:, None], scene.turns)) <= settings.angle_tolerance_deg
    rows, columns = np.nonzero(as_long & as_bent)
    rotations = (scene.headings[columns] - model.headings[rows]) % 360
    origins = scene.middles[columns] @ (1, 1j) - model.middles[rows] @ (1, 1j) * np.exp(-1j * np.radians(rotations))
    offsets = np.column_stack([rotations, origins.real, origins.imag])
    return Disparities(model, scene, np.column_stack([rows, columns]), offsets)


def normalise(offsets: np.ndarray) -> np.ndarray:
    """Each of the three over its own range, from 0 to 1.

    The paper does not say where rotation wraps. It is cut at its widest gap, so that no cluster is cut in two.
    """
    ordered = np.sort(offsets[:, 0])
    first = ordered[np.diff(ordered, prepend=ordered[-1] - 360).argmax()]
    features = np.column_stack([(offsets[:, 0] - first) % 360, offsets[:, 1:] - offsets[:, 1:].min(axis=0)])
    return features / np.maximum(features.max(axis=0), 1e-9)


def transform_of(matrix: Disparities, samples: list[int]) -> Match:
    """The pose that the samples give together. The confidence is the matched share of the model's length.

    The paper gives no formula. Rotations are averaged by squared length, as a long segment's is the more exact, and
    the translation then lays the segments' middles on each other.
    """
    rows, columns = matrix.pairs[samples].T
    lengths = matrix.model.lengths[rows]
    angle = float(np.angle(lengths**2 @ np.exp(1j * np.radians(matrix.offsets[samples, 0])), deg=True)) + 360
    origins = matrix.scene.middles[columns] - transform_points(pose_matrix(angle), matrix.model.middles[rows])
    x, y = np.average(origins, axis=0, weights=lengths).tolist()
    confidence = min(float(matrix.model.lengths[np.unique(rows)].sum() / matrix.model.lengths.sum()), 1.0)
    return Match(angle % 360, x, y, confidence, columns)
