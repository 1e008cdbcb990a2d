"""From a micrograph to its fibers."""

import math

import cv2
import numpy as np

from pickapart.fibers.claims import claim, claimed_share
from pickapart.fibers.ends import with_ends
from pickapart.fibers.linking import link_runs
from pickapart.fibers.pairs import find_runs
from pickapart.fibers.pieces import cut_at_kinks
from pickapart.fibers.profiles import measure, unblurred
from pickapart.fibers.runs import STRENGTH, length_of, resample, smoothed, width_of
from pickapart.images.grey import as_grey
from pickapart.records.fibers import Fiber, FiberFindings
from pickapart.records.frame import Region
from pickapart.records.outlines import Outlines
from pickapart.segmentation.fields import outline_field, warm_field


def find_fibers(image: np.ndarray, pixel_size_um: float | None = None, region: Region | None = None) -> FiberFindings:
    """The fibers of a grey or RGB micrograph. With no `region`, any data bar is found and left out."""
    pixels = as_grey(image)
    return separate_fibers(pixels, outline_field(pixels, region), pixel_size_um)


def separate_fibers(pixels: np.ndarray, outlines: Outlines, pixel_size_um: float | None = None) -> FiberFindings:
    left, top, columns, rows = outlines.region
    if min(columns, rows) < 8:
        return FiberFindings(fibers=[], region=outlines.region)
    taps = cv2.getGaussianKernel(5, 0.7, cv2.CV_32F)
    image = cv2.sepFilter2D(pixels[top : top + rows, left : left + columns], cv2.CV_32F, taps, taps)
    runs, sign = find_runs(image, outlines)
    image *= sign
    runs = [resample(run) for run in runs]
    rough = _roughness(runs)
    found = []
    for run in link_runs(image, cut_at_kinks(runs, rough), rough):
        width = width_of(run)
        if length_of(run) < max(10, 1.2 * width) or run[:, STRENGTH].sum() < 3.0:
            continue
        run = smoothed(run, int(6 + width / 2))
        width, spread, weak, strong, blur, seen = measure(image, run, outlines.noise)
        strength = run[:, STRENGTH].mean()
        run, ends = with_ends(image, run)
        length = length_of(run)
        if length < max(24.0, 3.5 * width):
            continue
        found.append((run, ends, length, unblurred(width, 1.15), (weak or strong) / 2 + strong / 2, strength))
    fibers = []
    if found:
        typical = np.average([f[4] for f in found], weights=[f[2] * f[4] for f in found])
    claims = np.zeros((rows // 2 + 1, columns // 2 + 1), np.uint16)
    for run, ends, length, width, rise, strength in sorted(found, key=lambda f: -f[2] * f[3] * f[5]):
        evidence = (rise / typical) ** 2.0 * math.sqrt(length / (width + 6)) * strength
        if evidence < 0.45 or rise < 0.9 * outlines.noise:
            continue
        if claimed_share(claims, run) > 0.6:
            continue
        claim(claims, run, width)
        line = cv2.approxPolyDP(run[:, :2].astype(np.float32), 0.1, False)[:, 0].astype(float) + (left, top)
        along = line[-1] - line[0]
        fibers.append(
            Fiber(
                centerline=[(x, y) for x, y in line.round(2).tolist()],
                length_px=length,
                diameter_px=width,
                length_um=pixel_size_um and length * pixel_size_um,
                diameter_um=pixel_size_um and width * pixel_size_um,
                orientation_deg=math.degrees(math.atan2(-along[1], along[0])) % 180,
                ends_in_field=ends,
                confidence=float(evidence / (evidence + 0.45)),
            )
        )
    return FiberFindings(fibers=fibers, region=outlines.region)


def _roughness(runs: list[np.ndarray]) -> float:
    wobble = [
        (np.abs(run[8:, 2] - run[:-8, 2]).mean() / (0.2 + 0.01 * run[0, 2]), run[:, 3].sum())
        for run in runs
        if len(run) > 16
    ]
    if not wobble:
        return 1.0
    values, weights = np.array(wobble).T
    return float(np.clip(1.5 * np.quantile(values, 0.5, weights=weights, method="inverted_cdf"), 1, 3.0))


def warm_fibers() -> None:
    """Compile or load every kernel."""
    warm_field()
    image = np.full((96, 96), 40, np.uint8)
    image[44:50, 8:88] = image[8:88, 44:50] = 200
    find_fibers(image)
