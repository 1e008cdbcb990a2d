"""What holds for a whole field: which way its contrast goes, how regular its fibers are, and how crowded."""

from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from pickapart.fibers.claims import claim, no_claims
from pickapart.fibers.greys import brightness_of
from pickapart.fibers.growth import grow_pieces
from pickapart.fibers.pieces import cut_into_pieces
from pickapart.fibers.runs import STEP, WIDTH, resample, smoothed, width_of
from pickapart.records.outlines import Outlines

LOG = []
TAPS = cv2.getGaussianKernel(5, 0.7, cv2.CV_32F)


class Field(NamedTuple):
    image: np.ndarray
    """Slightly blurred float32 grey levels, negated if need be so that fibers are bright."""
    noise: float
    traced: np.ndarray
    """The claims of the lines that segmentation traced."""
    roughness: float
    """1 where fibers are as regular as glass, and up to 3 where they bend and twist like cotton."""
    crowded: bool


def survey(pixels: np.ndarray, outlines: Outlines) -> tuple[Field, list[np.ndarray]]:
    """The field, and its traced lines as runs that each lie on one fiber only."""
    assert outlines.widths is not None
    stations = np.column_stack([outlines.points, outlines.widths, outlines.contrast]).astype(float)
    runs = [smoothed(resample(stations[start:stop]), 3) for start, stop in pairwise(outlines.starts.tolist())]
    image = cv2.sepFilter2D(pixels, cv2.CV_32F, TAPS, TAPS)
    if sum(brightness_of(image, run) for run in runs) < 0:
        np.negative(image, out=image)
    traced = no_claims(image)
    for run in runs:
        claim(traced, run, 0.7 * width_of(run))
    stations = np.concatenate(runs)
    cover = STEP * stations[:, WIDTH].sum() / image.size
    crowded = bool(cover > 0.3 or STEP * len(stations) > 0.028 * image.size)
    pieces, roughness = cut_into_pieces(image, runs, outlines.noise, 1.8 if crowded else 3.0)
    if 1.0:
        pieces = grow_pieces(image, pieces, outlines.noise)
    return Field(image, outlines.noise, traced, roughness, crowded), pieces
