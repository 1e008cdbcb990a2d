"""The small kernels of fiber separation, each against its definition."""

import math

import numpy as np
import pytest

from pickapart.fibers.claims import claim, is_claimed, no_claims
from pickapart.fibers.judges import Judge, Weights
from pickapart.fibers.runs import COLUMNS, X, Y
from pickapart.fibers.sides import SLACK_PX, SLACK_SHARE, find_edge


def judge_of(hidden, output):
    return Judge(Weights([f"sign {row}" for row in range(len(hidden) - 1)], hidden.tolist(), output.tolist()))


@pytest.mark.parametrize(("cases", "signs", "units", "verdicts"), [(0, 3, 4, 1), (1, 1, 1, 1), (200, 29, 83, 3)])
def test_a_judge_is_one_rectified_layer(cases, signs, units, verdicts):
    rng = np.random.default_rng(cases)
    hidden, output = rng.normal(size=(signs + 1, units)), rng.normal(size=(units + 1, verdicts))
    given = rng.normal(size=(signs, cases)).T
    wanted = np.maximum(given @ hidden[:-1] + hidden[-1], 0) @ output[:-1] + output[-1]
    np.testing.assert_allclose(judge_of(hidden, output)(given), wanted, atol=1e-3)


@pytest.mark.parametrize(("signs", "output_rows"), [(2, 5), (4, 5), (3, 4), (3, 6)])
def test_a_judge_refuses_weights_that_do_not_fit(signs, output_rows):
    with pytest.raises(ValueError, match="wrong shape"):
        judge_of(np.ones((4, 4)), np.ones((output_rows, 2)))(np.ones((1, signs)))


def test_a_claim_holds_for_a_run_either_way_along_it_and_not_for_one_that_crosses():
    rng = np.random.default_rng(1)
    for angle in [*np.arange(32) * math.pi / 16, *rng.uniform(-math.pi, math.pi, 200)]:
        run, claims = np.zeros((21, COLUMNS)), no_claims(np.zeros((100, 100)))
        run[:, [X, Y]] = 50 + np.outer(np.arange(-20, 21, 2), (math.cos(angle), math.sin(angle)))
        claim(claims, run, 6.0)
        for turn_deg, wanted in {0: True, 11: True, -11: True, 180: True, 23: False, -23: False, 90: False}.items():
            other = angle + math.radians(turn_deg)
            assert is_claimed(claims, 50.0, 50.0, math.cos(other), math.sin(other)) == wanted, (angle, turn_deg)


@pytest.mark.parametrize("half", [2.0, 9.0, 125.0, 190.0])
def test_an_edge_is_found_anywhere_within_the_slack(half):
    slack = SLACK_PX + SLACK_SHARE * half
    for edge in half + slack * np.linspace(-0.8, 0.8, 9):
        image = np.tile(100 - 50 * np.tanh((np.arange(300) - 10 - edge) / 1.5), (8, 1)).astype(np.float32)
        place, fall = find_edge(image, 10.0, 4.0, 1.0, 0.0, half, slack)
        assert place == pytest.approx(edge, abs=0.25)
        assert fall > 25
    assert find_edge(np.full((8, 300), 100, np.float32), 10.0, 4.0, 1.0, 0.0, half, slack) == (0, 0)
