"""The belt's motion, from the shifts that would carry known parts onto a new frame's."""

import math

import msgspec
import numpy as np

AGREEMENT_PX = 3.0
STRETCH = 0.1  # of the way moved: without a calibration, tilt and distortion make parts seem to differ in speed
CANDIDATES = 64  # the shifts nearest the expected one
SMOOTHING_S = 0.2
STOP_OR_START = 8.0  # a shift so many times more or less than expected ends the smoothing
LEG_PX = 10.0  # two legs of this length in one direction give the heading
SPEED_UP = 2.0  # times the top speed so far
ANY_WAY_FIELDS = 0.15  # a shift of this share of the field is likely in any direction: a start, or a reversal
TOP_SPEED_MEMORY_S = 60.0
SIDEWAYS = 0.25  # of the way moved
ODD_SHIFT_WORTH = 0.4  # of a vote, for a shift that a belt should not make: with enough parts it still wins


def agreement_px(moved_px: np.ndarray) -> np.ndarray:
    return AGREEMENT_PX + STRETCH * moved_px


class Motion(msgspec.Struct):
    travel: complex = 0j
    """How far the belt had moved at `time`."""
    time: float | None = None
    """Of the last frame in which a known part was seen, or from which travel is reckoned."""
    velocity: complex | None = None
    """Pixels a second."""
    heading: complex | None = None
    """A unit vector: where the belt last went. It outlasts a stop."""
    top_speed: float = 0.0
    smoothed_s: float = 0.0
    leg: complex = 0j
    last_leg: complex = 0j

    def elapsed(self, time: float) -> float:
        return max(time - self.time, 0.0) if self.time is not None else 0.0

    def expected_shift(self, time: float) -> complex:
        return (self.velocity or 0j) * self.elapsed(time)

    def choose_shift(self, shifts: np.ndarray, voters: np.ndarray, time: float, field_px: float) -> complex | None:
        """The shift that most parts agree on, or None if the frame shows no known part.

        `shifts[k]` would carry some known part onto the like part `voters[k]` of the frame. Evenly spaced like parts
        agree on several shifts, and so a shift is worth more the nearer it is to the expected one.
        """
        expected = self.expected_shift(time)
        surprise = np.abs(shifts - expected)
        nearest = surprise.argsort()[:CANDIDATES]
        candidates = shifts[nearest]
        agrees = np.abs(candidates[:, None] - shifts) < agreement_px(np.abs(candidates))[:, None]
        votes = np.minimum(agrees.sum(axis=1), voters.max() + 1)
        votes = np.where(self._is_likely(candidates, time, field_px), votes, (votes - 1) * ODD_SHIFT_WORTH)
        worth = votes * (1 + 1 / (1 + surprise[nearest] / (AGREEMENT_PX + abs(expected) / 2)))
        best = worth.argmax()
        if worth[best] <= 0:
            return None
        agreed = shifts[agrees[best]].tolist()
        middle = len(agreed) // 2
        return complex(sorted(shift.real for shift in agreed)[middle], sorted(shift.imag for shift in agreed)[middle])

    def _is_likely(self, shifts: np.ndarray, time: float, field_px: float) -> np.ndarray:
        """A part that leaves as its twin enters must not pass for one part that has jumped back."""
        if self.heading is None:
            return np.abs(shifts) < field_px / 2
        along, any_way_px = shifts / self.heading, ANY_WAY_FIELDS * field_px
        is_ahead = np.abs(along.imag) < SIDEWAYS * along.real
        is_in_reach = along.real < SPEED_UP * self.top_speed * self.elapsed(time) + any_way_px
        return (np.abs(shifts) < any_way_px) | (is_ahead & is_in_reach)

    def advance(self, shift: complex, time: float) -> None:
        elapsed, expected = self.elapsed(time), self.expected_shift(time)
        self.travel, self.leg, self.time = self.travel + shift, self.leg + shift, time
        if abs(self.leg) > LEG_PX:
            turn = self.leg * self.last_leg.conjugate()
            if abs(turn.imag) < SIDEWAYS * turn.real:
                self.heading = (self.leg + self.last_leg) / abs(self.leg + self.last_leg)
            self.leg, self.last_leg = 0j, self.leg
        if not elapsed:
            return
        less, more = sorted((abs(shift), abs(expected)))
        memory = 0 if more > max(STOP_OR_START * less, AGREEMENT_PX) else math.exp(-elapsed / SMOOTHING_S)
        self.smoothed_s = self.smoothed_s * memory + elapsed
        self.velocity = (self.velocity or 0j) + (shift - expected) / self.smoothed_s
        self.top_speed = max(abs(self.velocity), self.top_speed * math.exp(-elapsed / TOP_SPEED_MEMORY_S))
