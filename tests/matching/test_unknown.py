import numpy as np
import pytest
from shapely import Point, Polygon

from pickapart.geometry.curves import area_and_centroid
from pickapart.simulation.belt import BACK_LIT, FRONT_LIT, Mix, Placement, draw_scene, random_scene
from support.parts import SHAPES, finder


@pytest.mark.parametrize("look", [BACK_LIT, FRONT_LIT])
def test_an_untaught_object_is_listed_with_its_outline_and_area(look):
    scene = draw_scene([Placement(SHAPES["gear"], 150, 200), Placement(SHAPES["bracket"], 450, 260, 20)], look=look)
    findings = finder("gear").find(scene.pixels)
    (unknown,), true = findings.unknown, scene.parts[1]
    found, wanted = Polygon(unknown.outline), Polygon(true.rings[0])
    assert [part.model for part in findings] == ["gear"]
    assert (found & wanted).area / (found | wanted).area > 0.85
    assert unknown.area_px == pytest.approx(
        area_and_centroid(true.rings)[0], rel=0.3 if look.front_lit else 0.05
    )  # a shadow adds


def test_foreign_matter_across_a_part_shows_on_both_sides_of_it():
    scene = draw_scene([Placement(SHAPES["link"], 320, 240), Placement(SHAPES["screwdriver"], 320, 240, 90)])
    findings = finder("link").find(scene.pixels)
    assert len(findings.parts) == 1
    assert sorted(Polygon(unknown.outline).centroid.y > 240 for unknown in findings.unknown) == [False, True]


def test_scrap_is_never_a_part():
    for seed in range(10):
        findings = finder().find(random_scene(SHAPES, seed, 0, mix=Mix(scrap=6)).pixels)
        assert findings.unknown and not findings.parts


def test_an_object_that_lacks_a_piece_of_the_model_is_unknown():
    pixels = draw_scene([Placement(SHAPES["washer"], 320, 240)]).pixels.copy()
    pixels[228:252, 320:380] = pixels[228:252, 400:460]
    findings = finder().find(pixels)
    assert not findings.parts
    assert Polygon(findings.unknown[0].outline).distance(Point(295, 240)) < 1


def test_a_ground_that_cannot_be_told_from_objects_is_not_listed():
    rows, columns = np.mgrid[:480, :640]
    assert finder().find((rows // 32 + columns // 32) % 2 == 0).unknown is None
