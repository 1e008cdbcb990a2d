import itertools

import cv2
import numpy as np
import pytest

from pickapart.segmentation.parts.chains import joined, keep_points
from pickapart.segmentation.parts.edges import trace_edges
from pickapart.segmentation.parts.noise import quiet_slope


def blobs(seed):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(90, 117)), (0, 0), 4)
    return trace_edges(np.uint8(200) * (noise > 0.04))


def chains_of(outlines):
    rows = np.column_stack([outlines.points, outlines.normals, outlines.contrast]).tolist()
    spans = itertools.pairwise(outlines.starts)
    return [(rows[start:end], closed) for (start, end), closed in zip(spans, outlines.closed, strict=True)]


@pytest.mark.parametrize(("seed", "share"), [(0, 0), (1, 0.5), (2, 0.99), (3, 1)])
def test_leaving_out_points_cuts_chains_there_and_opens_only_the_loops_that_lose_one(seed, share):
    edges = blobs(seed)
    kept = np.random.default_rng(seed).random(len(edges.points)) < share
    flags, expected = iter(kept), []
    for rows, closed in chains_of(edges):
        runs = [list(run) for is_kept, run in itertools.groupby(rows, lambda _: next(flags)) if is_kept]
        expected += [(run, closed and run == rows) for run in runs]
    assert edges.closed.any() and chains_of(keep_points(edges, kept)) == expected


def test_joined_outlines_have_the_chains_of_each_in_order():
    pieces = [blobs(0), trace_edges(np.zeros((9, 9), np.uint8)), blobs(1), blobs(2)]
    assert chains_of(joined(pieces)) == [chain for piece in pieces for chain in chains_of(piece)]


@pytest.mark.parametrize(("dtype", "deviation"), [(np.uint8, 20), (np.float32, 1e-3), (np.float32, 3e4)])
def test_the_quiet_slope_is_a_quantile_of_the_gradient_at_any_depth(dtype, deviation):
    image = np.random.default_rng(0).normal(128, deviation, (60, 70)).astype(dtype)
    down, across = (2 * slope[1:-1, 1:-1] for slope in np.gradient(image.astype(float)))
    assert quiet_slope(image, 10**6, 0.3) == pytest.approx(np.quantile(np.hypot(across, down), 0.3), rel=0.02)
