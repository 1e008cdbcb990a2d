import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pickapart.segmentation.fibers.layout import find_layout
from pickapart.segmentation.fibers.specimen import excluded_mask, specimen_pixels
from support.micrographs import jpeg, scale_bar, specimen, turned

WHOLE = (0, 0, 640, 480)


def cleaned(pixels):
    return specimen_pixels(pixels, (0, 0, *pixels.shape[::-1]), [])


def ground(level=100, noise=4, dtype=np.uint8):
    return np.random.default_rng(0).normal(level, noise, (480, 640)).round().astype(dtype)


def test_the_result_is_a_contiguous_copy_of_the_region():
    pixels = specimen().astype(np.uint16)
    pixels.flags.writeable = False
    field = specimen_pixels(pixels.T, (10, 20, 300, 200), [])
    assert field.dtype == np.uint16 and field.flags.c_contiguous
    assert np.array_equal(field, pixels.T[20:220, 10:310])


@pytest.mark.parametrize(
    ("dtype", "level", "wild"), [(np.uint8, 100, 255), (np.uint8, 100, 0), (np.uint16, 900, 65535)]
)
@pytest.mark.parametrize(
    "where", [(200, 300), (0, 0), (479, 100), (7, 639), np.s_[200], np.s_[:, 77], np.s_[9, 9:11]], ids=str
)
def test_wild_pixels_and_lines_are_mended(dtype, level, wild, where):
    pixels = ground(level, dtype=dtype)
    pixels[where] = wild
    assert abs(cleaned(pixels).astype(int) - level).max() < 30


def test_a_hot_clump_and_a_dead_column_are_mended_among_fibers():
    sound = specimen().astype(np.uint16) + 1000
    pixels = sound.copy()
    pixels[100:102, 50:52] = 65535
    pixels[:, 320] = 0
    assert abs(cleaned(pixels).astype(int) - sound).max() < 120


@given(degrees=st.sampled_from([0, 90, 45]) | st.floats(0, 180), shift=st.floats(0, 1), noise=st.sampled_from([0, 4]))
def test_a_fiber_of_one_and_a_half_pixels_is_unharmed(degrees, shift, noise):
    y, x = np.mgrid[-240:240, -320:320]
    across = y * np.cos(np.radians(degrees)) + x * np.sin(np.radians(degrees)) - shift
    pixels = (ground(60, noise) + 150 * np.clip(1.25 - abs(across), 0, 1)).astype(np.uint8)
    assert np.array_equal(cleaned(pixels), pixels)


@pytest.mark.parametrize("photons", [0.1, 3, 100])
def test_ordinary_noise_is_unharmed(photons):
    pixels = np.random.default_rng(0).poisson(photons, (480, 640)).astype(np.uint8)
    assert np.mean(cleaned(pixels) != pixels) < 0.001


@pytest.mark.parametrize("saved", [np.copy, jpeg])
@pytest.mark.parametrize("degrees", [0, 25])
def test_no_edge_shows_where_something_was_excluded(saved, degrees):
    pixels = turned(ground() + np.linspace(0, 40, 640).astype(np.uint8), degrees)
    scale_bar(pixels, 250, 200, ink=0, box=255)
    pixels = saved(pixels)
    smooth = cv2.GaussianBlur(specimen_pixels(pixels, *find_layout(pixels)).astype(np.float32), (0, 0), 1.5)
    assert abs(smooth - cv2.GaussianBlur(smooth, (0, 0), 6)).max() < 6


def test_the_mask_follows_the_even_odd_rule_in_the_regions_pixels():
    outer = [(-50, -50), (14.5, -50), (14.5, 24.5), (-50, 24.5)]
    inner = [(10.5, 20.5), (12.5, 20.5), (12.5, 21.5), (10.5, 21.5)]
    wanted = np.zeros((8, 9), bool)
    wanted[:5, :5] = True
    wanted[1, 1:3] = False
    assert np.array_equal(excluded_mask((10, 20, 9, 8), [outer, inner]), wanted)
    assert excluded_mask(WHOLE, []) is None


@given(rows=st.integers(1, 70), columns=st.integers(1, 70), levels=st.sampled_from([1, 2, 256]), seed=st.integers(0, 9))
def test_any_size_and_any_mask_can_be_cleaned(rows, columns, levels, seed):
    random = np.random.default_rng(seed)
    pixels, mask = random.integers(0, levels, (rows, columns), np.uint8), random.random((rows, columns)) < 0.9
    mask[0, 0] = True
    assert specimen_pixels(pixels, *find_layout(pixels, None, mask)).shape == pixels.shape
