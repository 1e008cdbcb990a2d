"""The cluster-structure algorithm: steps 2 to 4, between the disparity matrix and the transform."""

import itertools

import numpy as np

from pickapart.matching.published.clustering import cluster
from pickapart.matching.published.disparity import LEAST_SEGMENTS, Disparities, Match, normalise, transform_of

NEARLY_LARGEST = 0.8
MOST_SKIPPED = 2
STEPS = sorted(itertools.product(range(1, MOST_SKIPPED + 2), repeat=2), key=sum)
"""From one pair of a sequence to the next, along the model and along the scene. The least skipping comes first."""


def match_by_clusters(matrix: Disparities) -> Match | None:
    """Of all the selected clusters, the one that gives the highest confidence."""
    if len(matrix.pairs) < LEAST_SEGMENTS:
        return None
    features = normalise(matrix.offsets)
    sequenced = [find_sequences(matrix, samples) for samples in initial_clusters(features)]
    matches = [transform_of(matrix, final_cluster(features, sequences)) for sequences in sequenced if sequences]
    return max(matches, key=lambda match: match.confidence, default=None)


def initial_clusters(features: np.ndarray) -> list[list[int]]:
    """The samples of the largest cluster, and of every one within 20% of it."""
    labels = cluster(features)
    sizes = np.bincount(labels)
    return [np.flatnonzero(labels == label).tolist() for label in np.flatnonzero(sizes >= NEARLY_LARGEST * sizes.max())]


def find_sequences(matrix: Disparities, samples: list[int]) -> list[list[int]]:
    """Runs of at least three pairs that follow each other on both borders, with up to two segments missing or extra.

    Each sample is used once. Borders are closed, so a run is followed both ways from where it is first met. β gives
    only two or three clusters, so neighbours in a run must also agree in their offsets, as they must for Price.
    """
    rows, columns = len(matrix.model.lengths), len(matrix.scene.lengths)
    unused = {tuple(matrix.pairs[sample].tolist()): sample for sample in samples}

    def follow(sample: int, way: int) -> list[int]:
        run = [sample]
        while True:
            row, column = matrix.pairs[run[-1]].tolist()
            ahead = (((row + way * down) % rows, (column + way * on) % columns) for down, on in STEPS)
            pair = next((pair for pair in ahead if pair in unused and matrix.agree(run[-1], unused[pair])), None)
            if pair is None:
                return run[1:]
            run.append(unused.pop(pair))

    sequences = []
    while unused:
        start = unused.pop(next(iter(unused)))
        onward = follow(start, way=1)
        sequences.append([*follow(start, way=-1)[::-1], start, *onward])
    return [sequence for sequence in sequences if len(sequence) >= LEAST_SEGMENTS]


def final_cluster(features: np.ndarray, sequences: list[list[int]]) -> list[int]:
    """Cluster the sequences' averages, and take the samples of the cluster with most sequences, then most samples."""
    labels = cluster(np.array([features[sequence].mean(axis=0) for sequence in sequences]))
    groups = [list(itertools.compress(sequences, labels == label)) for label in np.unique(labels)]
    return list(itertools.chain(*max(groups, key=lambda group: (len(group), sum(map(len, group))))))
