"""Gives each part an id, and decides when it is counted and when its pick is ordered."""

from datetime import datetime
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from pickapart.records.calibration import Calibration
from pickapart.records.parts import Part
from pickapart.records.result import Result
from pickapart.tracking.motion import Motion, agreement_px

STATE_VERSION = 1
VOTERS = 12  # the best seen parts of a frame, which tell the belt's motion
SAME_ANGLE_DEG = 5.0
NUDGE_FIELDS = 0.02  # how far a part may slide or roll on the belt from one sighting to the next
WHOLE_COVERAGE = 0.75  # with so much of its outline matched, one sighting proves a part
SIGHTINGS_TO_PROVE = 3  # otherwise, unless the belt is too fast to allow as many
FORGET_S = 30.0  # of frames without it: long enough for an arm or a hand to pass over a stopped belt
UNPROVEN_FRAMES = 6  # without it, before a find that may have been false is forgotten
LONGEST_FRAME_S = 1.0  # a gap in the feed says nothing of whether a part is still there
MAX_TRACKS = 2_000


class Sighting(msgspec.Struct, frozen=True):
    part: Part
    sequence: int
    captured_at: datetime


class Track(msgspec.Struct):
    id: int
    place: complex
    """On the belt: where it was last seen, less the belt's travel."""
    travel: complex
    """The belt's, at that time."""
    last: Sighting
    proof: float = 0.0
    """At 1 it is taken to be real."""
    unseen_s: float = 0.0
    counted: bool = False
    ordered: bool = False


class TrackerState(msgspec.Struct):
    """All that must outlast a restart."""

    version: int = STATE_VERSION
    tracks: list[Track] = []
    motion: Motion = msgspec.field(default_factory=Motion)
    last_id: int = 0
    counts: dict[str, int] = {}
    time: float | None = None
    interval_s: float = LONGEST_FRAME_S
    """The usual time between frames."""


class Update(NamedTuple):
    parts: list[Part]
    """The frame's, with their ids."""
    counted: list[Sighting]
    """The parts that were counted just now."""
    due: list[Sighting]
    """The parts whose picks are to be ordered now, best first."""


class Tracker:
    """Takes a feed's `ok` results in frame order. Any number of frames may be missing between two of them."""

    def __init__(self, calibration: Calibration | None = None, state: TrackerState | None = None) -> None:
        self.calibration, self.state = calibration, state or TrackerState()

    @property
    def velocity(self) -> tuple[float, float] | None:
        """Of the belt, in millimetres a second under a calibration, and otherwise in pixels a second."""
        if (velocity := self.state.motion.velocity) is None:
            return None
        velocity *= self.calibration.pixel_mm if self.calibration else 1
        return velocity.real, velocity.imag

    def update(self, result: Result) -> Update:
        assert result.region is not None
        state, time, parts = self.state, result.captured_at.timestamp(), result.parts or []
        middle, field_px = self._view(result)
        self._pass_time(time)
        places = np.array([self._place(part) for part in parts], complex)
        known = self._recognise(parts, places, time, field_px) if parts and state.tracks else {}
        if parts and not known:  # reckon afresh from these parts, as nothing ties them to the earlier ones
            state.motion.travel += state.motion.expected_shift(time)
            state.motion.time = time
        fields_a_frame = abs(state.motion.velocity or 0) * state.interval_s / field_px
        named = []
        for index, (part, place) in enumerate(zip(parts, places.tolist(), strict=True)):
            track = self._see(known.get(index), place, part, result)
            track.proof += _proof(part, result, fields_a_frame)
            named.append(track.last.part)
        return Update(named, *self._settle(middle, field_px, time))

    def order_again(self, track_id: int | None) -> None:
        """Its pick was not sent. It is due with each frame from now on, for as long as the part is known."""
        for track in self.state.tracks:
            track.ordered &= track.id != track_id

    def _view(self, result: Result) -> tuple[complex, float]:
        """The field's middle, and its diagonal."""
        assert result.region is not None
        x, y, width, height = result.region
        if self.calibration is None:
            return complex(x + width / 2, y + height / 2), abs(complex(width, height))
        columns, rows = self.calibration.plan_size
        middle = complex(*(a * columns / 2 + b * rows / 2 + c for a, b, c in self.calibration.plan_to_robot))
        return middle / self.calibration.pixel_mm, abs(complex(columns, rows))

    def _place(self, part: Part) -> complex:
        if self.calibration is None or part.x_mm is None or part.y_mm is None:
            return complex(part.x, part.y)
        return complex(part.x_mm, part.y_mm) / self.calibration.pixel_mm

    def _pass_time(self, time: float) -> None:
        state = self.state
        step_s = min(max(time - state.time, 0), LONGEST_FRAME_S) if state.time is not None else 0
        state.time = time
        if step_s:
            state.interval_s = min(step_s, 1.2 * state.interval_s)  # gaps raise it only slowly
        for track in state.tracks:
            track.unseen_s += step_s

    def _recognise(self, parts: list[Part], places: np.ndarray, time: float, field_px: float) -> dict[int, Track]:
        """Move the belt on, and find the track of each part that has one, by the part's index."""
        tracks, motion = self.state.tracks, self.state.motion
        on_belt, travels = np.array([(track.place, track.travel) for track in tracks]).T
        shifts = places[:, None] - on_belt - motion.travel
        same_model, same_pose = _likeness(parts, [track.last.part for track in tracks])
        best_seen = sorted(range(len(parts)), key=lambda index: -parts[index].coverage)[:VOTERS]
        voters, voted = same_pose[best_seen].nonzero()
        if not len(voters):
            # An angle wraps round at the model's symmetry, and a part may roll.
            is_clear = [[parts[index].coverage > 0.5] for index in best_seen]
            voters, voted = (same_model[best_seen] & is_clear).nonzero()
        shift = None
        if len(voters):
            shift = motion.choose_shift(shifts[best_seen][voters, voted], voters, time, field_px)
        moved = motion.expected_shift(time) if shift is None else shift
        misses = np.abs(shifts - moved)
        reach = agreement_px(np.abs(motion.travel + moved - travels)) + same_model * NUDGE_FIELDS * field_px
        near = (misses < reach).nonzero()
        unlike = (2 - same_pose[near].astype(int) - same_model[near]).tolist()
        known: dict[int, Track] = {}
        taken = set()
        for *_, index, column in sorted(zip(unlike, misses[near].tolist(), *(at.tolist() for at in near), strict=True)):
            if index not in known and column not in taken:
                known[index] = tracks[column]
                taken.add(column)
        if known:
            motion.advance(moved, time)
        return known

    def _see(self, track: Track | None, place: complex, part: Part, result: Result) -> Track:
        state, travel = self.state, self.state.motion.travel
        state.last_id += track is None
        part = replace(part, track_id=track.id if track else state.last_id)
        sighting = Sighting(part, result.sequence, result.captured_at)
        if track is None:
            state.tracks.append(track := Track(state.last_id, place - travel, travel, sighting))
        track.place, track.travel, track.last, track.unseen_s = place - travel, travel, sighting, 0.0
        return track

    def _settle(self, middle: complex, field_px: float, time: float) -> tuple[list[Sighting], list[Sighting]]:
        """Count a proven part once all of it shows, and order its pick once it is ready, or both at mid-field."""
        state, motion = self.state, self.state.motion
        counted, due, kept = [], [], []
        travel = motion.travel + motion.expected_shift(time)
        for track in state.tracks:
            # Only travel that was measured counts: the belt may have stopped while no part showed.
            patience_s = FORGET_S if track.proof >= 1 else UNPROVEN_FRAMES * state.interval_s
            is_gone = track.unseen_s > patience_s or abs(motion.travel - track.travel) > field_px
            if not is_gone:
                kept.append(track)
            if track.ordered or track.proof < 1:
                continue
            is_past = is_gone or (motion.heading and ((track.place + travel - middle) / motion.heading).real > 0)
            part, pick = track.last.part, track.last.part.pick
            if not track.counted and (is_past or pick is None or pick.in_view):
                track.counted = True
                state.counts[part.model] = state.counts.get(part.model, 0) + 1
                counted.append(track.last)
            if is_past or pick is None or pick.ready:
                track.ordered = True
                due.append(track.last)
        state.tracks = kept[-MAX_TRACKS:]
        return counted, sorted(due, key=lambda sighting: sighting.part.pick.rank if sighting.part.pick else 0)


def _likeness(parts: list[Part], earlier: list[Part]) -> tuple[np.ndarray, np.ndarray]:
    """Two (parts, earlier) arrays: whether the model is the same, and whether the face and the angle are too."""
    codes: dict[str, int] = {}
    table = np.array([(codes.setdefault(p.model, len(codes)), p.angle_deg + 720 * p.flipped) for p in parts + earlier])
    differences = np.abs(table[: len(parts), None] - table[len(parts) :])
    same_model = differences[..., 0] == 0
    return same_model, same_model & (differences[..., 1] < SAME_ANGLE_DEG)


def _proof(part: Part, result: Result, fields_a_frame: float) -> float:
    """What one sighting is worth. Of a part that is mostly beyond the border, even the model is in doubt."""
    assert result.region is not None
    x, y, width, height = result.region
    if not (x <= part.x < x + width and y <= part.y < y + height):
        return 0.0
    return (
        1.0 if part.coverage >= WHOLE_COVERAGE else max(1.001 / SIGHTINGS_TO_PROVE, SIGHTINGS_TO_PROVE * fields_a_frame)
    )
