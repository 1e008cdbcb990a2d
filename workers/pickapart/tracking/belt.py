"""The belt: how far it has gone, how fast it goes, and which shifts it is likely to make next.

A cost is minus the logarithm of a chance, roughly: 3 is once in twenty, and 6 once in four hundred.
"""

import math
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from pickapart.tracking.encoder import Encoder
from pickapart.tracking.speed import Moment, Speedometer

AGREEMENT_PX = 3.0
LEG_PX = 10.0  # two legs of this length in one direction give the heading
SIDEWAYS = 0.25  # of the way moved
TOP_SPEED_MEMORY_S = 60.0
JITTER = 0.3  # of one frame's step, that a time stamp may be off by
DRIFT = 0.05  # of the way expected
HEADROOM = 1.15  # times the top speed so far, which is still a usual speed
JOLT_FIELDS = 0.15  # the limit on acceleration: how far beyond its usual shifts a belt may go in one frame
UNKNOWN_FIELDS = 0.5  # the same for a belt that has not been measured
BY_FRAMES, STOP, CHANGE, UNUSUAL, BACKWARDS, JOLT, AGAINST_ENCODER = 2.0, 2.5, 3.0, 2.0, 2.0, 4.0, 12.0
"""The costs of trusting frames over their times; of a stop; of any other change of speed, to which are added those of a
speed beyond the usual, of a reversal and of reaching the limit on acceleration; and of a shift that the encoder denies.
"""

BeltState = Literal["running", "stopped", "changing", "unseen"]


class Forecast(NamedTuple):
    """The belt's shift since its travel was last known."""

    shift: complex
    by_frames: complex
    spread: float
    heading: complex
    usual: float
    """The longest usual shift along the heading."""
    jolt: float
    is_read: bool
    """From an encoder."""

    def jolts(self, shifts: np.ndarray) -> np.ndarray:
        """How many times the limit on acceleration it would take to make these."""
        along = shifts * self.heading.conjugate()
        return np.abs(along - np.minimum(np.maximum(along.real, 0), self.usual)) / self.jolt

    def costs(self, shifts: np.ndarray, jolts: np.ndarray) -> np.ndarray:
        off = np.abs(shifts - self.shift)
        steady = (off / self.spread) ** 2
        if self.is_read:
            return np.minimum(steady, AGAINST_ENCODER)
        changed = CHANGE + off / (off + self.usual + self.spread) + JOLT * jolts**2
        changed += UNUSUAL * np.minimum(jolts * (self.jolt / self.spread), 1)
        changed += BACKWARDS * ((shifts * self.heading.conjugate()).real < -AGREEMENT_PX) * bool(self.usual)
        changed[np.abs(shifts) < AGREEMENT_PX] = STOP
        return np.minimum(np.minimum(steady, changed), BY_FRAMES + (np.abs(shifts - self.by_frames) / self.spread) ** 2)


class Belt(msgspec.Struct):
    travel: complex = 0j
    moment: Moment = Moment(0.0, 0)
    """When it had gone that far. While nothing shows its motion, both stay as they are."""
    stretch: int = 0
    """Rises whenever `travel` has had to be guessed."""
    speed: Speedometer = msgspec.field(default_factory=Speedometer)
    encoder: Encoder = msgspec.field(default_factory=Encoder)
    heading: complex | None = None
    """A unit vector: where it last went. It outlasts a stop."""
    top_speed: float = 0.0
    leg: complex = 0j
    last_leg: complex = 0j

    def forecast(self, now: Moment, count: int | None, interval_s: float, field_px: float) -> Forecast:
        elapsed_s, velocity = now.seconds - self.moment.seconds, self.speed.velocity or 0j
        by_frames, heading = self.speed.step * (now.frames - self.moment.frames), self.heading or 1 + 0j
        usual = HEADROOM * self.top_speed * elapsed_s if self.heading else 0.0
        jolt = field_px * (JOLT_FIELDS if self.heading or len(self.speed.samples) > 1 else UNKNOWN_FIELDS)
        read = self.encoder.shift_to(count)
        if read is not None and abs(read) < 2 * usual + field_px:  # more, and the counter has been reset
            return Forecast(read, read, AGREEMENT_PX + DRIFT * abs(read), heading, usual, jolt, True)
        spread = AGREEMENT_PX + abs(velocity) * (JITTER * interval_s + DRIFT * elapsed_s)
        return Forecast(velocity * elapsed_s, by_frames, spread, heading, usual, jolt, False)

    def advance(self, shift: complex, now: Moment, count: int | None) -> None:
        """By a shift that is known."""
        fading = math.exp((self.moment.seconds - now.seconds) / TOP_SPEED_MEMORY_S) if abs(shift) > 1 else 1
        self.travel, self.leg, self.moment, self.encoder.count = self.travel + shift, self.leg + shift, now, count
        if abs(self.leg) > LEG_PX:
            turn = self.leg * self.last_leg.conjugate()
            if abs(turn.imag) < SIDEWAYS * turn.real:
                self.heading = (self.leg + self.last_leg) / abs(self.leg + self.last_leg)
            self.leg, self.last_leg = 0j, self.leg
        self.speed.add(now, self.travel)
        self.top_speed = max(abs(self.speed.velocity or 0), self.top_speed * fading)

    def guess(self, shift: complex, now: Moment, count: int | None) -> None:
        """Reckon afresh from this frame, as nothing ties it to the last."""
        self.travel, self.moment, self.encoder.count = self.travel + shift, now, count
        self.stretch += 1
        self.speed.restart(now, self.travel)

    def go_with(self, velocity: complex, step: complex) -> None:
        """What seemed to move by itself is what the belt carries."""
        self.speed.velocity, self.speed.step, self.heading = velocity, step, velocity / abs(velocity)
        self.top_speed = max(self.top_speed, abs(velocity))
        self.guess(0j, self.moment, self.encoder.count)

    def velocity(self, now: Moment) -> complex | None:
        return self.speed.settled if self.moment == now else None

    def state(self, now: Moment) -> BeltState:
        if self.moment != now or len(self.speed.samples) < 2:
            return "unseen"
        velocity = self.speed.settled
        return "changing" if velocity is None else "running" if velocity else "stopped"
