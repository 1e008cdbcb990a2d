"""A judge turns a few measured signs into log odds. tuning/fit_judges.py fits the two that ship."""

import functools
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np


class Weights(msgspec.Struct, frozen=True):
    """One hidden layer. Each matrix has a row for each input, and then one of biases."""

    signs: list[str]
    hidden: list[list[float]]
    output: list[list[float]]


class Judge:
    def __init__(self, weights: Weights) -> None:
        self.weights, self.signs = weights, tuple(weights.signs)
        self._hidden, self._output = (np.array(each, np.float32) for each in (weights.hidden, weights.output))

    def __call__(self, signs: np.ndarray) -> np.ndarray:
        """(cases, signs) to (cases, verdicts)."""
        units = signs.astype(np.float32) @ self._hidden[:-1]
        units += self._hidden[-1]
        return (np.maximum(units, 0, out=units) @ self._output[:-1] + self._output[-1]).astype(float)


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
