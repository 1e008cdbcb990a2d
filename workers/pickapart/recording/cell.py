"""What a robot may ask of a feed: its parts, its belt and its job, as of the last frame."""

import time
from typing import Any, Literal, NamedTuple

from pickapart.config.conveyor import PublishSettings
from pickapart.config.jobs import ALL_MODELS, job_recipes, model_names
from pickapart.config.recipe import Recipe
from pickapart.publishing.messages import Foreign, Judged, Picks, Status
from pickapart.recording.ledger import Ledger
from pickapart.records.frame import Frame
from pickapart.records.inspection import Verdict
from pickapart.records.picking import PickOrder
from pickapart.records.result import Result
from pickapart.tracking import offers
from pickapart.tracking.field import field_of
from pickapart.tracking.history import judged_part
from pickapart.tracking.numberer import Numberer
from pickapart.tracking.tracker import BeltView, Tracker
from pickapart.tracking.tracks import Track, angle_of, own_verdict


class Latest(NamedTuple):
    result: Result
    captured: float
    """On the monotonic clock."""


class Cell:
    """For one thread at a time."""

    def __init__(self, feed: str, ledger: Ledger, recipe: Recipe, is_tracked: bool, settings: PublishSettings) -> None:
        self._feed, self.ledger, self.expire_s, self._offered = feed, ledger, settings.expire_s, settings.offer
        self.tracker = (Tracker if is_tracked else Numberer)(recipe.calibration, ledger.state)
        self.latest: Latest | None = None
        self._recipe: Recipe | None = None
        self.use(recipe)

    @property
    def job(self) -> str:
        return self.ledger.job

    @property
    def has_jobs(self) -> bool:
        return len(self._models) > 1

    def use(self, recipe: Recipe) -> None:
        if recipe is not self._recipe:
            jobs, self._recipe = job_recipes(recipe), recipe
            self._models = {job: set(model_names(each)) for job, each in jobs.items()}
            self._digests = {job: each.digest() for job, each in jobs.items()} if recipe.jobs else {}
            if self.job not in jobs:
                self.ledger.note_job(ALL_MODELS)

    def choose(self, job: str) -> bool:
        if is_known := job in self._models:
            self.ledger.note_job(job)
        return is_known

    def is_of_job(self, result: Result) -> bool:
        """Frames that were on their way when the job changed are not."""
        digest = result.made_by and result.made_by.recipe
        return digest == self._digests.get(self.job) or digest not in self._digests.values()

    def is_wanted(self, track: Track) -> bool:
        return self.job == ALL_MODELS or track.voted.part.model in self._models[self.job]

    def may_offer(self, track: Track, verdict: Verdict | None) -> bool:
        return verdict in self._offered or not track.is_inspected

    def mark_done(self, number: int) -> bool:
        """False for an id that was never given. One that has since been forgotten needs nothing more."""
        if track := self.tracker.find(number):
            track.offer.state = "done"
            self.ledger.note_parts([track])
        return 0 < number <= self.tracker.state.last_id

    def order_for(self, track: Track, verdict: Verdict | None) -> PickOrder:
        seen = track.voted
        part, pick, (travel, stretch) = seen.part, seen.part.pick, self.tracker.travel_of(seen)
        assert pick is not None
        x, y = (pick.x, pick.y) if pick.x_mm is None or pick.y_mm is None else (pick.x_mm, pick.y_mm)
        return PickOrder(
            feed=self._feed,
            id=track.id,
            model=part.model,
            sequence=seen.frame.sequence,
            captured_at=seen.frame.captured_at,
            unit="px" if pick.x_mm is None else "mm",
            x=round(x, 3),
            y=round(y, 3),
            angle_deg=round(angle_of(part), 3),
            flipped=part.flipped,
            free=pick.free and offers.is_confirmed(track),
            room=pick.room,
            confidence=part.confidence,
            belt_velocity=self.tracker.velocity_of(track),
            job=self.job,
            gripper="unchecked" if pick.room is None else "cup" if pick.fingers_deg is None else "fingers",
            fingers_deg=pick.fingers_deg,
            motion=track.motion,
            encoder=seen.frame.encoder,
            travel=travel,
            stretch=stretch,
            verdict=verdict,
        )

    def verdict_on(self, track: Track) -> Judged:
        seen, inspection = track.voted, judged_part(track).inspection
        assert track.verdict and seen.frame.region
        field, (travel, stretch) = field_of(seen.frame.region, self.tracker.calibration), self.tracker.travel_of(seen)
        deviation = inspection and (inspection.deviation_mm if self.tracker.calibration else inspection.deviation_px)
        return Judged(
            **self._finding(seen.frame, field.place_of(seen.part) * field.unit),
            id=track.id,
            belt_velocity=self.tracker.velocity_of(track),
            travel=travel,
            stretch=stretch,
            model=seen.part.model,
            verdict=track.verdict,
            deviation=deviation or 0.0,
            flaws=inspection.flaws if inspection else [],
        )

    def foreign_objects(self, result: Result) -> list[Foreign]:
        """Those that are news, in the frame that the tracker has just taken."""
        assert result.region
        tracker, lookout, field = self.tracker, self.ledger.lookout, field_of(result.region, self.tracker.calibration)
        is_tracked = not isinstance(tracker, Numberer)
        found = lookout.follow(result, field, tracker) if is_tracked else lookout.in_one_frame(result, field)
        if not found:
            return []
        _, velocity, travel, stretch = tracker.belt
        return [
            Foreign(
                **self._finding(result, each.thing.place * field.unit),
                id=each.id,
                belt_velocity=velocity or tracker.outside(each.velocity if is_tracked else None),
                travel=travel,
                stretch=stretch,
                area_px=each.thing.area_px,
            )
            for each in found
        ]

    def picks(self, is_new_look: bool) -> Picks:
        """A new look lists a part again that was said to be done, for it still lies there. It goes by the frame's own
        verdicts, since a part may have been swapped for its like.
        """
        latest = self.latest
        if latest is None or time.monotonic() > latest.captured + self.expire_s or not self.is_of_job(latest.result):
            return Picks(job=self.job, status="stale", sequence=latest and latest.result.sequence)
        result = latest.result
        if result.status != "ok":
            return Picks(job=self.job, status=result.status, sequence=result.sequence)
        tracks = [each for each in self.tracker.in_view() if is_new_look or each.offer.state != "done"]
        tracks = sorted(filter(self.is_wanted, tracks), key=_drawbacks)
        verdicts = {each.id: own_verdict(each.last.part) if is_new_look else each.outlook for each in tracks}
        tracks = [track for track in tracks if self.may_offer(track, verdicts[track.id])]
        for track in tracks:
            offers.note_sent(track, to_all=False)
        self.ledger.note_parts(tracks)
        return Picks(
            job=self.job,
            status="partial" if result.cut_short else "ok",
            sequence=result.sequence,
            picks=[self.order_for(track, verdicts[track.id]) for track in tracks],
            unknown=None if result.unknown is None else len(result.unknown),
            withheld=len(verdicts) - len(tracks),
        )

    def status(self) -> Status:
        unit: Literal["mm", "px"] = "mm" if self.tracker.calibration else "px"
        if self.latest is None:
            return Status(job=self.job, health="stale", unit=unit)
        result, age_s = self.latest.result, time.monotonic() - self.latest.captured
        health = "stale" if age_s > self.expire_s else result.status
        belt = self.tracker.belt if health == "ok" else BeltView()
        return Status(
            job=self.job,
            health=health,
            sequence=result.sequence,
            captured_at=result.captured_at,
            age_ms=round(1000 * age_s),
            belt=belt.state,
            unit=unit,
            belt_velocity=belt.velocity,
            travel=belt.travel,
            stretch=belt.stretch,
            encoder=result.encoder,
        )

    def _finding(self, frame: Frame, place: complex) -> dict[str, Any]:
        return {
            "job": self.job,
            "feed": self._feed,
            "sequence": frame.sequence,
            "captured_at": frame.captured_at,
            "encoder": frame.encoder,
            "unit": "mm" if self.tracker.calibration else "px",
            "x": round(float(place.real), 3),
            "y": round(float(place.imag), 3),
        }


def _drawbacks(track: Track) -> tuple[bool, bool]:
    return own_verdict(track.last.part) == "bad", not offers.is_ready(track)
