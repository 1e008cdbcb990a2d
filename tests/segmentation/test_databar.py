import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pickapart.segmentation.fibers.databar import find_region
from support.micrographs import CAPTION, jpeg, specimen, with_bar, write

WHOLE = (0, 0, 640, 480)
SAVINGS = {"as drawn": np.copy, "jpeg": jpeg, "16 bits": lambda pixels: pixels.astype(np.uint16) * 257}


def cut_just_above(pixels, row):
    *rest, rows = find_region(pixels)
    return rest == [0, 0, 640] and row - 8 <= rows <= row


@pytest.mark.parametrize("saved", SAVINGS.values(), ids=SAVINGS)
@pytest.mark.parametrize(("ground", "ink"), [(0, 255), (255, 0), (40, 200)])
def test_a_panel_is_cut_at_its_edge(saved, ground, ink):
    assert find_region(saved(with_bar(specimen(), 48, ground, ink))) == WHOLE


def test_a_framed_panel_drawn_over_the_picture_is_cut_with_its_frame():
    pixels = specimen()
    pixels[420:476, 2:-2] = 0
    pixels[422:474, 4:-4] = 255
    write(pixels, CAPTION, 10, 460, ink=0)
    assert find_region(pixels) == (0, 0, 640, 420)


def test_a_panel_along_the_top_is_cut():
    assert find_region(np.roll(with_bar(specimen()), 40, axis=0)) == (0, 40, 640, 480)


def test_a_black_panel_under_a_black_ground_takes_little_of_the_picture():
    assert 480 <= find_region(with_bar(specimen(ground=0, noise=0)))[3] <= 486


@pytest.mark.parametrize("saved", SAVINGS.values(), ids=SAVINGS)
def test_burnt_text_is_cut_with_the_ticks_above_it(saved):
    pixels = specimen()
    write(pixels, CAPTION, 8, 472)
    for x in range(420, 630, 20):
        pixels[446:454, x : x + 3] = 255
    assert cut_just_above(saved(pixels), 446)


def test_a_scale_bar_with_a_short_label_is_cut():
    pixels = specimen()
    pixels[440:445, 520:620] = 255
    write(pixels, "5 um", 545, 465)
    assert cut_just_above(pixels, 440)


@pytest.mark.parametrize("level", [0, 30, 255])
@pytest.mark.parametrize("rows", [slice(420, 480), slice(430, 460), slice(0, 40)])
def test_a_band_or_a_wide_level_fiber_is_kept(level, rows):
    pixels = specimen()
    pixels[rows] = level
    cv2.line(pixels, (100, 0), (300, 479), 200, 5)
    assert find_region(pixels) == WHOLE


def test_rows_of_pores_are_not_text():
    pixels = specimen()
    for x in range(10, 640, 20):
        for y in range(10, 480, 20):
            cv2.circle(pixels, (x, y), 6, 255, 2)
    assert find_region(pixels) == WHOLE


@given(seed=st.integers(0, 10_000), ground=st.integers(0, 255), noise=st.sampled_from([0, 2, 20, 60]))
def test_a_picture_without_text_is_kept_whole(seed, ground, noise):
    assert find_region(specimen(seed=seed, ground=ground, noise=noise)) == WHOLE


@given(rows=st.integers(1, 130), columns=st.integers(1, 130), levels=st.sampled_from([1, 2, 256]))
def test_noise_of_any_size_is_kept_whole(rows, columns, levels):
    pixels = np.random.default_rng(0).integers(0, levels, (rows, columns), np.uint8)
    assert find_region(pixels) == (0, 0, columns, rows)


@pytest.mark.parametrize("label", ["EHT = 5.00 kV", "2 um"])
def test_a_small_panel_in_a_corner_is_cut_at_its_edge(label):
    pixels = specimen()
    pixels[410:474, 6:190] = 255
    write(pixels, label, 20, 440, ink=0)
    pixels[456, 20:120] = pixels[450:463, 20] = pixels[450:463, 119] = 0
    assert cut_just_above(pixels, 410)


@given(seed=st.integers(0, 10_000), thickness=st.integers(5, 20))
def test_a_level_fiber_that_noise_breaks_up_is_not_text(seed, thickness):
    light = np.full((480, 640), 40.0)
    light[440 : 440 + thickness] = 200
    noisy = np.clip(light + np.random.default_rng(seed).normal(0, 40, light.shape), 0, 255).astype(np.uint8)
    assert find_region(noisy) == WHOLE
