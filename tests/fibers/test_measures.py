import numpy as np
import pytest

from pickapart.fibers import find_fibers
from pickapart.simulation.microscope import micrograph, score
from support.fields import along, field_of, through
from support.micrographs import with_bar


def mean_diameter(fibers):
    return np.average([fiber.diameter_px for fiber in fibers], weights=[fiber.length_px for fiber in fibers])


def test_length_runs_along_the_curve():
    turn = np.linspace(0, np.pi, 400)
    (fiber,) = find_fibers(field_of([along(np.c_[160 + 100 * np.cos(turn), 100 + 100 * np.sin(turn)], 6)]).pixels)
    assert fiber.length_px == pytest.approx(100 * np.pi, rel=0.01)


@pytest.mark.parametrize("angle", [0, 30, 90, 135, 178])
def test_orientation_is_counter_clockwise_as_seen(angle):
    (fiber,) = find_fibers(field_of([through(160, 160, angle, 6)]).pixels)
    assert 0 <= fiber.orientation_deg < 180
    assert abs((fiber.orientation_deg - angle + 90) % 180 - 90) < 0.3


@pytest.mark.parametrize(("start", "stop", "ends"), [(20, 300, 2), (-50, 300, 1), (-50, 400, 0), (5, 314, 2)])
def test_ends_in_the_field_are_counted(start, stop, ends):
    (fiber,) = find_fibers(field_of([along([(start, 100), (stop, 210)], 7)]).pixels)
    assert fiber.ends_in_field == ends


@pytest.mark.parametrize("blur", [0.5, 1.0, 1.6])
def test_blur_is_taken_out_of_diameters(blur):
    courses = [through(160, 80, 8, 12), through(160, 230, -12, 4)]
    thick, thin = find_fibers(field_of(courses, blur_px=(blur, blur), core=(1, 1), noise=(3, 3)).pixels)
    assert thick.diameter_px == pytest.approx(12, rel=0.05)
    assert thin.diameter_px == pytest.approx(4, abs=0.35)


def test_crossings_and_attached_particles_do_not_widen_a_fiber():
    courses = [through(160, 160, 0, 6, 280), *(through(x, 160, 75, 12, 200) for x in (90, 160, 230))]
    field = field_of(courses, particles=200)
    result, (alone,) = score(find_fibers(field.pixels), field.fibers), find_fibers(field_of(courses[:1]).pixels)
    crossed = [found.diameter_px for found, true in result.pairs if true.diameter_px == 6]
    assert crossed == [pytest.approx(alone.diameter_px, rel=0.05)]


def test_micrometres_need_a_pixel_size():
    pixels = field_of([through(160, 160, 30, 6)]).pixels
    (bare,), (scaled,) = find_fibers(pixels), find_fibers(pixels, pixel_size_um=0.25)
    assert (bare.length_um, bare.diameter_um) == (None, None)
    assert (scaled.length_um, scaled.diameter_um) == (bare.length_px / 4, bare.diameter_px / 4)


def test_a_data_bar_is_left_out_and_is_a_border_to_fibers():
    found = find_fibers(with_bar(field_of([along([(250, 60), (330, 500)], 8)], size=(640, 400)).pixels))
    assert found.region[3] == pytest.approx(400, abs=4)
    assert [fiber.ends_in_field for fiber in found] == [1]


def test_a_region_gives_positions_in_the_whole_frame():
    field = field_of([through(200, 190, 40, 6, 150)])
    assert score(find_fibers(field.pixels, region=(90, 70, 225, 240)), field.fibers).f1 == 1


@pytest.mark.parametrize("kind", ["mat", "wires"])
def test_a_mat_is_marked_as_crowded_and_still_gives_its_mean_diameter(kind):
    errors = []
    for seed in range(2):
        field = micrograph(seed, kind)
        found = find_fibers(field.pixels)
        assert found.crowded
        errors.append(abs(mean_diameter(found) / mean_diameter(field.fibers) - 1))
    assert np.mean(errors) < 0.05
