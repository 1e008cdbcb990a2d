"""A judge turns a few measured signs into log odds. tuning/fit_judges.py fits the two that ship."""

import functools
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from pickapart.kernels.lean import entry


class Weights(msgspec.Struct, frozen=True):
    """One hidden layer. Each matrix has a row for each input, and then one of biases."""

    signs: list[str]
    hidden: list[list[float]]
    output: list[list[float]]


class Judge:
    def __init__(self, weights: Weights) -> None:
        self.weights, self.signs = weights, tuple(weights.signs)
        self._hidden, self._output = np.array(weights.hidden, np.float32), np.array(weights.output, np.float32).T.copy()
        if self._output.shape[1:] != (self._hidden.shape[1] + 1,):
            raise ValueError("its weights have the wrong shape")

    def __call__(self, signs: np.ndarray) -> np.ndarray:
        """(cases, signs) to (cases, verdicts)."""
        if signs.shape[1:] != (len(self._hidden) - 1,):
            raise ValueError("its weights have the wrong shape")
        verdicts, units = np.empty((len(signs), len(self._output))), np.empty_like(self._hidden[0])
        _weigh(signs.astype(np.float32, order="C"), self._hidden, self._output, units, verdicts)
        return verdicts


@entry
def _weigh(signs: np.ndarray, hidden: np.ndarray, output: np.ndarray, units: np.ndarray, verdicts: np.ndarray) -> None:
    """`output` has a row for each verdict. numpy's product would wake threads that then spin on the other cores."""
    for case in range(len(signs)):
        for unit in range(len(units)):
            units[unit] = hidden[-1, unit]
        for sign in range(signs.shape[1]):
            value = signs[case, sign]
            for unit in range(len(units)):
                units[unit] += value * hidden[sign, unit]
        for verdict in range(len(output)):
            total = output[verdict, -1]
            for unit in range(len(units)):
                total += max(units[unit], np.float32(0)) * output[verdict, unit]
            verdicts[case, verdict] = total


def widened(weights: Weights, signs: Sequence[str]) -> Weights:
    """The same judge for more signs than it was fitted on. Those that it does not know have no say."""
    rows = dict(zip(weights.signs, weights.hidden[:-1], strict=True))
    biases = weights.hidden[-1]
    return Weights(list(signs), [*(rows.get(sign, [0.0] * len(biases)) for sign in signs), biases], weights.output)


def weights_file(name: str) -> Path:
    return Path(__file__).with_name(f"{name}.json")


@functools.cache
def shipped(name: str) -> Judge:
    return Judge(msgspec.json.decode(weights_file(name).read_bytes(), type=Weights))
