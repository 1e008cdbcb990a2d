"""A velocity from places that are seen one after another, and whether it has settled."""

import statistics
from typing import NamedTuple

import msgspec

MEMORY_S = 1.0
MOST_SAMPLES = 32
LEAST_SAMPLES = 3  # two steps that agree
NOISE_PX = 0.6  # of one step, between two finds that are partly hidden
CHANGE = 0.04  # of a step: one that differs by more starts a new speed
TIMING = 0.02  # the share of a speed that uneven time stamps may leave in doubt
STILL_PX = 1.0  # over all the samples: what the finds of a part that lies still may differ by
UNEVEN = 4.0  # times the steps' median unevenness: a last step that differs by more may be the start of a change


class Moment(NamedTuple):
    """A frame's place in time. Neither ever goes back."""

    seconds: float
    frames: int
    """Lost ones count, where that is known."""


class Speedometer(msgspec.Struct):
    """Time stamps may jitter while frames are even, or frames be uneven while stamps are true. Either will do."""

    samples: list[tuple[Moment, complex]] = []
    """Since the speed last changed."""
    velocity: complex | None = None
    """Pixels a second: the best guess, which outlasts the samples."""
    step: complex = 0j
    """The same, a frame."""
    settled: complex | None = None
    """The velocity, while the samples bear it out."""

    def add(self, now: Moment, place: complex) -> None:
        if len(self.samples) > 1 and not self._foresaw(now, place):
            del self.samples[:-1]
        self.samples.append((now, place))
        while len(self.samples) > LEAST_SAMPLES and (
            len(self.samples) > MOST_SAMPLES or now.seconds - self.samples[1][0].seconds > MEMORY_S
        ):
            del self.samples[0]
        if len(self.samples) > 1:
            then, before = self.samples[0]
            moved = place - before if abs(place - before) > STILL_PX else 0j
            self.velocity, self.step = moved / (now.seconds - then.seconds), moved / (now.frames - then.frames)
        self.settled = self.velocity if self._is_even() else None

    def restart(self, now: Moment, place: complex) -> None:
        """Nothing ties this place to those before."""
        self.samples, self.settled = [(now, place)], None

    def _is_even(self) -> bool:
        if len(self.samples) < LEAST_SAMPLES or self.velocity is None:
            return False
        (first, start), velocity = self.samples[0], self.velocity
        then, before, step_before = first, start, None
        unevenness, off = [], 0.0
        for now, place in self.samples[1:]:
            step = (place - before) / (now.frames - then.frames)
            if step_before is not None:
                unevenness.append(abs(step - step_before))
            if (miss := abs(place - start - velocity * (now.seconds - first.seconds))) > off:
                off = miss
            then, before, step_before = now, place, step
        last = unevenness.pop()
        if len(unevenness) >= LEAST_SAMPLES and last > NOISE_PX / 4 + UNEVEN * statistics.median(unevenness):
            return False
        return not velocity or off <= NOISE_PX / 2 + TIMING * abs(before - start)

    def _foresaw(self, now: Moment, place: complex) -> bool:
        then, before = self.samples[-1]
        steps = (self.velocity or 0j) * (now.seconds - then.seconds), self.step * (now.frames - then.frames)
        return any(abs(place - before - step) <= max(NOISE_PX + CHANGE * abs(step), STILL_PX) for step in steps)
