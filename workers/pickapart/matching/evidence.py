"""How much a pose's matches say for it, beyond what chance gives, and how much the frame says against it."""

import math

import numpy as np

from pickapart.matching.catalogue import Catalogue
from pickapart.matching.compiled import cross, dot, inner, size, times, tiny, unit
from pickapart.matching.fitting import is_faded, meet
from pickapart.matching.scene import Scene, along, is_set

CHANCE_PX = 4.0
"""An edge that matches by chance lies anywhere within about this distance."""
LEAST_ROUGHNESS_PX = 0.06
FACTS_A_RADIAN = 1.5
FACTS_A_OUTLINE = 12.0
FACTS_A_RUN = 1.5
POSE_FACTS = 4.0
FULL_RUN_PX = 14.0
BARE_COST = 0.5
SLIP_COST = 3.0
RUN_GAP = 2
"""A run of matches goes on across so many samples that do not match."""
TAKEN = 1
"""The `mark` of an edge that a reported part has taken."""


@inner
def weigh(scene: Scene, catalogue: Catalogue, pose: np.void, scale: float, least_roughness: float, matched: np.ndarray) -> int:
    """Set the pose's evidence, coverage and roughness, and list the edges that it matches. Returns how many."""
    face, turn = catalogue.faces[pose.face], unit(pose.zoom)
    spacing = face.spacing * size(pose.zoom)
    count = faded = shown = bare = slips = run = missed = last = run_start = 0
    bends = runs = residuals = weights = 0.0
    for place in range(face.first, face.first + face.count):
        sample = catalogue.samples[place]
        normal = turn * sample.normal
        at = pose.shift + pose.zoom * sample.at + times(normal, pose.swell)
        point, gap = meet(scene, at, normal)
        tolerance = pose.tolerance + 2 * sample.bend
        met = point >= 0 and abs(gap) < tolerance
        shown += met
        taker = scene.edges[scene.edges[point].source].taker if met else -1
        if taker >= 0:
            pose.beaten_by = taker
        if met and taker < 0:
            faded += is_faded(scene, scene.points[point], normal, sample.inset)
            if not run:
                run_start = place
                if place > sample.first + RUN_GAP:
                    slips += _slips(scene, point, -1)
            matched[count], last = point, point
            count, run, missed = count + 1, run + 1, 0
            bends += sample.bend
            weight = 1 / (1 + 100 * sample.bend**2)
            residuals, weights = residuals + weight * abs(gap), weights + weight
        else:
            missed += 1
            if not met and (point < 0 or gap < -1 or gap > 3):
                bare += is_set(scene.belt, at - times(normal, sample.inset)) or (
                    point >= 0
                    and -3 < gap < -1 - tolerance
                    and is_set(scene.belt, scene.points[point] + times(normal, 3.0))
                )
        if run and (missed > RUN_GAP or place == sample.first + sample.count - 1):
            runs += min(run * spacing / FULL_RUN_PX, 1.0) ** 2
            if missed > RUN_GAP:
                slips += _slips(scene, last, 1)
            run = 0
    hollow = 0
    for place in range(face.first_inner, face.first_inner + face.inner_count):
        hollow += is_set(scene.belt, pose.shift + pose.zoom * catalogue.inner[place])
    trust = max(1 - faded / (0.1 * count + 1), 0.1)
    bare, hollow = bare * trust, hollow * trust
    pose.coverage, pose.roughness = shown / face.count, residuals / max(weights, 1e-9)
    facts = FACTS_A_RADIAN * 10 * math.log1p(bends / 10) + FACTS_A_RUN * runs + FACTS_A_OUTLINE * count / face.count - POSE_FACTS
    surprise = math.log(CHANCE_PX / math.hypot(pose.roughness, max(least_roughness, LEAST_ROUGHNESS_PX)))
    pose.evidence = facts * surprise - BARE_COST * surprise * (bare + hollow) - SLIP_COST * slips
    pose.doubt = (bare + hollow + 2 * slips) / max(shown, 1)
    pose.evidence -= 3.0 * face.flipped + min((pose.swell / 0.5) ** 2 / 2, 4.0)
    if scale:
        pose.evidence -= min(((size(pose.zoom) / scale - 1) / (0.003 + 0.04 * pose.roughness)) ** 2 / 2, 10.0)
    d = pose.debug
    d[0], d[1], d[2], d[3], d[4], d[5], d[6], d[7] = (
        count / face.count,
        count * spacing,
        bends,
        runs,
        bare,
        hollow,
        slips,
        pose.roughness,
    )
    return count


@tiny
def _slips(scene: Scene, point: int, way: int) -> bool:
    """Whether the scene's edge runs smoothly on where the model leaves it. An edge that is covered ends or turns."""
    beyond = along(scene, point, 5 * way)
    if size(scene.points[beyond] - scene.points[point]) < 7:
        return False
    before = scene.edges[along(scene, point, -way)].normal
    for step in range(1, 6):
        if way * cross(before, scene.edges[along(scene, point, step * way)].normal) < -0.25:
            return False
    return dot(before, before) > 0
