"""What is known of one physical part."""

from datetime import datetime
from typing import Literal

import msgspec

from pickapart.records.frame import Frame
from pickapart.records.inspection import Verdict
from pickapart.records.parts import Part
from pickapart.records.picking import Motion
from pickapart.records.result import MadeBy
from pickapart.tracking.belt import AGREEMENT_PX
from pickapart.tracking.evidence import Evidence
from pickapart.tracking.speed import Moment, Speedometer

STRETCH = 0.1  # of the way moved: without a calibration, tilt and distortion make parts seem to differ in speed
SAME_ANGLE_DEG = 5.0
WHOLE_COVERAGE = 0.75  # with so much of its outline matched, one sighting proves a part
ANCHOR_PX = 30.0  # of the belt's travel, over which a part's motion is judged
STILL_SIGHTINGS = 5
MOST_READINGS = 4
SIGHTINGS_TO_BLAME = 10  # of a part that is partly hidden: until then its flaws may be those of a wrong model

OfferState = Literal["waiting", "sent", "done", "withdrawn", "expired"]


class Sighting(msgspec.Struct, frozen=True):
    part: Part
    frame: Frame
    made_by: MadeBy | None = None
    travel: complex = 0j
    """The belt's, as is the next."""
    stretch: int = 0


class Reading(msgspec.Struct):
    """One account of what a part is: a model, a face and an angle, with the sightings that agree on it."""

    votes: float
    last: Sighting
    best: Sighting
    evidence: Evidence | None = None
    """None unless it was inspected. A wrong reading finds flaws in a sound part, so each keeps its own."""
    flawed: Sighting | None = None
    """The best of those that show a flaw."""

    def inspect(self, seen: Sighting, may_spin: bool = False) -> None:
        if inspection := seen.part.inspection:
            self.evidence = self.evidence or Evidence()
            self.evidence.add(seen.part, may_spin)
            if inspection.flaws and (self.flawed is None or quality_of(seen.part) > quality_of(self.flawed.part)):
                self.flawed = seen


class Offer(msgspec.Struct):
    state: OfferState = "waiting"
    told: Literal["nothing", "hindered", "ready"] = "nothing"
    """The most that clients which only listen have heard."""
    terms: tuple[Part, Motion, complex, complex] | None = None
    """As it was last sent: the find, the motion, the place, and the belt's travel."""
    is_ready: bool = False
    """Whether it was last sent as free and with room."""
    covered_frames: int = 0


class Track(msgspec.Struct):
    id: int
    first_seen: datetime
    first_place: complex
    readings: list[Reading]
    """The one with most votes first."""
    last: Sighting
    place: complex
    moment: Moment
    """Of the last sighting, as is `place`."""
    anchor: tuple[complex, complex]
    """An earlier place and the belt's travel then. A slow belt tells what it carries only over many frames."""
    motion: Motion = "carried"
    own: Speedometer = msgspec.field(default_factory=Speedometer)
    """Of a part that moves by itself."""
    sightings: int = 1
    still_sightings: int = 0
    """In which it had not moved since the last."""
    proof: float = 0.0
    """At 1 it is taken to be real."""
    unseen_s: float = 0.0
    missed: int = 0
    """The frames that have not shown it since it was last seen."""
    empty_frames: int = 0
    """Those of them that showed its place empty."""
    counted_as: str | None = None
    offer: Offer = msgspec.field(default_factory=Offer)
    verdict: Verdict | None = None
    """None until it is judged, which is not before it is counted."""

    @classmethod
    def begin(cls, number: int, seen: Sighting, place: complex, now: Moment) -> "Track":
        readings = [Reading(_vote(seen.part), seen, seen)]
        readings[0].inspect(seen)
        return cls(number, seen.frame.captured_at, place, readings, seen, place, now, (place, seen.travel))

    @property
    def voted(self) -> Sighting:
        """The last sighting that agrees with the vote."""
        return self.readings[0].last

    @property
    def is_agreed(self) -> bool:
        return self.readings[0].votes >= 2 * sum(other.votes for other in self.readings[1:])

    @property
    def best(self) -> Sighting:
        """The one that shows it best, or of a bad part its flaws."""
        if self.verdict == "bad":
            return next((each.flawed for each in self.readings if each.flawed), self.readings[0].best)
        return self.readings[0].best

    @property
    def is_inspected(self) -> bool:
        return self.verdict is not None or self.voted.part.inspection is not None

    @property
    def outlook(self) -> Verdict | None:
        """What it may be offered as. None while a flaw is neither proven nor ruled out, and without inspection."""
        evidence, inspection = self.readings[0].evidence, self.voted.part.inspection
        if self.verdict in ("bad", "unsure") or inspection is None:
            return self.verdict
        return None if inspection.flaws or (evidence and evidence.is_in_doubt) else self.verdict or "unsure"

    @property
    def was_still(self) -> bool:
        return self.still_sightings >= STILL_SIGHTINGS

    def see(self, seen: Sighting, place: complex, now: Moment) -> None:
        if is_like(seen.part, self.last.part) or (is_whole(seen.part) and is_whole(self.last.part)):
            self._judge_motion(place, seen.travel, now)
        else:  # another reading of a part puts its origin elsewhere
            self.anchor = place, seen.travel
        self._take_vote(seen)
        self.last, self.place, self.moment = seen, place, now
        self.sightings, self.unseen_s, self.missed, self.empty_frames = self.sightings + 1, 0.0, 0, 0

    def judge(self, is_last_chance: bool) -> bool:
        """Whether it has now got its verdict. That stands, except that a flaw which is proven later makes it bad."""
        evidence, flawed = self.readings[0].evidence, self.readings[0].flawed
        verdict = evidence.verdict(is_last_chance) if evidence and self.counted_as else None
        is_sure = is_last_chance or (flawed and is_whole(flawed.part)) or self.sightings >= SIGHTINGS_TO_BLAME
        if verdict == "bad" and not is_sure:
            return False
        if is_news := verdict not in (None, self.verdict) and (self.verdict is None or verdict == "bad"):
            self.verdict = verdict
        return is_news

    def _judge_motion(self, place: complex, travel: complex, now: Moment) -> None:
        moved, carried = place - self.anchor[0], travel - self.anchor[1]
        is_carried, is_resting = abs(moved - carried) < AGREEMENT_PX + STRETCH * abs(carried), abs(moved) < AGREEMENT_PX
        before = self.motion
        self.still_sightings += abs(place - self.place) < AGREEMENT_PX / 10
        if before == "own":
            self.own.add(now, place)
        if is_carried != is_resting:
            self.motion = "carried" if is_carried else "resting"
        elif not is_carried:
            self.motion = "own"
        elif before == "own" and self.own.settled == 0:
            self.motion = "carried"
        if self.motion == "own" != before:
            self.own = Speedometer([(self.moment, self.place)])
            self.own.add(now, place)
        if self.motion != before or abs(carried) > ANCHOR_PX or not (is_carried or is_resting):
            self.anchor = place, travel

    def _take_vote(self, seen: Sighting) -> None:
        reading = next((each for each in self.readings if is_like(seen.part, each.last.part)), None)
        if reading is None:
            # A part that shows whole in another pose has turned, and the earlier votes are for it.
            leader = self.readings[0]
            has_turned = (
                is_whole(seen.part) and is_whole(leader.last.part) and seen.part.model == leader.last.part.model
            )
            reading = leader if has_turned else Reading(0.0, seen, seen)
            self.readings = self.readings if has_turned else [*self.readings[: MOST_READINGS - 1], reading]
        reading.votes, reading.last = reading.votes + _vote(seen.part), seen
        if quality_of(seen.part) > quality_of(reading.best.part):
            reading.best = seen
        reading.inspect(
            seen, may_spin=self.motion != "carried" and bool(seen.part.pick and not seen.part.pick.symmetry)
        )
        self.readings.sort(key=lambda each: -each.votes)


def is_whole(part: Part) -> bool:
    return part.coverage >= WHOLE_COVERAGE


def own_verdict(part: Part) -> Verdict | None:
    """By its frame alone."""
    return part.inspection.verdict if part.inspection else None


def is_like(one: Part, other: Part) -> bool:
    return one.model == other.model and one.flipped == other.flipped and turn_between(one, other) < SAME_ANGLE_DEG


def turn_between(one: Part, other: Part) -> float:
    """In degrees, the short way round, for two finds of one model."""
    period = 360 / ((one.pick and one.pick.symmetry) or 1)
    turn = (angle_of(one) - angle_of(other)) % period
    return min(turn, period - turn)


def angle_of(part: Part) -> float:
    """As the robot is given it."""
    return part.angle_deg if part.robot_angle_deg is None else part.robot_angle_deg


def _vote(part: Part) -> float:
    """A look-alike can match all of a half that shows, and seldom all of the whole."""
    return part.confidence * part.coverage**4


def quality_of(part: Part) -> float:
    """Of a view: first by its verdict, then by whether the part is free, is in view, and by how much of it shows."""
    verdict, pick = own_verdict(part), part.pick
    soundness = (verdict == "good") + (verdict != "bad")
    return 8 * soundness + (4 * pick.free + 2 * pick.in_view if pick else 0) + round(part.coverage, 2)


def rank_of(part: Part) -> int:
    return part.pick.rank if part.pick else 0


def best_first(tracks: list[Track]) -> list[Track]:
    return sorted(tracks, key=lambda track: rank_of(track.last.part))
