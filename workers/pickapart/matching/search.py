"""Propose poses from the scene's stretches, longest first, and keep those that hold up."""

import math
from typing import NamedTuple

import numpy as np

from pickapart.matching.catalogue import Catalogue
from pickapart.matching.compiled import cross, dot, entry, inner, size, times, tiny, unit
from pickapart.matching.evidence import weigh
from pickapart.matching.fitting import MOST_TOLERANCE_PX, POSE, grow, is_astray, refine
from pickapart.matching.index import HIT, PENDING, Index, nearest
from pickapart.matching.scene import SPACING_PX, Scene, along
from pickapart.matching.stretches import GROWTH, SHORTEST_PX

PROPOSALS = 16
LEAST_GROWN = 0.1
SCALE_SLACK = 0.015
LEAST_EVIDENCE = 5.0
SURE_EVIDENCE = 45.0
PATIENCE = 50
OPEN, CHOSEN, DROPPED = range(3)
COUNT, GROWN, WALKED, SEEDS = range(4)
USUAL = np.dtype([("scale", "f8"), ("roughness", "f8")])


class Search(NamedTuple):
    """The state of one frame's search."""

    poses: np.ndarray
    newest: np.ndarray
    """For each face its newest pose, from which `older` leads to the others; or -1."""
    tally: np.ndarray
    usual: np.ndarray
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
        np.zeros(5, np.int64),
        np.zeros(1, USUAL),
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
    usual = search.usual[0]
    for number in range(len(seeds)):
        seed = seeds[number]
        length = SHORTEST_PX * GROWTH**seed.level
        if _explained(search, scene, seed.middle, length):
            continue
        search.tally[SEEDS] += 1
        same_place = max(0.04 * length, 2.0)
        for hit in range(nearest(index, seed.level, signatures[number], same_place, search.hits, search.pending)):
            if search.tally[COUNT] >= len(search.poses) - 1:
                return
            stretch, pose = index.entries[search.hits[hit].entry], search.poses[search.tally[COUNT]]
            pose.face = stretch.face
            pose.zoom = times(seed.axis * stretch.axis.conjugate(), 1 / dot(stretch.axis, stretch.axis))
            scale = size(pose.zoom)
            like_others = abs(scale - usual.scale) < 0.06 and number % 3 != 0
            wanted = usual.scale if like_others else min(max(scale, search.least_scale), search.most_scale)
            pose.zoom = times(pose.zoom, wanted / scale)
            pose.shift = seed.centre - pose.zoom * stretch.centre
            search.tally[4] += 1
            if is_astray(scene, catalogue, pose, stretch.centre):
                continue
            search.tally[WALKED] += 1
            scale_error, edge_error = (0.01, min(0.3 + 2 * usual.roughness, 0.9)) if like_others else (0.05, 0.9)
            grown = grow(scene, catalogue, pose, stretch.middle, length, scale_error, edge_error, search.matrix)
            if grown < LEAST_GROWN or not 0.96 * search.least_scale < size(pose.zoom) < 1.04 * search.most_scale:
                continue
            if _known(search, catalogue, pose, grown):
                continue
            search.tally[GROWN] += 1
            pose.swell, pose.tolerance, pose.state, pose.older = 0.0, 2.8 * edge_error, OPEN, search.newest[pose.face]
            pose.support, pose.rival, pose.grown = 0.0, -99.0, grown
            search.newest[pose.face] = search.tally[COUNT]
            matches = _settle(search, scene, catalogue, pose, np.int64(2), MOST_TOLERANCE_PX)
            if pose.evidence > 0:
                matches = _settle(search, scene, catalogue, pose, np.int64(5), MOST_TOLERANCE_PX)
            if pose.evidence > SURE_EVIDENCE and pose.doubt < (0.025 if pose.roughness < 0.15 else 0.15):
                _vote(search, pose)
                odd = pose.doubt > 0.01 or abs(size(pose.zoom) - usual.scale) > 0.004 or pose.roughness > 0.1
                pose.patience = int(PATIENCE * max(0.8 - pose.coverage, 0.0)) + 4 * odd
                _own(search, scene, catalogue, pose, matches, search.tally[COUNT])
            search.tally[COUNT] += 1


@inner
def _settle(search: Search, scene: Scene, catalogue: Catalogue, pose: np.void, rounds: int, most: float) -> int:
    usual = search.usual[0]
    for _ in range(rounds):
        moved = refine(scene, catalogue, pose, np.int64(2), usual.scale, search.matrix)
        wanted = min(6 * max(pose.roughness, 0.7 * usual.roughness) + moved, max(most, 0.6 * pose.tolerance))
        wanted = max(wanted, pose.tolerance / 3, 0.5)
        settled = moved < 0.03 + 0.1 * pose.roughness and abs(wanted - pose.tolerance) < 0.2 * wanted
        pose.tolerance = wanted
        if settled:
            break
    matches = weigh(scene, catalogue, pose, usual.scale, 0.7 * usual.roughness, search.matched)
    if not search.least_scale <= size(pose.zoom) <= search.most_scale:
        pose.evidence = -1.0
    return matches


@tiny
def _vote(search: Search, pose: np.void) -> None:
    usual, scale, most = search.usual[0], size(pose.zoom), 0.4
    pose.support = weight = pose.coverage**3 / (0.1 + pose.roughness)
    for number in range(search.tally[COUNT] + 1):
        other = search.poses[number]
        if other.support:
            if number < search.tally[COUNT] and abs(size(other.zoom) - scale) < 0.004 + 0.03 * pose.roughness:
                other.support += weight
                pose.support += other.coverage**3 / (0.1 + other.roughness)
            if other.support + other.coverage > most + 0.5:
                usual.scale, usual.roughness, most = size(other.zoom), other.roughness, other.support + other.coverage - 0.5


@tiny
def _explained(search: Search, scene: Scene, middle: int, length: float) -> bool:
    """Whether sure poses own much of a stretch. A pose that fits loosely first lets a few seeds propose rivals."""
    owned, owner = 0, -1
    for place in range(-2, 3):
        point = along(scene, middle, int(place * length / (5 * SPACING_PX)))
        here = scene.edges[scene.edges[point].source].owner
        owned, owner = owned + (here >= 0), here if here >= 0 else owner
    if owned >= 4 and search.poses[owner].patience:
        search.poses[owner].patience -= 1
        return False
    return owned >= 2


@tiny
def _known(search: Search, catalogue: Catalogue, pose: np.void, grown: float) -> bool:
    other = search.newest[pose.face]
    while other >= 0:
        if _apart(catalogue.faces[pose.face], pose, search.poses[other]) < 2.5 and grown < search.poses[other].grown + 0.02:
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
def _own(search: Search, scene: Scene, catalogue: Catalogue, pose: np.void, matches: int, number: int) -> None:
    reach = int(catalogue.faces[pose.face].spacing / SPACING_PX / 2 + 1)
    for match in range(matches):
        for step in range(-reach, reach + 1):
            edge = scene.edges[scene.edges[along(scene, search.matched[match], step)].source]
            if pose.state == CHOSEN:
                edge.taker = number
            elif edge.owner < 0 or search.poses[edge.owner].evidence < pose.evidence:
                edge.owner = number


@entry
def choose(search: Search, scene: Scene, catalogue: Catalogue, least_evidence: float) -> None:
    """Choose the best pose, give it its edges, and go on with what the others have left."""
    usual, spare = search.usual[0], search.tally[COUNT]
    for number in range(search.tally[COUNT]):
        pose = search.poses[number]
        if pose.evidence > least_evidence and usual.scale:
            rounds = np.int64(2 * (abs(size(pose.zoom) - usual.scale) > 0.002))
            _settle(search, scene, catalogue, pose, rounds, MOST_TOLERANCE_PX)
            if 2 * usual.roughness < min(pose.roughness, 0.3):
                search.poses[spare] = pose
                _settle(search, scene, catalogue, search.poses[spare], np.int64(6), 0.5)
                if search.poses[spare].evidence > pose.evidence:
                    search.poses[number] = search.poses[spare]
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
        before, pose.beaten_by = pose.evidence, -1
        matches = _settle(search, scene, catalogue, pose, np.int64(0), MOST_TOLERANCE_PX)
        if pose.beaten_by >= 0 and pose.evidence < before / 2:
            search.poses[pose.beaten_by].rival = max(search.poses[pose.beaten_by].rival, before)
        if pose.evidence < min(rival, before):
            continue
        pose.state = CHOSEN
        _own(search, scene, catalogue, pose, matches, best)
        for _ in range(2):
            refine(scene, catalogue, pose, np.int64(1), usual.scale, search.matrix)
        other = search.newest[pose.face]
        while other >= 0:
            if search.poses[other].state == OPEN and _apart(catalogue.faces[pose.face], pose, search.poses[other]) < 8:
                search.poses[other].state = DROPPED
            other = search.poses[other].older
