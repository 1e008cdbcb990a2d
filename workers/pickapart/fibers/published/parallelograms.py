"""Section 3.1: a complex object taken apart, by completing parallelograms from its clustered edges."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from pickapart.fibers.published.hough import normal_parameters
from pickapart.fibers.published.som import train, winners
from pickapart.geometry.curves import cross, resample

REDUNDANT_SHARE = 0.6
"""A solution is redundant if a larger one covers this much of it."""


class ComplexObject(NamedTuple):
    """A concave polygon, with the origin of the Hough space at its middle."""

    edges: np.ndarray
    """(n, 2, 2): starts and ends. The object is on the right of each."""
    outside_px: np.ndarray
    """How far each pixel of its bounding box lies outside it."""
    epsilon_px: float

    @property
    def origin(self) -> np.ndarray:
        return np.divide(self.outside_px.shape[::-1], 2)

    def contains(self, start: np.ndarray, end: np.ndarray) -> bool:
        columns, rows = np.rint(resample(np.array([start, end]), 1)).astype(int).T
        return bool(self.outside_px[rows, columns].max() <= self.epsilon_px)


def take_apart(whole: ComplexObject) -> Iterator[np.ndarray]:
    """The edges of each simple object. Those that a pass leaves unused are clustered again, until one forms nothing."""
    edges = whole.edges
    while len(edges) > 1:
        lines = normal_parameters(edges - whole.origin)
        units = train(lines)
        labels, used = winners(units, lines), np.zeros(len(edges), bool)
        for label in np.unique(labels):
            members = np.flatnonzero(labels == label)
            chosen = members[complete(edges[members], whole, units, label)]
            if len(chosen):
                used[chosen] = True
                yield edges[chosen]
        if not used.any():
            return
        edges = edges[~used]


def complete(edges: np.ndarray, whole: ComplexObject, units: np.ndarray, label: int) -> list[int]:
    """Those of a cluster's edges that close into a parallelogram, in order; none if no two of them do."""
    for first in np.argsort(-np.hypot(*(edges[:, 1] - edges[:, 0]).T)):
        chain, *rest = [[first], *in_order(edges, first)]
        for candidate in rest:
            if may_connect(edges[chain[-1]], edges[candidate], whole, units, label):
                chain.append(candidate)
        while len(chain) > 1 and not may_connect(edges[chain[-1]], edges[first], whole, units, label):
            chain.pop()
        runs = edges[chain, 1] - edges[chain, 0]
        if (runs @ runs[0] < 0).any():
            return chain
    return []


def in_order(edges: np.ndarray, first: int) -> list[int]:
    """The other edges, as they would follow the first round a parallelogram: on up its side, down the other, and back.

    On one contour this is the order of the chain code. It also serves where crossing fibers enclose a hole, which has
    a contour of its own.
    """
    runs = edges[:, 1] - edges[:, 0]
    ahead = (edges.mean(axis=1) - edges[first].mean(axis=0)) @ runs[first]
    opposite = runs @ runs[first] < 0
    order = np.lexsort([np.where(opposite, -ahead, ahead), np.where(opposite, 1, 2 * (ahead < 0))])
    return order[order != first].tolist()


def may_connect(edge: np.ndarray, following: np.ndarray, whole: ComplexObject, units: np.ndarray, label: int) -> bool:
    """Whether the unobserved edge between the two lies in the object, and either in the cluster or across its width."""
    start, end = edge[1], following[0]
    if not whole.contains(start, end):
        return False
    run = edge[1] - edge[0]
    if run @ (following[1] - following[0]) < 0:
        return bool(cross(run, following.mean(axis=0) - edge.mean(axis=0)) >= 0)
    too_short_for_an_angle = np.hypot(*(end - start)) <= 2 * whole.epsilon_px
    unobserved = normal_parameters(np.array([[start, end]]) - whole.origin)
    return bool(too_short_for_an_angle or (winners(units, unobserved)[0] == label and run @ (end - start) > 0))


def without_redundant(boxes: list[np.ndarray]) -> list[int]:
    """Section 5: of convex polygons that cover most of the same area, only the largest stays."""
    boxes = [box.astype(np.float32) for box in boxes]
    kept: list[int] = []
    for index in sorted(range(len(boxes)), key=lambda index: -cv2.contourArea(boxes[index])):
        limit = REDUNDANT_SHARE * cv2.contourArea(boxes[index])
        if all(cv2.intersectConvexConvex(boxes[index], boxes[other])[0] < limit for other in kept):
            kept.append(index)
    return kept
