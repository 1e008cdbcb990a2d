"""Propose poses from the scene's stretches, longest first, and keep those that hold up."""

import math
from typing import NamedTuple

import numpy as np

from pickapart.matching.catalogue import Catalogue
from pickapart.matching.compiled import cross, dot, entry, inner, size, times, tiny, unit
from pickapart.matching.evidence import TAKEN, weigh
from pickapart.matching.fitting import MOST_TOLERANCE_PX, POSE, grow, refine
from pickapart.matching.index import HIT, PENDING, Index, nearest
from pickapart.matching.scene import SPACING_PX, Scene, along
from pickapart.matching.stretches import GROWTH, SHORTEST_PX

PROPOSALS = 16
LEAST_GROWN = 0.1
SCALE_SLACK = 0.015
LEAST_EVIDENCE = 5.0
SURE_EVIDENCE = 45.0
PATIENCE = 4
OPEN, CHOSEN, DROPPED = range(3)
COUNT, GROWN, WALKED, SEEDS = range(4)


class Search(NamedTuple):
    """The state of one frame's search."""

    poses: np.ndarray
    newest: np.ndarray
    """For each face its newest pose, from which `older` leads to the others; or -1."""
    tally: np.ndarray
    hits: np.ndarray
    pending: np.ndarray
    matrix: np.ndarray
    matched: np.ndarray
    least_scale: float
    most_scale: float


def new_search(catalogue: Catalogue, scene: Scene, scale_range: tuple[float, float]) -> Search:
    return Search(
        np.empty(len(scene.points) + 64, POSE),
        np.full(len(catalogue.faces), -1, np.int32),
        np.zeros(4, np.int64),
        np.empty(PROPOSALS, HIT),
        np.empty(64, PENDING),
        np.empty((5, 6)),
        np.empty(catalogue.faces["count"].max(), np.int32),
        scale_range[0] * (1 - SCALE_SLACK),
        scale_range[1] * (1 + SCALE_SLACK),
    )


@entry
def propose(
    search: Search, scene: Scene, catalogue: Catalogue, index: Index, seeds: np.ndarray, signatures: np.ndarray
) -> None:
    """Try the poses that each seed proposes, unless a sure pose explains the seed already."""
    for number in range(len(seeds)):
        seed = seeds[number]
        length = SHORTEST_PX * GROWTH**seed.level
        if _explained(search, scene, seed.middle, length):
            continue
        search.tally[SEEDS] += 1
        same_place = max(0.08 * length, 2.0)
        for hit in range(nearest(index, seed.level, signatures[number], same_place, search.hits, search.pending)):
            if search.tally[COUNT] == len(search.poses):
                return
            stretch, pose = index.entries[search.hits[hit].entry], search.poses[search.tally[COUNT]]
            pose.face = stretch.face
            pose.zoom = times(seed.axis * stretch.axis.conjugate(), 1 / dot(stretch.axis, stretch.axis))
            scale = size(pose.zoom)
            pose.zoom = times(pose.zoom, min(max(scale, search.least_scale), search.most_scale) / scale)
            pose.shift = seed.centre - pose.zoom * stretch.centre
            search.tally[WALKED] += 1
            if grow(scene, catalogue, pose, stretch.middle, length, search.matrix) < LEAST_GROWN:
                continue
            scale = size(pose.zoom)
            if not 0.96 * search.least_scale < scale < 1.04 * search.most_scale or _known(search, catalogue, pose):
                continue
            search.tally[GROWN] += 1
            pose.swell, pose.tolerance, pose.state, pose.older = 0.0, 2.5, OPEN, search.newest[pose.face]
            for _ in range(3):
                refine(scene, catalogue, pose, np.int64(2), search.matrix)
            matches = weigh(scene, catalogue, pose, search.matched)
            search.newest[pose.face] = search.tally[COUNT]
            if not search.least_scale <= size(pose.zoom) <= search.most_scale or pose.evidence < LEAST_EVIDENCE:
                pose.state = DROPPED
            elif pose.evidence > SURE_EVIDENCE:
                pose.patience = 0 if pose.roughness < 0.1 and pose.debug[4] + pose.debug[6] < 2 else PATIENCE
                _own(search, scene, catalogue, pose, matches)
            search.tally[COUNT] += 1


@tiny
def _explained(search: Search, scene: Scene, middle: int, length: float) -> bool:
    """Whether sure poses own much of a stretch. A pose that fits loosely first lets a few seeds propose rivals."""
    owned, owner = 0, -1
    for place in range(-2, 3):
        point = along(scene, middle, int(place * length / (5 * SPACING_PX)))
        here = scene.edges[scene.edges[point].source].owner
        owned, owner = owned + (here >= 0), here if here >= 0 else owner
    if owned == 5 and search.poses[owner].patience:
        search.poses[owner].patience -= 1
        return False
    return owned >= 2


@tiny
def _known(search: Search, catalogue: Catalogue, pose: np.void) -> bool:
    other = search.newest[pose.face]
    while other >= 0:
        if _apart(catalogue.faces[pose.face], pose, search.poses[other]) < 2.5:
            return True
        other = search.poses[other].older
    return False


@inner
def _apart(face: np.void, pose: np.void, other: np.void) -> float:
    """About how far the outline moves from one pose of a face to another, in pixels, its symmetry aside."""
    shift = size(pose.shift - other.shift) + face.radius * abs(size(pose.zoom) - size(other.zoom)) / 2
    if shift > face.radius or not face.symmetry:
        return shift
    angle = math.atan2(cross(pose.zoom, other.zoom), dot(pose.zoom, other.zoom)) * face.symmetry / (2 * math.pi)
    return shift + abs(angle - math.floor(angle + 0.5)) * math.pi / face.symmetry * face.radius


@inner
def _own(search: Search, scene: Scene, catalogue: Catalogue, pose: np.void, matches: int) -> None:
    reach = int(catalogue.faces[pose.face].spacing / SPACING_PX / 2 + 1)
    for match in range(matches):
        for step in range(-reach, reach + 1):
            edge = scene.edges[scene.edges[along(scene, search.matched[match], step)].source]
            if pose.state == CHOSEN:
                edge.mark = TAKEN
            elif edge.owner < 0 or search.poses[edge.owner].evidence < pose.evidence:
                edge.owner = search.tally[COUNT]


@entry
def choose(search: Search, scene: Scene, catalogue: Catalogue, least_evidence: float) -> None:
    """Choose the best pose, give it its edges, and go on with what the others have left."""
    while True:
        best, rival = -1, least_evidence
        for number in range(search.tally[COUNT]):
            pose = search.poses[number]
            if pose.state == OPEN and pose.evidence >= least_evidence:
                if best < 0 or pose.evidence > search.poses[best].evidence:
                    best, rival = number, search.poses[best].evidence if best >= 0 else rival
                else:
                    rival = max(rival, pose.evidence)
        if best < 0:
            return
        pose = search.poses[best]
        matches = weigh(scene, catalogue, pose, search.matched)
        if pose.evidence < rival:
            continue
        pose.state = CHOSEN
        for _ in range(2):
            refine(scene, catalogue, pose, np.int64(1), search.matrix)
        _own(search, scene, catalogue, pose, matches)
        other = search.newest[pose.face]
        while other >= 0:
            if other != best and _apart(catalogue.faces[pose.face], pose, search.poses[other]) < 8:
                search.poses[other].state = min(
                    search.poses[other].state * 9 or DROPPED, search.poses[other].state or DROPPED
                )
            other = search.poses[other].older
