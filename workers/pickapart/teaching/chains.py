"""The edges of a model's picture, found by local contrast at the part's own scale."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from pickapart.segmentation.parts.chains import keep_points
from pickapart.segmentation.parts.edges import measure_noise, trace_edges

WORKING_PX = 256
"""A larger picture is halved until it is about this wide, so that grain and blur are shares of the part's size."""
SIGNIFICANCE = 4.5
"""An edge's gradient is so many times the deviation that noise gives one."""
MOST_GRAIN = 4.0
"""Times the noise of the full picture. If the halved one seems noisier still, that is the part's fine detail."""
FAINTEST, PLAIN = 0.06, 0.15
"""Shares of the picture's strong edges: the faintest that can bound the part, and the faintest that is a mark on it."""
LEAST_POINTS = 8
BORDER_PX = 3.0
"""A chain that comes this near to the border runs off the picture."""
PAD_PX = 6
WIDE_BLUR_PX, SHARP, NEARLY = 2.5, 1.45, 0.85
"""A sharp edge is `SHARP` times as steep as it is under a wide blur, or `NEARLY` as sharp as the strong ones are.
A perfect step has 2.2, and the edge of a shadow about 1.2."""


class Edges(NamedTuple):
    """Points, chain after chain, in the picture's pixels; and for each of them the rest."""

    points: np.ndarray
    contrast: np.ndarray
    chain: np.ndarray
    is_whole: np.ndarray
    """Whether its chain keeps clear of the border."""
    is_sharp: np.ndarray
    is_plain: np.ndarray
    zoom: int
    """The side of a working pixel."""
    size: tuple[int, int]
    """The rows and columns of the working picture."""

    def runs(self, wanted: np.ndarray) -> list[np.ndarray]:
        """The unbroken curves among the wanted points."""
        places = np.flatnonzero(wanted)
        pieces = np.split(places, np.flatnonzero((np.diff(places) > 1) | (np.diff(self.chain[places]) > 0)) + 1)
        return [self.points[piece] for piece in pieces if len(piece) >= LEAST_POINTS]

    def draw(self, curves: Sequence[np.ndarray], filled: bool) -> np.ndarray:
        """A mask of the working picture."""
        mask, fixed = np.zeros(self.size, np.uint8), [np.rint(16 * c / self.zoom).astype(np.int32) for c in curves]
        return cv2.fillPoly(mask, fixed, 1, shift=4) if filled else cv2.polylines(mask, fixed, False, 1, shift=4)

    def at(self, image: np.ndarray, points: np.ndarray) -> np.ndarray:
        return image[self._places(points)]

    def _places(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        columns, rows = np.rint(points / self.zoom).astype(np.intp).clip(0, np.subtract(self.size[::-1], 1)).T
        return rows, columns

    def depths(self, rings: Sequence[np.ndarray]) -> np.ndarray:
        """How far each point lies within the rings or, if negative, outside them; in working pixels."""
        mask = self.draw(rings, filled=True)
        return self.at(distances(mask) - distances(1 - mask), self.points)

    def is_near(self, wanted: np.ndarray, points: np.ndarray, reach: float) -> np.ndarray:
        """For each of `points`, whether a wanted edge point is within so many working pixels."""
        free = np.ones(self.size, np.uint8)
        free[self._places(self.points[wanted])] = 0
        return self.at(distances(free), points) <= reach


def distances(mask: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform(mask, cv2.DIST_L2, 3)


def find_edges(pixels: np.ndarray) -> Edges:
    zoom = 2 ** max(math.ceil(math.log2(math.sqrt(pixels.size) / WORKING_PX)), 0)
    most_noise, corner = MOST_GRAIN * measure_noise(pixels), np.subtract(pixels.shape[::-1], 1)
    size = -(-pixels.shape[0] // zoom), -(-pixels.shape[1] // zoom)
    # Halving would leave a large part no ground between itself and the border.
    pixels = np.pad(pixels, (pad := PAD_PX * (zoom > 1)) * zoom, mode="edge")
    for _ in range(zoom.bit_length() - 1):
        pixels = cv2.pyrDown(pixels)
    trust = min(most_noise / max(measure_noise(pixels), 1e-6), 1) if zoom > 1 else 1
    edges = trace_edges(pixels, 1.0, SIGNIFICANCE * trust, LEAST_POINTS)
    edges = keep_points(edges, (np.abs(edges.points - pad - corner / 2 / zoom) < corner / 2 / zoom).all(axis=1))
    points, chain = (
        (edges.points.astype(np.float64) - pad) * zoom,
        np.repeat(np.arange(len(edges.closed)), np.diff(edges.starts)),
    )
    columns, rows = np.rint(edges.points).astype(np.intp).T
    near_border = np.minimum(points, corner - points).min(axis=1) < max(BORDER_PX, 1.4 * zoom)  # 1.4: a chain's step
    strong = np.quantile(edges.contrast, 0.9) if len(chain) else 0.0
    sharpness = _slopes(pixels, 1.0, rows, columns) / (_slopes(pixels, WIDE_BLUR_PX, rows, columns) + 1e-6)
    least = min(SHARP, NEARLY * np.median(sharpness[edges.contrast > strong / 2])) if len(chain) else 0.0
    is_sharp = (sharpness > least) & (edges.contrast > FAINTEST * strong)
    is_whole = np.bincount(chain, near_border)[chain] == 0
    return Edges(points, edges.contrast, chain, is_whole, is_sharp, edges.contrast > PLAIN * strong, zoom, size)


def _slopes(pixels: np.ndarray, blur_px: float, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    smooth = cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), blur_px)
    return np.hypot(
        smooth[rows, columns + 1] - smooth[rows, columns - 1], smooth[rows + 1, columns] - smooth[rows - 1, columns]
    )
