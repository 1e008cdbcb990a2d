import msgspec
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from pickapart.geometry.coverage import cover
from pickapart.geometry.curves import distance_to_curve
from pickapart.geometry.poses import as_transform, pose_matrix, transform_points
from pickapart.records.parts import Part
from pickapart.simulation.belt import (
    BACK_LIT,
    FRONT_LIT,
    Belt,
    Look,
    Mix,
    Placement,
    catalogue,
    draw_scene,
    random_scene,
    score,
)

SHAPES = catalogue()


def find_of(shape, x, y, angle, flipped=False):
    transform = as_transform(pose_matrix(angle, 1, flipped, shape.centroid, (x, y)))
    pose = {"x": x, "y": y, "angle_deg": angle, "scale": 1, "flipped": flipped, "transform": transform}
    return Part(model=shape.name, coverage=1, confidence=1, **pose)


@given(st.integers(0, 1000))
def test_each_pixel_gets_the_exact_share_that_a_polygon_covers_even_past_the_frame(seed):
    triangle = np.random.default_rng(seed).uniform(-4, 12, (3, 2))
    image = np.zeros((7, 9), np.float32)
    cover([triangle], image.shape).paint(image, 1)
    y, x = np.indices(image.shape)
    squares = shapely.box(x - 0.5, y - 0.5, x + 0.5, y + 0.5)
    assert image == pytest.approx(shapely.area(shapely.intersection(squares, shapely.Polygon(triangle))), abs=1e-5)


@pytest.mark.parametrize("flipped", [False, True])
def test_a_drawn_part_has_its_centroid_where_the_truth_says(flipped):
    look = Look(noise=0, bits=16)
    scene = draw_scene([Placement(SHAPES["bracket"], 150.3, 140.8, 33, 1.1, flipped)], (300, 300), look)
    dark = 1 - scene.pixels / draw_scene([], (300, 300), look).pixels
    y, x = np.indices(dark.shape)
    assert (np.average(x, weights=dark), np.average(y, weights=dark)) == pytest.approx((150.3, 140.8), abs=0.01)
    assert transform_points(scene.parts[0].transform, SHAPES["bracket"].centroid) == pytest.approx([150.3, 140.8])


def test_every_shape_is_a_valid_polygon_with_the_symmetry_that_it_claims():
    for shape in catalogue(70).values():
        polygon = shapely.Polygon(shape.rings[0], shape.rings[1:])
        assert polygon.is_valid, shape.name
        turned = pose_matrix(360 / shape.symmetry if shape.symmetry else 17, 1, False, shape.centroid, shape.centroid)
        mirrored = pose_matrix(180, 1, True, shape.centroid, shape.centroid)
        turn_gap, mirror_gap = (
            distance_to_curve(transform_points(matrix, shape.rings[0][::5]), shape.rings[0], closed=True).max()
            for matrix in (turned, mirrored)
        )
        assert turn_gap < 0.6, shape.name
        assert (mirror_gap < 0.6) == shape.mirrored, shape.name


def test_the_top_part_shows_whole_under_front_light_and_not_under_back_light():
    crossed = [Placement(SHAPES["saw"], 300, 200), Placement(SHAPES["key"], 300, 200, 90)]
    saw, key = draw_scene(crossed, look=FRONT_LIT).parts
    assert (key.visible, key.covered) == (1, 0)
    assert saw.visible < 1 and saw.covered > 0.1 and saw.layer < key.layer
    assert draw_scene(crossed, look=BACK_LIT).parts[1].visible < 0.85


def test_a_seed_fixes_a_scene_and_scrap_is_listed_apart():
    first, again, other = (random_scene(SHAPES, seed, 3, look=FRONT_LIT, mix=Mix(scrap=2)) for seed in (1, 1, 2))
    assert np.array_equal(first.pixels, again.pixels) and not np.array_equal(first.pixels, other.pixels)
    assert (len(first.parts), len(first.scrap)) == (3, 2)


def test_wear_moves_an_outline_by_as_much_as_is_asked():
    (part,) = draw_scene([Placement(SHAPES["hammer"], 300, 200)], look=Look(wear_px=3)).parts
    assert np.hypot(*(part.rings[0] - transform_points(part.transform, part.shape.rings[0])).T).max() == pytest.approx(
        3
    )


def test_parts_keep_their_identity_as_the_belt_moves_and_stops():
    belt = Belt(SHAPES, seed=3, speed_px=150)
    starts = {}
    for frame in range(12):
        for part in next(belt).parts:
            start = starts.setdefault(part.identity, (part.model, part.x - 150 * frame))
            assert start == (part.model, pytest.approx(part.x - 150 * frame))
    assert len(starts) > 10
    belt.speed_px = 0
    first, second = next(belt), next(belt)
    assert [part.x for part in first.parts] == [part.x for part in second.parts]
    assert not np.array_equal(first.pixels, second.pixels)


def test_the_score_allows_for_symmetry_and_counts_doubles_strays_and_wrong_models_as_false():
    nut, key = SHAPES["nut"], SHAPES["key"]
    scene = draw_scene([Placement(nut, 100, 100, 10), Placement(key, 300, 300, 50)])
    right = find_of(nut, 100.5, 100, 131)
    wrong = [find_of(nut, 102, 100, 10), find_of(key, 300, 300, 50, flipped=True)]
    wrong.append(msgspec.structs.replace(find_of(key, 300, 300, 50), model="saw"))
    result = score([*wrong, right], scene)
    (pair,) = result.pairs
    assert (pair.position_error_px, pair.angle_error_deg) == pytest.approx((0.5, 1))
    assert (result.false, result.recall, result.precision) == (wrong, 0.5, 0.25)
