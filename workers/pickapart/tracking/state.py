"""What a tracker knows between two frames."""

import msgspec

from pickapart.records.frame import Frame
from pickapart.tracking.belt import Belt
from pickapart.tracking.speed import Moment
from pickapart.tracking.tracks import Track

STATE_VERSION = 2
LONGEST_FRAME_S = 1.0  # a gap in the feed says nothing of whether a part is still there


class TrackerState(msgspec.Struct):
    """All that must outlast a restart."""

    version: int = STATE_VERSION
    tracks: list[Track] = []
    passed: list[Track] = []
    """Those that the belt has taken out of view, the latest last."""
    belt: Belt = msgspec.field(default_factory=Belt)
    last_id: int = 0
    counts: dict[str, int] = {}
    now: Moment = Moment(0.0, 0)
    frame: Frame | None = None
    """The last one, as is `now`."""
    guessed: complex = 0j
    """The belt's shift up to that frame, if it showed nothing of it."""
    interval_s: float = LONGEST_FRAME_S
    """The usual time between frames."""

    def way_of(self, track: Track) -> complex:
        """How far it has gone since it was last seen."""
        if track.motion == "own":
            return (track.own.velocity or 0j) * (self.now.seconds - track.moment.seconds)
        return self.belt.travel + self.guessed - track.last.travel if track.motion == "carried" else 0j

    def velocity_of(self, track: Track) -> complex | None:
        """None unless it has settled."""
        if track.motion == "carried":
            return self.belt.velocity(self.now)
        return track.own.settled if track.motion == "own" else 0j
