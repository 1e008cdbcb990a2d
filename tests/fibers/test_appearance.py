import numpy as np
import pytest

from pickapart.fibers import find_fibers
from pickapart.geometry.pairing import Rule
from pickapart.simulation.microscope import Score, micrograph, score
from pickapart.simulation.microscope.backdrops import BACKDROPS
from support.fields import along, field_of, through

LOOSE = Rule(overlap=0.7, diameters=0.75, least_px=4)
CROSS = [through(150, 160, 25, 12), through(170, 150, 100, 9)]

LOOKS = {
    "bright rims and a dark core": {"kind": "textile", "core": (0.05, 0.05), "shaded": (0, 0)},
    "one side in shadow": {"kind": "textile", "shaded": (0.8, 0.8)},
    "twisted ribbons": {"kind": "textile", "ribbons": 1},
    "ragged, with particles attached": {"kind": "textile", "rough": 1},
    "dark on a light ground": {"dark_fibers": True},
    "dark rims on a light ground": {"kind": "textile", "dark_fibers": True},
    "heavy noise": {"noise": (22, 22), "contrast": (90, 90)},
    "scan lines": {"scan_lines": (8, 8)},
    "4 bits": {"bits": 4},
    "16 bits": {"bits": 16},
    "soft focus": {"blur_px": (1.8, 1.8)},
    "a porous filter": {"pores": 1500},
}


@pytest.mark.parametrize("look", LOOKS)
def test_two_crossing_fibers_are_two_however_they_look(look):
    fields = [field_of(CROSS, seed=seed, **LOOKS[look]) for seed in range(4)]
    result = sum((score(find_fibers(field.pixels), field.fibers, LOOSE) for field in fields), Score())
    assert (len(result.missed), len(result.false)) == (0, 0)
    assert np.median([abs(found.diameter_px / true.diameter_px - 1) for found, true in result.pairs]) < 0.15


@pytest.mark.parametrize("dark", [False, True])
@pytest.mark.parametrize("diameter", [1.5, 3, 6, 12, 25, 50, 80])
def test_any_width_is_measured_with_no_hint(diameter, dark):
    field = field_of([through(320, 240, 33, diameter, 520)], size=(640, 480), dark_fibers=dark)
    (fiber,) = find_fibers(field.pixels)
    assert fiber.diameter_px == pytest.approx(diameter, abs=0.9, rel=0.02)
    assert fiber.length_px == pytest.approx(520, rel=0.01)


def test_very_different_widths_share_one_field():
    widths = [2, 5, 14, 45]
    field = field_of(
        [through(320, 70 + 100 * n, 2 + 3 * n, width, 500) for n, width in enumerate(widths)], size=(640, 480)
    )
    assert sorted(fiber.diameter_px for fiber in find_fibers(field.pixels)) == pytest.approx(widths, abs=0.7)


def test_a_faint_thin_fiber_is_found_beside_a_bright_one():
    bright = field_of([through(160, 90, 10, 14)], contrast=(180, 180)).pixels
    faint = field_of([along([(50, 200), (270, 270)], 3)], contrast=(30, 30)).pixels
    assert len(find_fibers(np.vstack([bright[:160], faint[160:]]))) == 2


CLUTTER = {
    **{name: {name: many} for name, many in [("particles", 150), ("pores", 2500), ("craters", 20), ("marks", 3)]},
    **{name: {name: many} for name, many in [("scratches", 15), ("plates", 10)]},
    **{name: {"backdrops": (name,)} for name in BACKDROPS},
}
NOT_YET = {
    "craters": "the thin lip of a bubble can pass for a curved fiber",
    "scratches": "an even scratch passes for a thin fiber",
    "plates": "the leads of electrodes, and thin rims with the same grey on both sides, pass for fibers",
    "folds": "the crests of crumpled film are as even as fibers",
    "rubble": "the shadows of flat grains that are lit from one side pass for dark fibers",
}


@pytest.mark.parametrize(
    "clutter",
    [pytest.param(name, marks=pytest.mark.xfail(name in NOT_YET, reason=NOT_YET.get(name, ""))) for name in CLUTTER],
)
def test_clutter_alone_stays_under_the_detection_limit_of_three_fibers(clutter):
    assert (
        sum(len(find_fibers(field_of([], seed=seed, size=(512, 512), **CLUTTER[clutter]).pixels)) for seed in range(6))
        < 3
    )


@pytest.mark.parametrize(("kind", "fields"), [("glass", 20), ("filter", 6), ("textile", 24), ("nanowires", 10)])
def test_random_fields_of_each_kind_are_counted_within_a_tenth_and_few_finds_need_correcting(kind, fields):
    """A count of 100 fibers is itself uncertain by a fifth, and a reviewer can mend one find in five."""
    drawn = (micrograph(seed, kind) for seed in range(fields))
    result = sum((score(find_fibers(field.pixels), field.fibers, LOOSE) for field in drawn), Score())
    assert len(result.pairs) + len(result.false) == pytest.approx(len(result.pairs) + len(result.missed), rel=0.1)
    assert result.f1 >= (0.95 if kind == "glass" else 0.8)
