"""K-means, with as many clusters as put β at its peak."""

import numpy as np

MOST_ROUNDS = 100
"""K-means settles in far fewer, unless rounding makes a sample swing between two centres."""


def cluster(samples: np.ndarray) -> np.ndarray:
    """A label for each sample. Clusters are added one at a time, until β falls."""
    labels, best = np.zeros(len(samples), int), 0.0
    for count in range(2, len(samples) + 1):
        trial = k_means(samples, count)
        if beta(samples, trial) < best or len(np.unique(trial)) < count:
            break
        labels, best = trial, beta(samples, trial)
    return labels


def k_means(samples: np.ndarray, count: int) -> np.ndarray:
    """The first sample is the first centre. The paper names no others: each is the sample farthest from the rest."""
    centres = samples[:1].copy()
    while len(centres) < count:
        centres = np.vstack([centres, samples[_distances(samples, centres).min(axis=1).argmax()]])
    labels = np.full(len(samples), -1)
    for _ in range(MOST_ROUNDS):
        before, labels = labels, _distances(samples, centres).argmin(axis=1)
        if np.array_equal(before, labels):
            break
        for label in np.unique(labels):
            centres[label] = samples[labels == label].mean(axis=0)
    return labels


def beta(samples: np.ndarray, labels: np.ndarray) -> float:
    """Tr(Sw)·Tr(Sb): the scatter within the clusters times the scatter between them."""
    groups = [samples[labels == label] for label in np.unique(labels)]
    within = sum(((group - group.mean(axis=0)) ** 2).sum() for group in groups)
    between = sum(len(group) * ((group.mean(axis=0) - samples.mean(axis=0)) ** 2).sum() for group in groups)
    return float(within * between) / len(samples) ** 2


def _distances(samples: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return np.linalg.norm(samples[:, None] - centres, axis=2)
