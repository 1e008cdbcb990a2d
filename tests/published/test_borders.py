import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pickapart.geometry.curves import distance_to_curve, resample, signed_area
from pickapart.records.errors import FrameError
from pickapart.segmentation.borders import follow_borders, objects_of, split
from pickapart.simulation.belt import BACK_LIT, FRONT_LIT, draw_scene
from pickapart.simulation.belt.models import scrap
from pickapart.simulation.microscope import micrograph


def frame_and_block():
    pixels = np.full((40, 70), 20, np.uint8)
    pixels[5:35, 5:35] = pixels[10:20, 45:65] = 200
    pixels[15:25, 15:25] = 20
    return pixels


@pytest.mark.parametrize("pixels", [frame_and_block(), ~frame_and_block(), frame_and_block() * np.uint16(200)])
def test_each_object_has_a_closed_eight_connected_border_and_then_its_holes(pixels):
    (block,), (outer, hole) = sorted(objects_of(follow_borders(pixels)), key=len)
    assert (signed_area(block), signed_area(outer)) == (9 * 19, 29 * 29)
    assert signed_area(hole) < -100
    for border in (block, outer, hole):
        assert (np.abs(border - np.roll(border, 1, axis=0)).max(axis=1) == 1).all()


@pytest.mark.parametrize("pixels", [frame_and_block(), ~frame_and_block()])
def test_normals_point_to_the_brighter_side(pixels):
    outlines = follow_borders(pixels)
    ahead, behind = (np.rint(outlines.points + reach * outlines.normals).astype(int)[:, ::-1].T for reach in (2, -2))
    assert (pixels[*ahead] > pixels[*behind]).all()


def test_the_threshold_finds_an_object_too_small_to_leave_a_valley_in_the_histogram():
    pixels = np.random.default_rng(0).normal(60, 8, (256, 256))
    pixels[100:104, 100:140] += 90
    ((border,),) = objects_of(follow_borders(pixels.astype(np.uint8)))
    assert signed_area(border) == pytest.approx(3 * 39, abs=8)


def test_a_four_bit_ground_that_is_mostly_one_grey_is_still_one_class():
    pixels = np.random.default_rng(0).normal(3, 0.4, (256, 256))
    pixels[100:110, 50:200] += np.linspace(3, 9, 150)
    ((border,),) = objects_of(follow_borders(np.rint(pixels).astype(np.uint8) * 17))
    assert signed_area(border) == pytest.approx(9 * 149, rel=0.02)


def test_an_empty_frame_has_no_objects():
    frames = [draw_scene([], look=look).pixels for look in (BACK_LIT, FRONT_LIT)]
    frames += [micrograph(seed, count=0, particles=0, bits=bits).pixels for seed in (1, 2) for bits in (4, 8)]
    for pixels in [*frames, np.zeros((1, 1), np.uint8)]:
        assert objects_of(follow_borders(pixels)) == []


def test_a_frame_with_too_much_border_is_refused():
    with pytest.raises(FrameError, match="border pixels"):
        follow_borders(np.tile(frame_and_block(), (40, 40)))


@given(st.integers(0, 1000), st.floats(1, 5))
def test_the_split_leaves_no_pixel_far_from_the_polygon(seed, tolerance):
    border = resample(scrap(np.random.default_rng(seed)).rings[0], 1, closed=True)
    vertices = split(border, [0], tolerance)
    # The paper measures to a side's whole line, so a pixel beyond the side's end may lie a little farther.
    assert distance_to_curve(border, border[vertices], closed=True).max() <= 1.5 * tolerance
    assert len(vertices) < len(border) / 5
