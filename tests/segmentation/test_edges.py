import numpy as np
import pytest

from pickapart.segmentation.parts.edges import trace_edges


def disc(noise, dtype=np.uint8, gain=1):
    y, x = np.mgrid[:120, :140]
    cover = np.clip(40.5 - np.hypot(x - 70.3, y - 60.6), 0, 1)
    return np.rint(gain * (60 + 100 * cover + np.random.default_rng(0).normal(0, noise, x.shape))).astype(dtype)


@pytest.mark.parametrize(("dtype", "gain"), [(np.uint8, 1), (np.uint16, 200)])
def test_a_bright_disc_is_one_clockwise_loop_within_a_tenth_of_a_pixel(dtype, gain):
    edges = trace_edges(disc(2, dtype, gain), threshold=5)
    assert edges.closed.tolist() == [True]
    spokes = edges.points - (70.3, 60.6)
    assert np.abs(np.hypot(*spokes.T) - 40).mean() < 0.1
    assert ((spokes * edges.normals).sum(axis=1) < -39).all()
    assert (np.diff(np.unwrap(np.arctan2(spokes[:, 1], spokes[:, 0]))) > 0).all()
    assert np.median(edges.contrast) == pytest.approx(100 * gain, rel=0.1)


@pytest.mark.parametrize("noise", [1, 4, 12])
def test_noise_is_read_from_the_image(noise):
    assert trace_edges(disc(noise)).noise == pytest.approx(noise, rel=0.15)


@pytest.mark.parametrize("shape", [(1, 1), (2, 50), (50, 3), (5, 5), (64, 64)])
def test_a_flat_image_of_any_size_has_no_edges(shape):
    edges = trace_edges(np.full(shape, 200, np.uint8))
    assert edges.points.shape == (0, 2)
    assert edges.starts.tolist() == [0]
