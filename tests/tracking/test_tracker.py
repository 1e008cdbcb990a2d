from collections import Counter, defaultdict
from typing import NamedTuple

import msgspec
import numpy as np
import pytest

from pickapart.records.errors import UsageError
from pickapart.tracking import offers
from pickapart.tracking.history import record_of
from pickapart.tracking.saving import decode_state, encode_state
from pickapart.tracking.state import STATE_VERSION, TrackerState
from pickapart.tracking.tracker import IN_DOUBT, Tracker
from support.sightings import RATE, START, WIDTH, in_lanes, part_at, play, result_with, scattered

ROUGH = {"stops": 0.01, "drops": 0.03, "misses": 0.05, "ghosts": 0.05}
BELTS = {
    "rough": (lambda rng: scattered(rng, 250), ROUGH),
    "dense": (lambda rng: scattered(rng, 300, spacing_px=25), ROUGH),
    "sparse": (lambda rng: scattered(rng, 30, spacing_px=700), ROUGH),
    "three frames a part": (lambda rng: scattered(rng, 200), {"speed_px": 200}),
    "like parts in lanes": (lambda _: in_lanes(180, 100, 3), ROUGH),
    "one like part at a time": (lambda _: in_lanes(25, 660, 1), ROUGH),
}


class Thing(NamedTuple):
    x: float
    y: float
    angle_deg: float = 0.0
    share: float = 1.0
    """Of the belt's travel."""
    frames: range = range(10**6)


class Listener:
    """A tracker, and the picks that a client which only listens gets from it."""

    def __init__(self, frames=()):
        self.tracker, self.picks, self.notes, self.sequence = Tracker(), [], set(), 0
        for parts in frames:
            self.show(parts)

    def show(self, parts, **fields):
        self.sequence += 1
        return self.take(result_with(parts, self.sequence - 1, unknown=[], **fields))

    def take(self, result):
        update = self.tracker.update(result)
        self.notes.update(update.result.notes)
        for track in update.due:
            if offers.is_news(track):
                velocity = self.tracker.velocity_of(track)
                self.picks.append((result.sequence, track.voted.part, offers.is_ready(track), velocity))
            offers.note_sent(track, to_all=True)
        return update

    def restart(self):
        self.tracker = Tracker(state=decode_state(encode_state(self.tracker.state)))

    def parts_offered(self):
        """Ids. One comes twice only if it was told twice as ready, or told again though it is still not."""
        ready = {part.track_id for _, part, is_ready, _ in self.picks if is_ready}
        firsts = {part.track_id: nth for nth, (_, part, _, _) in reversed(list(enumerate(self.picks)))}
        return [
            part.track_id
            for nth, (_, part, is_ready, _) in enumerate(self.picks)
            if is_ready or part.track_id not in ready or nth != firsts[part.track_id]
        ]

    @property
    def counts(self):
        return {model: count for model, count in self.tracker.state.counts.items() if count}


def queue_of(rng, count, pitch_px):
    return [Thing(-40 - pitch_px * nth, rng.uniform(200, 440), rng.uniform(0, 360)) for nth in range(count)]


def trays(rng):
    slots = [(x, y) for x in (120, 320, 520) for y in (120, 360)]
    return [
        Thing(*rng.normal(slot, 8), rng.uniform(0, 360), frames=range(70 * load, 70 * load + 12 + 9 * nth))
        for load in range(3)
        for nth, slot in enumerate(slots)
    ]


def nests(rng):
    return [Thing(*rng.normal((300, 200), 0.5), 30, frames=range(20 * nth, 20 * nth + 12)) for nth in range(6)]


SCENES = {
    "one stuck at the rail": lambda rng: ([Thing(300, 60, share=0), *queue_of(rng, 10, 220)], [20] * 150),
    "one stuck, and few pass": lambda rng: ([Thing(300, 60, share=0), *queue_of(rng, 3, 900)], [20] * 135),
    "a nest": lambda rng: (nests(rng), [0] * 120),
    "a tray filled anew": lambda rng: (trays(rng), [0] * 210),
    "a long reversal": lambda rng: (queue_of(rng, 20, 120), [30] * 70 + [0] * 3 + [-30] * 50 + [0] * 3 + [30] * 90),
    "like parts on a ramp": lambda _: (
        [Thing(-40 - 150 * nth, 240) for nth in range(40)],
        [*np.linspace(10, 100, 40), *[100] * 50],
    ),
    "a return lane": lambda rng: (
        [*queue_of(rng, 5, 340), *(Thing(850 + 340 * nth, 80, 50 * nth, share=-1) for nth in range(5))],
        [20] * 115,
    ),
    "a slower lane": lambda rng: (
        [*queue_of(rng, 8, 250), *(Thing(-60 - 170 * nth, 80, 40 * nth, share=0.5) for nth in range(5))],
        [24] * 130,
    ),
}


def film(things, steps, rng, count_a_px=None):
    """The listener, and the ids that each thing was given."""
    listener, ids = Listener(), defaultdict(set)
    for number, travel in enumerate(np.cumsum(steps).tolist()):
        places = {row: each.x + each.share * travel for row, each in enumerate(things) if number in each.frames}
        places = {row: x + rng.normal(0, 0.05) for row, x in places.items() if 0 < x < WIDTH}
        parts = [part_at(x, things[row].y, angle_deg=things[row].angle_deg) for row, x in places.items()]
        update = listener.show(parts, encoder=count_a_px and round(travel * count_a_px))
        for row, part in zip(places, update.result.parts, strict=True):
            ids[row].add(part.track_id)
    return listener, ids


@pytest.mark.parametrize(("lay", "trouble"), BELTS.values(), ids=BELTS)
def test_each_part_is_counted_and_offered_once_through_stops_drops_and_restarts(lay, trouble):
    rng, listener, row_of = np.random.default_rng(7), Listener(), {}
    things = lay(rng)
    for result, rows in play(things, rng, **trouble):
        row_of |= {part.track_id: row for part, row in zip(listener.take(result).result.parts, rows, strict=False)}
        if rng.random() < 0.01:
            listener.restart()
    assert Counter(map(row_of.get, listener.parts_offered())) == Counter(range(len(things)))
    assert listener.counts == Counter(f"model {model:.0f}" for model in things[:, 2])


@pytest.mark.parametrize("scene", SCENES)
def test_each_part_has_one_id_one_count_and_one_pick_whatever_it_does(scene):
    rng = np.random.default_rng(3)
    things, steps = SCENES[scene](rng)
    listener, ids = film(things, steps, rng)
    assert [len(ids[row]) for row in range(len(things))] == [1] * len(things)
    assert Counter(listener.parts_offered()) == Counter(set().union(*ids.values()))
    assert listener.counts == {"key": len(things)}
    speeds = [velocity[0] for *_, velocity in listener.picks if velocity]
    possible = [0, *(step * thing.share * RATE for step in steps for thing in things)]
    assert all(1.05 * min(possible) <= speed <= 1.05 * max(possible) for speed in speeds)


def test_a_change_of_speed_while_frames_of_like_parts_are_lost_is_in_doubt_unless_an_encoder_tells():
    things, steps = [Thing(-40 - 100 * nth, 240) for nth in range(30)], [30] * 40 + [130] + [30] * 90
    assert film(things, steps, np.random.default_rng(0), count_a_px=7)[0].counts == {"key": 30}
    steps[40] = 90
    assert IN_DOUBT in film(things, steps, np.random.default_rng(0))[0].notes


def test_a_speed_is_unknown_until_it_has_settled_and_is_measured_anew_after_an_empty_stretch():
    listener = Listener([part_at(100 + 8 * frame, 200 - 6 * frame)] for frame in range(10))
    assert listener.tracker.belt[:2] == ("running", pytest.approx((8 * RATE, -6 * RATE), rel=1e-3))
    listener.show([part_at(172, 146)])
    assert listener.tracker.belt[:2] == ("changing", None)
    listener.show([part_at(172, 146)])
    assert listener.tracker.belt[:2] == ("stopped", (0, 0))

    fast, slow = (
        [[part_at(x, 200, model)] for x in range(40, 640, step)] for model, step in (("key", 29), ("nut", 20))
    )
    (_, (_, part, _, velocity)) = Listener([*fast, *[[]] * 40, *slow]).picks
    assert part.model == "nut" and velocity == pytest.approx((20 * RATE, 0), rel=1e-3)


def test_a_belt_that_stands_is_stopped_though_its_finds_are_noisy():
    listener, states = Listener(), []
    for x, y in np.random.default_rng(0).normal(200, 0.15, (100, 2)).tolist():
        listener.show([part_at(x, y)])
        states.append(listener.tracker.belt.state)
    assert set(states[2:]) == {"stopped"}


def test_a_part_keeps_its_id_when_the_belt_reverses_and_when_its_angle_wraps():
    places = [*range(100, 500, 20), *range(500, 100, -20)]
    listener = Listener([part_at(x, 200, "nut", 59.9 * (frame % 2), symmetry=6)] for frame, x in enumerate(places))
    assert (listener.tracker.state.last_id, listener.counts) == (1, {"nut": 1})


def test_model_and_pose_are_voted_on_and_the_record_holds_the_best_sighting():
    def seen(x):
        if x <= 30:
            return part_at(x, 200, "key-2")
        return part_at(x, 200, angle_deg=180, coverage=0.7) if x in (202, 398) else part_at(x, 200)

    listener = Listener([seen(x)] for x in range(2, 400, 4))
    (track,) = listener.tracker.state.tracks
    record = record_of(track, ended=False)
    assert listener.counts == {"key": 1} and [part.model for _, part, *_ in listener.picks] == ["key"]
    assert (record.parts[0].angle_deg, record.track.sightings, offers.is_ready(track)) == (0, 100, False)


def test_a_part_that_is_turned_where_it_lies_is_withdrawn_and_offered_anew():
    listener = Listener([[part_at(200, 200, angle_deg=2)]] * 5)
    update = listener.show([part_at(200, 200, angle_deg=28)])
    assert [(track.id, track.voted.part.angle_deg) for track in update.withdrawn + update.due] == [(1, 28)] * 2


def test_a_covered_part_is_offered_at_mid_field_and_again_when_it_comes_free():
    listener = Listener([part_at(x, 100), part_at(x, 300, "nut", free=x > 450)] for x in range(5, 640, 10))
    told = [(part.model, part.x, part.pick.free, part.track_id) for _, part, *_ in listener.picks]
    assert told == [("key", 35, True, 1), ("nut", 325, False, 2), ("nut", 455, True, 2)]


def test_on_a_stopped_belt_a_part_is_offered_when_the_one_on_it_has_been_taken():
    heap, listener = [part_at(200, 200, "nut", free=False), part_at(220, 200)], Listener()
    for sequence, parts in enumerate([heap] * 20 + [[]] * 90 + [[part_at(200, 200, "nut")]] * 5):
        listener.take(result_with(parts, sequence))  # with an arm in the way, the ground cannot be told
    assert [(frame, part.model) for frame, part, *_ in listener.picks] == [(0, "key"), (110, "nut")]
    assert listener.counts == {"key": 1, "nut": 1}


def test_a_state_of_version_1_goes_on_and_a_newer_or_damaged_one_is_refused():
    old = {
        "version": 1,
        "last_id": 8,
        "counts": {"key": 5},
        "time": START.timestamp(),
        "interval_s": 1 / RATE,
        "motion": {
            "time": START.timestamp(),
            "travel": (900, 0),
            "velocity": (10 * RATE, 0),
            "heading": (1, 0),
            "top_speed": 10 * RATE,
        },
    }
    last = {"part": part_at(200, 100), "sequence": 0, "captured_at": START}
    track = {"id": 8, "last": last, "place": (-700, 100), "travel": (900, 0), "proof": 2, "unseen_s": 0}
    listener = Listener([[]])
    state = decode_state(msgspec.msgpack.encode(old | {"tracks": [track | {"counted": True, "ordered": True}]}))
    listener.tracker = Tracker(state=state)
    for x in 210, 220, 230:
        update = listener.show([part_at(x, 100), part_at(x - 170, 300, "nut")])
    assert [part.track_id for part in update.result.parts] == [8, 9]
    assert listener.counts == {"key": 5, "nut": 1} and [part.model for _, part, *_ in listener.picks] == ["nut"]
    for data, words in (encode_state(TrackerState(version=STATE_VERSION + 1)), "newer"), (b"\xc1", "damaged"):
        with pytest.raises(UsageError, match=words):
            decode_state(data)
