import numpy as np
import pytest

from pickapart.segmentation.parts.outlining import outline_parts
from pickapart.segmentation.parts.threshold import fit_two_classes


def frame(share, ground=60, objects=160, gain=1, dtype=np.uint8):
    truth = np.zeros((400, 500), bool)
    truth[: round((share * truth.size) ** 0.5), : round((share * truth.size) ** 0.5)] = True
    pixels = np.where(truth, objects, ground) + np.random.default_rng(0).normal(0, 6, truth.shape)
    return np.rint(gain * pixels).astype(dtype), truth


@pytest.mark.parametrize("share", [0.001, 0.05, 0.6])
@pytest.mark.parametrize(("gain", "dtype"), [(1, np.uint8), (17, np.uint16)])
def test_the_threshold_parts_the_classes_however_small_one_is(share, gain, dtype):
    pixels, truth = frame(share, gain=gain, dtype=dtype)
    classes = fit_two_classes(pixels)
    assert np.array_equal(pixels > classes.threshold, truth)
    assert classes.means == pytest.approx((60 * gain, 160 * gain), abs=3 * gain)
    assert classes.shares[1] == pytest.approx(share, rel=0.1)


def test_a_few_dark_objects_are_the_dark_class():
    pixels, truth = frame(0.001, ground=200, objects=90)
    assert np.array_equal(pixels <= fit_two_classes(pixels).threshold, truth)


@pytest.mark.parametrize("pixels", [frame(0)[0], np.full((9, 9), 255, np.uint8), np.zeros((1, 1), np.uint16)])
def test_an_empty_frame_has_no_outline(pixels):
    assert len(outline_parts(pixels).points) == 0
