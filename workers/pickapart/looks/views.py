"""What the search by look knows of the models. A view is one face of one model, over a narrow range of scales."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from pickapart.config.matching import MatchSettings
from pickapart.geometry.curves import curve_length
from pickapart.looks.pyramid import Pyramid
from pickapart.records.shape import Shape
from pickapart.segmentation.parts.edges import trace_edges

LEAST_WIDTH = 14.0
"""A model is sought on the level where it is from this to twice this wide, its length and breadth averaged."""
MOST_SCALE_RATIO = 1.25
"""Within one view. At that width, half of this moves an edge by no more than the edge is thick."""
SWEPT, FITTED, TRACED = 32, 96, 256
"""How many edge points are kept for the sweep, for scoring one level finer, and for each finer level."""
FAINTEST = 0.15
"""Of a level's strong edges."""
MOST_PATCHES = 600
HALO = 1.5
"""The look takes in so many pixels of the ground around the outline, on the level of scoring."""
PAD = 6

EDGE = np.dtype([("at", "c8"), ("normal", "c8"), ("contrast", "f4")], align=True)
"""A point from the model's origin, in its full pixels, with the way to the brighter side."""
PATCH = np.dtype([("at", "c8"), ("grey", "u1"), ("is_inside", "?")], align=True)
MOST_LEVELS = 10
AREA_CELLS = 48
VIEW = np.dtype(
    [
        *[(name, "i4") for name in ("model", "level", "first_patch", "end_patch")],
        ("first", "i4", MOST_LEVELS),
        ("end", "i4", MOST_LEVELS),
        *[
            (name, "f4")
            for name in ("scale", "least_scale", "most_scale", "radius", "reach", "period", "girth", "facts")
        ],
        ("flipped", "?"),
        ("is_plain", "?"),
    ],
    align=True,
)
"""It is swept on `level`, through `period` radians. Its edges for level n are `first[n]` to `end[n]`, and those for the
sweep come under `level + 1`. `girth` is the length of the edges that a frame's outlines must hold of it, and `facts`
about how many independent things its edges say."""


class Views(NamedTuple):
    table: np.ndarray
    edges: np.ndarray
    patches: np.ndarray
    areas: np.ndarray
    """For each view, the square of its reach: 2 on the part, 1 in its halo, and 0 elsewhere."""


def build_views(shapes: Sequence[Shape], pictures: Sequence[np.ndarray], settings: MatchSettings) -> Views:
    """`pictures` are the uint8 ones that the shapes were taught from."""
    least, most = settings.scale_range
    steps = max(math.ceil(math.log(most / least, MOST_SCALE_RATIO)), 1)
    limits = np.geomspace(least, most, steps + 1)
    rows: list[np.ndarray] = []
    areas: list[np.ndarray] = []
    edges, patches = _Shelf(EDGE), _Shelf(PATCH)
    for model, (shape, picture) in enumerate(zip(shapes, pictures, strict=True)):
        for low, high in itertools.pairwise(limits):
            row, sets, look = _view(shape, picture, math.sqrt(low * high))
            row["model"], row["least_scale"], row["most_scale"] = model, low, high
            for flipped in (False, True)[: 1 if shape.mirrored or settings.face_up_only else 2]:
                row["flipped"] = flipped
                for level, points in sets.items():
                    row["first"][level], row["end"][level] = edges.add(points, flipped)
                row["first_patch"], row["end_patch"] = patches.add(look, flipped)
                rows.append(row.copy())
                areas.append(
                    _area(shape, float(row["reach"]), float(row["reach"] - row["radius"]))[:, :: -1 if flipped else 1]
                )
    return Views(np.array(rows, VIEW), edges.whole(), patches.whole(), np.array(areas))


def _area(shape: Shape, reach: float, halo: float) -> np.ndarray:
    cells = AREA_CELLS / (2 * reach)
    fixed = [np.rint(((ring - shape.centroid + reach) * cells - 0.5) * 16).astype(np.int32) for ring in shape.rings]
    area = cv2.fillPoly(np.zeros((AREA_CELLS, AREA_CELLS), np.uint8), fixed, 1, shift=4)
    return area + (cv2.distanceTransform(1 - area, cv2.DIST_L2, 3) <= max(halo * cells, 1)).view(np.uint8)


class _Shelf:
    def __init__(self, dtype: np.dtype) -> None:
        self._dtype, self._bytes, self._count = dtype, bytearray(), 0

    def add(self, points: np.ndarray, flipped: bool) -> tuple[int, int]:
        points = points.astype(self._dtype)
        for name in {"at", "normal"}.intersection(self._dtype.names or ()) if flipped else ():
            points[name] = -points[name].conj()
        self._bytes += points.tobytes()
        self._count += len(points)
        return self._count - len(points), self._count

    def whole(self) -> np.ndarray:
        return np.frombuffer(self._bytes, self._dtype)


def _view(shape: Shape, picture: np.ndarray, scale: float) -> tuple[np.ndarray, dict[int, np.ndarray], np.ndarray]:
    outline = shape.rings[0].astype(np.float32)
    width = math.sqrt(math.prod(cv2.minAreaRect(outline)[1])) * scale
    level = min(max(math.floor(math.log2(max(width, 1) / LEAST_WIDTH)), 0), MOST_LEVELS - 2)
    scoring, pad = max(level - 1, 0), PAD << level
    place = np.array([[scale, 0, pad], [0, scale, pad]])
    size = (np.array(picture.shape[::-1]) * scale).astype(int) + 2 * pad
    pyramid = Pyramid(cv2.warpAffine(picture, place, size.tolist(), borderMode=cv2.BORDER_REPLICATE))
    levels = {each: _Level(shape, pyramid[each], place / 2**each) for each in {*range(scoring, -1, -2), 0, level}}
    sets = {each: levels[each].edges(TRACED) for each in levels if each < scoring}
    sets |= {scoring: levels[scoring].edges(FITTED), level + 1: levels[level].edges(SWEPT, exactly=True)}
    row = np.zeros((), VIEW)
    row["level"], row["scale"], row["is_plain"] = level, scale, shape.outlined and not shape.marks
    row["radius"] = np.hypot(*(shape.rings[0] - shape.centroid).T).max()
    row["reach"] = row["radius"] + HALO * 2**scoring / scale
    row["period"] = 2 * np.pi / shape.symmetry if shape.symmetry else 0
    row["girth"] = shape.outlined * curve_length(cv2.convexHull(outline)[:, 0], closed=True)
    row["facts"] = levels[scoring].facts
    return row, sets, levels[scoring].patches()


class _Level:
    """A model's picture on one level. `place` maps the model's own pixels onto it."""

    def __init__(self, shape: Shape, pixels: np.ndarray, place: np.ndarray) -> None:
        self._pixels, self._zoom = pixels, place[0, 0]
        self._origin = complex(*(np.multiply(shape.centroid, self._zoom) + place[:, 2]))
        rings = [np.rint((ring * self._zoom + place[:, 2]) * 16).astype(np.int32) for ring in shape.rings]
        mask = cv2.fillPoly(np.zeros_like(pixels), rings, 1, shift=4)
        inside, outside = (cv2.distanceTransform(each, cv2.DIST_L2, 3) for each in (mask, 1 - mask))
        self._depths = inside - outside
        edges = trace_edges(pixels, 0.6, 1.0, 2, within=(outside < HALO + 0.5).view(np.uint8))
        kept = edges.contrast > FAINTEST * (np.quantile(edges.contrast, 0.9) if len(edges.points) else 0)
        self._edges = np.zeros(np.count_nonzero(kept), EDGE)
        self._edges["at"] = (edges.points[kept] @ [1, 1j] - self._origin) / self._zoom
        self._edges["normal"], self._edges["contrast"] = edges.normals[kept] @ [1, 1j], edges.contrast[kept]
        turns = np.abs(np.angle(self._edges["normal"][1:] / self._edges["normal"][:-1]))
        self.facts = float(turns.clip(max=1).sum())

    def edges(self, count: int, exactly: bool = False) -> np.ndarray:
        """Evenly spread along the chains, and a little closer on the strong ones."""
        if not len(self._edges) or (len(self._edges) <= count and not exactly):
            return self._edges
        along = np.sqrt(self._edges["contrast"]).cumsum()
        return self._edges[np.searchsorted(along, (np.arange(count) + 0.5) * along[-1] / count)]

    def patches(self) -> np.ndarray:
        rows, columns = np.nonzero(self._depths > -HALO - 0.5)
        picked = np.unique(np.linspace(0, len(rows) - 1, MOST_PATCHES).astype(np.intp))
        rows, columns = rows[picked], columns[picked]
        patches = np.empty(len(rows), PATCH)
        patches["at"], patches["grey"] = (columns + 1j * rows - self._origin) / self._zoom, self._pixels[rows, columns]
        patches["is_inside"] = self._depths[rows, columns] > 0
        return patches
