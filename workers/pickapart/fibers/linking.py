"""Joins runs end to end into fibers."""

import math

import numpy as np

from pickapart.fibers.bundles import split_bundles
from pickapart.fibers.claims import claimed_share
from pickapart.fibers.field import Field
from pickapart.fibers.greys import body_at, is_inside
from pickapart.fibers.runs import STEP, STRENGTH, WIDTH, X, Y, resample
from pickapart.fibers.tips import TIP, describe_tips
from pickapart.kernels import kernel

CHOICES = 6


def link_runs(field: Field, runs: list[np.ndarray]) -> list[np.ndarray]:
    image, traced, roughness = field.image, field.traced, field.roughness
    tips = _tips_of(image, runs)
    unlinked = 2.6 if field.crowded else 8.0
    for share, split in ((0.35, True), (0.45, True), (0.6, True), (0.8, False), (1, False), (1, False)):
        flat = tips.ravel()
        links, costs = np.empty((CHOICES * len(flat), 2), np.int64), np.empty(CHOICES * len(flat))
        count = _propose(image, traced, flat, np.argsort(flat["y"]), roughness, unlinked, links, costs)
        partner = _match(links[:count], costs[:count], len(flat), unlinked, share * unlinked)
        runs, tips = _join(image, runs, tips, partner)
        if split and not field.crowded and len(strands := split_bundles(image, runs, tips)) > len(runs):
            runs, tips = strands, _tips_of(image, strands)
    return runs


def _tips_of(image: np.ndarray, runs: list[np.ndarray]) -> np.ndarray:
    tips = np.empty((len(runs), 2), TIP)
    for run, pair in zip(runs, tips, strict=True):
        describe_tips(image, run, pair)
    return tips


def _match(links: np.ndarray, costs: np.ndarray, tips: int, unlinked: float, limit: float) -> list[int]:
    """Each tip's partner, or -1: the cheapest links first, then exchanges for as long as they lower the total."""
    order = np.argsort(costs)
    gain = {(a, b): unlinked - cost for (a, b), cost in zip(links[order].tolist(), costs[order].tolist(), strict=True)}
    choices = list(gain.items())
    gain |= {(b, a): value for (a, b), value in choices}
    partner, changed = [-1] * tips, True
    while changed:
        changed = False
        for (a, b), value in choices:
            left_a, left_b = partner[a], partner[b]
            if left_a == b:
                continue
            second = gain.get((left_a, left_b), 0)
            if value + second > gain.get((a, left_a), 0) + gain.get((b, left_b), 0) + 1e-9:
                for tip, other in ((left_a, left_b), (left_b, left_a)):
                    if tip >= 0:
                        partner[tip] = other if second else -1
                partner[a], partner[b], changed = b, a, True
    return [other if gain.get((tip, other), -1) >= unlinked - limit else -1 for tip, other in enumerate(partner)]


def _join(
    image: np.ndarray, runs: list[np.ndarray], tips: np.ndarray, partner: list[int]
) -> tuple[list[np.ndarray], np.ndarray]:
    flat, joined, new_tips = tips.ravel(), [], np.empty_like(tips)
    done = [False] * len(runs)
    for tip in sorted(range(len(partner)), key=lambda tip: partner[tip] >= 0):  # rings come last, and are left open
        if done[tip // 2]:
            continue
        first, pieces = tip, []
        while True:
            done[tip // 2] = True
            pieces.append(runs[tip // 2][:: -1 if tip % 2 else 1])
            far, tip = tip ^ 1, partner[tip ^ 1]
            if tip < 0 or done[tip // 2]:
                break
            pieces.append(_bridge(flat, far, tip))
        if len(pieces) == 1:
            new_tips[len(joined)] = tips[first // 2]
            joined.append(runs[first // 2])
        else:
            joined.append(resample(_without_doubling_back(np.concatenate(pieces))))
            describe_tips(image, joined[-1], new_tips[len(joined) - 1])
    return joined, new_tips[: len(joined)]


@kernel
def _without_doubling_back(run: np.ndarray) -> np.ndarray:
    """Where two joined runs overlap, drop the stations of the second until it is ahead of the first."""
    count = 2
    for at in range(2, len(run)):
        back = max(count - 4, 0)
        along_x, along_y = run[count - 1, X] - run[back, X], run[count - 1, Y] - run[back, Y]
        step_x, step_y = run[at, X] - run[count - 1, X], run[at, Y] - run[count - 1, Y]
        if along_x * step_x + along_y * step_y > 0 or step_x**2 + step_y**2 > (12 + run[at, WIDTH]) ** 2:
            for column in range(4):
                run[count, column] = run[at, column]
            count += 1
    return run[:count]


@kernel
def _bridge(tips: np.ndarray, first: int, second: int) -> np.ndarray:
    """The stations of a cubic Hermite curve between two tips."""
    a, b = tips[first], tips[second]
    gap = math.sqrt((b.x - a.x) ** 2 + (b.y - a.y) ** 2)
    ahead = (b.x - a.x) * (math.cos(a.heading) - math.cos(b.heading)) + (b.y - a.y) * (
        math.sin(a.heading) - math.sin(b.heading)
    )
    bridge = np.empty((int(gap / STEP) if ahead > 0 else 0, 4))
    leave_x, leave_y = gap * math.cos(a.heading), gap * math.sin(a.heading)
    enter_x, enter_y = gap * math.cos(b.heading), gap * math.sin(b.heading)
    for at in range(len(bridge)):
        t = (at + 1) / (len(bridge) + 1)
        blend, leave, enter = t * t * (3 - 2 * t), t * (1 - t) ** 2, t * t * (1 - t)
        bridge[at, X] = a.x + blend * (b.x - a.x) + leave * leave_x + enter * enter_x
        bridge[at, Y] = a.y + blend * (b.y - a.y) + leave * leave_y + enter * enter_y
        bridge[at, WIDTH], bridge[at, STRENGTH] = a.width + t * (b.width - a.width), 0.0
    return bridge


@kernel
def _propose(
    image: np.ndarray,
    traced: np.ndarray,
    tips: np.ndarray,
    by_row: np.ndarray,
    roughness: float,
    limit: float,
    links: np.ndarray,
    costs: np.ndarray,
) -> int:
    count = 0
    for rank in range(len(by_row)):
        first = by_row[rank]
        a = tips[first]
        reach = min(60 + 10 * a.width, 20 + 4 * a.width + 3 * a.length)
        for later in range(rank + 1, len(by_row)):
            second = by_row[later]
            b = tips[second]
            if b.y - a.y > reach or count == len(costs):
                break
            if (
                first // 2 == second // 2
                or (b.x - a.x) ** 2 + (b.y - a.y) ** 2
                > min(reach, 60 + 10 * b.width, 20 + 4 * b.width + 3 * b.length) ** 2
            ):
                continue
            cost = _misfit(tips, first, second, roughness)
            if cost < limit + 3:
                cost += _bareness(image, tips, first, second, traced, roughness)
            if cost < limit:
                links[count, 0], links[count, 1], costs[count] = first, second, cost
                count += 1
    return count


@kernel
def _misfit(tips: np.ndarray, first: int, second: int, roughness: float) -> float:
    a, b = tips[first], tips[second]
    width = (a.width + b.width) / 2
    turn = (b.heading - a.heading) % (2 * math.pi) - math.pi
    middle = a.heading + turn / 2
    gap = (b.x - a.x) * math.cos(middle) + (b.y - a.y) * math.sin(middle)
    aside = (b.y - a.y) * math.cos(middle) - (b.x - a.x) * math.sin(middle)
    if gap < -min(8 + width, 0.7 * min(a.length, b.length)) or abs(turn) > 2.4:
        return np.inf
    gap = max(gap, 0.0)
    slack = (0.25 + 0.02 * width) * roughness**1.0
    doubt = (5.0 * slack) ** 2 * (1 / (a.span + 2) ** 2 + 1 / (b.span + 2) ** 2)
    curvature = (a.curvature * a.span - b.curvature * b.span) / (a.span + b.span)
    turn_variance = doubt + ((0.0021 * roughness**1.4) ** 2 + 0.25 * curvature**2) * (gap + width + 4) ** 2
    aside_variance = (
        (2 * slack) ** 2
        + 0.25 * (a.width - b.width) ** 2
        + doubt * gap**2 / 4
        + (0.0021 * roughness**1.4 * gap**2 / 12) ** 2
    )
    shape = (turn - curvature * gap) ** 2 / turn_variance + aside**2 / aside_variance
    widths = (math.log((a.width + 1) / (b.width + 1)) / (0.071 * roughness**1.6)) ** 2
    return (
        (4.0 + 2) / 2 * math.log(1 + shape / 4.0)
        + 1.5 * math.log(1 + widths / 2)
        + 1.0 * math.log(max(a.body - a.ground, 1e-3) / max(b.body - b.ground, 1e-3)) ** 2 / roughness
        + 0.5 * turn * turn / roughness**0.5
        + 0.35 * math.log(turn_variance * aside_variance / (0.05 * slack) ** 2 / 4)
        + 0.18 * gap / (width + 6)
        + 0.7 * gap / (min(a.length, b.length) + 4)
    )


@kernel
def _bareness(
    image: np.ndarray, tips: np.ndarray, first: int, second: int, traced: np.ndarray, roughness: float
) -> float:
    a, b = tips[first], tips[second]
    ground, body = min(a.ground, b.ground), min(a.body, b.body)
    bridge, bare = _bridge(tips, first, second), 0.0
    along_x, along_y = math.cos(a.heading), math.sin(a.heading)
    for at in range(len(bridge)):
        x, y = bridge[at, X], bridge[at, Y]
        level = (body_at(image, x, y, along_x, along_y, bridge[at, WIDTH]) - ground) / max(body - ground, 1e-6)
        bare += STEP * (min(max(1 - level / 0.5, 0.0), 1.0) if is_inside(image, x, y) else 1.0)
    support = claimed_share(traced, bridge) if len(bridge) > 1 else 1.0
    bare *= 1 - 0.7 * support
    return 0.42 * bare * 16 / (8 + (a.width + b.width) / 2) - 0.7 * roughness**1.4 * support**2
