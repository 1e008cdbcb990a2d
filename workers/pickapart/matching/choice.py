"""Of the poses that compete for the same edges, choose the best: an edge belongs to one part."""

import numpy as np

from pickapart.geometry.vectors import Record
from pickapart.kernels.lean import entry, inner, tiny
from pickapart.matching.catalogue import Catalogue
from pickapart.matching.fitting import refine
from pickapart.matching.poses import CHOSEN, DROPPED, OPEN, distance_between
from pickapart.matching.scene import Scene
from pickapart.matching.search import LEAST_TOLERANCE_PX, MOST_TOLERANCE_PX, SNUG_PX, Search, claim, settle, slot_of

GHOST_PX, GHOST_SHARE = 8.0, 0.15
"""A second pose of a face this near the first, or within this share of its radius, is its shadow or its rim."""
BENEATH_EVIDENCE = 30.0
"""The most that a pose gains once the parts on it are known."""


@entry
def choose(search: Search, scene: Scene, catalogue: Catalogue, least_evidence: float) -> None:
    """Mark the best pose CHOSEN, give it its edges, and go on with what the others have left."""
    _take_turns(search, scene, catalogue, least_evidence)
    if scene.layered:
        # The parts on top are now known, and explain why the edges of those beneath them end.
        for pose in search.poses[: search.tally[0].poses]:
            if pose.state == OPEN and pose.evidence > least_evidence - BENEATH_EVIDENCE:
                settle(search, scene, catalogue, pose, np.int64(2), LEAST_TOLERANCE_PX)
        _take_turns(search, scene, catalogue, least_evidence)


@inner
def _take_turns(search: Search, scene: Scene, catalogue: Catalogue, least_evidence: float) -> None:
    while True:
        best, second = _best_two(search, least_evidence)
        if best < 0:
            return
        pose = search.poses[best]
        before, pose.beaten_by = pose.evidence, -1
        settle(search, scene, catalogue, pose, np.int64(0), MOST_TOLERANCE_PX)
        if pose.beaten_by >= 0 and pose.evidence < before / 2:
            search.poses[pose.beaten_by].rival = max(search.poses[pose.beaten_by].rival, before)
        if pose.evidence < min(second, before):
            continue
        pose.state = CHOSEN
        claim(search, scene, catalogue, best)
        for _ in range(1 + (pose.roughness < SNUG_PX)):
            refine(scene, catalogue, pose, np.int64(1), search.usual[0])
        _drop_ghosts(search, catalogue, pose)


@tiny
def _drop_ghosts(search: Search, catalogue: Catalogue, pose: Record) -> None:
    face = catalogue.faces[pose.face]
    reach = max(GHOST_PX, GHOST_SHARE * face.radius)
    for corner in range(4):
        number = search.newest[slot_of(search, catalogue, pose, corner)]
        while number >= 0:
            other = search.poses[number]
            if other.state == OPEN and other.face == pose.face and distance_between(face, pose, other) < reach:
                other.state = DROPPED
            number = other.older


@tiny
def _best_two(search: Search, least_evidence: float) -> tuple[int, float]:
    """The open pose with most evidence, or -1, and the evidence of the next."""
    best, most, second = -1, least_evidence, least_evidence
    for number in range(search.tally[0].poses):
        pose = search.poses[number]
        if pose.state == OPEN and pose.evidence >= second:
            if pose.evidence >= most:
                best, most, second = number, pose.evidence, most
            else:
                second = pose.evidence
    return best, second
