"""One frame's way from edges and pixels to finds. Two searches propose, and each find is the best account of its place.

1. Models with marks are sought by their look, and so are plain ones where edges abound.
2. A sure sighting of a part that is no crisp silhouette takes the edges on it. Stretches of the rest propose poses.
   These and the other sightings are fitted to the outlines, and take their edges.
3. Plain models are sought by their look among the edges that are left, unless the outlines leave no doubt.
4. Where finds of both kinds claim one place, the one that looks more like its model stays.
5. Print and colour settle which of the ways to fill an outline each find is.
"""

import numpy as np

from pickapart.config.matching import MatchSettings
from pickapart.looks.fitting import SIGHTING, joined
from pickapart.looks.overlaps import best_of, lie_on
from pickapart.matching.confidence import Crowding, confidences_of, signs_of
from pickapart.matching.library import Library
from pickapart.matching.outline_search import OutlineSearch
from pickapart.matching.poses import OPEN
from pickapart.matching.scene import SPACING_PX
from pickapart.matching.search import SAME_POSE_PX, SNUG_PX, SURE_EVIDENCE
from pickapart.matching.sighting import POINT_SPACING_PX, SURE_CHANCE, Lookout
from pickapart.matching.unknown import find_holes
from pickapart.records.outlines import Outlines

LEAST_CHANCE = 0.02
"""A sighting with less is no rival, and is not reported whatever the least confidence."""
LEAST_LOOSE_POINTS = 20
"""Fewer unexplained edge points are no flawed part."""
NEAR_MISS_COVERAGE = 0.55
OFFER_MARGIN = 0.06
"""The look cannot settle a smaller lead than this in the score, so the outlines of both rivals are tried."""
OUTLINE_BONUS = 0.03
"""Added to the score of a pose that was fitted to its outline, which is the more exact, and not to its look."""


class Hunt:
    def __init__(
        self,
        library: Library,
        settings: MatchSettings,
        outlines: Outlines,
        lookout: Lookout,
        deadline: float | None,
        forgiving: bool,
    ) -> None:
        """A `forgiving` hunt also keeps what looks like a model but is too far off to be a sound part."""
        self._library, self._settings, self._outlines, self.lookout = library, settings, outlines, lookout
        self._views, sightings = library.views, lookout.early
        rest = lookout.rest_of(outlines)
        self.search = search = OutlineSearch(library.taught, rest, settings, deadline)
        self._searched = len(rest.points)
        self._offer(lookout.unsettled)
        search.try_stretches()
        search.choose()
        forgiving = forgiving and (len(sightings) > 0 or len(search.loose_points()) > LEAST_LOOSE_POINTS)
        if len(lookout.later) and (outlines.layered or not search.is_snug):
            later = lookout.seek(lookout.later, self._unexplained_points(), SPACING_PX)
            if self._offer(later):
                search.choose()
            sightings = joined(sightings, later)
        if forgiving:
            sightings = joined(sightings, self._near_misses())
            sightings = sightings.take(np.argsort(-sightings["score"], kind="stable"))
        if len(sightings) and not outlines.layered:
            sightings = sightings.compress(
                ~self._are_holes(sightings) & (forgiving | ~self._are_look_alikes(sightings))
            )
        self.is_finished = search.is_finished and lookout.is_finished
        self.finds = self._merge(sightings if forgiving else sightings.compress(sightings["chance"] > LEAST_CHANCE))
        """Sightings. The `pose` of one that was found by its outline is its number in `search.poses`; else -1."""
        if library.families and len(self.finds):
            self._settle_kin()

    def outline_signs(self, finds: np.ndarray) -> np.ndarray:
        outlines = self._outlines
        lengths = len(outlines.points) * POINT_SPACING_PX, self._searched * POINT_SPACING_PX
        crowding = Crowding(outlines.layered, self.lookout.clutter, *lengths)
        return signs_of(self.search.poses, finds, self._library.faces, crowding)

    def _offer(self, sightings: np.ndarray) -> bool:
        if len(sightings):
            sightings = sightings.compress(self._library.is_outlined[self._views.table["model"][sightings["of"]]])
            sightings = sightings.compress(best_of(self._views, sightings, np.ones(len(sightings), bool), OFFER_MARGIN))
            self.search.try_poses(self._library.face_of_view[sightings["of"]], sightings["zoom"], sightings["shift"])
        return len(sightings) > 0

    def _are_holes(self, sightings: np.ndarray) -> np.ndarray:
        """Among silhouettes, a plain shape of bare belt with matter all round it is a hole in something else."""
        holes, faces = np.zeros(len(sightings), bool), self._library.face_of_view[sightings["of"]]
        find_holes(self.search.scene, self._library.taught.catalogue, faces, sightings, holes)
        return holes & self._views.table["is_plain"][sightings["of"]]

    def _are_look_alikes(self, sightings: np.ndarray) -> np.ndarray:
        """Among silhouettes, an outline that fits exactly and yet was not chosen lacks a piece of the model."""
        poses, faces = self.search.poses, self._library.face_of_view[sightings["of"]]
        poses = poses.compress(_are_near_misses(poses) & (poses["roughness"] < SNUG_PX))
        is_there = np.abs(sightings["shift"][:, None] - poses["shift"]) < SAME_POSE_PX
        return (is_there & (faces[:, None] == poses["face"])).any(axis=1)

    def _near_misses(self) -> np.ndarray:
        """Those whose edges no other pose has taken."""
        poses = self.search.poses
        if len(misses := self._as_sightings(np.flatnonzero(_are_near_misses(poses) & (poses["beaten_by"] < 0)))):
            self.lookout.measure(misses)
            misses["pose"], misses["chance"] = -1, 0
        return misses

    def _as_sightings(self, numbers: np.ndarray) -> np.ndarray:
        poses, finds = self.search.poses.take(numbers), np.zeros(len(numbers), SIGHTING)
        finds["of"], finds["pose"] = self._library.view_of(poses["face"], np.abs(poses["zoom"])), numbers
        finds["zoom"], finds["shift"] = poses["zoom"], poses["shift"]
        return finds

    def _unexplained_points(self) -> np.ndarray:
        """The edge points that are not on a likely part, nor beside one as its shadow is."""
        points, chosen = self.search.loose_points(), self.search.chosen
        likely = chosen[self.search.poses["evidence"][chosen] > SURE_EVIDENCE]
        return points[~lie_on(self._views, self._as_sightings(likely), points)] if len(points) else points

    def _merge(self, sightings: np.ndarray) -> np.ndarray:
        finds = self._as_sightings(self.search.chosen)
        poses = self.search.poses.take(finds["pose"])
        is_plain = self._views.table["is_plain"][finds["of"]]
        is_looked_at = (
            len(sightings) or self._outlines.layered or not (is_plain.all() and self._settings.reversed_contrast)
        )
        if is_looked_at:
            self.lookout.measure(finds)
        chances = confidences_of(self.outline_signs(finds), self._library.weights.outline)
        if not is_looked_at and not self.search.is_snug and (chances < SURE_CHANCE).any():
            self.lookout.measure(finds)
        # A silhouette that fits exactly, but for a piece, is a look-alike, however alike it looks.
        is_exact = is_plain & (poses["roughness"] < SNUG_PX)
        is_settled = is_exact & (not self._outlines.layered)
        finds["chance"] = np.where(is_settled, chances, np.maximum(finds["chance"], chances))
        finds["coverage"] = poses["coverage"]
        if not is_looked_at:
            return finds
        is_exact &= finds["chance"] > SURE_CHANCE
        ranks = np.concatenate([finds["score"] + OUTLINE_BONUS + is_exact, sightings["score"]])
        finds = joined(finds, sightings)
        ranks -= 2 * (finds["chance"] < self._settings.min_confidence)
        finds = finds.take(np.argsort(-ranks, kind="stable"))
        finds = finds.compress((finds["sign"] > 0) | self._settings.reversed_contrast)
        finds = finds.compress(best_of(self._views, finds, finds["pose"] >= 0, 0.0))
        self._polish(finds, (finds["pose"] < 0) & (finds["chance"] >= self._settings.min_confidence))
        return finds

    def _polish(self, finds: np.ndarray, wanted: np.ndarray) -> None:
        if len(rough := finds.compress(wanted)):
            self.lookout.seeker.polish(rough)
            finds[wanted] = rough

    def _settle_kin(self) -> None:
        library, finds, table = self._library, self.finds, self._views.table
        models, flipped = table["model"][finds["of"]], table["flipped"][finds["of"]]
        is_moved = np.zeros(len(finds), bool)
        for number, (zoom, shift, chance) in enumerate(finds[["zoom", "shift", "chance"]].tolist()):
            model = int(models[number])
            if model in library.families and chance >= self._settings.min_confidence:
                pyramid = self.lookout.seeker.pyramid
                frame = self.lookout.frame if library.palette.is_needed else pyramid[0]
                verdict = library.families[model].judge(model, zoom, shift, flipped[number], pyramid, frame)
                is_moved[number] = verdict.model != model or verdict.turn != 1
                models[number], finds["zoom"][number] = verdict.model, zoom * verdict.turn
                finds["chance"][number] = min(chance, 1 / (1 + verdict.odds_against))
        if is_moved.any():
            flipped &= ~np.array([library.shapes[model].mirrored for model in models.tolist()])
            finds["of"] = library.view_of(library.face_of(models, flipped), np.abs(finds["zoom"]))
            moved = finds[is_moved]
            self.lookout.seeker.measure(moved)
            finds["sign"][is_moved] = moved["sign"]
            self._polish(finds, is_moved)


def _are_near_misses(poses: np.ndarray) -> np.ndarray:
    """Which were not chosen, though much of their outline shows."""
    return (poses["state"] == OPEN) & (poses["coverage"] > NEAR_MISS_COVERAGE)
