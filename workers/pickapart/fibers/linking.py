"""Joins pieces end to end into fibers.

Each round chooses all links together, but makes only the likely ones. The longer runs that result know their
directions and widths better when the next round weighs the harder cases.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pickapart.fibers.field import Field
from pickapart.fibers.links import propose_links
from pickapart.fibers.runs import COLUMNS, WIDTH, X, Y, resample
from pickapart.fibers.tips import bridge, describe_tips, tips_of
from pickapart.kernels.lean import entry

ROUNDS = (3.0, 1.3, -0.2, -2.0)
"""The least log odds of a link that each round makes."""
DENSE_ROUNDS = (0.5,)
SURE_ROUNDS = 2
"""What a later round joins is also offered unjoined, and vetting chooses, since it sees the whole of each."""
SUREST, UNLIKELIEST = 5.0, -5.0
"""Log odds beyond these tell vetting no more."""
NONE = -1

Weigh = Callable[[list[np.ndarray], np.ndarray, np.ndarray], np.ndarray]
"""From the runs, some pairs of their tips and those pairs' signs, to the log odds that each pair is one fiber."""


class Chain(NamedTuple):
    """Linked pieces. Chains that share a piece are rival readings of it."""

    run: np.ndarray
    pieces: tuple[int, ...]
    weakest: float = SUREST
    """The log odds of its least likely link."""
    declined: float = UNLIKELIEST
    """Those of the likeliest link that would have made it longer."""


def link_runs(field: Field, runs: list[np.ndarray], weigh: Weigh) -> list[Chain]:
    chains, tips = [Chain(run, (number,)) for number, run in enumerate(runs)], tips_of(field, runs)
    rounds, offered, links = DENSE_ROUNDS if field.dense else ROUNDS, [], None
    for number, least in enumerate(rounds):
        if links is None:
            pairs, signs = propose_links(field, tips)
            odds = weigh([chain.run for chain in chains], pairs, signs)
            order = np.argsort(-odds)[: np.count_nonzero(odds > rounds[-1])]
            links = list(zip(*pairs[order].T.tolist(), odds[order].tolist(), strict=True))
        if partners := choose_links(links, rounds[-1], least):
            if number >= SURE_ROUNDS and not field.dense:
                for index in sorted({tip // 2 for tip in partners}):
                    declined = max(partners[tip][1] for tip in (2 * index, 2 * index + 1) if tip in partners)
                    offered.append(chains[index]._replace(declined=min(declined, SUREST)))
            (chains, tips), links = _join(field, chains, tips, partners), None
    return chains + offered


def choose_links(links: list[tuple[int, int, float]], worthless: float, least: float) -> dict[int, tuple[int, float]]:
    """The partner of each linked tip, and the link's log odds.

    Links are taken from the likeliest down, and partners are then exchanged for as long as that raises the sum of the
    log odds over `worthless`. Chosen links under `least` have their say in that, but are not returned.
    """
    gains = {(first, second): odds - worthless for first, second, odds in links}
    gains |= {(second, first): gain for (first, second), gain in gains.items()}
    partners: dict[int, int] = {}
    changed = True
    while changed:
        changed = False
        for first, second, odds in links:
            jilted = partners.get(first, NONE), partners.get(second, NONE)
            if jilted[0] == second:
                continue
            lost = gains.get((first, jilted[0]), 0) + gains.get((second, jilted[1]), 0)
            if odds - worthless + gains.get(jilted, 0) <= lost + 1e-9:
                continue
            for tip in jilted:
                partners.pop(tip, None)
            for one, other in [(first, second), jilted] if jilted in gains else [(first, second)]:
                partners[one], partners[other] = other, one
            changed = True
    chosen = {tip: (other, gains[tip, other] + worthless) for tip, other in partners.items()}
    return {tip: link for tip, link in chosen.items() if link[1] >= least}


def _join(
    field: Field, chains: list[Chain], tips: np.ndarray, partners: dict[int, tuple[int, float]]
) -> tuple[list[Chain], np.ndarray]:
    """The chains and tips after linking. Tip t is on chain t // 2, whose other tip is t ^ 1."""
    waiting = {tip // 2 for tip in partners}
    untouched = [index for index in range(len(chains)) if index not in waiting]
    joined, new_tips = [chains[index] for index in untouched], tips.reshape(-1, 2).copy()
    new_tips[: len(untouched)] = new_tips.take(untouched, axis=0)
    for tip in sorted((tip ^ 1 for tip in partners), key=partners.__contains__):  # rings come last, and stay open
        parts: list[np.ndarray] = []
        pieces, weakest = list[int](), SUREST
        while tip // 2 in waiting:
            waiting.remove(tip // 2)
            chain = chains[tip // 2]
            if parts:
                parts.append(bridge(tips, partners[tip][0], tip))
                weakest = min(weakest, partners[tip][1])
            parts.append(chain.run[:: -1 if tip % 2 else 1])
            pieces, weakest = [*pieces, *chain.pieces], min(weakest, chain.weakest)
            tip = partners.get(tip ^ 1, (NONE,))[0]
        if parts:
            run = np.concatenate(parts)
            run = resample(run[: _drop_overlaps(run)])
            describe_tips(field.showing(run), run, new_tips[len(joined)])
            joined.append(Chain(run, tuple(pieces), weakest))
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
