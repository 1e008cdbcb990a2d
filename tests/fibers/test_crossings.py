import numpy as np
import pytest

from pickapart.fibers import find_fibers
from pickapart.fibers.linking import choose_links
from pickapart.simulation.microscope import score
from support.fields import along, field_of, through

TURNS = np.linspace(-1.9, 1.9, 400)
ARC = np.linspace(0.2, 3.4, 400)

LAYOUTS = {
    "a right angle": [through(160, 160, 20, 8), through(160, 160, 110, 8)],
    "12 degrees": [through(160, 160, 30, 6, 300), through(160, 160, 42, 6, 300)],
    "three through one point": [through(160, 160, angle, 7) for angle in (10, 65, 130)],
    "thin under thick": [through(160, 160, 15, 3), through(160, 160, 70, 18)],
    "an end that rests on another": [through(160, 200, 5, 10), along([(110, 40), (162, 200)], 7)],
    "an end under another": [along([(110, 40), (162, 200)], 7), through(160, 200, 5, 10)],
    "a narrow gap": [along([(30, 100), (290, 200)], 8), along([(26, 111), (286, 211)], 8)],
    "in line but apart": [along([(20, 60), (140, 140)], 7), along([(185, 170), (300, 247)], 7)],
    "a loop": [along(np.c_[160 + 38 * (TURNS**3 - 1.9 * TURNS), 250 - 58 * TURNS**2], 7)],
    "a bow": [along(np.c_[160 + 110 * np.cos(ARC), 110 + 110 * np.sin(ARC)], 6)],
    "a bow crossed twice": [
        along(np.c_[160 + 110 * np.cos(ARC), 110 + 110 * np.sin(ARC)], 6),
        through(160, 165, 3, 6, 290),
    ],
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_fiber_is_found_once_and_whole(layout, seed):
    field = field_of(LAYOUTS[layout], seed=seed, contrast=(100, 170))
    result = score(find_fibers(field.pixels), field.fibers)
    assert (len(result.missed), len(result.false)) == (0, 0)
    for found, true in result.pairs:
        assert found.length_px == pytest.approx(true.length_px, rel=0.06)
        assert found.diameter_px == pytest.approx(true.diameter_px, abs=1)


def test_touching_fibers_are_nearly_always_told_apart():
    courses = [along([(30, 100), (290, 200)], 9), along([(116.9, 142.5), (286.9, 207.9)], 8)]
    fields = [field_of(courses, seed=seed, contrast=(100, 170)) for seed in range(12)]
    assert sum(score(find_fibers(field.pixels), field.fibers).f1 == 1 for field in fields) >= 10


@pytest.mark.parametrize("seed", range(8))
def test_a_raft_of_four_is_taken_apart_by_the_steps_at_its_end(seed):
    ahead, aside = np.array([0.8, 0.6]), np.array([-0.6, 0.8])
    strands = [(0, 0, 8), (50, 9, 10), (100, 17.5, 7), (150, 27, 12)]  # start, offset and diameter
    courses = [along([50 + at * ahead + off * aside for at in (start, 270)], wide) for start, off, wide in strands]
    plain = [along([(90, 20), (300, 130)], 8), along([(15, 130), (150, 300)], 8)]  # these show that the field is smooth
    field = field_of(courses + plain, seed=seed, contrast=(120, 150))
    result = score(find_fibers(field.pixels), field.fibers)
    assert (len(result.missed), len(result.false)) == (0, 0)


def test_links_are_chosen_together_even_if_that_gives_up_the_likeliest():
    links = [(0, 2, 7.0), (0, 3, 6.0), (1, 2, 6.0), (1, 3, 1.0)]
    assert choose_links(links, worthless=0, least=0) == {0: (3, 6), 3: (0, 6), 1: (2, 6), 2: (1, 6)}


def test_a_doubtful_link_waits_for_a_later_round():
    assert choose_links([(0, 2, 7.0), (1, 3, 3.0)], worthless=0, least=5) == {0: (2, 7), 2: (0, 7)}
