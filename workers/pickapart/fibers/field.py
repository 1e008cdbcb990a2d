"""One level of a field's pyramid, and what holds for all the lines that were traced in it."""

import functools
from itertools import pairwise

import cv2
import numpy as np

from pickapart.fibers.claims import claim, no_claims
from pickapart.fibers.runs import (
    COLUMNS,
    LINE,
    STEP,
    WIDTH,
    heading_at,
    is_bright,
    resample,
    smoothed,
    width_of,
)
from pickapart.fibers.snapping import snap
from pickapart.records.traces import Lines, Traces
from pickapart.segmentation.fibers.pyramid import pyramid, without_thin
from pickapart.segmentation.fibers.specimen import excluded_mask, specimen_pixels

SMOOTHING = cv2.getGaussianKernel(5, 0.7, cv2.CV_32F)
SMALLEST_SIDE_PX = 8
DENSE_COVER = 0.45
"""Such a level is a mat. Nothing will be counted in it, so no time is spent on rafts and doubtful links."""
EXCLUDED_REACH_PX = 6.0
"""A fiber that ends this near to what is excluded, and half its width, goes on under it."""
WIDEST_PX, NARROWEST_COARSE_PX = 60.0, 7.0
"""The widths, in its own pixels, that a level answers for. Most wide fibers are found on two, and one is kept."""
NARROWEST_AMONG_THIN_PX = 9.5
"""Where thin fibers were wiped out, two that touch would be left, and pass for a narrower one."""


class Field:
    def __init__(self, pixels: np.ndarray, traced: Lines, excluded: np.ndarray | None, finest: "Field | None") -> None:
        """`excluded` masks what is not the specimen, in the pixels of the finest level."""
        self.zoom, self.noise = traced.zoom, traced.noise
        self.pixels, self.excluded, self.finest = pixels, excluded, finest
        """`finest` is None for the finest level itself."""
        self.area = float(pixels.size * (1 if excluded is None else 1 - excluded[::4, ::4].mean()))
        runs = _lines_of(traced) if min(pixels.shape) >= SMALLEST_SIDE_PX else []
        self.lines = [snap(self.showing(run), run, self.noise) for run in runs]
        self.traced = no_claims(pixels)
        """The claims of those lines."""
        widths = [width_of(run) for run in runs]
        for run, width in zip(runs, widths, strict=True):
            claim(self.traced, run, 0.7 * width)
        stations, chances, bends, regularities = (
            np.array([(len(line.run), *line[2:]) for line in self.lines]).reshape(-1, 4).T
        )
        self.cover = float(STEP * (stations * chances) @ np.add(widths, 2) / max(self.area, 1))
        """The lines' area over the field's."""
        self.dense = self.cover > DENSE_COVER
        weights = stations * chances**3 / (stations @ chances**3 + 1e-9)
        self.bend, self.regularity = float(weights @ bends), float(weights @ regularities)
        """The means of the surer lines."""

    @functools.cached_property
    def image(self) -> np.ndarray:
        """Slightly smoothed float32 grey levels."""
        return cv2.sepFilter2D(self.pixels, cv2.CV_32F, SMOOTHING, SMOOTHING)

    @functools.cached_property
    def negative(self) -> np.ndarray:
        return -self.image

    def showing(self, run: np.ndarray) -> np.ndarray:
        """The one of `image` and `negative` in which this fiber is bright."""
        return self.image if is_bright(run) else self.negative

    def ends_excluded(self, run: np.ndarray, end: int) -> bool:
        """Whether a run's first station (0) or its last (1) leads into what is excluded."""
        if self.excluded is None:
            return False
        at = end * (len(run) - 1)
        ahead = (2 * end - 1) * np.array(heading_at(run, at))
        places = (
            run[at, :2] + 0.5 + np.outer(np.linspace(0, EXCLUDED_REACH_PX + run[at, WIDTH] / 2, 4), ahead)
        ) * self.zoom
        x, y = places.clip(0, np.subtract(self.excluded.shape[::-1], 1)).astype(int).T
        return bool(self.excluded[y, x].any())


def fields_of(pixels: np.ndarray, traces: Traces) -> list[Field]:
    """The levels of a whole frame, the finest first."""
    levels = pyramid(specimen_pixels(pixels, traces.region, traces.excluded))
    excluded = excluded_mask(traces.region, traces.excluded)
    fields: list[Field] = []
    for (_, level), lines in zip(levels, traces.levels, strict=True):
        fields.append(Field(without_thin(level, lines.thin), lines, excluded, fields[0] if fields else None))
    return fields


def _lines_of(traced: Lines) -> list[np.ndarray]:
    stations = np.empty((len(traced.stations), COLUMNS))
    stations[:, :LINE], stations[:, LINE] = traced.stations, np.repeat(traced.starts[:-1], np.diff(traced.starts))
    narrowest = NARROWEST_AMONG_THIN_PX if traced.thin else NARROWEST_COARSE_PX * (traced.zoom > 1)
    lines = (stations[start:stop] for start, stop in pairwise(traced.starts.tolist()))
    return [smoothed(resample(line), 3) for line in lines if narrowest <= width_of(line) <= WIDEST_PX]
