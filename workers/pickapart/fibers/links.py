"""What it costs to take two tips for the same fiber. Costs are roughly minus the log of a likelihood."""

import math

import numpy as np

from pickapart.fibers.claims import claimed_share
from pickapart.fibers.field import Field
from pickapart.fibers.greys import body_at, is_inside
from pickapart.fibers.runs import STEP, WIDTH, X, Y, helper
from pickapart.fibers.tips import Tip, bridge, contrast_of
from pickapart.kernels import kernel

# What one fiber does by itself, at a roughness of 1.
PLACE_PX = 0.25  # the doubt in a tip's place, with a fiftieth of its width
BEND = 0.0021  # the change of curvature across a gap, in radians a pixel
WIDTH_CHANGE = 0.035  # the log of the ratio of two widths
MOST_TURN = 2.4  # radians: a hairpin

# The weights of the costs.
SHAPE_COST, WIDTH_COST = 4.2, 2.5  # for the log of a misfit's square, where that is large
TURN_COST = 0.5  # for a radian squared, however well the curvature explains it
VAGUENESS_COST = 0.25  # for the log of the spread of what would have fitted: a loose fit is likely by chance
GAP_COST = 0.13  # for each width of the gap
LEAP_COST = 0.7  # for a gap as long as the shorter run
BARE_COST = 0.42  # for a pixel of bare ground under a fiber 8 px wide
TRACED_GAIN = 0.7  # for a gap that the network saw through


def propose_links(field: Field, tips: np.ndarray, limit: float) -> list[tuple[int, int, float]]:
    """Every pair of tips that costs less than `limit`, with its cost, the cheapest first."""
    by_row, count, links = np.argsort(tips["y"]), 2 * len(tips), np.empty((0, 3))
    while count > len(links):
        links = np.empty((count, 3))
        count = _propose(field.image, field.traced, field.roughness, tips, by_row, limit, links)
    return [(int(first), int(second), cost) for first, second, cost in links[np.argsort(links[:count, 2])].tolist()]


@kernel
def _propose(
    image: np.ndarray,
    traced: np.ndarray,
    roughness: float,
    tips: np.ndarray,
    by_row: np.ndarray,
    limit: float,
    links: np.ndarray,
) -> int:
    """Fill `links` as far as it goes, and return how many there are."""
    count, gain = 0, TRACED_GAIN * roughness**1.4
    for rank in range(len(by_row)):
        first = by_row[rank]
        one = tips[first]
        reach = _reach(one)
        for later in range(rank + 1, len(by_row)):
            second = by_row[later]
            other = tips[second]
            if other.y - one.y > reach:
                break
            if (other.x - one.x) ** 2 + (other.y - one.y) ** 2 > min(reach, _reach(other)) ** 2:
                continue
            cost = _misfit(one, other, roughness, limit + gain) if first // 2 != second // 2 else np.inf
            if cost >= limit + gain:
                continue
            stations = bridge(tips, first, second)
            seen = claimed_share(traced, stations) if len(stations) > 1 else 1.0
            cost += _bareness(image, one, other, stations) * (1 - 0.7 * seen) - gain * seen**2
            if cost < limit:
                if count < len(links):
                    links[count, 0], links[count, 1], links[count, 2] = first, second, cost
                count += 1
    return count


@helper
def _reach(tip: Tip) -> float:
    """The longest gap, in pixels: ten widths or so, and less for a short run, whose direction is vague."""
    return min(60 + 10 * tip.width, 20 + 4 * tip.width + 3 * tip.length)


@helper
def _misfit(one: Tip, other: Tip, roughness: float, limit: float) -> float:
    """The cost that follows from the tips alone. The tails are heavy, since real fibers do kink and swell."""
    middle_x, middle_y = one.along_x - other.along_x, one.along_y - other.along_y
    size = math.sqrt(middle_x**2 + middle_y**2)
    if size < 2 * math.cos(MOST_TURN / 2):
        return np.inf
    # On one circle, the chord between the tips would bisect their directions.
    gap = ((other.x - one.x) * middle_x + (other.y - one.y) * middle_y) / size
    aside = ((other.y - one.y) * middle_x - (other.x - one.x) * middle_y) / size
    width, shorter = (one.width + other.width) / 2, min(one.length, other.length)
    if gap < -min(8 + width, 0.7 * shorter) or abs(aside) > (3 + 0.6 * width + 0.3 * abs(gap)) * roughness:
        return np.inf
    gap = max(gap, 0.0)
    turn = 2 * math.atan2(one.along_x * middle_y - one.along_y * middle_x, size * size / 2)
    cost = TURN_COST * turn**2 / math.sqrt(roughness) + GAP_COST * gap / (width + 6) + LEAP_COST * gap / (shorter + 4)
    if cost > limit:
        return cost
    place, bend = (PLACE_PX + 0.02 * width) * roughness, BEND * roughness**1.4
    headings = (5 * place) ** 2 * (1 / (one.span + 2) ** 2 + 1 / (other.span + 2) ** 2)  # their variance
    curvature = (one.curvature * one.span - other.curvature * other.span) / (one.span + other.span)
    turn_variance = headings + (bend**2 + curvature**2 / 4) * (gap + width + 4) ** 2
    aside_variance = (2 * place) ** 2 + (one.width - other.width) ** 2 / 4
    aside_variance += headings * gap**2 / 4 + (bend * gap**2 / 12) ** 2
    shape = (turn - curvature * gap) ** 2 / turn_variance + aside**2 / aside_variance
    width_variance = (WIDTH_CHANGE * roughness**2) ** 2 + (0.7 * (one.spread + other.spread) / (width + 1)) ** 2
    width_variance += (0.15 * width / (shorter + 4)) ** 2
    widths = math.log((one.width + 1) / (other.width + 1)) ** 2 / width_variance
    cost += SHAPE_COST * math.log(1 + shape / 4) + WIDTH_COST * math.log(1 + widths / 4)
    cost += math.log(contrast_of(one) / contrast_of(other)) ** 2 / roughness
    return cost + VAGUENESS_COST * math.log(turn_variance * aside_variance / (0.1 * place) ** 2)


@helper
def _bareness(image: np.ndarray, one: Tip, other: Tip, stations: np.ndarray) -> float:
    """The cost of the ground that shows in a gap. A fiber may hide under anything but that."""
    ground = min(one.ground, other.ground)
    half_bright, bare = max(min(one.body, other.body) - ground, 1e-6) / 2, 0.0
    for at in range(len(stations)):
        x, y = stations[at, X], stations[at, Y]
        body = body_at(image, x, y, one.along_x, one.along_y, stations[at, WIDTH])
        bare += STEP * (min(max(1 - (body - ground) / half_bright, 0.0), 1.0) if is_inside(image, x, y) else 1.0)
    return BARE_COST * bare * 32 / (16 + one.width + other.width)
