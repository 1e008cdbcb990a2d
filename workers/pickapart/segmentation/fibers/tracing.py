"""Follows the network's votes into runs.

From the surest vote that no run has taken, a walker steps both ways. At each step it moves to the mean of the votes
nearby that agree with its place, direction and width, so those of a crossing fiber do not pull at it. It stops where
the votes fade, or where it has merged into an earlier run.
"""

import math
from typing import NamedTuple

import numpy as np

from pickapart.kernels.lean import entry, inner
from pickapart.segmentation.fibers.network import CELL_PX, cells_across

X, Y, WIDTH, STRENGTH, CHANCE, BRIGHT, END, HEADING, TAKEN = range(9)
"""A station's columns: those of `Lines.stations`, then the walker's direction and the share of votes already taken."""

SEED_CHANCE = 0.3  # low, since vetting sees more than the network; lower still, clutter spoils the links
LOST_CHANCE = 0.18  # lower, and lines run on into the clutter beyond their ends
TURN_SPREAD = 0.3  # radians by which a fiber's votes may differ from the walker's heading
WIDTH_SPREAD = 0.5  # likewise, as a share of its width
TAKING_FIT = 0.1  # a run takes the votes that agree with it at least this well
MOST_MISFIT = 10.0  # beyond it a vote would weigh under a 20,000th, and is passed over
SHARED_PX = 40.0  # the longest way on another run's votes, as in a shallow crossing
TRAIL = 4  # stations behind the walker whose votes it has yet to take, lest it trip over them
BEND_GAIN = 0.3  # the share of each correction to the heading that is expected again at the next step


class Poll(NamedTuple):
    votes: np.ndarray
    first: np.ndarray
    """The index of each cell's first vote."""
    taken: np.ndarray
    rows: int
    columns: int


def trace_runs(votes: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The runs in the votes of an image of (rows, columns): all their stations, and the index at which each starts."""
    rows, columns = shape
    first = np.zeros(cells_across(rows) * cells_across(columns) + 1, np.int32)
    np.cumsum(np.bincount(votes["cell"], minlength=len(first) - 1), out=first[1:])
    seeds = np.flatnonzero(votes["chance"] > SEED_CHANCE)
    seeds = seeds[np.argsort(-(votes["chance"] * (1 + votes["clear"]))[seeds])]
    stations, starts = np.empty((2 * len(votes), TAKEN + 1)), np.zeros(len(seeds) + 1, np.int64)
    count = _trace(Poll(votes, first, np.zeros(len(votes), bool), rows, columns), seeds, stations, starts)
    return stations[: starts[count], :HEADING].astype(np.float32), starts[: count + 1].astype(np.int32)


@entry
def _trace(poll: Poll, seeds: np.ndarray, stations: np.ndarray, starts: np.ndarray) -> int:
    count = 0
    for seed in seeds:
        vote, first = poll.votes[seed], starts[count]
        if poll.taken[seed] or first >= len(stations):
            continue
        start = stations[first]
        start[X], start[Y], start[WIDTH], start[HEADING] = vote.x, vote.y, vote.width, math.atan2(vote.sin, vote.cos)
        _consult(poll, start, np.False_)
        if start[TAKEN] > 0.4:
            continue
        last = _walk(poll, stations, first)
        _turn_round(stations[first : last + 1])
        last = _walk(poll, stations, last)
        for at in range(first, last + 1):
            _consult(poll, stations[at], np.True_)
        if last - first >= 2:
            count += 1
            starts[count] = last + 1
    return count


@inner
def _turn_round(stations: np.ndarray) -> None:
    for at in range(len(stations) // 2):
        for column in range(stations.shape[1]):
            stations[at, column], stations[-1 - at, column] = stations[-1 - at, column], stations[at, column]
    for at in range(len(stations)):
        stations[at, HEADING] += math.pi


@inner
def _walk(poll: Poll, stations: np.ndarray, at: int) -> int:
    """Add stations after `at`, and return the last that stands on votes of its own."""
    kept = trail = at
    width, bend, shared = stations[at, WIDTH], 0.0, 0.0
    while at + 1 < len(stations):
        here, ahead, step = stations[at], stations[at + 1], 3 + 0.08 * width
        expected = here[HEADING] + bend
        ahead[X] = here[X] + step * math.cos(expected - bend / 2)
        ahead[Y] = here[Y] + step * math.sin(expected - bend / 2)
        ahead[HEADING], ahead[WIDTH] = expected, width
        if not (-0.5 < ahead[X] < poll.columns - 0.5 and -0.5 < ahead[Y] < poll.rows - 0.5):
            break
        _consult(poll, ahead, np.False_)
        shared = shared + step if ahead[TAKEN] > 0.5 else 0.0
        if ahead[CHANCE] < LOST_CHANCE or shared > SHARED_PX:
            break
        at, width, bend = at + 1, width + (ahead[WIDTH] - width) / 4, bend + BEND_GAIN * (ahead[HEADING] - expected)
        kept = kept if shared else at
        while trail < kept - TRAIL:
            trail += 1
            _consult(poll, stations[trail], np.True_)
    return kept


@inner
def _consult(poll: Poll, station: np.ndarray, take: np.bool_) -> None:
    """Move a station to the mean of the votes that agree with it, or else take those votes."""
    x, y, width = station[X], station[Y], station[WIDTH]
    cos, sin = math.cos(station[HEADING]), math.sin(station[HEADING])
    reach, along_reach, aside_spread = 5 + 0.15 * width, 3.5 + 0.05 * width, (1.2 + 0.08 * width) * (1 + 0.3 * take)
    per_row = (poll.columns - 1) // CELL_PX + 1
    left, right = _cell_range(x, reach, poll.columns)
    top, bottom = _cell_range(y, reach, poll.rows)
    total = 1e-9
    asides = turns = widths = clear = bright = end = taken = best = 0.0
    for row in range(top, bottom):
        for index in range(poll.first[row * per_row + left], poll.first[row * per_row + right]):
            if take and poll.taken[index]:
                continue
            vote = poll.votes[index]
            along, parallel = (vote.x - x) * cos + (vote.y - y) * sin, vote.cos * cos + vote.sin * sin
            nearness = 1 - (along / along_reach) ** 2
            if nearness <= 0 or abs(parallel) < 0.7:
                continue
            turn = (vote.sin * cos - vote.cos * sin) / parallel
            aside = (vote.y - y) * cos - (vote.x - x) * sin - along * turn
            wider = 2 * (vote.width - width) / (vote.width + width + 2)
            misfit = ((aside / aside_spread) ** 2 + (turn / TURN_SPREAD) ** 2 + (wider / WIDTH_SPREAD) ** 2) / 2
            if take:
                poll.taken[index] |= misfit < -math.log(TAKING_FIT)
            if take or misfit > MOST_MISFIT:
                continue
            fit = math.exp(-misfit)
            weight = fit * nearness * vote.chance**2
            total, asides, turns = total + weight, asides + weight * aside, turns + weight * turn
            widths, clear = widths + weight * vote.width, clear + weight * vote.clear
            bright, end = bright + weight * vote.bright, end + weight * vote.end
            taken += weight * poll.taken[index]
            best = max(best, vote.chance * min(1.5 * fit, 1.0) * min(1.5 * nearness, 1.0))
    if not take:
        station[X], station[Y], station[WIDTH] = x - sin * asides / total, y + cos * asides / total, widths / total
        station[HEADING] += math.atan(turns / total)
        station[CHANCE], station[STRENGTH], station[TAKEN] = best, best * clear / total, taken / total
        station[BRIGHT], station[END] = bright / total, end / total


@inner
def _cell_range(place: float, reach: float, size: int) -> tuple[int, int]:
    low, high = (min(max(int(place - reach + 0.5), 0), size - 1), min(max(int(place + reach + 0.5), 0), size - 1))
    return low // CELL_PX, high // CELL_PX + 1
