import cv2
import numpy as np
import pytest

from pickapart.simulation.microscope import SPECIMENS, micrograph, score

CLEAN = {"particles": 0, "noise": (0, 0), "scan_lines": (0, 0)}


def profile_across(field, fiber, offsets):
    """The mean level at each distance from the middle half of a straight fiber."""
    line = fiber.centerline[len(fiber.centerline) // 4 : -len(fiber.centerline) // 4]
    dx, dy = (line[-1] - line[0]) / np.hypot(*(line[-1] - line[0]))
    places = (line[:, None] + offsets[:, None] * (-dy, dx)).astype(np.float32)
    return cv2.remap(field.pixels.astype(np.float32), places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE).mean(
        0
    )


def test_a_seed_fixes_the_field():
    first, again, other = (micrograph(seed, "textile").pixels for seed in (3, 3, 4))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("kind", SPECIMENS)
def test_every_kind_holds_the_fibers_asked_for_inside_the_field(kind):
    field = micrograph(1, kind, count=5, size=(400, 300))
    assert field.pixels.shape == (300, 400)
    assert len(field.fibers) == 5
    for fiber in field.fibers:
        margins = np.minimum(fiber.centerline, (399, 299) - fiber.centerline).min(axis=1)
        assert margins.min() >= 0
        assert (margins[[0, -1]] > 1).sum() <= fiber.ends_in_field <= 2
        assert fiber.length_px == pytest.approx(len(fiber.centerline) - 1, abs=0.01)


@pytest.mark.parametrize("diameter", [4, 17, 50])
def test_a_fiber_is_drawn_where_and_as_wide_as_its_truth_says(diameter):
    plain = {"curved": 0, "core": (1, 1), "shaded": (0, 0), "ground": (0, 0), "contrast": (150, 150)}
    field = micrograph(2, count=1, diameter_px=(diameter, diameter), length_px=(300, 300), **plain, **CLEAN)
    offsets = np.arange(-40, 40.1, 0.25)
    profile = profile_across(field, field.fibers[0], offsets)
    assert np.average(offsets, weights=profile) == pytest.approx(0, abs=0.1)
    assert (profile > profile.max() / 2).sum() / 4 == pytest.approx(diameter, abs=0.4)


def test_a_textile_fiber_has_rims_brighter_than_its_core():
    smooth = {"curved": 0, "kinked": 0, "looped": 0, "ribbons": 0, "rough": 0, "shaded": (0.3, 0.3)}
    field = micrograph(5, "textile", count=1, diameter_px=(16, 16), **smooth, **CLEAN)
    left, core, right = profile_across(field, field.fibers[0], np.array([-7.0, 0, 7]))
    assert min(left, right) > core + 10


def test_bit_depth_and_polarity_are_as_asked():
    assert len(np.unique(micrograph(1, bits=4).pixels)) <= 16
    assert micrograph(1, bits=16).pixels.max() > 255
    dark = micrograph(1, dark_fibers=True)
    assert dark.pixels[dark.uppermost >= 0].mean() < dark.pixels[dark.uppermost < 0].mean() - 40


def test_half_a_fiber_and_a_duplicate_both_score_as_false():
    whole, cut, absent = micrograph(1, count=3).fibers
    half = cut._replace(centerline=cut.centerline[: len(cut.centerline) // 2])
    result = score([whole._replace(centerline=whole.centerline[::-1] + 1), whole, half], [whole, cut, absent])
    assert (len(result.pairs), len(result.false), len(result.missed)) == (1, 2, 2)
    assert result.f1 == pytest.approx(1 / 3)
