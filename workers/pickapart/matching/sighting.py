"""The search by look over one frame, whose pixels are read only if it is needed."""

import math
import time
from collections.abc import Callable
from functools import cached_property

import numpy as np

from pickapart.config.matching import MatchSettings
from pickapart.images.levels import as_plain_bytes
from pickapart.looks.fitting import SIGHTING
from pickapart.looks.judge import Ground, imitations_among, judge
from pickapart.looks.overlaps import best_of, lie_on
from pickapart.looks.seeker import Seeker
from pickapart.looks.sweep import LEAST_GIRTH_SHARE, SAME_PLACE, gate_of
from pickapart.matching.library import Library
from pickapart.records.outlines import Outlines
from pickapart.segmentation.parts.chains import keep_points

Pixels = Callable[[], np.ndarray]
"""Gives the whole frame. Most frames of plain parts are settled by their outlines, and never call it."""

SURE_CHANCE, SURE_SCORE = 0.8, 0.7
POINTS_A_VIEW = 1200
"""Looking up the stretches of so many edge points takes about as long as the sweep of one view."""
POINT_SPACING_PX = 1.6
"""Between the points of `Outlines`, on average."""


class Lookout:
    def __init__(
        self, library: Library, settings: MatchSettings, outlines: Outlines, pixels: Pixels, deadline: float | None
    ) -> None:
        self._library, self._settings, self._outlines = library, settings, outlines
        self._pixels, self._deadline = pixels, deadline
        self.is_finished, self._imitations = True, np.zeros(0)
        self.clutter = math.sqrt(len(outlines.points) / (outlines.region[2] * outlines.region[3]))
        plain = library.plain_views
        is_cluttered = outlines.layered and len(outlines.points) > POINTS_A_VIEW * len(plain)
        first = np.arange(len(library.views.table)) if is_cluttered else library.marked_views
        self.later = plain[:0] if is_cluttered else plain
        """The views that are to be sought once the outlines have had their turn."""
        self.early = self.seek(first, outlines.points.view("c8").ravel(), POINT_SPACING_PX)
        """The sightings of the others."""
        self.sure = self._settled = self.unsettled = self.early
        if len(self.early):
            table, early = library.views.table, self.early
            is_sure = best_of(library.views, early, np.zeros(len(early), bool), 0.0)
            is_sure &= (early["chance"] > SURE_CHANCE) & (early["score"] > SURE_SCORE)
            self.sure = early.compress(is_sure)
            self._settled = early.compress(is_sure & library.has_play[table["model"][early["of"]]])
            gaps = np.abs(early["shift"][:, None] - self._settled["shift"])
            self.unsettled = early.compress((gaps > SAME_PLACE * table["radius"][self._settled["of"]]).all(axis=1))

    def rest_of(self, outlines: Outlines) -> Outlines:
        """Without the edges of the parts that their look has settled."""
        if not len(self._settled):
            return outlines
        return keep_points(outlines, ~lie_on(self._library.views, self._settled, outlines.points.view("c8").ravel()))

    @cached_property
    def frame(self) -> np.ndarray:
        x, y, width, height = self._outlines.region
        return self._pixels()[y : y + height, x : x + width]

    @cached_property
    def seeker(self) -> Seeker:
        grey = as_plain_bytes(self._library.palette.grey(self.frame))
        return Seeker(self._library.views, grey, self._settings.reversed_contrast)

    def seek(self, numbers: np.ndarray, points: np.ndarray, spacing_px: float) -> np.ndarray:
        """The sightings of these views near the complex edge points, best first."""
        if len(numbers):
            table = self._library.views.table
            numbers = numbers[
                LEAST_GIRTH_SHARE * (table["girth"] * table["scale"])[numbers] <= len(points) * spacing_px
            ]
        if len(numbers) and self._deadline and time.perf_counter() > self._deadline:
            self.is_finished = False
        if not len(numbers) or not self.is_finished:
            return np.zeros(0, SIGHTING)
        sightings = self.seeker.seek(numbers, gate_of(points, spacing_px, *self._outlines.region[2:]))
        self.is_finished &= self.seeker.is_complete
        self._imitations = np.sort(np.concatenate([self._imitations, imitations_among(sightings)]))
        self.judge(sightings)
        sightings["pose"] = -1
        return sightings.take(np.argsort(-sightings["score"], kind="stable")[: sightings["is_sighted"].sum()])

    def measure(self, finds: np.ndarray) -> None:
        """Give poses from the outlines their score, and the chance that their look alone would have."""
        self.seeker.measure(finds)
        self.judge(finds)

    def judge(self, sightings: np.ndarray) -> np.ndarray:
        """Give them their score and their chance. Returns their signs."""
        ground = Ground(not self._outlines.layered, self.clutter, self.seeker.exposure, self._imitations)
        return judge(self._library.views, sightings, ground, self._library.weights.look)
