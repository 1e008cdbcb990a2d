from collections import Counter

import numpy as np
import pytest

from pickapart.records.errors import UsageError
from pickapart.tracking.saving import decode_state, encode_state
from pickapart.tracking.tracker import Tracker, TrackerState
from support.sightings import RATE, in_lanes, part_at, play, result_with, scattered

ROUGH = {"stops": 0.01, "drops": 0.03, "misses": 0.05, "ghosts": 0.05}
BELTS = {
    "rough": (lambda rng: scattered(rng, 1000), ROUGH),
    "dense": (lambda rng: scattered(rng, 500, spacing_px=25), ROUGH),
    "sparse": (lambda rng: scattered(rng, 60, spacing_px=700), ROUGH),
    "three frames a part": (lambda rng: scattered(rng, 300), {"speed_px": 200}),
    "like parts in lanes": (lambda _: in_lanes(300, 100, 3), ROUGH | {"drops": 0}),
    "one like part at a time": (lambda _: in_lanes(50, 660, 1), ROUGH),
}


def run(frames, tracker=None):
    tracker = tracker or Tracker()
    return tracker, [tracker.update(result_with(parts, sequence)) for sequence, parts in enumerate(frames)]


@pytest.mark.parametrize(("lay", "trouble"), BELTS.values(), ids=BELTS)
def test_each_part_is_counted_and_ordered_once_through_stops_drops_and_restarts(lay, trouble):
    rng, tracker, row_of, ordered = np.random.default_rng(7), Tracker(), {}, Counter()
    things = lay(rng)
    for result, rows in play(things, rng, **trouble):
        update = tracker.update(result)
        row_of |= {part.track_id: row for part, row in zip(update.parts, rows, strict=False)}
        ordered.update(row_of.get(sighting.part.track_id) for sighting in update.due)
        if rng.random() < 0.02:
            tracker = Tracker(state=decode_state(encode_state(tracker.state)))
    assert ordered == Counter(range(len(things)))
    assert tracker.state.counts == Counter(f"model {model:.0f}" for model in things[:, 2])


def test_the_belts_velocity_is_measured_and_falls_to_nothing_at_a_stop():
    tracker, _ = run([[part_at(100 + 8 * frame, 200 - 6 * frame)] for frame in range(10)])
    assert tracker.velocity == pytest.approx((8 * RATE, -6 * RATE), rel=1e-3)
    tracker.update(result_with([part_at(172, 146)], 10))
    assert tracker.velocity == pytest.approx((0, 0), abs=0.01)


def test_a_part_keeps_its_id_when_the_belt_reverses_and_when_its_angle_wraps():
    places = [*range(100, 500, 20), *range(500, 100, -20)]
    tracker, _ = run([[part_at(x, 200, "nut", 59.9 * (frame % 2))] for frame, x in enumerate(places)])
    assert (tracker.state.last_id, tracker.state.counts) == (1, {"nut": 1})


def test_a_part_that_is_first_mistaken_for_a_look_alike_is_counted_as_what_it_is():
    tracker, _ = run([[part_at(x, 200, "key" if x > 30 else "key-2")] for x in range(2, 400, 4)])
    assert tracker.state.counts == {"key": 1}


def test_a_free_part_is_ordered_when_it_is_in_view_and_a_covered_one_at_mid_field():
    _, updates = run([[part_at(x, 100), part_at(x, 300, "nut", free=False)] for x in range(5, 640, 10)])
    due = [(seen.part.model, seen.part.x, seen.part.pick.free) for update in updates for seen in update.due]
    assert due == [("key", 35, True), ("nut", 325, False)]


def test_on_a_stopped_belt_a_part_is_ordered_when_the_one_on_it_has_been_taken():
    heap = [part_at(200, 200, "nut", free=False), part_at(220, 200)]
    tracker, updates = run([heap] * 20 + [[]] * 90 + [[part_at(200, 200, "nut")]] * 5)
    assert [(frame, seen.part.model) for frame, at in enumerate(updates) for seen in at.due] == [
        (0, "key"),
        (110, "nut"),
    ]
    assert tracker.state.counts == {"key": 1, "nut": 1}


def test_a_state_from_a_newer_version_is_refused():
    with pytest.raises(UsageError, match="newer"):
        decode_state(encode_state(TrackerState(version=2)))
