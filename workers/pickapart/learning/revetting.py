"""Fits the judge of candidates to a lab's labels, and to the habits of the network that learnt from them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import cv2
import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from pickapart.fibers.eyes import Eyes
from pickapart.fibers.judges import Judge, Weights, shipped
from pickapart.geometry.curves import resample
from pickapart.learning.agreement import SAME_FIBER
from pickapart.learning.cases import Cases, Judged, joined, judged_in, vetting_cases
from pickapart.learning.verdicts import Label, Labelled
from pickapart.learning.views import Study
from pickapart.segmentation.fibers.boxes import Box

LOOKS = (
    (1, 1, 1.0),
    (-1, 1, 0.75),
    (1, -1, 1.25),
    (-1, -1, 0.9),
    (1, 1, 1.12),
    (-1, 1, 1.4),
    (1, -1, 0.67),
    (-1, -1, 1.0),
)
"""Mirrors in x and y, and a zoom. Each look at a field gives other candidates, and other mistakes."""
LOOKED_PX = 100_000_000  # in all: about fifteen seconds
TOGETHER, TOGETHER_SHARE = 5, 1 / 3
"""From sparse fields alone, a judge learns to doubt a fiber that has company, and a full filter counts too low."""
OF_THE_LOAD = ("peers", "field_cover", "field_regularity", "load", "doubts", "thicket")
"""These signs get no new weight. They grow with the load, and sparse fields would teach it to doubt full ones."""
SIGN_PULL, SCALE_PULL, BIAS_PULL = 3.0, 2.0, 0.1
"""Towards the shipped judge. With the first, a sign needs about a dozen cases to shift the odds by half."""
CLUTTER_WEIGHT = 4.0
"""The network knows the clutter of these fields, and will meet other clutter in the next. With less, counts of new
fields of sludge and of textile come out too high."""
LEAST_SPREAD = 0.05  # a sign that hardly varies in these fields may in the next


def planned_looks(studies: Sequence[Study]) -> list[tuple[Study, tuple[int, int, float]]]:
    looks = [(study, look) for look in LOOKS for study in studies]
    areas = np.cumsum([study.known.size * zoom**2 for study, (_, _, zoom) in looks])
    return looks[: max(int(np.searchsorted(areas, LOOKED_PX)), 1)]


def cases_of(looks: Iterable[tuple[Study, tuple[int, int, float]]], eyes: Eyes) -> Cases:
    """Each candidate among those of its field, and again among those of several, as on a fuller filter."""
    cases, waiting = [], iter(looks)
    while several := [_judged(*each, eyes) for each in islice(waiting, TOGETHER)]:
        alone = joined([vetting_cases(judged) for judged in several])
        together = vetting_cases([each for judged in several for each in judged])
        cases += [
            alone._replace(weights=(1 - TOGETHER_SHARE) * alone.weights),
            together._replace(weights=TOGETHER_SHARE * alone.weights),
        ]
    return joined(cases)


def _judged(study: Study, look: tuple[int, int, float], eyes: Eyes) -> list[Judged]:
    (across, down, zoom), box = look, Box.from_region(study.region)

    def seen(image: np.ndarray, interpolation: int) -> np.ndarray:
        return cv2.resize(
            np.ascontiguousarray(image[::down, ::across]), None, fx=zoom, fy=zoom, interpolation=interpolation
        )

    def labels() -> Iterator[Label]:
        for fiber, diameter in zip(study.field.fibers or (), study.diameters, strict=True):
            line = np.array(fiber.centerline) - box[:2] + 0.5
            line = np.where(np.array([across, down]) < 0, (box.width, box.height) - line, line)
            # As in the check, so that a line is right for the judge if it is right for the count.
            reach = max(diameter, SAME_FIBER.least_px / SAME_FIBER.diameters)
            yield Label(resample(line * zoom - 0.5, 1), reach * zoom, fiber.doubtful)

    mask = None if study.specimen.all() else seen(study.specimen.view(np.uint8), cv2.INTER_NEAREST)
    grey, traces = eyes.trace(seen(box.of(study.field.image), cv2.INTER_CUBIC), None, mask)
    return judged_in(Labelled(grey, list(labels()), exact=False, overlap=SAME_FIBER.overlap), traces, shipped("links"))


def refitted(judge: Judge, cases: Cases) -> Weights:
    """Each verdict's log odds are scaled, and a weighted sum of the signs is added. Few cases bear no more."""
    if not len(cases.signs):
        return judge.weights
    mean, spread = cases.signs.mean(axis=0), cases.signs.std(axis=0) + LEAST_SPREAD
    spread[np.isin(judge.signs, OF_THE_LOAD)] = np.inf
    pull = np.array([*[SIGN_PULL] * len(mean), BIAS_PULL, SCALE_PULL])
    hidden, output = np.array(judge.weights.hidden), np.array(judge.weights.output)
    shares = cases.weights * np.where(cases.verdicts[:, 1], 1, CLUTTER_WEIGHT)
    shares, sums = shares * cases.weights.mean() / shares.mean(), []
    for verdict, (odds, right) in enumerate(zip(judge(cases.signs).T, cases.verdicts.T, strict=True)):
        inputs = np.column_stack([(cases.signs - mean) / spread, np.ones(len(odds)), odds])
        *weights, bias, scale = _logistic(inputs, odds, right, shares, pull)
        sums.append([*(weights / spread), bias - (weights / spread) @ mean])
        output[:, verdict] *= 1 + scale
    # A sum passes the hidden layer as two units, since x = max(x, 0) - max(-x, 0).
    added, passing = np.transpose(sums), np.eye(len(sums))
    hidden, output = np.hstack([hidden, added, -added]), np.vstack([output[:-1], passing, -passing, output[-1:]])
    return Weights(list(judge.signs), hidden.round(5).tolist(), output.round(5).tolist())


def _logistic(
    inputs: np.ndarray, base: np.ndarray, right: np.ndarray, shares: np.ndarray, pull: np.ndarray
) -> np.ndarray:
    """The weights for which `base + inputs @ weights` are the best log odds, each pulled towards 0."""

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = base + inputs @ weights
        surprise = shares @ (np.logaddexp(0, odds) - right * odds)
        return surprise + pull @ weights**2, (shares * (expit(odds) - right)) @ inputs + 2 * pull * weights

    return minimize(loss, np.zeros(len(pull)), jac=True, method="L-BFGS-B").x
