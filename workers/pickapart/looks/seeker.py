"""The search by look over one frame: sweep a coarse level, then fit and measure one level finer."""

from functools import cached_property

import cv2
import numpy as np

from pickapart.looks.directions import Directions, find_directions, least_step
from pickapart.looks.fitting import LEAST_PROMISE, SIGHTING, fit, joined, measure, polish
from pickapart.looks.judge import SIGNS, Ground, judge
from pickapart.looks.overlaps import best_of, lie_on
from pickapart.looks.pyramid import Pyramid
from pickapart.looks.sweep import gate_of, new_room, sweep
from pickapart.looks.views import HALO, Views

MOST_HITS = 50_000
GLINT_SHARE = 0.01
"""So much of a frame may be far brighter than its exposure would have it."""


class Seeker:
    def __init__(self, views: Views, pixels: np.ndarray, may_reverse: bool) -> None:
        self._views, self.pyramid, self._may_reverse = views, Pyramid(pixels), may_reverse
        self._directions: dict[int, Directions] = {}
        self._floors: dict[int, float] = {}
        self._room = new_room(MOST_HITS)
        self.is_complete = True
        """False once a frame has had more likely places than there is room for."""

    @cached_property
    def exposure(self) -> float:
        counts = cv2.calcHist([self.pyramid[0][::8, ::8]], [0], None, [256], [0, 256]).cumsum()
        return float(counts.searchsorted((1 - GLINT_SHARE) * counts[-1]) + 1) / 256

    def seek(self, numbers: np.ndarray, gate: np.ndarray) -> np.ndarray:
        """The sightings of the views of these numbers, in no order. `gate` is from `gate_of`."""
        table, found = self._views.table, list[np.ndarray]()
        for level in sorted(set(table["level"][numbers].tolist())):
            own = numbers[table["level"][numbers] == level]
            count = sweep(self._views, own, self._on(level), gate, self._may_reverse, self._room)
            self.is_complete &= count < MOST_HITS
            hits, sightings = self._room.hits[:count], np.zeros(count, SIGHTING)
            sightings["of"], sightings["sign"] = hits["of"], np.sign(hits["agreement"])
            sightings["zoom"] = table["scale"][hits["of"]] * np.exp(1j * hits["angle"])
            sightings["shift"] = hits["at"] * 2**level
            scoring, floor = max(level - 1, 0), self._floor(level)
            fit(self._views, sightings, self.pyramid[scoring], scoring, floor)
            found.append(sightings.compress(sightings["agreement"] >= LEAST_PROMISE))
        return joined(*found)

    def measure(self, sightings: np.ndarray) -> None:
        """Poses from elsewhere, as they lie, under whichever contrast fits."""
        for level in set(self._views.table["level"][sightings["of"]].tolist()):
            measure(self._views, sightings, self.pyramid[max(level - 1, 0)], max(level - 1, 0), self._floor(level))

    def polish(self, sightings: np.ndarray) -> None:
        """Refine their poses down to the frame's own pixels. What was measured stays."""
        coarsest = int(self._views.table["level"][sightings["of"]].max())
        for level in range(max(coarsest - 2, 0), -1, -1):
            polish(self._views, sightings, self.pyramid[level], level, self._floor(coarsest))

    def _floor(self, level: int) -> float:
        if level not in self._floors:
            self._floors[level] = least_step(self.pyramid[level])
        return self._floors[level]

    def _on(self, level: int) -> Directions:
        if level not in self._directions:
            table = self._views.table
            reach = (table["radius"] * table["scale"] * (table["level"] == level)).max() / 2**level + 2 * HALO + 2
            self._directions[level] = find_directions(self.pyramid[level], self._floor(level), reach)
        return self._directions[level]


def warm_looks(views: Views) -> None:
    seeker, sightings = Seeker(views, np.zeros((8, 8), np.uint8), True), np.zeros(1, SIGHTING)
    seeker.seek(np.zeros(1, np.intp), gate_of(np.zeros(0, complex), 1.0, 8, 8))
    sightings["zoom"] = 1
    seeker.measure(sightings)
    seeker.polish(sightings)
    judge(views, sightings, Ground(True, 0.0, 1.0, np.zeros(0)), np.zeros(len(SIGNS)))
    best_of(views, sightings, np.zeros(1, bool), 0.0)
    lie_on(views, sightings, np.zeros(0, complex))
