"""What stands in for a tracker where frames are unrelated."""

from msgspec.structs import replace

from pickapart.records.result import Result
from pickapart.tracking.belt import Belt
from pickapart.tracking.settling import Update
from pickapart.tracking.tracker import BeltView, Tracker, frame_of
from pickapart.tracking.tracks import Sighting, Track, own_verdict, rank_of


class Numberer(Tracker):
    """For a feed that is not tracked: each find is a new part, with its frame's verdict. None is counted."""

    @property
    def belt(self) -> BeltView:
        return BeltView()

    def travel_of(self, seen: Sighting) -> tuple[None, None]:
        return None, None

    def update(self, result: Result) -> Update:
        state, frame, parts = self.state, frame_of(result), list(result.parts or ())
        state.tracks, state.frame, state.belt = [], frame, Belt()
        for index in sorted(range(len(parts)), key=lambda index: rank_of(parts[index])):
            state.last_id += 1
            parts[index] = replace(parts[index], track_id=state.last_id)
            track = Track.begin(state.last_id, Sighting(parts[index], frame, result.made_by), 0j, state.now)
            track.verdict = own_verdict(parts[index])
            state.tracks.append(track)
        judged = [track for track in state.tracks if track.verdict]
        return Update(replace(result, parts=parts), [], list(state.tracks), [], [], judged)
