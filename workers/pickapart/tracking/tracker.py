"""Gives each part an id, and follows it and the belt from frame to frame."""

from typing import NamedTuple

from msgspec.structs import replace

from pickapart.records.calibration import Calibration
from pickapart.records.frame import Frame
from pickapart.records.parts import Part
from pickapart.records.result import Result
from pickapart.tracking.belt import BeltState, Forecast
from pickapart.tracking.field import Field, field_of
from pickapart.tracking.pairing import Pairing
from pickapart.tracking.settling import EMPTY_FRAMES, EMPTY_S, NEAR_FIELDS, Update, settle
from pickapart.tracking.speed import Moment
from pickapart.tracking.state import LONGEST_FRAME_S, TrackerState
from pickapart.tracking.tracks import WHOLE_COVERAGE, Sighting, Track, best_first, is_whole

SIGHTINGS_TO_PROVE = 3  # of a part that is partly hidden, unless the belt is too fast to allow as many
CERTAIN = 0.99  # a find of this confidence counts by how much of it shows
ADOPTED_FIELDS = 0.03  # that a newcomer goes without a pause, where no other part moves, to be taken for the belt's
IN_DOUBT = "like parts at an even pitch leave the belt's travel in doubt, so a row may be miscounted"


class BeltView(NamedTuple):
    """In what the robot is given: millimetres under a calibration, and otherwise pixels."""

    state: BeltState = "unseen"
    velocity: tuple[float, float] | None = None
    travel: tuple[float, float] | None = None
    stretch: int | None = None


class Tracker:
    """Takes a feed's `ok` results in frame order. Any number of frames may be missing between two of them."""

    def __init__(self, calibration: Calibration | None = None, state: TrackerState | None = None) -> None:
        self.calibration, self.state = calibration, state or TrackerState()

    @property
    def belt(self) -> BeltView:
        belt, now = self.state.belt, self.state.now
        if belt.moment != now or self.state.frame is None:
            return BeltView()
        return BeltView(belt.state(now), self.outside(belt.velocity(now)), self.outside(belt.travel), belt.stretch)

    def velocity_of(self, track: Track) -> tuple[float, float] | None:
        return self.outside(self.state.velocity_of(track))

    def travel_of(self, seen: Sighting) -> tuple[tuple[float, float] | None, int | None]:
        return self.outside(seen.travel), seen.stretch

    def outside(self, vector: complex | None) -> tuple[float, float] | None:
        unit = self.calibration.pixel_mm if self.calibration else 1
        return None if vector is None else (round(vector.real * unit, 3) + 0.0, round(vector.imag * unit, 3) + 0.0)

    def in_view(self) -> list[Track]:
        """Those that the last frame showed, best first."""
        return best_first([track for track in self.state.tracks if not track.missed])

    def find(self, number: int) -> Track | None:
        return next((track for track in (*self.state.tracks, *self.state.passed) if track.id == number), None)

    def missed_places(self, field: Field) -> list[complex]:
        """Where the last frame should have shown the parts that it did not."""
        missed = (track for track in self.state.tracks if track.missed and track.proof >= 1)
        return [field.grip_of(track.last.part) + self.state.way_of(track) for track in missed]

    def start_afresh(self) -> list[Track]:
        """For frames of another scene. Ids and counts go on. Gives the parts in view that are thereby judged."""
        judged = [track for track in self.state.tracks if track.judge(is_last_chance=True)]
        self.state = TrackerState(last_id=self.state.last_id, counts=self.state.counts)
        return judged

    def update(self, result: Result) -> Update:
        assert result.region is not None
        state, parts, field = self.state, result.parts or [], field_of(result.region, self.calibration)
        frame = frame_of(result)
        is_timed = self._pass_time(frame)
        forecast = state.belt.forecast(state.now, frame.encoder, state.interval_s, field.size)
        self._recall(field, forecast.shift)
        known, in_doubt = self._move_belt(parts, field, forecast)
        if not is_timed:
            state.belt.speed.restart(state.belt.moment, state.belt.travel)
        seen = [self._see(known.get(index), part, frame, result, field) for index, part in enumerate(parts)]
        self._adopt(seen, field, forecast)
        result = replace(result, parts=[track.last.part for track in seen], notes=result.notes + (IN_DOUBT,) * in_doubt)
        return settle(state, result, field, self.calibration is not None)

    def _pass_time(self, frame: Frame) -> bool:
        """False if the frame's time says nothing, as with files that were copied together or a clock set back."""
        state, before = self.state, self.state.frame
        state.frame = frame
        if before is None:
            return True
        frames = max(frame.sequence - before.sequence, 1) if frame.run == before.run else 1
        elapsed_s = (frame.captured_at - before.captured_at).total_seconds()
        if is_timed := elapsed_s > 0:
            state.interval_s = min(elapsed_s / frames, 1.2 * state.interval_s, LONGEST_FRAME_S)  # gaps raise it slowly
        else:
            state.interval_s = min(state.interval_s, EMPTY_S / EMPTY_FRAMES)
            elapsed_s = frames * state.interval_s
        state.now = Moment(state.now.seconds + elapsed_s, state.now.frames + frames)
        for track in state.tracks:
            track.unseen_s += min(elapsed_s, LONGEST_FRAME_S)
        return is_timed

    def _recall(self, field: Field, shift: complex) -> None:
        """Take up again the tracks that the belt is bringing back."""
        state, reach = self.state, NEAR_FIELDS * field.size
        middle = field.middle - state.belt.travel - shift
        if back := [track for track in state.passed if abs(track.place - track.last.travel - middle) < reach]:
            state.tracks += back
            state.passed = [track for track in state.passed if all(track is not each for each in back)]

    def _move_belt(self, parts: list[Part], field: Field, forecast: Forecast) -> tuple[dict[int, Track], bool]:
        """The track of each part that has one, by the part's index, and whether that is in doubt."""
        state, belt, now = self.state, self.state.belt, self.state.now
        count = state.frame.encoder if state.frame else None
        pairs, shift, in_doubt = {}, None, False
        if parts and state.tracks:
            pairing = Pairing(parts, state.tracks, field, belt, forecast, state.guessed, now)
            account, in_doubt = pairing.best()
            pairs, shift = account.pairs, pairing.measure(account)
        state.guessed = 0j
        if shift is not None:
            belt.encoder.learn(count, shift)
            belt.advance(shift, now, count)
            belt.stretch += in_doubt
        elif forecast.is_read:
            belt.advance(forecast.shift, now, count)
        elif len(pairs) < len(parts):
            belt.guess(forecast.shift, now, count)
        else:
            state.guessed = forecast.shift
        return {row: state.tracks[column] for row, column in pairs.items()}, in_doubt

    def _see(self, track: Track | None, part: Part, frame: Frame, result: Result, field: Field) -> Track:
        state, belt = self.state, self.state.belt
        state.last_id += track is None
        part = replace(part, track_id=track.id if track else state.last_id)
        seen = Sighting(part, frame, result.made_by, belt.travel + state.guessed, belt.stretch)
        if track is None:
            state.tracks.append(track := Track.begin(state.last_id, seen, field.place_of(part), state.now))
        else:
            track.see(seen, field.place_of(part), state.now)
        track.proof += _proof(part, result, abs(belt.speed.velocity or 0) * state.interval_s / field.size)
        return track

    def _adopt(self, seen: list[Track], field: Field, forecast: Forecast) -> None:
        """With only stuck parts in view the belt seems to stand, and the next part seems to move by itself."""
        belt = self.state.belt
        if forecast.is_read or (belt.moment == self.state.now and belt.speed.velocity and len(belt.speed.samples) > 1):
            return
        for track in seen:
            is_under_way = track.sightings >= 3 and abs(track.place - track.first_place) > ADOPTED_FIELDS * field.size
            if track.motion == "own" and track.own.velocity and is_under_way and not track.was_still:
                belt.travel, belt.moment, self.state.guessed = track.last.travel, self.state.now, 0j
                belt.go_with(track.own.velocity, track.own.step)
                for other in seen:
                    other.motion = "resting" if other.motion == "carried" and other.sightings > 1 else other.motion
                track.motion, track.anchor = "carried", (track.place, belt.travel)
                return


def frame_of(result: Result) -> Frame:
    return Frame(**{name: getattr(result, name) for name in Frame.__struct_fields__ if name != "timings_ms"})


def _proof(part: Part, result: Result, fields_a_frame: float) -> float:
    """What one sighting is worth. Of a part that is mostly beyond the border, even the model is in doubt."""
    assert result.region is not None
    x, y, width, height = result.region
    if not (x <= part.x < x + width and y <= part.y < y + height):
        return 0.0
    shown = part.coverage / WHOLE_COVERAGE if is_whole(part) or part.confidence >= CERTAIN else 0
    return max(shown, 1.001 / SIGHTINGS_TO_PROVE, SIGHTINGS_TO_PROVE * fields_a_frame)
