"""Decides when a track is counted, judged, offered and forgotten."""

from typing import NamedTuple

import numpy as np

from pickapart.records.result import Result
from pickapart.tracking import offers
from pickapart.tracking.belt import AGREEMENT_PX
from pickapart.tracking.field import Field
from pickapart.tracking.pairing import AWAY_S
from pickapart.tracking.state import TrackerState
from pickapart.tracking.tracks import STRETCH, Track, best_first, is_whole

LAST_PROOF = 0.6  # enough for a part that leaves the view: more than one doubtful sighting gives
EMPTY_FRAMES, EMPTY_S = 3, 0.25  # either of these ends a whole part's stay in a place that shows empty
HIDDEN_EMPTY_FRAMES = 10  # for one that was partly hidden, and may be again
FORGET_S = 30.0  # of frames without it: long enough for an arm or a hand to pass over a stopped belt
UNPROVEN_FRAMES = 6  # without it, before a find that may have been false is forgotten
NEAR_FIELDS = 0.8  # from mid-field: tracks further off are set aside until the belt brings them back
MAX_PASSED = 300
MAX_TRACKS = 2_000
CALIBRATED_STRETCH = 0.02


class Update(NamedTuple):
    result: Result
    """With each part's `track_id`."""
    counted: list[Track]
    due: list[Track]
    """To be offered now, best first. Each is due again with the next frame, unless it is noted as sent."""
    withdrawn: list[Track]
    ended: list[Track]
    """Forgotten, or out of view."""
    judged: list[Track]
    """Those that have now got their verdict."""


def settle(state: TrackerState, result: Result, field: Field, is_calibrated: bool) -> Update:
    """For each track, once the finds of this frame have been taken in."""
    belt = state.belt
    update, kept = Update(result, [], [], [], [], []), []
    stretch = CALIBRATED_STRETCH if is_calibrated else STRETCH
    for track in state.tracks:
        way = state.way_of(track)
        is_left = track.moment != state.now and _miss(track, result, field, way)
        if (is_left and track.offer.state == "sent") or (not track.missed and offers.has_lapsed(track, stretch)):
            track.offer.state = "withdrawn"
            update.withdrawn.append(track)
        # Only travel that is known counts: the belt may have stopped while no part showed.
        known = (way - state.guessed) * (track.moment <= belt.moment) if track.motion == "carried" else way
        is_far = abs(track.place + known - field.middle) > NEAR_FIELDS * field.size
        is_over = track.unseen_s > FORGET_S or (track.proof < LAST_PROOF and track.missed > UNPROVEN_FRAMES)
        is_over |= (is_left or _is_taken(track)) and abs(way) < AGREEMENT_PX
        is_past = bool(belt.heading and ((track.place + way - field.middle) / belt.heading).real > 0)
        if track.proof >= 1 or (is_far and track.proof >= LAST_PROOF):
            _count(state.counts, track, is_past or is_far or is_over, update)
            # On a running belt it may be stuck or slower, and a pick or a verdict without a speed is of little use.
            is_timed = track.sightings > 1 and state.velocity_of(track) is not None
            cannot_wait = is_past or is_far or not belt.speed.velocity
            if is_timed or cannot_wait or is_over:
                _judge(track, is_far or is_over or (is_past and _is_out(track, field, way)), update)
            is_known = cannot_wait or (is_timed and (track.verdict or not track.is_inspected))
            if is_known and not is_over and offers.is_due(track, is_past or is_far):
                update.due.append(track)
        if is_far or is_over:
            update.ended.append(track)
            if not is_over and track.counted_as and track.motion == "carried":
                track.readings, track.unseen_s = track.readings[:1], 0.0
                state.passed.append(track)
        else:
            kept.append(track)
    state.tracks, state.passed = kept[-MAX_TRACKS:], state.passed[-MAX_PASSED:]
    return update._replace(due=best_first(update.due))


def _miss(track: Track, result: Result, field: Field, way: complex) -> bool:
    """Note a frame that does not show it, and say whether it has left its place."""
    part = track.last.part
    track.missed += 1
    track.empty_frames += field.shows_empty(result, field.grip_of(part) + way, field.reach_of(part))
    if track.offer.state == "done" or (is_whole(part) and track.unseen_s >= EMPTY_S):
        return track.empty_frames > 0
    return track.empty_frames >= (EMPTY_FRAMES if is_whole(part) else HIDDEN_EMPTY_FRAMES)


def _is_out(track: Track, field: Field, way: complex) -> bool:
    """Whether half of it has left the view, so that a gate beyond cannot wait longer for its verdict."""
    return track.is_inspected and field.depths(np.array([track.place + way]))[0] < 0


def _judge(track: Track, is_last_chance: bool, update: Update) -> None:
    if track.judge(is_last_chance):
        update.judged.append(track)
        if track.verdict == "bad" and track.offer.state == "sent":
            track.offer.state = "withdrawn"
            update.withdrawn.append(track)


def _is_taken(track: Track) -> bool:
    return track.offer.state == "done" and track.unseen_s > AWAY_S


def _count(counts: dict[str, int], track: Track, is_last_chance: bool, update: Update) -> None:
    """Once all of it shows and its sightings agree. Should the vote turn after all, so do the totals."""
    model, pick = track.voted.part.model, track.voted.part.pick
    if track.counted_as is None:
        if not (is_last_chance or (track.is_agreed and (pick is None or pick.in_view))):
            return
        update.counted.append(track)
    elif track.counted_as == model:
        return
    else:
        counts[track.counted_as] -= 1
    track.counted_as, counts[model] = model, counts.get(model, 0) + 1
