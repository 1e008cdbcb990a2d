"""Parts that are more than one flat tone."""

import cv2
import msgspec
import numpy as np
import pytest

from pickapart.config.matching import MatchSettings
from pickapart.geometry.poses import angle_between
from pickapart.looks import judge
from pickapart.matching import PartFinder, confidence
from pickapart.matching.poses import TERMS
from pickapart.matching.weights import FILE
from pickapart.simulation.belt import Placement, draw_scene
from support.parts import PICTURES, SHAPES, finder
from support.stickers import GROUND, lay, tag

POSES = [(130, 110, 20), (360, 130, 200), (170, 330, 275), (450, 340, 95)]


def found(part_finder, frame):
    """Left to right."""
    return sorted(part_finder.find(frame), key=lambda part: part.x)


def test_a_two_tone_part_is_taught_whole_and_counted_once():
    resistor = tag()
    resistor[20:80, 20:50] = resistor[20:80, 130:160] = 240
    parts = found(PartFinder({"resistor": resistor}), lay([resistor] * 4, POSES))
    assert np.array([(part.x, part.y) for part in parts]) == pytest.approx(np.array(sorted(POSES))[:, :2], abs=1)
    assert all(part.coverage > 0.8 for part in parts)


def test_print_tells_parts_apart_and_settles_which_way_up_they_are():
    tags = {word: tag(word) for word in ("R47", "C10")}
    parts = found(PartFinder(tags), lay([*tags.values()] * 2, POSES))
    assert [part.model for part in parts] == ["R47", "R47", "C10", "C10"]
    assert np.abs(angle_between([part.angle_deg for part in parts], [20, 275, 200, 95])).max() < 1


def test_print_that_was_not_taught_lowers_the_confidence():
    taught, other = PartFinder({"R47": tag("R47")}, MatchSettings(min_confidence=0)), tag("=|=")
    right, wrong = (taught.find(lay([each], POSES[:1]))[0].confidence for each in (tag("R47"), other))
    assert wrong < 0.7 < 0.9 < right


def test_colour_tells_apart_parts_of_one_grey():
    tags = {"red": tag(colour=(200, 20, 20)), "green": tag(colour=(20, 112, 20))}
    parts = found(PartFinder(tags), lay([*tags.values()] * 2, POSES))
    assert [part.model for part in parts] == ["red", "red", "green", "green"]


def test_a_region_of_a_larger_object_can_be_taught():
    board = np.full((300, 400), 40, np.uint8)
    cv2.putText(board, "J7", (150, 170), cv2.FONT_HERSHEY_SIMPLEX, 2, 230, 4, cv2.LINE_AA)
    cv2.rectangle(board, (135, 105), (245, 190), 150, 3)
    cv2.line(board, (0, 100), (400, 100), 200, 2)
    (part,) = PartFinder({"socket": board[85:205, 120:260]}).find(lay([board], [(320, 240, 130)]))
    assert abs(angle_between(part.angle_deg, 130)) < 1


def test_a_faint_part_is_found_beside_a_bright_one_and_an_untaught_faint_thing_is_listed():
    bright, faint, stranger = tag(colour=250), tag(colour=GROUND + 22), tag(colour=GROUND + 22)[:, :90]
    stranger[:, 70:] = GROUND
    findings = PartFinder({"strip": bright}).find(lay([bright, faint, stranger], POSES[:3]))
    assert (len(findings.parts), len(findings.unknown)) == (2, 1)


def test_a_lid_with_rims_is_one_part():
    lid = np.full((180, 180), GROUND, np.uint8)
    for radius, grey in (70, 230), (66, 60), (62, 230), (56, 90), (52, 220):
        cv2.circle(lid, (90, 90), radius, grey, cv2.FILLED, cv2.LINE_AA)
    assert len(PartFinder({"lid": lid}).find(lay([lid] * 3, POSES[:3]))) == 3


def test_what_lies_within_a_trays_rim_is_listed():
    pixels = draw_scene([Placement(SHAPES["gear"], 200, 240), Placement(SHAPES["bracket"], 420, 240)]).pixels.copy()
    cv2.rectangle(pixels, (40, 40), (600, 440), 25, 8)
    rim, bracket = sorted(finder("gear").find(pixels).unknown, key=lambda thing: -np.ptp(thing.outline))
    assert np.ptp(rim.outline) > 500 > 200 > np.ptp(bracket.outline, axis=0).max()


def test_a_part_that_is_just_entering_is_not_called_unknown():
    reach = SHAPES["washer"].rings[0][:, 0].max() - SHAPES["washer"].centroid[0]
    findings = finder().find(draw_scene([Placement(SHAPES["washer"], 12 - reach, 240)]).pixels)
    assert (findings.parts, findings.unknown, len(findings.entering)) == ([], [], 1)


def test_rails_beside_the_belt_are_not_taken_for_the_ground():
    pixels = draw_scene([Placement(SHAPES["gear"], 300, 240)]).pixels.copy()
    pixels[:90] = pixels[-90:] = 5
    findings = finder("gear").find(pixels)
    assert len(findings.parts) == 1 and all(np.ptp(thing.outline, axis=0)[1] < 100 for thing in findings.unknown)


def test_reversed_contrast_can_be_forbidden():
    negative = 255 - draw_scene([Placement(SHAPES["gear"], 300, 240)]).pixels
    assert len(finder("gear").find(negative)) == 1
    assert not PartFinder({"gear": PICTURES["gear"]}, MatchSettings(reversed_contrast=False)).find(negative)


def test_the_shipped_weights_were_fitted_on_the_signs_that_the_code_gives():
    fitted = {kind: tuple(weights) for kind, weights in msgspec.json.decode(FILE.read_bytes()).items()}
    assert fitted == {"evidence": TERMS, "outline": confidence.SIGNS, "look": judge.SIGNS}


def brushed(seed):
    """Streaks along the rows, as on brushed metal or a worn belt."""
    streaks = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(480, 640)), (0, 0), 25, sigmaY=3)
    return streaks / streaks.std()


BOLD = pytest.param(
    14, marks=pytest.mark.xfail(reason="a streak with 40% of its contrast can pass for one", strict=True)
)


@pytest.mark.parametrize("strength", [7, BOLD])
def test_streaks_in_the_ground_are_no_pins(strength):
    pin = np.full((50, 150), GROUND, np.uint8)
    pin[20:30, 20:130] = 245
    pin = cv2.GaussianBlur(pin, (0, 0), 1)
    pins = PartFinder({"pin": pin})
    for seed in range(4):
        parts = found(pins, (lay([pin] * 2, POSES[:2]) + strength * brushed(seed)).clip(0, 255).astype(np.uint8))
        assert np.array([(part.x, part.y) for part in parts]) == pytest.approx(np.array(POSES)[:2, :2], abs=2)
