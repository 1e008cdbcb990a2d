import subprocess
import sys

import cv2
import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pickapart.fibers import find_fibers, separate_fibers
from pickapart.records.traces import Traces
from pickapart.records.wire import pack, unpack
from pickapart.segmentation.fibers.fields import trace_field
from pickapart.simulation.microscope import Score, micrograph, score
from support.fields import field_of, through

LAST = 511
CHANGES = {
    "a quarter turn": (np.rot90, lambda x, y: (y, LAST - x)),
    "a half turn": (lambda image: image[::-1, ::-1], lambda x, y: (LAST - x, LAST - y)),
    "a mirror": (np.fliplr, lambda x, y: (LAST - x, y)),
    "a shift": (lambda image: np.pad(image, ((3, 0), (1, 0)), "edge"), lambda x, y: (x + 1, y + 3)),
    "a negative": (lambda image: 255 - image, lambda x, y: (x, y)),
    "sixteen bits": (lambda image: image * np.uint16(200) + 3000, lambda x, y: (x, y)),
    "colour": (lambda image: np.dstack([image] * 3), lambda x, y: (x, y)),
}


def moved(fibers, move):
    return [msgspec.structs.replace(f, centerline=[move(*point) for point in f.centerline]) for f in fibers]


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_image_gives_the_changed_answer(change):
    alter, move = CHANGES[change]
    images = [micrograph(seed, count=6).pixels for seed in range(10)]
    result = sum((score(find_fibers(alter(image)), moved(find_fibers(image), move)) for image in images), Score())
    assert result.f1 >= 0.96
    assert np.median([abs(one.diameter_px - other.diameter_px) for one, other in result.pairs]) < 0.05
    assert np.median([abs(one.length_px - other.length_px) for one, other in result.pairs]) < 1


@pytest.mark.parametrize("angle", [17, 45, 111])
def test_a_turn_by_any_angle_gives_the_turned_answer(angle):
    turn, result = cv2.getRotationMatrix2D((383.5, 383.5), angle, 1), Score()
    for seed in range(20):
        image = micrograph(seed, count=6, ground=(45, 45)).pixels
        image = cv2.copyMakeBorder(image, *[128] * 4, cv2.BORDER_CONSTANT, value=int(np.median(image)))
        turned = cv2.warpAffine(image, turn, (768, 768), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        result += score(find_fibers(turned), moved(find_fibers(image), lambda x, y: turn @ (x, y, 1)))
    assert result.f1 >= 0.94


def assert_same(found, usual, shift=(0, 0), within_px=0.05):
    result = score(moved(found, lambda x, y: (x - shift[0], y - shift[1])), usual)
    assert (result.missed, result.false) == ([], [])
    assert [one.diameter_px for one, _ in result.pairs] == pytest.approx(
        [other.diameter_px for _, other in result.pairs], abs=within_px
    )


def deep_field(seed):
    """A dim 16-bit picture."""
    return micrograph(seed, count=5, size=(320, 320), bits=10, particles=0).pixels + np.uint16(9000)


SEEDS = st.integers(0, 10_000)


@given(SEEDS, st.integers(1, 50), st.integers(0, 10_000))
def test_gain_and_offset_change_nothing(seed, gain, offset):
    pixels = deep_field(seed)
    assert_same(find_fibers((pixels - np.uint16(9000)) * np.uint16(gain) + np.uint16(offset)), find_fibers(pixels))


@given(SEEDS, st.sampled_from([np.uint16, np.int32, np.float32, np.float64]))
def test_the_type_of_number_changes_nothing(seed, kind):
    pixels = micrograph(seed, count=5, size=(320, 320)).pixels
    assert_same(find_fibers(pixels.astype(kind) * kind(257)), find_fibers(pixels))


def test_floats_from_0_to_1_hardly_change_the_answer():
    """They are stretched over 16 bits and rounded, which can tip a link that was in the balance."""
    images = [micrograph(seed, count=5, size=(320, 320)).pixels for seed in range(100, 130)]
    assert sum((score(find_fibers(image / 255), find_fibers(image)) for image in images), Score()).f1 >= 0.96


@given(SEEDS, st.tuples(*[st.sampled_from([0, 1, 3, 40])] * 4), st.sampled_from([0, 65535]))
def test_a_border_changes_nothing(seed, sides, level):
    pixels, (top, bottom, left, right) = deep_field(seed), sides
    found = find_fibers(np.pad(pixels, ((top, bottom), (left, right)), constant_values=level))
    assert_same(found, find_fibers(pixels), (left, top))


@given(SEEDS, st.integers(1, 12))
def test_a_few_wild_pixels_change_nothing(seed, count):
    rng = np.random.default_rng(seed)
    pixels = field_of([through(110, 110, seed, 3, 150), through(210, 210, 2 * seed, 9, 110)], seed=seed, bits=10).pixels
    wild = pixels + np.uint16(9000)
    wild[tuple(rng.integers(320, size=(2, count)))] = rng.choice([0, 65535], count)
    assert_same(find_fibers(wild), find_fibers(pixels), within_px=0.5)  # a mended pixel is not quite the true one


@pytest.mark.parametrize("zoom", [0.6, 1.7, 4])
def test_scale_hardly_changes_the_answer(zoom):
    result = Score()
    for seed in range(8):
        image = micrograph(seed, count=5, size=(320, 320), diameter_px=(5, 16)).pixels
        scaled = cv2.resize(
            image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
        )
        result += score(
            moved(find_fibers(scaled), lambda x, y: ((x + 0.5) / zoom - 0.5, (y + 0.5) / zoom - 0.5)),
            find_fibers(image),
        )
    assert result.f1 >= 0.9
    assert np.median([one.diameter_px / other.diameter_px for one, other in result.pairs]) == pytest.approx(
        zoom, rel=0.06
    )


@pytest.mark.parametrize("angle", [4, 30])
def test_the_black_corners_of_a_turned_picture_change_nothing(angle):
    turn, result = cv2.getRotationMatrix2D((159.5, 159.5), angle, 1) + np.array([0, 0, 70]), Score()
    for seed in range(24):
        image = micrograph(seed, count=5, size=(320, 320)).pixels
        found = find_fibers(cv2.warpAffine(image, turn, (460, 460), flags=cv2.INTER_CUBIC))
        result += score(found, moved(find_fibers(image), lambda x, y: turn @ (x, y, 1)))
    assert result.f1 >= 0.94
    assert np.mean([one.ends_in_field == other.ends_in_field for one, other in result.pairs]) >= 0.9


def board(side):
    y, x = np.mgrid[:384, :384] // side
    return np.uint8(255) * ((x + y) % 2).astype(np.uint8)


RANDOM = np.random.default_rng(0)
EMPTY = {
    "one pixel": np.zeros((1, 1), np.uint8),
    "one row": RANDOM.integers(0, 256, (1, 500), np.uint8),
    "a narrow strip": RANDOM.integers(0, 256, (500, 9), np.uint8),
    "black": np.zeros((300, 400), np.uint8),
    "white": np.full((300, 400), 65535, np.uint16),
    "a ramp": np.tile(np.arange(256, dtype=np.uint8), (300, 1)),
    "a step": np.repeat(np.uint8([[30, 220]]), 200, axis=1).repeat(300, axis=0),
    "uniform noise": RANDOM.integers(0, 256, (768, 1024), np.uint8),
    "faint noise": RANDOM.normal(100, 1, (768, 1024)).astype(np.uint8),
    "16-bit noise": RANDOM.normal(30000, 2000, (512, 512)).astype(np.uint16),
    "salt and pepper": np.uint8(255) * (RANDOM.random((512, 512)) < 0.1),
    "soft noise": cv2.GaussianBlur(RANDOM.normal(0, 1, (512, 512)), (0, 0), 1.5),
    "scan lines": (RANDOM.normal(100, 5, (512, 512)) + RANDOM.normal(0, 4, (512, 1))).astype(np.uint8),
    **{f"a checkerboard of {side} px": board(side) for side in (1, 2, 3, 4, 8, 16, 64)},
}


@pytest.mark.parametrize("name", EMPTY)
def test_nothing_is_invented(name):
    assert find_fibers(EMPTY[name]).fibers == []


def test_the_two_stages_agree_with_the_one_call_across_the_wire():
    pixels = micrograph(1, "textile").pixels
    assert separate_fibers(pixels, unpack(pack(trace_field(pixels)), Traces)) == find_fibers(pixels)


def test_warming_leaves_nothing_to_compile_or_load():
    script = """
import gc, numba
from pickapart.fibers import find_fibers, warm_fibers
from pickapart.simulation.microscope import SPECIMENS, micrograph
warm_fibers()
kernels = [each for each in gc.get_objects() if isinstance(each, numba.core.dispatcher.Dispatcher)]
before = [len(each.signatures) for each in kernels]
for kind in SPECIMENS:
    for bits in (8, 16):
        find_fibers(micrograph(bits, kind, bits=bits).pixels)
print([each.__name__ for each, count in zip(kernels, before) if len(each.signatures) > count])
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "[]\n"
