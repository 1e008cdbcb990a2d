import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pickapart.geometry.curves import area_and_centroid, curve_length, distance_to_curve, resample, signed_area
from pickapart.geometry.poses import angle_between, pose_matrix, pose_of, transform_points

SQUARE = np.array([(0, 0), (10, 0), (10, 10), (0, 10)], float)


def test_resampling_spaces_points_evenly_and_keeps_an_open_curves_ends():
    assert np.array_equal(resample(SQUARE, 5, closed=True)[::2], SQUARE)
    line = resample(np.array([(0, 0), (1, 0), (10, 0)]), 2.4)
    assert line[:, 0] == pytest.approx([0, 2.5, 5, 7.5, 10])
    assert (curve_length(SQUARE), curve_length(SQUARE, closed=True)) == (30, 40)


def test_a_hole_counts_against_area_and_centroid_whichever_way_it_runs():
    hole = np.array([(0, 0), (5, 0), (5, 10), (0, 10)], float)
    assert (signed_area(SQUARE), signed_area(SQUARE[::-1])) == (100, -100)
    for rings in ([SQUARE, hole], [SQUARE[::-1], hole], [SQUARE, hole[::-1]]):
        area, centroid = area_and_centroid(rings)
        assert (area, *centroid) == pytest.approx((50, 7.5, 5))


def test_distance_is_to_the_segments_and_not_only_to_their_ends():
    points = np.array([(5, -2), (13, 14), (-1, 5)], float)
    assert distance_to_curve(points, SQUARE, closed=True) == pytest.approx([2, 5, 1])
    assert distance_to_curve(points, SQUARE)[2] == pytest.approx(26**0.5)


def test_a_pose_mirrors_x_and_then_turns_counter_clockwise_as_seen():
    assert transform_points(pose_matrix(90), (1, 0)) == pytest.approx([0, -1])
    assert transform_points(pose_matrix(90, 2, True, (1, 1), (5, 5)), (2, 1)) == pytest.approx([5, 7])


@given(st.floats(-720, 720), st.floats(0.1, 10), st.booleans())
def test_a_pose_is_read_back_from_its_matrix(angle, scale, flipped):
    found_angle, found_scale, found_flip = pose_of(pose_matrix(angle, scale, flipped, (3, 4), (50, 60)))
    assert 0 <= found_angle < 360
    assert (angle_between(found_angle, angle), found_scale) == pytest.approx((0, scale), abs=1e-9)
    assert found_flip == flipped
