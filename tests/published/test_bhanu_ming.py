import numpy as np
import pytest

from pickapart.config.published import PublishedSettings
from pickapart.geometry.curves import resample
from pickapart.geometry.poses import pose_matrix, transform_points
from pickapart.matching.published import PublishedFinder
from pickapart.matching.published.bhanu_ming import final_cluster, find_sequences, initial_clusters, match_by_clusters
from pickapart.matching.published.clustering import beta, cluster, k_means
from pickapart.matching.published.disparity import Disparities, disparity_matrix, normalise, transform_of
from pickapart.matching.published.polygons import adjust, approximate, curvature_maxima, merge, polygon_of
from pickapart.matching.published.price import match_by_longest_run
from pickapart.records.errors import FrameError
from pickapart.segmentation.borders import follow_borders
from pickapart.simulation.belt import Placement, catalogue, draw_scene, pictures_of, score

SETTINGS = PublishedSettings()
RECTANGLE = resample(np.array([(0, 0), (80, 0), (80, 40), (0, 40)]), 1, closed=True)
CORNERS = [0, 80, 120, 200]
ELL = np.array([(0, 0), (200, 0), (200, 20), (60, 20), (60, 110), (0, 110)], float)
SHAPES = catalogue()


def matrix_with(pairs, rotations=0.0):
    """Of a model with 12 equal segments and a scene with 40."""
    model, scene = (
        polygon_of(50 * np.exp(2j * np.pi * np.arange(sides) / sides).view(float).reshape(-1, 2)) for sides in (12, 40)
    )
    offsets = np.zeros((len(pairs), 3))
    offsets[:, 0] = rotations
    return Disparities(model, scene, np.array(pairs), offsets)


def sequences_in(pairs, rotations=0.0):
    found = find_sequences(matrix_with(pairs, rotations), list(range(len(pairs))))
    return [[pairs[sample] for sample in sequence] for sequence in found]


def test_curvature_maxima_are_the_corners_and_more_smoothing_passes_over_a_small_tooth():
    assert curvature_maxima(RECTANGLE, 8) == CORNERS
    toothed = RECTANGLE.copy()
    toothed[38:43, 1] -= [1, 2, 3, 2, 1]
    assert 40 in curvature_maxima(toothed, 8)
    assert curvature_maxima(toothed, 24) == CORNERS


def test_merging_drops_a_needless_vertex_and_adjusting_moves_one_to_its_corner():
    assert merge(RECTANGLE, [0, 33, 80, 120, 160, 200], 2) == CORNERS
    assert adjust(RECTANGLE, [0, 74, 120, 200]) == CORNERS


def test_a_polygon_gives_lengths_and_successor_angles():
    polygon = approximate(resample(ELL, 1, closed=True), 24, 3)
    assert polygon.lengths == pytest.approx([200, 20, 140, 90, 60, 110])
    assert polygon.turns == pytest.approx([-90, -90, 90, -90, -90, -90])


def test_the_disparity_matrix_holds_the_pose_for_compatible_segments_only():
    scene = polygon_of(transform_points(pose_matrix(40, target=(300, 200)), ELL))
    matrix = disparity_matrix(polygon_of(ELL), scene, SETTINGS)
    assert matrix.pairs.tolist() == [[0, 0], [1, 1], [2, 2], [3, 3], [3, 5], [4, 4], [5, 3], [5, 5]]
    right = np.flatnonzero(matrix.pairs[:, 0] == matrix.pairs[:, 1])
    assert matrix.offsets[right] == pytest.approx(np.tile([40, 300, 200], (6, 1)))
    assert transform_of(matrix, [0, 1, 2])[:4] == pytest.approx((40, 300, 200, 360 / 620))


def test_normalising_does_not_part_rotations_on_both_sides_of_zero():
    features = normalise(np.array([(358, 0, 5), (2, 10, 5), (98, 40, 5)], float))
    assert features == pytest.approx(np.array([(0, 0, 0), (0.04, 0.25, 0), (1, 1, 0)]))


def test_beta_is_the_product_of_the_scatters_and_its_peak_sets_the_number_of_clusters():
    samples = np.array([(0, 0), (2, 0), (10, 0), (12, 0)], float)
    assert k_means(samples, 2).tolist() == [0, 0, 1, 1]
    assert beta(samples, np.array([0, 0, 1, 1])) == pytest.approx(1 * 25)
    assert cluster(samples).tolist() == [0, 0, 1, 1]
    assert np.bincount(cluster(np.repeat(np.eye(6), 2, axis=0))).size in (3, 4)  # where Tr(Sw) and Tr(Sb) are nearest
    assert cluster(np.ones((5, 3))).tolist() == [0] * 5


@pytest.mark.parametrize(("rival", "selected"), [(8, 2), (7, 1)])
def test_every_cluster_within_a_fifth_of_the_largest_is_selected(rival, selected):
    features = np.r_[np.linspace(0, 0.01, 10), np.linspace(1, 1.01, rival)][:, None]
    assert [len(samples) for samples in initial_clusters(features)] == [10, rival][:selected]


def test_a_sequence_passes_two_missing_or_extra_segments_but_not_three():
    assert sequences_in([(1, 27), (2, 30), (5, 31)]) == [[(1, 27), (2, 30), (5, 31)]]
    assert sequences_in([(1, 27), (2, 28), (6, 29), (7, 30)]) == []
    assert sequences_in([(1, 27), (2, 28), (3, 32), (4, 33)]) == []


def test_a_sequence_runs_on_past_the_start_of_a_border_and_keeps_to_one_rotation():
    assert sequences_in([(0, 0), (1, 1), (11, 39)]) == [[(11, 39), (0, 0), (1, 1)]]
    assert sequences_in([(0, 0), (1, 1), (2, 2)], [0, 0, 90]) == []


def test_the_final_cluster_has_the_most_sequences_and_not_the_longest():
    features = np.repeat([[0.0], [0.1], [1.0]], [3, 3, 8], axis=0)
    assert final_cluster(features, [[0, 1, 2], [3, 4, 5], list(range(6, 14))]) == [0, 1, 2, 3, 4, 5]


def test_clusters_use_two_runs_where_price_takes_only_the_longer():
    matrix = matrix_with([(0, 0), (1, 1), (2, 2), (3, 3), (7, 20), (8, 21), (9, 22)])
    assert match_by_clusters(matrix).confidence == pytest.approx(7 / 12)
    assert match_by_longest_run(matrix).confidence == pytest.approx(4 / 12)


def test_prices_run_ends_at_a_gap_or_a_change_of_rotation():
    assert match_by_longest_run(matrix_with([(0, 0), (1, 1), (2, 3), (3, 4)])) is None
    assert match_by_longest_run(matrix_with([(0, 0), (1, 1), (2, 2), (3, 3)], [5, 5, 50, 50])) is None


@pytest.mark.parametrize("method", ["bhanu-ming", "price"])
def test_two_crossed_tools_are_recognised_also_within_a_region(method):
    scene = draw_scene([Placement(SHAPES["hammer"], 300, 220, 20), Placement(SHAPES["clamp"], 230, 250, 115)])
    finder = PublishedFinder(pictures_of(SHAPES), method, SETTINGS)
    for found in (finder.find(scene.pixels), finder.match(follow_borders(scene.pixels, (60, 50, 900, 900)))):
        assert score(found, scene, tolerance_px=20).recall == 1


def test_an_object_with_too_many_segments_is_refused():
    comb = np.full((60, 2600), 220, np.uint8)
    comb[10:20, 10:2590] = 30
    comb[20:45, 10:2590][:, np.arange(2580) // 10 % 2 == 0] = 30
    with pytest.raises(FrameError, match="segments"):
        PublishedFinder(pictures_of(catalogue(1)), "price", SETTINGS).find(comb)
