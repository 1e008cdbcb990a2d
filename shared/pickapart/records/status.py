"""How the running service is doing."""

from typing import Literal

import msgspec

Stage = Literal["segmentation", "matching", "fibers"]
STAGES: tuple[Stage, ...] = ("segmentation", "matching", "fibers")


class ProducerStatus(msgspec.Struct, frozen=True, kw_only=True):
    live: bool
    problem: str | None = None
    """Why frames do not come, or are held back."""
    reconnects: int = 0
    resubmitted: int = 0
    passed_over: dict[str, int] = {}
    """The files of a watched folder that are not pictures, by extension."""
    held: str | None = None
    """Of the files that it has put off because they may be unfinished: how many, and why."""


class RecorderStatus(msgspec.Struct, frozen=True, kw_only=True):
    frames: dict[str, int] = {}
    """All that the store holds, by status."""
    detections: dict[str, int] = {}
    """The same by model, with fibers as "fiber"."""
    uncounted: dict[str, int] = {}
    """The fields whose fibers are not among those, by `Result.no_count`."""
    rate: float = 0
    """Frames stored a second, of late."""
    last_frame_at: float | None = None
    """When this recorder last stored a result, in seconds since 1970."""
    free_bytes: int | None = None
    """On the store's disk."""
    growth_bytes_a_day: float = 0
    """Of the store, at the last day's rate. 0 if `keep_days` will keep it within the disk."""
    problem: str | None = None


class FeedStatus(msgspec.Struct, frozen=True, kw_only=True):
    producer: ProducerStatus | None
    """None while no producer serves the feed."""
    recorder: RecorderStatus | None
    in_flight: int
    in_flight_bytes: int
    warning: str | None = None
    """What needs mending though frames may flow, such as a worker that cannot do its work."""
    days_until_full: float | None = None
    """Of the disk, if the stores of all these feeds share it. None if they are not growing."""

    @property
    def problem(self) -> str | None:
        """The recorder's comes first, since it holds the producer up too."""
        return next((role.problem for role in (self.recorder, self.producer) if role and role.problem), None)


class Overview(msgspec.Struct, frozen=True, kw_only=True):
    feeds: dict[str, FeedStatus] = {}
    depths: dict[Stage, int] = {}
    """Jobs that wait, by stage."""
    workers: dict[Stage, int] = {}
    problem: str | None = None
    """Why Redis cannot be asked. The rest is then empty."""
