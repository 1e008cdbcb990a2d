"""The search by outline over one frame: stretches and sightings propose poses, and the best take their edges."""

import time
from typing import NamedTuple

import numpy as np

from pickapart.config.matching import MatchSettings
from pickapart.matching.catalogue import Catalogue
from pickapart.matching.choice import choose
from pickapart.matching.confidence import least_evidence
from pickapart.matching.index import Index
from pickapart.matching.poses import CHOSEN
from pickapart.matching.scene import build_scene
from pickapart.matching.search import SURE_EVIDENCE, new_search, offer, poses_of, propose
from pickapart.matching.stretches import lay_stretches, length_of
from pickapart.records.outlines import Outlines

SEEDS_A_LENGTH = 3
LEAST_SEED_STEP_PX = 7.0
"""A stretch of the scene starts every third of its length, but no more often than this."""
GLINTS_STEP_PX = 17.0
"""The same for parts of many greys on a plain belt: their outlines show well, and most short stretches are glints."""
MOST_WORK = 500_000
"""Look-ups and grown poses in a frame, which take a few seconds. A heap of sixty parts needs 5,000."""
WORK_BETWEEN_CLOCKS = 150
"""About a third of a millisecond."""


class Taught(NamedTuple):
    catalogue: Catalogue
    stretches: Index
    plan: np.ndarray
    """A row of level, length and step for each level of stretches, longest first."""


def plan_of(levels: list[int]) -> np.ndarray:
    lengths = np.array([length_of(level) for level in levels])
    return np.column_stack([levels, lengths, np.maximum(lengths / SEEDS_A_LENGTH, LEAST_SEED_STEP_PX)])[::-1].copy()


class OutlineSearch:
    def __init__(self, taught: Taught, outlines: Outlines, settings: MatchSettings, deadline: float | None) -> None:
        self._taught, self._deadline, self._least_evidence = taught, deadline, least_evidence(settings.min_confidence)
        self._has_glints = outlines.layered and not outlines.patterned
        self.scene = build_scene(outlines)
        self._search = new_search(taught.catalogue, self.scene, settings.scale_range)
        self.is_finished = True
        """Whether every seed has been tried."""

    @property
    def poses(self) -> np.ndarray:
        return poses_of(self._search)

    @property
    def chosen(self) -> np.ndarray:
        return (self.poses["state"] == CHOSEN).nonzero()[0]

    @property
    def is_snug(self) -> bool:
        """Whether the frame's parts fit their models so closely that their outlines leave no doubt."""
        return bool(self._search.usual["snug"][0])

    def try_poses(self, faces: np.ndarray, zooms: np.ndarray, shifts: np.ndarray) -> None:
        offer(self._search, self.scene, self._taught.catalogue, faces, zooms.copy(), shifts.copy())

    def choose(self) -> None:
        """It may be called again, for the poses that have been tried since."""
        choose(self._search, self.scene, self._taught.catalogue, self._least_evidence)

    def loose_points(self) -> np.ndarray:
        """Those that no chosen pose with ample evidence has taken, once each."""
        edges, is_sure = self.scene.edges, np.append(self.poses["evidence"] > SURE_EVIDENCE, False)
        return self.scene.points[~is_sure[edges["taker"]] & (edges["source"] == np.arange(len(edges)))]

    def try_stretches(self) -> None:
        catalogue, index, plan = self._taught
        seeds = lay_stretches(self.scene.curves, np.maximum(plan, (0, 0, GLINTS_STEP_PX)) if self._has_glints else plan)
        work = WORK_BETWEEN_CLOCKS if self._deadline else MOST_WORK
        for _ in range(MOST_WORK // work):
            seeds = seeds[propose(self._search, self.scene, catalogue, index, seeds, work) :]
            if not len(seeds) or (self._deadline and time.perf_counter() > self._deadline):
                break
        self.is_finished = not len(seeds)
