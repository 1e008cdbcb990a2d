"""What a parts feed's follower keeps in the store: the tracker's state, the job, each part's record, each find's id."""

import time
from collections.abc import Iterable

from msgspec.structs import replace

from pickapart.config.jobs import ALL_MODELS
from pickapart.recording.store import Store
from pickapart.records.result import Result
from pickapart.tracking.foreign import Lookout
from pickapart.tracking.history import record_of
from pickapart.tracking.saving import decode_lookout, decode_state, encode_state
from pickapart.tracking.state import TrackerState
from pickapart.tracking.tracks import Track

TRACKER, PASSED, JOB, LOOKOUT = "tracker", "passed tracks", "job", "foreign objects"
PASSED_S = 10.0
"""Between savings of the tracks that are out of view. They are many, and matter only if the belt backs up."""
MOST_UNSAVED = 32
"""Results that wait for their ids: too few to have been packed meanwhile."""


class Ledger:
    """Only `save` and `close` use the store, so only they are bound to the recorder's thread."""

    def __init__(self, store: Store) -> None:
        self._store = store
        saved, passed, job, lookout = (store.load_state(name) for name in (TRACKER, PASSED, JOB, LOOKOUT))
        self.state = decode_state(saved) if saved else TrackerState()
        in_view = {track.id for track in self.state.tracks}
        self.state.passed = (
            [track for track in decode_state(passed).passed if track.id not in in_view] if passed else []
        )
        self.job = job.decode() if job else ALL_MODELS
        self.lookout = decode_lookout(lookout) if lookout else Lookout()
        self.is_saved = True
        self.is_urgent = False
        """Whether a restart would now repeat something."""
        self._parts: dict[int, Result] = {}
        self._followed: list[Result] = []
        self._passed_at = time.monotonic() + PASSED_S

    @property
    def is_overdue(self) -> bool:
        """Whether so many results wait that even a batch of frames must be saved before its end."""
        return len(self._followed) >= 4 * MOST_UNSAVED

    def note_parts(self, tracks: Iterable[Track], ended: bool = False) -> None:
        for track in tracks:
            if track.counted_as or track.verdict:
                self._parts[track.id] = record_of(track, ended or any(track is each for each in self.state.passed))
            self.is_saved, self.is_urgent = False, self.is_urgent or not ended

    def note_result(self, result: Result) -> None:
        self._followed.append(result)
        self.is_saved, self.is_urgent = False, self.is_urgent or len(self._followed) >= MOST_UNSAVED
        del self._followed[: -100 * MOST_UNSAVED]  # while the store cannot be written

    def note_job(self, job: str) -> None:
        self.job, self.is_saved, self.is_urgent = job, False, True

    def save(self) -> None:
        states = {TRACKER: encode_state(replace(self.state, passed=[])), JOB: self.job.encode()}
        if self.lookout.frames:
            states[LOOKOUT] = encode_state(self.lookout)
        if time.monotonic() >= self._passed_at:
            self._passed_at = time.monotonic() + PASSED_S
            states[PASSED] = encode_state(TrackerState(passed=self.state.passed))
        self._store.save_state(states, self._parts, self._followed)
        self._parts, self._followed, self.is_saved, self.is_urgent = {}, [], True, False

    def close(self) -> None:
        self.note_parts(self.state.tracks)
        self._passed_at = 0.0
        self.save()
