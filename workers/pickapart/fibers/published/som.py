"""Section 3.1: the self-organising map whose neighbourhoods are a minimum spanning tree.

The paper leaves the update rule to a reference, saying that it converges fast and has no learning rate. Kohonen's
batch rule is such a rule, and is used here.
"""

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.stats import entropy

from pickapart.fibers.published.hough import differences, distances

ITERATIONS_A_LINE = 4
"""A bound on training, which ends long before: a unit is added every two or three iterations."""


def train(lines: np.ndarray) -> np.ndarray:
    """The units' weights, as (ρ, θ). After each update, the structure adapts:

    inactive units go, and one is added if the relative entropy has not diminished. The paper says neither where it
    goes nor when to stop. It goes on the line that the map fits worst, and training stops when every line is within
    a distance of one from its unit.
    """
    units, last = lines[:1], np.inf
    for _ in range(ITERATIONS_A_LINE * len(lines)):
        units = update(units, lines)
        activations = np.bincount(winners(units, lines), minlength=len(units))
        now, units = relative_entropy(activations), units[activations > 0]
        if now >= last:
            misfits = distances(lines, units).min(axis=1)
            if misfits.max() <= 1:
                break
            units = np.vstack([units, lines[misfits.argmax()]])
        last = now
    return units


def winners(units: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """The cell of the units' Voronoi partition that each line falls in."""
    return distances(lines, units).argmin(axis=1)


def update(units: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """Each unit moves to the mean of the lines that it and its neighbours win, weighted by `neighbourhood`."""
    pulls = neighbourhood(units)[winners(units, lines)]
    steps = np.einsum("lu,lup->up", pulls, differences(lines, units))
    return units + steps / np.maximum(pulls.sum(axis=0), 1e-300)[:, None]


def neighbourhood(units: np.ndarray) -> np.ndarray:
    """(units, units): 1 for a unit itself, a Gaussian of the distance for its neighbours on the tree, else 0."""
    apart = distances(units, units)
    tree = minimum_spanning_tree(apart + 1).toarray() > 0  # to scipy, a distance of 0 is no edge at all
    return np.eye(len(units)) + (tree | tree.T) * np.exp(-2 * apart**2)


def relative_entropy(activations: np.ndarray) -> float:
    """Of how often each unit wins, with respect to all winning equally often."""
    return float(entropy(activations, np.ones(len(activations))))
