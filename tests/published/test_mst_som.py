from datetime import UTC, datetime

import numpy as np
import pytest

from pickapart.analysis.analyser import Analyser
from pickapart.config.published import PublishedSettings
from pickapart.config.recipe import Recipe
from pickapart.fibers.published import identify_fibers
from pickapart.fibers.published.hough import distances, normal_parameters
from pickapart.fibers.published.identification import Bar
from pickapart.fibers.published.parallelograms import without_redundant
from pickapart.fibers.published.polygons import approximate, is_convex
from pickapart.fibers.published.som import neighbourhood, relative_entropy, train, update, winners
from pickapart.geometry.coverage import cover
from pickapart.geometry.curves import resample
from pickapart.records.errors import FrameError
from pickapart.records.frame import Frame
from pickapart.records.picture import Picture
from pickapart.segmentation.borders import follow_borders


def bar(x0, y0, x1, y1, width=8):
    return Bar(np.array([(x0, y0), (x1, y1)], float), width, 1).corners


def field_of(*bars):
    light = np.full((200, 240), 40, np.float32)
    for corners in bars:
        cover([corners], light.shape).paint(light, 200)
    return np.where(light > 120, 200, 40).astype(np.uint8)


def fibers_in(*bars):
    found = identify_fibers(follow_borders(field_of(*bars)), PublishedSettings())
    return sorted(found, key=lambda fiber: fiber.length_px)


def test_the_recursive_split_finds_the_corners_that_stand_out_by_more_than_epsilon():
    dented = np.array([(0, 0), (40, 3), (80, 0), (80, 30), (0, 30)], float)
    contour = resample(dented, 0.1, closed=True)
    fine, coarse = approximate(contour, 2), approximate(contour, 4)
    assert fine == pytest.approx(dented, abs=0.1) and not is_convex(fine)
    assert coarse == pytest.approx(np.delete(dented, 1, axis=0), abs=0.1) and is_convex(coarse)


def test_collinear_edges_share_rho_and_theta_and_parallel_ones_theta():
    edges = np.array([[(0, 5), (9, 5)], [(30, 5), (20, 5)], [(0, -7), (9, -7)], [(3, 0), (3, 8)]], float)
    assert normal_parameters(edges) == pytest.approx(np.array([(5, 90), (5, 90), (-7, 90), (3, 0)]))


def test_lines_on_both_sides_of_where_theta_wraps_are_near_and_average_to_one_between_them():
    lines = normal_parameters(np.array([[(50, -50), (51, 50)], [(51, -50), (50, 50)]], float))
    assert np.ptp(lines[:, 1]) > 178 and distances(lines, lines).max() < 0.2
    assert distances(update(lines[:1], lines), np.array([(50.5, 0)])) == pytest.approx(0, abs=1e-3)


def test_units_are_neighbours_only_along_the_minimum_spanning_tree():
    units = np.array([(0, 50), (0, 70), (0, 60), (0, 85)], float)
    assert np.argwhere(np.triu(neighbourhood(units), 1)).tolist() == [[0, 2], [1, 2], [1, 3]]


def test_relative_entropy_is_zero_when_all_units_win_equally_often():
    assert relative_entropy(np.array([3, 3, 3])) == pytest.approx(0)
    assert relative_entropy(np.array([6, 0])) == pytest.approx(np.log(2))


@pytest.mark.parametrize("count", [1, 2, 5])
def test_the_map_grows_one_unit_for_each_cluster(count):
    centres = np.array([(0, 20), (120, 20), (-40, 75), (60, 110), (10, 150)], float)[:count]
    lines = np.repeat(centres, 4, axis=0) + np.random.default_rng(0).normal(0, (3, 1), (4 * count, 2))
    units = train(lines)
    labels = winners(units, lines).reshape(count, 4)
    assert len(units) == len(set(labels[:, 0])) == count and not np.ptp(labels, axis=1).any()


def test_a_convex_object_is_one_fiber_or_else_debris():
    (fiber,) = fibers_in(bar(30, 150, 130, 50), bar(170, 100, 200, 100, width=24))
    assert (fiber.length_px, fiber.diameter_px, fiber.orientation_deg) == pytest.approx((141.4, 8, 45), abs=1)
    assert fiber.ends_in_field == 2


def test_crossing_fibers_are_completed_through_each_other():
    short, long = fibers_in(bar(20, 100, 300, 100, 10), bar(80, 30, 140, 170, 6))
    assert (short.length_px, short.diameter_px, short.ends_in_field) == pytest.approx((152.3, 6, 2), abs=0.99)
    assert (long.length_px, long.diameter_px, long.ends_in_field) == pytest.approx((220, 10, 1), abs=0.99)
    assert short.confidence < 1


def test_three_fibers_that_enclose_a_hole_stay_whole():
    found = fibers_in(bar(20, 160, 220, 160), bar(40, 190, 130, 20), bar(200, 185, 105, 25))
    assert [fiber.length_px for fiber in found] == pytest.approx([186, 192, 200], abs=2)


def test_collinear_edges_are_not_joined_outside_the_object():
    """Two bars in line, held together by a third that lies beside them."""
    found = fibers_in(
        bar(10, 100, 100, 100),
        bar(140, 100, 230, 100),
        bar(80, 100, 80, 30),
        bar(160, 100, 160, 30),
        bar(60, 30, 180, 30),
    )
    assert len(found) == 5 and found[-1].length_px == pytest.approx(120, abs=2)


def test_a_curved_fiber_falls_into_straight_pieces_as_the_paper_says():
    turn = np.linspace(0.2, 2.9, 60)
    bow = [
        (120 + radius * np.cos(angles), 40 + radius * np.sin(angles))
        for radius, angles in ((100, turn), (95, turn[::-1]))
    ]
    assert len(fibers_in(np.hstack(bow).T)) > 3


def test_of_solutions_that_cover_the_same_area_only_the_largest_stays():
    assert without_redundant([bar(10, 50, 80, 51), bar(0, 50, 100, 50), bar(50, 0, 50, 90)]) == [1, 2]


def test_an_object_with_too_many_edges_is_refused():
    grid = np.pad(np.tile(np.pad(np.zeros((16, 16), np.uint8), 2, constant_values=200), (14, 14)), 20)
    with pytest.raises(FrameError, match="edges"):
        identify_fibers(follow_borders(grid), PublishedSettings())


def test_the_method_gives_a_result_in_the_frames_pixels_and_in_micrometres():
    frame = Frame(source="drawn", captured_at=datetime.now(UTC), region=(20, 10, 200, 150), pixel_size_um=0.2)
    pixels = field_of(bar(50.5, 80.5, 150.5, 80.5), bar(50, 180, 150, 180))
    (fiber,) = Analyser(Recipe(analysis="fibers", method="mst-som")).run(Picture(frame, pixels)).fibers
    assert sorted(fiber.centerline) == pytest.approx(np.array([(50.5, 80.5), (150.5, 80.5)]), abs=0.1)
    assert (fiber.length_um, fiber.diameter_um) == pytest.approx((20, 1.6), abs=0.02)
