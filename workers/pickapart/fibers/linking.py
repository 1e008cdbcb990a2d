"""Joins pieces end to end into fibers.

Each round chooses all links together, but makes only the cheap ones. The longer runs that result know their
directions and widths better when the next round weighs the harder cases.
"""

import numpy as np

from pickapart.fibers.bundles import split_bundles
from pickapart.fibers.field import Field
from pickapart.fibers.links import propose_links
from pickapart.fibers.runs import WIDTH, X, Y, helper, resample
from pickapart.fibers.tips import bridge, describe_tips, tips_of

LOOSE_ENDS = 8.0
"""The cost of leaving two tips unlinked."""
ROUNDS = (0.35, 0.45, 0.6, 0.8, 1, 1)
"""The dearest link that each round makes, as a share of that."""
SPLITTING_ROUNDS = 3
"""Bundles are split after each of the first rounds, before they can be linked to one of their own strands."""
CROWDED_LOOSE_ENDS = 3.5
CROWDED_ROUNDS = (0.6, 1)
NONE = -1


def link_runs(field: Field, runs: list[np.ndarray]) -> list[np.ndarray]:
    loose_ends, rounds = (CROWDED_LOOSE_ENDS, CROWDED_ROUNDS) if field.crowded else (LOOSE_ENDS, ROUNDS)
    tips, links = tips_of(field.image, runs), None
    for number, share in enumerate(rounds):
        if links is None:
            links = propose_links(field, tips, loose_ends)
        if partners := choose_links(links, loose_ends, share * loose_ends):
            (runs, tips), links = _join(field.image, runs, tips, partners), None
        if number < SPLITTING_ROUNDS and not field.crowded:
            strands = split_bundles(field.image, runs, tips)
            if len(strands) > len(runs):
                runs, tips, links = strands, tips_of(field.image, strands), None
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
    image: np.ndarray, runs: list[np.ndarray], tips: np.ndarray, partners: dict[int, int]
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
            describe_tips(image, joined[-1], new_tips[len(joined) - 1])
    return joined, new_tips[: len(joined)].ravel()


@helper
def _drop_overlaps(run: np.ndarray) -> int:
    """Where joined pieces overlap, drop the second's stations until it is ahead. Returns how many stations are left."""
    count = 2
    for at in range(2, len(run)):
        last, back = count - 1, max(count - 4, 0)
        step_x, step_y = run[at, X] - run[last, X], run[at, Y] - run[last, Y]
        ahead = (run[last, X] - run[back, X]) * step_x + (run[last, Y] - run[back, Y]) * step_y > 0
        if ahead or step_x**2 + step_y**2 > (12 + run[at, WIDTH]) ** 2:  # the far side of a hairpin is no overlap
            for column in range(4):
                run[count, column] = run[at, column]
            count += 1
    return count
