"""One stage's work on one frame, whichever worker runs it."""

import contextlib
from collections.abc import Callable
from functools import lru_cache
from typing import cast

from msgspec.structs import replace

from pickapart.analysis.analyser import Analyser, Segmented
from pickapart.broker.connection import Server
from pickapart.broker.frames import fetch_pixels, fetch_recipe, recipes_in_use
from pickapart.broker.messages import Task, id_of
from pickapart.broker.queues import Onward, Outcome
from pickapart.config.recipe import Recipe
from pickapart.records.errors import FrameError, UsageError
from pickapart.records.picture import Picture
from pickapart.records.result import result_of
from pickapart.records.status import Stage

RECIPES_KEPT = 64


class _NotHere(Exception):
    """Redis has lost the recipe, or it is for another stage."""


class Workbench:
    """Keeps a warm analyser for each recipe that it has met."""

    def __init__(self, server: Server, stage: Stage, make: Callable[[Recipe], Analyser] = Analyser) -> None:
        self._server, self._stage, self._make = server, stage, make
        self._analyser = lru_cache(RECIPES_KEPT)(self._learn)

    def prepare_all(self) -> None:
        """Get ready for the feeds that are running, so that no frame waits while kernels load."""
        for digest in recipes_in_use(self._server):
            with contextlib.suppress(Exception):  # it comes again with that feed's frames, and must not stop the others
                self.prepare(digest)

    def prepare(self, digest: str) -> None:
        with contextlib.suppress(_NotHere):
            self._analyser(digest)

    def perform(self, task: Task) -> Outcome:
        try:
            analyser = self._analyser(task.recipe)
            if isinstance(analyser, str):
                raise FrameError(analyser)
            return self._apply(analyser, task)
        except _NotHere:
            return None
        except (FrameError, UsageError) as error:
            return task.delivery(result_of(task.frame, "failed", error=str(error)))

    def _apply(self, analyser: Analyser, task: Task) -> Outcome:
        pixels = None
        if task.outlines is None or analyser.steps.needs_pixels:
            pixels = fetch_pixels(self._server, id_of(task.frame))
            if pixels is None:
                return None
            if task.outlines is None:
                segmented = analyser.segment(Picture(task.frame, pixels))
                onward = replace(task, frame=segmented.frame, outlines=segmented.outlines)
                return Onward(cast(Stage, analyser.steps.stage), onward)
        return task.delivery(analyser.finish(Segmented(task.frame, task.outlines), pixels))

    def _learn(self, digest: str) -> Analyser | str:
        """An analyser, or why the recipe gives none."""
        try:
            recipe = fetch_recipe(self._server, digest)
            analyser = self._make(recipe) if recipe else None
            if analyser is None or self._stage not in ("segmentation", analyser.steps.stage):
                raise _NotHere
            analyser.warm(second_stage=self._stage != "segmentation")
        except UsageError as error:
            return str(error)
        return analyser
