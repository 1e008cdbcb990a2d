import msgspec
import pytest

from pickapart.config.matching import MatchSettings
from pickapart.simulation.belt import Mix, Placement, draw_scene, random_scene
from support.parts import SHAPES, finder


def frame(*poses, name="key"):
    """Parts side by side, each given as its angle, scale and flip."""
    places = [Placement(SHAPES[name], 150 + 300 * place, 150, *pose) for place, pose in enumerate(poses)]
    return draw_scene(places, (300 * len(poses), 300)).pixels


def test_the_angle_range_may_pass_through_zero_and_hides_no_unknown():
    findings = finder("key", angle_range_deg=(-30, 30)).find(frame((340,), (20,), (90,)))
    assert sorted(round(part.angle_deg) for part in findings) == [20, 340]
    assert findings.unknown == []


def test_the_angle_range_allows_for_symmetry():
    assert len(finder("nut", angle_range_deg=(125, 135)).find(frame((10,), (30,), name="nut"))) == 1


def test_the_scale_range_bounds_what_is_found():
    pixels = frame((0, 0.6), (0, 1.0), (0, 1.3))
    assert [round(part.scale, 2) for part in finder("key").find(pixels)] == [1.0]
    assert sorted(round(part.scale, 2) for part in finder("key", scale_range=(0.5, 2)).find(pixels)) == [0.6, 1.0, 1.3]
    assert [round(part.scale, 2) for part in finder("key", scale_range=(1.3, 1.3)).find(pixels)] == [1.3]


def test_a_part_face_down_is_unknown_if_only_face_up_is_wanted():
    pixels = frame((0, 1, True), (0, 1, False), name="hex-key")
    assert sorted(part.flipped for part in finder("hex-key").find(pixels)) == [False, True]
    findings = finder("hex-key", face_up_only=True).find(pixels)
    assert ([round(part.x) for part in findings], len(findings.unknown)) == ([450], 1)


def test_the_least_coverage_leaves_out_a_half_hidden_part():
    pixels = frame((0,), (0,))[:, :450]
    assert len(finder("key").find(pixels)) == 2
    assert [round(part.x) for part in finder("key", min_coverage=0.8).find(pixels)] == [150]


def test_a_region_limits_the_search_and_leaves_poses_in_the_frame():
    pixels = frame((0,), (0,)).copy()
    pixels[260:280, 500:530] = 20
    findings = finder("key", region=(301, 11, 5000, 5000)).find(pixels)
    assert [(round(part.x), round(part.y)) for part in findings] == [(450, 150)]
    assert all(497 < x < 532 and 257 < y < 282 for x, y in findings.unknown[0].outline)


def test_a_spent_time_budget_marks_the_result():
    pixels = random_scene(SHAPES, 0, 10, (1280, 1024), mix=Mix(scrap=10)).pixels
    hurried, patient = (finder(time_budget_ms=budget).find(pixels) for budget in (1e-6, 1e6))
    assert hurried.cut_short and hurried.unknown is None
    assert not patient.cut_short and patient == finder().find(pixels)


@pytest.mark.parametrize(
    "setting",
    [
        {"scale_range": (1.1, 0.9)},
        {"scale_range": (0.01, 1)},
        {"scale_range": (1, float("nan"))},
        {"angle_range_deg": (30, -30)},
        {"min_coverage": 30},
        {"min_confidence": -1},
        {"region": (0, 0, 0, 10)},
        {"time_budget_ms": 0},
    ],
)
def test_a_senseless_setting_is_refused_by_name(setting):
    with pytest.raises(msgspec.ValidationError, match=next(iter(setting))):
        msgspec.convert(setting, MatchSettings)
