"""Follows the network's votes into runs.

From the surest vote that no run has taken, a walker steps both ways. At each step it moves to the mean of the votes
nearby that agree with its place, direction and width, so those of a crossing fiber do not pull at it. It stops where
the votes fade, or where it has merged into an earlier run.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from pickapart.kernels.lean import entry, inner, tiny
from pickapart.segmentation.fibers.network import CELL_PX, cells_across

X, Y, WIDTH, STRENGTH, CHANCE, BRIGHT, END, HEADING, TAKEN = range(9)
"""A station's columns: those of `Lines.stations`, then the walker's direction and the share of votes already taken."""

SEED_CHANCE = 0.3  # low, since vetting sees more than the network; lower still, clutter spoils the links
LOST_CHANCE = 0.18  # lower, and lines run on into the clutter beyond their ends
TURN_SPREAD = 0.3  # radians by which a fiber's votes may differ from the walker's heading
WIDTH_SPREAD = 0.5  # likewise, as a share of its width
TAKING_FIT = 0.1  # a run takes the votes that agree with it at least this well
TAKING_SLACK = 1.3  # and for that they may lie so many times further aside
MOST_MISFIT = 10.0  # beyond it a vote would weigh under a 20,000th, and is passed over
SHARED_PX = 40.0  # the longest way on another run's votes, as in a shallow crossing
TRAIL = 5  # steps for which the votes that the walker has taken still count as free, lest it trip over them
NEVER = 2**31 - 1
BEND_GAIN = 0.3  # the share of each correction to the heading that is expected again at the next step


class Poll(NamedTuple):
    votes: np.ndarray
    first: np.ndarray
    """The index of each cell's first vote."""
    taken: np.ndarray
    """For each vote the time at which a run took it, or NEVER."""
    clock: np.ndarray
    """Holds the time, in steps."""
    near: np.ndarray
    """Room for the indices of the votes at a station."""
    rows: int
    columns: int


class Pose(NamedTuple):
    x: float
    y: float
    cos: float
    sin: float
    width: float


def trace_runs(votes: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The runs in the votes of an image of (rows, columns): all their stations, and the index at which each starts."""
    rows, columns = shape
    first = np.zeros(cells_across(rows) * cells_across(columns) + 1, np.uint32)
    np.cumsum(np.bincount(votes["cell"], minlength=len(first) - 1), out=first[1:])
    seeds = np.flatnonzero(votes["chance"] > SEED_CHANCE)
    seeds = seeds[np.argsort(-(votes["chance"] * (1 + votes["clear"]))[seeds])]
    stations, starts = np.empty((2 * len(votes), TAKEN + 1)), np.zeros(len(seeds) + 1, np.int64)
    taken, near = np.full(len(votes), NEVER, np.int32), np.empty(len(votes) + 1, np.uint32)
    count = _trace(Poll(votes, first, taken, np.zeros(1, np.int32), near, rows, columns), seeds, stations, starts)
    return stations[: starts[count], :HEADING].astype(np.float32), starts[: count + 1].astype(np.int32)


@entry
def _trace(poll: Poll, seeds: np.ndarray, stations: np.ndarray, starts: np.ndarray) -> int:
    count = 0
    for seed in seeds:
        vote, first = poll.votes[seed], starts[count]
        if poll.taken[seed] != NEVER or first >= len(stations):
            continue
        start = stations[first]
        start[X], start[Y], start[WIDTH], start[HEADING] = vote.x, vote.y, vote.width, math.atan2(vote.sin, vote.cos)
        _consult(poll, start)
        if start[TAKEN] > 0.4:
            continue
        middle = _walk(poll, stations, first)
        _turn_round(stations[first : middle + 1])
        last = _walk(poll, stations, middle)
        _take(poll, stations[middle], _gather(poll, _pose_of(stations[middle])))
        poll.clock[0] += TRAIL + 1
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
    kept, width, bend, shared = at, stations[at, WIDTH], 0.0, 0.0
    while at + 1 < len(stations):
        here, ahead, step = stations[at], stations[at + 1], 3 + 0.08 * width
        expected = here[HEADING] + bend
        ahead[X] = here[X] + step * math.cos(expected - bend / 2)
        ahead[Y] = here[Y] + step * math.sin(expected - bend / 2)
        ahead[HEADING], ahead[WIDTH] = expected, width
        if not (-0.5 < ahead[X] < poll.columns - 0.5 and -0.5 < ahead[Y] < poll.rows - 0.5):
            break
        near = _consult(poll, ahead)
        shared = shared + step if ahead[TAKEN] > 0.5 else 0.0
        if ahead[CHANCE] < LOST_CHANCE or shared > SHARED_PX:
            break
        at, width, bend = at + 1, width + (ahead[WIDTH] - width) / 4, bend + BEND_GAIN * (ahead[HEADING] - expected)
        if not shared:
            kept = at
            _take(poll, ahead, near)
        poll.clock[0] += 1
    return kept


@inner
def _consult(poll: Poll, station: np.ndarray) -> int:
    """Move a station to the mean of the votes that agree with it. Returns how many votes are now `near`."""
    pose = _pose_of(station)
    near, total = _gather(poll, pose), 1e-9
    asides = turns = widths = clear = bright = end = taken = best = 0.0
    for index in poll.near[:near]:
        vote = poll.votes[index]
        along, aside, turn, misfit = _departure(vote, pose, 1.0)
        fit, nearness = math.exp(np.float32(-misfit)) * (misfit < MOST_MISFIT), 1 - (along / _abreast(pose)) ** 2
        weight = fit * nearness * vote.chance**2
        total, asides, turns = total + weight, asides + weight * aside, turns + weight * turn
        widths, clear = widths + weight * vote.width, clear + weight * vote.clear
        bright, end = bright + weight * vote.bright, end + weight * vote.end
        taken += weight * (poll.taken[index] < poll.clock[0] - TRAIL)
        best = max(best, vote.chance * min(1.5 * fit, 1.0) * min(1.5 * nearness, 1.0))
    station[X], station[Y] = pose.x - pose.sin * asides / total, pose.y + pose.cos * asides / total
    station[WIDTH], station[HEADING] = widths / total, station[HEADING] + math.atan(turns / total)
    station[CHANCE], station[STRENGTH], station[TAKEN] = best, best * clear / total, taken / total
    station[BRIGHT], station[END] = bright / total, end / total
    return near


@tiny
def _take(poll: Poll, station: np.ndarray, near: int) -> None:
    pose = _pose_of(station)
    for index in poll.near[:near]:
        fits = _departure(poll.votes[index], pose, TAKING_SLACK)[3] < -math.log(TAKING_FIT)
        poll.taken[index] = min(poll.taken[index], poll.clock[0] if fits else NEVER)


@tiny
def _pose_of(station: np.ndarray) -> Pose:
    return Pose(station[X], station[Y], math.cos(station[HEADING]), math.sin(station[HEADING]), station[WIDTH])


@tiny
def _abreast(pose: Pose) -> float:
    """How far ahead and behind a vote has a say: a little over a step."""
    return 3.5 + 0.05 * pose.width


@tiny
def _gather(poll: Poll, pose: Pose) -> int:
    """List the votes abreast of a pose and about its way, without a branch that a CPU would guess wrong."""
    reach, per_row, count = 5 + 0.15 * pose.width, (poll.columns - 1) // CELL_PX + 1, np.uint64(0)
    left, right = _cell_range(pose.x, reach, poll.columns)
    top, bottom = _cell_range(pose.y, reach, poll.rows)
    for row in range(top, bottom):
        for index in range(poll.first[row * per_row + left], poll.first[row * per_row + right]):
            vote = poll.votes[index]
            along = (vote.x - pose.x) * pose.cos + (vote.y - pose.y) * pose.sin
            poll.near[count] = index
            count += np.uint64((abs(along) < _abreast(pose)) & (abs(vote.cos * pose.cos + vote.sin * pose.sin) > 0.7))
    return int(np.int64(count))


@tiny
def _departure(vote: Any, pose: Pose, slack: float) -> tuple[float, float, float, float]:
    """How far a vote lies ahead and aside, its turn, and half the sum of squares of its misfits."""
    along = (vote.x - pose.x) * pose.cos + (vote.y - pose.y) * pose.sin
    turn = (vote.sin * pose.cos - vote.cos * pose.sin) / (vote.cos * pose.cos + vote.sin * pose.sin)
    aside = (vote.y - pose.y) * pose.cos - (vote.x - pose.x) * pose.sin - along * turn
    wider = 2 * (vote.width - pose.width) / (vote.width + pose.width + 2)
    aside_spread = slack * (1.2 + 0.08 * pose.width)
    misfit = ((aside / aside_spread) ** 2 + (turn / TURN_SPREAD) ** 2 + (wider / WIDTH_SPREAD) ** 2) / 2
    return along, aside, turn, misfit


@tiny
def _cell_range(place: float, reach: float, size: int) -> tuple[int, int]:
    low, high = (min(max(int(place - reach + 0.5), 0), size - 1), min(max(int(place + reach + 0.5), 0), size - 1))
    return low // CELL_PX, high // CELL_PX + 1
