"""Which find is which track, and how far the belt has moved: the account of a frame that costs least.

Each shift that would carry a track onto a like find is a candidate. Under it, one assignment pairs finds with tracks.
A pair costs little if the track went on as it did before, and more if it changed its motion or its pose. What stays
unpaired costs only if it is a surprise: a find where the last frame showed none, or a track that should show and does
not. Like parts at an even pitch are explained equally well one pitch on, so there the belt's forecast decides.

Costs are as in `belt`.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from pickapart.records.parts import Part
from pickapart.tracking.belt import AGREEMENT_PX, JITTER, JOLT_FIELDS, Belt, Forecast
from pickapart.tracking.field import Field
from pickapart.tracking.speed import NOISE_PX, Moment
from pickapart.tracking.tracks import STRETCH, WHOLE_COVERAGE, Track, is_like, is_whole, turn_between

SURPRISE = 3.0
"""Of a whole find that comes from nowhere, or a whole part that does not show. A partly hidden one costs less."""
PAIRED = 1.5
"""What a pair is worth beyond the surprises that it spares."""
NUDGED, OTHER_POSE, OTHER_MOTION, WANDERED = 1.0, 1.0, 3.0, 3.5
NO_CHANCE = 4.0
"""What it says for a shift that it carries a part which has no twin onto its like."""
DOUBT = 4.1
"""A rival account within this cost leaves the frame in doubt: it is what a change of speed costs at most."""
LEAP = 8.0
"""Added for a shift beyond the usual ones, times the share of the finds that the likeliest shift explains. Among like
parts at an even pitch, a few chance misses would otherwise pay for a leap by one pitch, and for all frames after it."""
MISSED_AGAIN = 0.3
"""Of a surprise: what hid a part in the last frame most likely hides it still."""
NEVER = 1e3

CANDIDATES = 24
NUDGE_FIELDS = 0.02  # how far a part may slide or roll from one sighting to the next
HIDDEN_REACHES = 0.6  # how far another reading of a partly hidden part may put its origin
AWAY_S = 0.5  # long enough for an arm to take a part and leave another
UNTOUCHED_PX = UNTOUCHED_DEG = 1.0  # a part that nothing has touched shows again within these
MOST_WITNESSES = 3  # that any shift can be asked for


class Account(NamedTuple):
    cost: float
    shift: complex
    pairs: dict[int, int]
    """The track of each find that has one, both by index."""
    witnesses: list[tuple[int, int]]
    """The pairs that the belt has carried."""
    is_supported: bool = True


class Pairing:
    """`guessed` is how much of the forecast's shift lay before the last frame, which may have shown nothing."""

    def __init__(
        self,
        parts: list[Part],
        tracks: list[Track],
        field: Field,
        belt: Belt,
        forecast: Forecast,
        guessed: complex,
        now: Moment,
    ) -> None:
        self._field, self._forecast, self._guessed = field, forecast, guessed
        self._places = np.array([field.place_of(part) for part in parts])
        self._whole = np.array([is_whole(part) for part in parts])
        self._surprises = SURPRISE * np.minimum([part.coverage / WHOLE_COVERAGE for part in parts], 1)
        self._was_at = np.array([track.place for track in tracks])
        self._gone = np.array([belt.travel - track.last.travel for track in tracks])
        """How far the belt has gone since each track was seen, up to the shift that is sought."""
        self._misses = SURPRISE * np.array([_expectation(track) for track in tracks])
        self._is_carried = np.array([track.motion == "carried" for track in tracks])
        self._is_new = np.array([track.sightings == 1 for track in tracks])
        self._offsets = self._places[:, None] - self._was_at
        self._distances = np.abs(self._offsets)
        self._edges = np.minimum(field.depths(np.concatenate([self._places, self._was_at])), 0) - AGREEMENT_PX
        """How deep in the field each find and track must lie to show. Some do though their origins lie outside."""
        self._compare(parts, tracks)
        self._apart = self._costs_apart(tracks, now)
        self._may_wander = self._like & np.array([not track.missed for track in tracks]) & ~self._is_touched

    def best(self) -> tuple[Account, bool]:
        """With whether another account is nearly as good."""
        forecast, rows, columns = self._forecast, *self._like.nonzero()
        shifts = np.concatenate([self._offsets[rows, columns] - self._gone[columns], [forecast.shift, 0]])
        jolts = forecast.jolts(shifts)
        priors = forecast.costs(shifts, jolts)
        most_bonus = NO_CHANCE * self._is_single.sum()
        accounts: list[Account] = []
        least = np.inf
        for index in priors.argsort(kind="stable").tolist():
            shift, prior = complex(shifts[index]), float(priors[index])
            if len(accounts) >= CANDIDATES or prior - most_bonus > least + DOUBT:
                break
            if accounts and forecast.usual and jolts[index] * forecast.jolt > forecast.spread:
                prior += LEAP * len(accounts[0].witnesses) / len(self._places)
            if all(abs(shift - each.shift) > AGREEMENT_PX + STRETCH / 4 * abs(shift) for each in accounts):
                needed = min(int(jolts[index]) + 1, MOST_WITNESSES) if accounts else 0
                accounts.append(account := self._account(shift, prior, needed))
                least = min(least, account.cost) if account.is_supported else least
        chosen, *rivals = sorted((each for each in accounts if each.is_supported), key=lambda each: each.cost)
        in_doubt = any(
            rival.cost < chosen.cost + DOUBT and any(chosen.pairs.get(row) != column for row, column in rival.witnesses)
            for rival in rivals
        )
        return chosen, in_doubt

    def measure(self, account: Account) -> complex | None:
        """The belt's shift, from the largest group of witnesses that agree closely."""
        if not (witnesses := [each for each in account.witnesses if self._whole[each[0]]] or account.witnesses):
            return None
        shifts = np.array([self._offsets[pair] - self._gone[pair[1]] for pair in witnesses])
        agree = np.abs(shifts[:, None] - shifts) < NOISE_PX + STRETCH * abs(account.shift)
        off = np.abs(shifts - self._forecast.shift)
        group = shifts[agree[(agree.sum(axis=1) + 1 / (1 + off)).argmax()]].tolist()
        return sum(group) / len(group)

    def _compare(self, parts: list[Part], tracks: list[Track]) -> None:
        shape, field = self._offsets.shape, self._field
        self._like, self._is_touched = np.zeros(shape, bool), np.zeros(shape, bool)
        by_model: dict[str, list[int]] = {}
        for row, part in enumerate(parts):
            by_model.setdefault(part.model, []).append(row)
        for column, track in enumerate(tracks):
            for row in by_model.get(track.last.part.model, ()):
                self._like[row, column] = is_like(parts[row], track.last.part)
        both_whole = self._whole[:, None] & [is_whole(track.last.part) for track in tracks]
        self._poses = np.where(self._like, 0, OTHER_POSE)
        self._poses[both_whole & ~self._like & [track.unseen_s > AWAY_S for track in tracks]] = NEVER
        reaches = np.array([field.reach_of(part) for part in parts])[:, None]
        self._nudges = np.maximum(NUDGE_FIELDS * field.size, HIDDEN_REACHES * reaches * ~(both_whole | self._like))
        for column, track in enumerate(tracks):
            if track.unseen_s > AWAY_S and _is_free(track.last.part):
                for row in self._like[:, column].nonzero()[0].tolist():
                    has_turned = turn_between(parts[row], track.last.part) > UNTOUCHED_DEG
                    has_moved = abs(self._offsets[row, column]) > UNTOUCHED_PX
                    self._is_touched[row, column] = _is_free(parts[row]) and (has_turned or has_moved)
        across = np.abs((self._offsets * self._forecast.heading.conjugate()).imag) if self._forecast.usual else 0
        twins = self._like & (across < NUDGE_FIELDS * field.size)
        self._is_single = (twins.sum(axis=1) == 1) & (twins[:, twins.sum(axis=0) > 1].sum(axis=1) == 0)

    def _costs_apart(self, tracks: list[Track], now: Moment) -> np.ndarray:
        """Of each pair, if the track has not gone with the belt."""
        resting = [0 if track.motion == "resting" else OTHER_MOTION for track in tracks]
        costs = self._fit(self._distances, AGREEMENT_PX) + resting + NEVER * self._is_touched
        for column, track in enumerate(tracks):
            if track.motion == "own":
                way = (track.own.velocity or 0j) * (now.seconds - track.moment.seconds)
                own = self._fit(np.abs(self._offsets - way), AGREEMENT_PX + JITTER * abs(way))
                costs[:, column] = np.minimum(costs[:, column], own[:, column])
        return costs

    def _fit(self, misses: np.ndarray, tolerance: np.ndarray | float) -> np.ndarray:
        beyond = (misses - tolerance) / self._nudges
        return np.where(beyond < 0, NUDGED / 2 * misses / tolerance, np.where(beyond < 1, NUDGED + beyond, NEVER))

    def _account(self, shift: complex, prior: float, witnesses_needed: int) -> Account:
        ways, step = self._gone + shift, shift - self._guessed
        lengths = np.abs(ways)
        misses, tolerances = np.abs(self._offsets - ways), AGREEMENT_PX + STRETCH * lengths
        may_witness = self._like & (misses < tolerances)
        if np.count_nonzero(may_witness) < witnesses_needed:
            return Account(np.inf, shift, {}, [], is_supported=False)
        carried = self._fit(misses, tolerances) + OTHER_MOTION * ~self._is_carried * (lengths > AGREEMENT_PX)
        carried += NEVER * (self._is_touched & (lengths < AGREEMENT_PX))
        costs = np.minimum(np.minimum(carried, self._apart), self._wandering(misses, step)) + self._poses
        moved = np.concatenate([self._places - step, self._was_at + ways * self._is_carried])
        would_show, finds = self._field.depths(moved) > self._edges, len(self._places)
        surprises, absences = self._surprises * would_show[:finds], self._misses * would_show[finds:]
        gains = np.maximum(PAIRED + surprises[:, None] + absences - costs, 0)
        rows, columns = linear_sum_assignment(gains, maximize=True)
        is_paired = gains[rows, columns] > 0
        rows, columns = rows[is_paired], columns[is_paired]
        is_witness = (may_witness & (carried <= self._apart))[rows, columns]
        is_witness &= self._is_carried[columns] | (lengths[columns] > AGREEMENT_PX)
        unexplained = surprises.sum() - surprises[rows].sum()
        cost = prior + unexplained + absences.sum() - absences[columns].sum() + costs[rows, columns].sum()
        cost -= NO_CHANCE * self._is_single[rows[is_witness]].sum()
        witnesses = list(zip(rows[is_witness].tolist(), columns[is_witness].tolist(), strict=True))
        # In a tray that is filled anew, some part lies at the angle of an earlier one by chance.
        is_supported = not witnesses_needed or len(witnesses) >= max(witnesses_needed, unexplained / SURPRISE / 2)
        return Account(cost, shift, dict(zip(rows.tolist(), columns.tolist(), strict=True)), witnesses, is_supported)

    def _wandering(self, misses: np.ndarray, step: complex) -> np.ndarray:
        """A part that has just left the belt's motion: by no more than the belt's own step, unless that stands.

        One that has been seen only once may go as fast as the belt in any direction, as on a return lane.
        """
        limit = JOLT_FIELDS * self._field.size
        reach = limit if abs(step) < AGREEMENT_PX else min(abs(step) + NUDGE_FIELDS * self._field.size, limit)
        ways = np.where(self._is_new, np.minimum(misses, self._distances), misses)
        costs = np.where(self._is_new, OTHER_MOTION, WANDERED) + ways / limit
        return np.where(self._may_wander & (ways < reach), costs, NEVER)


def _is_free(part: Part) -> bool:
    return bool(part.pick and part.pick.free)


def _expectation(track: Track) -> float:
    """How much it counts that a track does not show: less if it was partly hidden, or did not show last time either."""
    return min(track.last.part.coverage / WHOLE_COVERAGE, 1) * (MISSED_AGAIN if track.missed else 1)
