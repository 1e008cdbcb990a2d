"""One stage's work on one frame, whichever worker runs it."""

import contextlib
import logging
from collections.abc import Callable, Collection, Iterator
from typing import cast

import numpy as np
from msgspec.structs import replace

from pickapart.analysis.analyser import Analyser, Segmented
from pickapart.broker.connection import BrokerError, Server
from pickapart.broker.frames import fetch_pixels, fetch_recipe, recipes_in_use, recipes_of_jobs, version_sending
from pickapart.broker.messages import Task, id_of
from pickapart.broker.queues import Onward, Outcome
from pickapart.broker.warnings import warning
from pickapart.config.recipe import Recipe
from pickapart.records.errors import FrameError, UnfitError, UsageError
from pickapart.records.picture import Picture
from pickapart.records.result import result_of
from pickapart.records.status import Stage

log = logging.getLogger(__name__)


class _NotHere(Exception):
    """The recipe is lost, or for another stage, or unusable here and no running producer's."""


class Workbench:
    """Keeps a warm analyser for each feed's recipe. Threads may share it.

    A frame fails only by a fault of its own. One of this installation raises UnfitError, and one of the recipe
    sends the frame back with a warning.
    """

    def __init__(
        self, server: Server, stages: Collection[Stage], make: Callable[[Recipe], Analyser] = Analyser
    ) -> None:
        self._server, self._stages, self._make = server, stages, make
        self._learnt: dict[str, Analyser | str] = {}
        """By digest: an analyser, or why the recipe gives none."""
        self._last_used = ""

    def prepare_all(self) -> None:
        """Get ready for the feeds that are running, so that no frame waits while kernels load."""
        for digest in recipes_in_use(self._server):
            with contextlib.suppress(Exception):  # it comes again with that feed's frames, and must not stop the others
                self.prepare(digest)

    def prepare_jobs(self) -> None:
        """A robot's change of job must not wait for teaching."""
        with contextlib.suppress(Exception):  # as above
            for digest in recipes_of_jobs(self._server) - self._learnt.keys():
                self.prepare(digest)

    def prepare(self, digest: str) -> None:
        with contextlib.suppress(_NotHere):
            self._analyser(digest)

    def perform(self, task: Task, pixels: Callable[[], np.ndarray] | None = None) -> Outcome:
        """With `pixels_of(task)` from the stage before, they are not fetched again."""
        try:
            analyser = self._analyser(task.recipe)
        except _NotHere:
            return None
        if isinstance(analyser, str):
            self._server.call(*warning(task.frame.feed or "", f"the workers cannot use its recipe: {analyser}"))
            return None
        try:
            with _own_faults():
                return self._apply(analyser, task, pixels or self.pixels_of(task))
        except _NotHere:
            return None
        except UnfitError:
            raise
        except (FrameError, UsageError) as error:
            return task.delivery(result_of(task.frame, "failed", error=str(error)))

    def pixels_of(self, task: Task) -> Callable[[], np.ndarray]:
        """They are fetched at the first call."""
        fetched = None

        def pixels() -> np.ndarray:
            nonlocal fetched
            if fetched is None and (fetched := fetch_pixels(self._server, id_of(task.frame), task.ticket)) is None:
                raise _NotHere
            return fetched

        return pixels

    def _apply(self, analyser: Analyser, task: Task, pixels: Callable[[], np.ndarray]) -> Outcome:
        if task.outlines is None:
            segmented = analyser.segment(Picture(task.frame, pixels()))
            onward = replace(task, frame=segmented.frame, outlines=segmented.outlines)
            return Onward(cast(Stage, analyser.steps.stage), onward)
        return task.delivery(analyser.finish(Segmented(task.frame, task.outlines), pixels))

    def _analyser(self, digest: str) -> Analyser | str:
        if (learnt := self._learnt.get(digest)) is None:
            # A catalogue can take a gigabyte. The one used last stays for the frames that were sent before a change.
            in_use = recipes_in_use(self._server)
            self._learnt = {key: each for key, each in self._learnt.copy().items() if key in {*in_use, self._last_used}}
            learnt = self._learnt[digest] = self._learn(digest)
        self._last_used = digest
        return learnt

    def _learn(self, digest: str) -> Analyser | str:
        try:
            with _own_faults(MemoryError):
                if (recipe := fetch_recipe(self._server, digest)) is None:
                    raise _NotHere
                if recipe.weights not in ("", recipe.as_installed().weights):
                    raise UnfitError("its fiber weights are not the producer's: install the same pickapart on both")
                analyser = self._make(recipe)
                if "segmentation" not in self._stages and analyser.steps.stage not in self._stages:
                    raise _NotHere
                analyser.warm(second_stage=analyser.steps.stage in self._stages)
        except UnfitError:
            if version_sending(self._server, digest):
                raise
            raise _NotHere from None  # else a job that a producer left behind would end one worker after another
        except (BrokerError, _NotHere):
            raise
        except Exception as error:
            log.error("recipe %s cannot be used: %s", digest, error, exc_info=not isinstance(error, UsageError))
            return str(error) or repr(error)
        return analyser


@contextlib.contextmanager
def _own_faults(*more: type[Exception]) -> Iterator[None]:
    """An analysis reads no file of a user's, so these come from the installation, or from its cache's disk."""
    try:
        yield
    except Exception as error:
        if not isinstance(error, (OSError, ImportError, *more)):
            raise
        raise UnfitError(f"{type(error).__name__}: {error}") from error
