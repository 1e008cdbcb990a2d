"""One level of a field's pyramid, and what holds for all the lines that were traced in it."""

import functools
from itertools import pairwise

import cv2
import numpy as np

from pickapart.fibers.claims import claim, no_claims
from pickapart.fibers.runs import CHANCE, COLUMNS, LINE, STEP, WIDTH, bend_of, is_bright, resample, smoothed, width_of
from pickapart.records.traces import Lines

SMOOTHING = cv2.getGaussianKernel(5, 0.7, cv2.CV_32F)
WIDEST_PX, NARROWEST_COARSE_PX = 60.0, 7.0
"""The widths, in its own pixels, that a level answers for. Fibers of 28 to 60 px are found on two, and one is kept."""


class Field:
    def __init__(self, pixels: np.ndarray, traced: Lines) -> None:
        self.zoom, self.noise = traced.zoom, traced.noise
        self._pixels = pixels
        self.lines = _lines_of(traced)
        self.traced = no_claims(pixels)
        """The claims of those lines."""
        for line in self.lines:
            claim(self.traced, line, 0.7 * width_of(line))
        stations = np.concatenate([np.empty((0, COLUMNS)), *self.lines])
        self.cover = float(STEP * stations[:, CHANCE] @ (stations[:, WIDTH] + 2) / pixels.size)
        """The lines' area over the field's."""
        weights = np.array([line[:, CHANCE].sum() for line in self.lines])
        self.bend = float(weights @ [bend_of(line) for line in self.lines] / (weights.sum() + 1e-9))
        """Their mean `bend_of`: near 0 for glass, and a few tenths for cotton."""

    @functools.cached_property
    def image(self) -> np.ndarray:
        """Slightly smoothed float32 grey levels."""
        return cv2.sepFilter2D(self._pixels, cv2.CV_32F, SMOOTHING, SMOOTHING)

    @functools.cached_property
    def negative(self) -> np.ndarray:
        return -self.image

    def showing(self, run: np.ndarray) -> np.ndarray:
        """The one of `image` and `negative` in which this fiber is bright."""
        return self.image if is_bright(run) else self.negative


def _lines_of(traced: Lines) -> list[np.ndarray]:
    stations = np.empty((len(traced.stations), COLUMNS))
    stations[:, :LINE], stations[:, LINE] = traced.stations, np.repeat(traced.starts[:-1], np.diff(traced.starts))
    narrowest = NARROWEST_COARSE_PX * (traced.zoom > 1)
    lines = (stations[start:stop] for start, stop in pairwise(traced.starts.tolist()))
    return [smoothed(resample(line), 3) for line in lines if narrowest <= width_of(line) <= WIDEST_PX]
