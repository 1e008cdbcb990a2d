"""Propose poses from the scene's stretches, longest first, and keep those that hold up."""

import math
from typing import NamedTuple

import numpy as np

from pickapart.geometry.vectors import Record, dot, size, times
from pickapart.kernels.lean import entry, inner, tiny
from pickapart.matching.catalogue import Catalogue
from pickapart.matching.evidence import weigh
from pickapart.matching.fitting import ROUGH_EDGE_PX, grow, is_astray, refine
from pickapart.matching.index import Index, Lookup, look_up, new_lookup
from pickapart.matching.poses import CHOSEN, OPEN, POSE, USUAL, distance_between, scale_spread
from pickapart.matching.scene import SPACING_PX, Scene, along
from pickapart.matching.stretches import SIGNATURE, sign

LEAST_GROWN = 0.1
RIVAL_SHARE = 0.6
"""A pose that meets less of its outline, or less than this share of what its rival did, is not worth refining."""
OFFERED_GROWN = 0.5
"""What a pose from elsewhere is taken to have met."""
SCALE_SLACK = 0.015
"""A part at the very end of the scale range may be measured this much beyond it."""
ROUGH_SCALE = 0.05
"""How far off the scale from one stretch may be."""
LEAST_TOLERANCE_PX, MOST_TOLERANCE_PX = 0.5, 3.2
BENT_TOLERANCE_PX = 1.3
"""The least tolerance until the frame's parts are known to be snug."""
TOLERANCE_PER_ROUGHNESS = 6.0
SNUG_PX = 0.12
"""The roughness of a part that is made as its model was."""
SURE_EVIDENCE = 45.0
SNUG_DOUBT, LOOSE_DOUBT, WHOLE_COVERAGE = 0.025, 0.15, 0.8
"""A pose with that evidence is sure if it has no more doubt than its fit allows, or if most of its outline shows."""
PATIENCE_PER_HIDDEN, ODD_PATIENCE = 50, 4
"""How many seeds on a sure pose's edges still propose rivals: for its hidden share, and if anything about it is odd."""
LEAST_SUPPORT = 0.4
"""The vote that makes a scale the frame's usual one: that of a snug part of which two fifths show."""
SNUG_SUPPORT = 2.0
"""The vote that it takes to believe that all the frame's parts are snug."""
SAME_POSE_PX = 2.5
SHORT_SEED_PX = 100.0
"""A longer stretch is always worth its look-up."""

LEAST_DISTRICT_PX = 32.0
"""Poses are filed by squares of their face's radius, or of this. Those that matter to one lie within half of that."""

COMPARISON_WORK = 0.004
"""Of comparing two poses, where looking up a seed or growing a pose is 1."""

TALLY = np.dtype([("poses", "i8"), ("work", "f8")])
"""What is done so far."""


class Search(NamedTuple):
    """The state of one frame's search, and room for its steps."""

    poses: np.ndarray
    newest: np.ndarray
    """The newest pose of each slot of `slot_of`, from which `older` leads to the others; or -1."""
    tally: np.ndarray
    usual: np.ndarray
    signature: np.ndarray
    lookup: Lookup
    matches: np.ndarray
    least_scale: float
    most_scale: float


def new_search(catalogue: Catalogue, scene: Scene, scale_range: tuple[float, float]) -> Search:
    most_poses = len(scene.points) // 2 + 500
    return Search(
        poses=np.empty(most_poses, POSE),
        newest=np.full(1 << most_poses.bit_length(), -1, np.int32),
        tally=np.zeros(1, TALLY),
        usual=np.zeros(1, USUAL),
        signature=np.empty(1, SIGNATURE),
        lookup=new_lookup(len(catalogue.faces)),
        matches=np.empty(catalogue.most_samples, np.int32),
        least_scale=scale_range[0] * (1 - SCALE_SLACK),
        most_scale=scale_range[1] * (1 + SCALE_SLACK),
    )


def poses_of(search: Search) -> np.ndarray:
    return search.poses[: search.tally["poses"][0]]


@entry
def propose(search: Search, scene: Scene, catalogue: Catalogue, index: Index, seeds: np.ndarray, work: int) -> int:
    """Try the poses that each seed proposes, unless a sure pose explains the seed already.

    Returns how many seeds are done, which is not all once about `work` is spent or there is no room for more poses.
    """
    tally, usual, signature = search.tally[0], search.usual[0], search.signature[0]
    stop = tally.work + work
    for number in range(len(seeds)):
        if tally.work > stop or tally.poses + len(search.lookup.hits) >= len(search.poses):
            return number
        seed = seeds[number]
        # Where a longer stretch had room and has had its chance, short ones need only tile the edge, end to end.
        spare = seed.length < min(scene.edges[seed.middle].room, SHORT_SEED_PX) and not seed.is_tile
        least_grown = np.inf if spare else _bar_for(search, scene, seed)
        if least_grown > 1:
            continue
        bend = sign(scene.points, scene.curves, seed, signature)
        if not bend:
            continue
        tally.work += 1
        for hit in range(look_up(index, seed, signature, bend, search.lookup)):
            stretch, pose = search.lookup.hits[hit], search.poses[tally.poses]
            zoom = times(signature.axis * stretch.axis.conjugate(), 1 / dot(stretch.axis, stretch.axis))
            # To take the part to be like the frame's others carries a pose much further.
            like_others = abs(size(zoom) - usual.scale) < ROUGH_SCALE
            scale = usual.scale if like_others else min(max(size(zoom), search.least_scale), search.most_scale)
            pose.face, pose.zoom = stretch.face, times(zoom, scale / size(zoom))
            pose.shift, pose.grown = signature.centre - pose.zoom * stretch.centre, 0.0
            if is_astray(scene, catalogue, pose, stretch.centre, seed.length) or _is_known(search, catalogue, pose):
                continue
            tally.work += 1
            edge_error = min(0.3 + 2 * usual.roughness, ROUGH_EDGE_PX) if like_others else ROUGH_EDGE_PX
            errors = 0.01 if like_others else ROUGH_SCALE, edge_error
            grow(scene, catalogue, pose, stretch.middle, seed.length, errors)
            in_range = search.least_scale - ROUGH_SCALE < size(pose.zoom) < search.most_scale + ROUGH_SCALE
            if pose.grown >= least_grown and in_range and not _is_known(search, catalogue, pose):
                pose.tolerance = 2.8 * edge_error
                _admit(search, scene, catalogue, pose)
    return len(seeds)


@entry
def offer(
    search: Search, scene: Scene, catalogue: Catalogue, faces: np.ndarray, zooms: np.ndarray, shifts: np.ndarray
) -> None:
    """Try poses from elsewhere, which are good to a pixel or two, while there is room for them."""
    for number in range(len(faces)):
        if search.tally[0].poses + len(search.lookup.hits) < len(search.poses):
            pose = search.poses[search.tally[0].poses]
            pose.face, pose.zoom, pose.shift, pose.grown = faces[number], zooms[number], shifts[number], OFFERED_GROWN
            if not _is_known(search, catalogue, pose):
                pose.tolerance = MOST_TOLERANCE_PX
                _admit(search, scene, catalogue, pose)


@inner
def _admit(search: Search, scene: Scene, catalogue: Catalogue, pose: Record) -> None:
    """Refine and weigh a new pose and, if it is sure, let it explain its edges."""
    number = search.tally[0].poses
    pose.swell, pose.support, pose.rival, pose.state, pose.beaten_by = 0.0, 0.0, -np.inf, OPEN, -1
    settle(search, scene, catalogue, pose, np.int64(5), MOST_TOLERANCE_PX)
    slot = slot_of(search, catalogue, pose, 0)
    pose.older, search.newest[slot] = search.newest[slot], number
    most_doubt = SNUG_DOUBT if pose.roughness < SNUG_PX else LOOSE_DOUBT
    if pose.evidence > SURE_EVIDENCE and (pose.doubt < most_doubt or pose.coverage > WHOLE_COVERAGE):
        _vote(search, number)
        odd = pose.doubt > SNUG_DOUBT / 2 or pose.roughness > SNUG_PX
        pose.patience = int(PATIENCE_PER_HIDDEN * max(WHOLE_COVERAGE - pose.coverage, 0.0)) + ODD_PATIENCE * odd
        claim(search, scene, catalogue, number)
    search.tally[0].poses += 1


@inner
def settle(
    search: Search, scene: Scene, catalogue: Catalogue, pose: Record, rounds: np.int64, tolerance: float
) -> None:
    """Refine a pose until it stops moving, its tolerance following its residuals but tending to at most `tolerance`.

    Then weigh it, which fills `search.matches`.
    """
    usual = search.usual[0]
    least = LEAST_TOLERANCE_PX if usual.snug else BENT_TOLERANCE_PX
    for _ in range(rounds):
        moved = refine(scene, catalogue, pose, np.int64(3), usual)
        wanted = TOLERANCE_PER_ROUGHNESS * max(pose.roughness, 0.7 * usual.roughness) + moved
        wanted = max(min(wanted, max(tolerance, 0.6 * pose.tolerance)), pose.tolerance / 3, least)
        is_settled = moved < 0.03 + 0.15 * pose.roughness and abs(wanted - pose.tolerance) < 0.3 * wanted
        pose.tolerance = wanted
        if is_settled:
            break
    weigh(scene, catalogue, pose, usual, search.matches)
    if not search.least_scale <= size(pose.zoom) <= search.most_scale:
        pose.evidence = -np.inf


@inner
def claim(search: Search, scene: Scene, catalogue: Catalogue, number: int) -> None:
    """Mark the edges in `search.matches` as taken by a chosen pose, or as owned by a sure one."""
    pose = search.poses[number]
    face = catalogue.faces[pose.face]
    reach = int(face.spacing / SPACING_PX / 2 + 1)
    for place in range(face.count):
        for step in range(-reach, reach + 1 if search.matches[place] >= 0 else -reach):
            edge = scene.edges[scene.edges[along(scene, search.matches[place], step)].source]
            if pose.state == CHOSEN:
                edge.taker = number
            elif edge.owner < 0 or search.poses[edge.owner].evidence < pose.evidence:
                edge.owner = number


@tiny
def _vote(search: Search, newest: int) -> None:
    """Count a sure pose's vote for its scale. The scale with most support is the usual one."""
    usual, pose = search.usual[0], search.poses[newest]
    pose.support, best, roughness, weights = _weight(pose), LEAST_SUPPORT, 0.0, 0.0
    for number in range(newest + 1):
        other = search.poses[number]
        if not other.support:
            continue
        apart = abs(size(other.zoom) - size(pose.zoom)) if number < newest else 1.0
        other.support += _weight(pose) * (apart < scale_spread(pose))
        pose.support += _weight(other) * (apart < scale_spread(other))
        roughness, weights = roughness + _weight(other) * other.roughness, weights + _weight(other)
        if other.support + _weight(other) > best:
            best, usual.scale, usual.support = other.support + _weight(other), size(other.zoom), other.support
    usual.roughness = roughness / weights if usual.scale else 0.0
    usual.snug = usual.support > SNUG_SUPPORT and usual.roughness < SNUG_PX


@tiny
def _weight(pose: Record) -> float:
    """A look-alike fits loosely, so snug poses count for far more."""
    return pose.coverage**3 * SNUG_PX / (0.1 + pose.roughness) ** 2


@tiny
def _bar_for(search: Search, scene: Scene, seed: Record) -> float:
    """How much a seed's poses must grow: infinite if sure poses own much of it and have no patience left for rivals."""
    owned, owner = 0, -1
    for place in range(-2, 3):
        point = along(scene, seed.middle, int(place * seed.span / 5))
        here = scene.edges[scene.edges[point].source].owner
        owned, owner = owned + (here >= 0), here if here >= 0 else owner
    if owned >= 4 and search.poses[owner].patience:
        search.poses[owner].patience -= 1
        return max(RIVAL_SHARE * search.poses[owner].grown, LEAST_GROWN)
    return np.inf if owned >= 2 else LEAST_GROWN


@inner
def _is_known(search: Search, catalogue: Catalogue, pose: Record) -> bool:
    """Whether a pose that met as much is in the same place or, for one yet to be grown, a plain part is near."""
    face = catalogue.faces[pose.face]
    for corner in range(4):
        number = search.newest[slot_of(search, catalogue, pose, corner)]
        while number >= 0:
            other = search.poses[number]
            search.tally[0].work += COMPARISON_WORK
            if pose.grown:
                reach = SAME_POSE_PX * (pose.grown < other.grown + 0.02)
            else:
                reach = ROUGH_SCALE * face.radius * (other.evidence > SURE_EVIDENCE / 2 and other.coverage > 0.6)
            if reach and other.face == pose.face and distance_between(face, pose, other) < reach:
                return True
            number = other.older
    return False


@tiny
def slot_of(search: Search, catalogue: Catalogue, pose: Record, corner: int) -> int:
    """Where poses of this face are filed: 0 for its own square, and 1 to 3 for the others round its nearest corner.

    Other faces and squares may share a slot.
    """
    at = times(pose.shift, 2 / max(catalogue.faces[pose.face].radius, LEAST_DISTRICT_PX))  # in half squares
    across, down = math.floor(at.real), math.floor(at.imag)
    column = (across >> 1) + (corner & 1) * (2 * (across & 1) - 1)
    row = (down >> 1) + (corner >> 1) * (2 * (down & 1) - 1)
    return (column + 97 * row + 1009 * pose.face) & (len(search.newest) - 1)  # primes, which spread them
