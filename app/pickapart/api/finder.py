"""A feed's settings, applied to files, videos and arrays."""

import itertools
import logging
import os
from collections.abc import Iterator
from typing import Any, Self

import cv2
from rich.console import Console

from pickapart.analysis.analyser import Analyser
from pickapart.api.found import Findings, Found
from pickapart.api.sources import FileName, Rereader, Source, Sources, gather, is_one, path_of
from pickapart.cli.oneshot import films_for, follow_sources, video_reader
from pickapart.cli.warming import warm_up
from pickapart.config.choosing import choose_feed, with_settings
from pickapart.config.feed import Feed
from pickapart.config.file import load_config
from pickapart.config.recipe import METHODS, Analysis
from pickapart.records.errors import FrameError, UsageError
from pickapart.records.shape import Shape

log = logging.getLogger(__name__)


class Finder:
    """Finds `"parts"` or `"fibers"`. The settings are the keys of a feed in a config, with dicts for its tables.

    Make one once: it teaches its models, and threads may share it. A bad setting or model raises UsageError.
    """

    def __init__(self, analysis: Analysis | Feed, **settings: Any) -> None:
        if not (isinstance(analysis, Feed) or (isinstance(analysis, str) and analysis in METHODS)):
            raise UsageError(f'the analysis is "parts" or "fibers", not {analysis!r}')
        feed = analysis if isinstance(analysis, Feed) else Feed(source=".", analysis=analysis)
        self.settings = with_settings(feed, settings)
        self._analyser = Analyser(self.settings.recipe())
        warm_up([self._analyser], Console(stderr=True, highlight=False))

    @classmethod
    def from_config(cls, config: FileName, feed: str | None = None, **settings: Any) -> Self:
        """With the settings of a config's only feed, or of the named one, but for those given. Nothing is started."""
        return cls(choose_feed(load_config(path_of(config)), path_of(config), feed), **settings)

    @property
    def shapes(self) -> dict[str, Shape]:
        """The taught models by name, in the pixels of their own pictures."""
        return self._analyser.shapes

    def find(self, source: Source) -> Found:
        """What one array or picture file shows. Raises FrameError if it cannot be read or analysed."""
        is_many = not is_one(source) or (isinstance(source, str | os.PathLike) and path_of(source).is_dir())
        frames = [] if is_many else list(itertools.islice(self._follow(source, False, 1, is_live=False), 2))
        if len(frames) != 1:
            raise UsageError("`find` takes one frame: for a folder, a video, a stack or a list, use `find_all`")
        if frames[0].result.status != "ok":
            raise FrameError(frames[0].result.error)
        return _logged(frames[0])

    def find_all(self, sources: Sources, *, track: bool | None = None, threads: int | None = None) -> Findings:
        """Every frame of files, folders, videos and arrays, in order. One that fails is logged, and the rest go on.

        `track` gives parts ids and counts each once; left out, it is the setting. The pixels of files are not kept,
        but read again for an overlay.
        """
        threads = cv2.getNumberOfCPUs() if threads is None else threads
        rereader = Rereader(self._analyser, video_reader(self._analyser.recipe))
        frames = map(_logged, self._follow(sources, track, threads, is_live=False))
        return Findings(self._analyser, [found.lightened(rereader) for found in frames])

    def stream(self, sources: Sources, *, track: bool | None = None, threads: int = 1) -> Iterator[Found]:
        """As `find_all`, a frame at a time and in flat memory, so the sources may be endless.

        With one thread, no frame is asked for before the last has been answered.
        """
        return map(_logged, self._follow(sources, track, threads, is_live=True))

    def _follow(self, sources: Sources, track: bool | None, threads: int, is_live: bool) -> Iterator[Found]:
        if not isinstance(threads, int) or threads < 1:
            raise UsageError(f"`threads` must be a whole number from 1, not {threads!r}")
        analyser = self._analyser
        films = films_for(analyser.recipe) if (self.settings.track if track is None else track) else None
        pages = gather(sources, analyser, self.settings, is_live)

        def frames() -> Iterator[Found]:
            found = None
            for result, pixels in follow_sources(pages, analyser, threads, films):
                found = Found(result, pixels, analyser)
                if films:
                    found.counts = {name: count for name, count in films.counts.items() if count}
                    found.verdicts = films.take_verdicts()
                yield found
            if films and found:
                films.end()
                found.verdicts |= films.take_verdicts()

        return frames()

    def __repr__(self) -> str:
        return f"<Finder of {self.settings.analysis}{': ' * bool(self.shapes)}{', '.join(self.shapes)}>"


def _logged(found: Found) -> Found:
    if found.result.status != "ok":
        log.warning("failed: %s", found.result.error)
    for note in found.result.notes:
        log.warning("%s: %s", found.result.source, note)
    return found
