"""What an adapter is. Each runs in a thread of its own and may block, but ends soon after `stop` is set."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from pickapart.records.frame import Frame
from pickapart.records.picture import Picture


class SourceFile(NamedTuple):
    """A file of one or more frames: a picture, a multi-page picture or a video."""

    key: str
    """What it is known by, in every run and on every host: its path within the source, its size and its time."""
    source: str
    """Its path, for a `failed` result."""
    read: Callable[[], Iterable[Picture]]
    """Gives its frames, always in the same order, and is called only if some are not yet stored.

    A frame's pixels are kept until it is stored, so each needs an array of its own.

    FrameError makes a `failed` result of the next frame, and ends the file. OSError means "not now": nothing is
    stored for the rest of the file, which is read again when it is next offered.
    """
    grows: bool = False
    """Whether a later state of it may have more frames after the same ones, which are then not sent again."""
    has_next: bool = False
    """Whether another file is ready, so that this one's frames may wait a moment to be sent with its."""


class Lost(NamedTuple):
    """A frame that a camera took, and whose pixels did not all arrive."""

    frame: Frame
    cause: str


class Source:
    """The producer reports these attributes to the metrics, the page and `pickapart status`."""

    problem: str | None = None
    """Why no frames come just now, such as "reconnecting: connection refused". Never with a password."""
    reconnects: int = 0
    passed_over: Mapping[str, int] = {}
    """Files that are no frames, by extension."""
    held: str | None = None
    """Words on the files that are put off because they may be unfinished."""
    colour: bool = False
    """Whether frames that have colour keep it, as RGB. The producer sets it whenever the models change."""

    def trigger(self) -> None:
        """A robot wants a frame now. It is called from another thread, and most sources have nothing to do."""


class FileSource(Source, ABC):
    """Frames that can wait. None is dropped, and the journal sees that none is repeated."""

    @abstractmethod
    def files(self, stop: threading.Event, once: bool) -> Iterator[SourceFile]:
        """Each file when it is complete. With `once`, end after those that are there now.

        Offering a file again does no harm.
        """


class LiveSource(Source, ABC):
    """Frames that cannot wait."""

    @abstractmethod
    def frames(self, stop: threading.Event) -> Iterator[Picture | Lost]:
        """Each frame as it is captured. The producer fills in feed, run and sequence."""
