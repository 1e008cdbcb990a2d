"""`simulated:belt` and `simulated:microscope`: drawn frames, the same for a sequence number in every run."""

import itertools
import threading
from collections.abc import Iterator
from datetime import UTC, datetime

import numpy as np

from pickapart.capture.sender import Pace
from pickapart.capture.source import LiveSource
from pickapart.config.feed import Feed
from pickapart.config.spelling import suggest
from pickapart.records.errors import UsageError
from pickapart.records.frame import Frame
from pickapart.records.picture import Picture
from pickapart.simulation.belt import Belt, Mix, Scene, catalogue
from pickapart.simulation.microscope import Micrograph, micrograph

BELT, MICROSCOPE = "simulated:belt", "simulated:microscope"
RATES = {BELT: 15.0, MICROSCOPE: 1.0}
"""Frames a second, unless the feed has a `rate`."""
BELT_SPEED_PX = 12.0


def belt_scenes(first: int = 0) -> Iterator[Scene]:
    """The belt carries the parts of `simulation.belt.catalogue()`, and some scrap."""
    return Belt(catalogue(), mix=Mix(scrap=1), speed_px=BELT_SPEED_PX, travel_px=first * BELT_SPEED_PX, frames=first)


def microscope_field(sequence: int) -> Micrograph:
    return micrograph(sequence)


class SimulatedSource(LiveSource):
    def __init__(self, feed: Feed) -> None:
        if feed.source not in RATES:
            raise UsageError(f"there is no source {feed.source!r}; {suggest(feed.source, RATES)}")
        self._feed, self._pixel_size_um = feed, feed.pixel_size_um

    def frames(self, stop: threading.Event) -> Iterator[Picture]:
        pace = Pace(self._feed.rate or RATES[self._feed.source])
        for pixels in self._drawings():
            pace.wait(stop)
            if stop.is_set():
                return
            frame = Frame(source=self._feed.source, captured_at=datetime.now(UTC), pixel_size_um=self._pixel_size_um)
            yield Picture(frame, pixels)

    def _drawings(self) -> Iterator[np.ndarray]:
        if self._feed.source == BELT:
            return (scene.pixels for scene in belt_scenes())
        return (microscope_field(sequence).pixels for sequence in itertools.count())
