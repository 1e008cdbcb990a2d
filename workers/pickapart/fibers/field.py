"""What holds for a whole field: which way its contrast goes, how regular its fibers are, and how crowded."""

from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from pickapart.fibers.claims import claim, no_claims
from pickapart.fibers.greys import brightness_of
from pickapart.fibers.runs import STEP, WIDTH, resample, smoothed, width_of
from pickapart.fibers.snapping import Snapped, roughness_of, snap
from pickapart.records.traces import Traces

SMOOTHING = cv2.getGaussianKernel(5, 0.7, cv2.CV_32F)
CROWDED_COVER = 0.3
"""The fibers' area over the field's. Beyond this a fiber meets another about every five widths."""
CROWDED_DENSITY = 0.028
"""Their length over the field's area, in 1/px. Beyond this even the thinnest meets another about every 50 px."""


class Field(NamedTuple):
    image: np.ndarray
    """Slightly smoothed float32 grey levels, negated if need be so that fibers are bright."""
    noise: float
    traced: np.ndarray
    """The claims of the lines that segmentation traced."""
    roughness: float
    """The factor on tolerances: 1 for glass, and up to 3 for cotton."""
    crowded: bool


def survey(pixels: np.ndarray, traces: Traces) -> tuple[Field, list[Snapped]]:
    """The field of these pixels, and its traced lines, of which there must be some."""
    stations = traces.stations.astype(float)
    runs = [smoothed(resample(stations[start:stop]), 3) for start, stop in pairwise(traces.starts.tolist())]
    image = cv2.sepFilter2D(pixels, cv2.CV_32F, SMOOTHING, SMOOTHING)
    if sum(brightness_of(image, run) for run in runs) < 0:
        np.negative(image, out=image)
    traced = no_claims(image)
    for run in runs:
        claim(traced, run, 0.7 * width_of(run))
    lines = [snap(image, run, traces.noise) for run in runs]
    widths = np.concatenate(runs)[:, WIDTH]
    crowded = bool(max(widths.sum() / CROWDED_COVER, len(widths) / CROWDED_DENSITY) * STEP > image.size)
    roughness = 1.0 if crowded else roughness_of(lines)  # in a mat, some line always goes on in about the right way
    return Field(image, traces.noise, traced, roughness, crowded), lines
