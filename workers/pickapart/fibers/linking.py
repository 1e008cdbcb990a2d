"""Joins pieces end to end into fibers.

Each round chooses all links together, but makes only the likely ones. The longer runs that result know their
directions and widths better when the next round weighs the harder cases.
"""

from collections.abc import Callable

import numpy as np

from pickapart.fibers.field import Field
from pickapart.fibers.links import propose_links
from pickapart.fibers.runs import COLUMNS, WIDTH, X, Y, resample
from pickapart.fibers.tips import bridge, describe_tips, tips_of
from pickapart.kernels.lean import entry

ROUNDS = [3.0, 1.0, -0.3]
"""The least log odds of a link that each round makes. The last is about even: a wrong link and a missed one both spoil
two finds."""
NONE = -1

Weigh = Callable[[list[np.ndarray], np.ndarray, np.ndarray], np.ndarray]
"""From the runs, some pairs of their tips and those pairs' signs, to the log odds that each pair is one fiber."""


def link_runs(field: Field, runs: list[np.ndarray], weigh: Weigh) -> list[np.ndarray]:
    tips, links = tips_of(field, runs), None
    for least in ROUNDS:
        if links is None:
            pairs, signs = propose_links(field, tips)
            costs = -weigh(runs, pairs, signs)
            order = np.argsort(costs)[: np.count_nonzero(costs < -ROUNDS[-1])]
            links = list(zip(*pairs[order].T.tolist(), costs[order].tolist(), strict=True))
        if partners := choose_links(links, -ROUNDS[-1], -least):
            (runs, tips), links = _join(field, runs, tips, partners), None
    return runs


def choose_links(links: list[tuple[int, int, float]], loose_ends: float, dearest: float) -> dict[int, int]:
    """The partner of each linked tip.

    Links are taken from the cheapest up, and partners are then exchanged for as long as that lowers the total. Chosen
    links that cost more than `dearest` have their say in that, but are not returned.
    """
    gains = {(first, second): loose_ends - cost for first, second, cost in links}
    gains |= {(second, first): gain for (first, second), gain in gains.items()}
    partners: dict[int, int] = {}
    changed = True
    while changed:
        changed = False
        for first, second, cost in links:
            jilted = partners.get(first, NONE), partners.get(second, NONE)
            lost = gains.get((first, jilted[0]), 0) + gains.get((second, jilted[1]), 0)
            if jilted[0] == second or loose_ends - cost + gains.get(jilted, 0) <= lost + 1e-9:
                continue
            for tip in jilted:
                partners.pop(tip, None)
            for one, other in [(first, second), jilted] if jilted in gains else [(first, second)]:
                partners[one], partners[other] = other, one
            changed = True
    return {tip: other for tip, other in partners.items() if gains[tip, other] >= loose_ends - dearest}


def _join(
    field: Field, runs: list[np.ndarray], tips: np.ndarray, partners: dict[int, int]
) -> tuple[list[np.ndarray], np.ndarray]:
    """The runs and tips after linking. Tip t is on run t // 2, whose other tip is t ^ 1."""
    waiting = {tip // 2 for tip in partners}
    untouched = [index for index in range(len(runs)) if index not in waiting]
    joined, new_tips = [runs[index] for index in untouched], tips.reshape(-1, 2).copy()
    new_tips[: len(untouched)] = new_tips.take(untouched, axis=0)
    for tip in sorted((tip ^ 1 for tip in partners), key=partners.__contains__):  # rings come last, and stay open
        pieces: list[np.ndarray] = []
        while tip // 2 in waiting:
            waiting.remove(tip // 2)
            if pieces:
                pieces.append(bridge(tips, partners[tip], tip))
            pieces.append(runs[tip // 2][:: -1 if tip % 2 else 1])
            tip = partners.get(tip ^ 1, NONE)
        if pieces:
            run = np.concatenate(pieces)
            joined.append(resample(run[: _drop_overlaps(run)]))
            describe_tips(field.showing(joined[-1]), joined[-1], new_tips[len(joined) - 1])
    return joined, new_tips[: len(joined)].ravel()


@entry
def _drop_overlaps(run: np.ndarray) -> int:
    """Where joined pieces overlap, drop the second's stations until it is ahead. Returns how many stations are left."""
    count = 2
    for at in range(2, len(run)):
        last, back = count - 1, max(count - 4, 0)
        step_x, step_y = run[at, X] - run[last, X], run[at, Y] - run[last, Y]
        ahead = (run[last, X] - run[back, X]) * step_x + (run[last, Y] - run[back, Y]) * step_y > 0
        if ahead or step_x**2 + step_y**2 > (24 + 2 * run[at, WIDTH]) ** 2:  # the far side of a hairpin is no overlap
            for column in range(COLUMNS):
                run[count, column] = run[at, column]
            count += 1
    return count
