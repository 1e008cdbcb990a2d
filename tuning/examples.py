"""A field with the votes that the network should give for it."""

from typing import NamedTuple

import numpy as np
from fields import FIELD_PX, mistreat, random_layout

from pickapart.segmentation.fibers.levels import FRAME_SHARE, local_levels
from pickapart.segmentation.fibers.network import (
    BEARING_STEP,
    BEARINGS,
    CELL_PX,
    CLEAR,
    COARSEST_PX,
    OFFSET,
    PRESENCE,
    TURN,
    USUAL_WIDTH_PX,
)
from pickapart.simulation.microscope import photograph
from pickapart.simulation.microscope.chance import log_uniform
from pickapart.simulation.microscope.courses import Course, sleeves

CROP_PX = 256
HIDDEN_PX = 40  # a covered stretch is asked for only within this distance, and a diameter, of one that shows
DARK_SHARE, DENSE_DARK_SHARE = 0.4, 0.12  # where fibers fill the field, dark ones are more often its gaps
DENSE_COVER = 0.3
SHORT_PX = 80
WIDEST_PX = (60, 90)  # votes fade between these widths: wider fibers are left to the pyramid's next level
PADDED_SHARE = 0.1  # frames are padded to whole tiles


class Example(NamedTuple):
    pixels: np.ndarray
    votes: np.ndarray
    """(values, bearings, rows, columns), with probabilities in place of log odds."""
    traits: np.ndarray
    """(2, rows, columns): the `_emphasis` of a fiber nearby, negative if it is dark; and the chance that one ends."""


def make_example(rng: np.random.Generator, hard_share: float) -> Example:
    specimen, courses = random_layout(rng, hard_share)
    field = photograph(rng, specimen, courses)
    votes = np.zeros((CLEAR + 1, BEARINGS, FIELD_PX // CELL_PX, FIELD_PX // CELL_PX), np.float32)
    nearness = np.zeros(votes.shape[1:], np.float32)
    traits = np.zeros((2, *votes.shape[2:]), np.float32)
    for number, (course, fiber) in enumerate(zip(courses, field.fibers, strict=True)):
        showing = _showing(course, field.uppermost, number)
        _mark(votes, nearness, traits[0], course, showing, (-1 if fiber.dark else 1) * _emphasis(course))
        _mark_ends(traits[1], course, showing)
    pixels = mistreat(rng, field.pixels)
    if rng.random() < (DENSE_DARK_SHARE if (field.uppermost >= 0).mean() > DENSE_COVER else DARK_SHARE):
        pixels, traits[0] = 255 - pixels, -traits[0]
    return Example(pixels, votes.astype(np.float16), traits)


def random_view(rng: np.random.Generator, example: Example) -> Example:
    """A crop as the network's input, under a new response and new noise, mirrored and turned at random."""
    cells = CROP_PX // CELL_PX
    top, left = rng.integers(FIELD_PX // CELL_PX - cells + 1, size=2)
    response = 255 * np.linspace(0.02, 1, 256, dtype=np.float32) ** np.float32(log_uniform(rng, 0.75, 1.33))
    greys = response.take(example.pixels[top * CELL_PX :, left * CELL_PX :][:CROP_PX, :CROP_PX])
    if rng.random() < 0.3:
        greys += np.float32(rng.uniform(0, 1.5)) * rng.standard_normal(greys.shape, np.float32)
    levels = local_levels(greys, FRAME_SHARE * log_uniform(rng, 0.4, 3))  # the rest of a frame may be calmer or busier
    traits = example.traits[:, top : top + cells, left : left + cells].copy()
    votes = example.votes[..., top : top + cells, left : left + cells].copy()
    if rng.random() < PADDED_SHARE:
        edge = CROP_PX - CELL_PX * int(rng.integers(1, COARSEST_PX // CELL_PX))
        levels[edge:], votes[PRESENCE, :, edge // CELL_PX :], traits[:, edge // CELL_PX :] = 0, 0, 0
    if rng.random() < 0.5:  # upside down: each angle becomes its negative, which is then brought back into 0 to π
        levels, votes, traits = levels[::-1], votes[:, -np.arange(BEARINGS), ::-1], traits[:, ::-1]
        votes[TURN] *= -1
        votes[OFFSET, 0] *= -1
    for _ in range(rng.integers(4)):  # a quarter turn adds π/2 to each angle
        levels, votes = np.rot90(levels, -1), np.roll(np.rot90(votes, -1, (2, 3)), BEARINGS // 2, axis=1)
        votes[OFFSET, : BEARINGS // 2] *= -1
        traits = np.rot90(traits, -1, (1, 2))
    return Example(levels, votes, traits)


def _emphasis(course: Course) -> float:
    """A short fiber counts as much as a long one, so each of its few cells weighs more."""
    return float(np.clip(np.sqrt(SHORT_PX / len(course.points)), 1, 2.5))


def _showing(course: Course, uppermost: np.ndarray, number: int) -> np.ndarray:
    """For each point of a course, the share of its width that nothing covers."""
    across = np.array([-0.33, 0, 0.33])[:, None, None] * course.diameter * course.tangents[:, ::-1] * (-1, 1)
    x, y = np.rint(course.points + across).astype(int).clip(0, FIELD_PX - 1).T
    return (uppermost[y, x] == number).mean(axis=1)


def _mark_ends(ends: np.ndarray, course: Course, showing: np.ndarray) -> None:
    if course.diameter > WIDEST_PX[0] or np.hypot(*(course.points[0] - course.points[-1])) < course.diameter + 3:
        return  # too wide, or a ring
    y, x = CELL_PX * np.indices(ends.shape) + (CELL_PX - 1) / 2
    reach = int(6 + course.diameter)
    for place, shows in ((course.points[0], showing[:reach]), (course.points[-1], showing[-reach:])):
        away = np.hypot(x - place[0], y - place[1]) / (3 + 0.3 * course.diameter)
        np.maximum(ends, np.clip(2 - away, 0, 1) * (shows.max() > 0.5), out=ends)


def _mark(
    votes: np.ndarray, nearness: np.ndarray, signs: np.ndarray, course: Course, showing: np.ndarray, sign: float
) -> None:
    """Write one fiber's votes into the cells and bearings that no nearer fiber has taken."""
    count, band = len(course.points), max(2.0, 0.12 * course.diameter)
    seen = np.concatenate([[0], np.cumsum(showing)])
    window = int(HIDDEN_PX + course.diameter)
    seen_nearby = seen[np.minimum(np.arange(count) + window, count)] - seen[np.maximum(np.arange(count) - window, 0)]
    headings = np.arctan2(*course.tangents.T[::-1])
    for near in sleeves(course, 1.9 * band, nearness.shape[1:], CELL_PX):
        from_end = np.minimum(near.along, count - 1 - near.along)
        presence = np.clip((1.9 - np.abs(near.across) / band) / 0.9, 0, 1) * np.clip(0.5 + from_end / (2 * band), 0, 1)
        presence *= np.minimum(seen_nearby[near.nearest] / 8, 1) * np.interp(course.diameter, WIDEST_PX, [1, 0])
        signs[near.rows[presence > 0.5], near.columns[presence > 0.5]] = sign
        steps = headings[near.nearest] / BEARING_STEP
        for bearing in (np.floor(steps).astype(int), np.floor(steps).astype(int) + 1):
            turn = steps - bearing
            share = presence * np.clip((1 - np.abs(turn)) / 0.45, 0, 1)
            rank = share * (1 - 0.1 * np.abs(near.across) / band)
            won = rank > nearness[bearing % BEARINGS, near.rows, near.columns]
            place = (bearing[won] % BEARINGS, near.rows[won], near.columns[won])
            offset = near.across / CELL_PX * np.where(bearing // BEARINGS % 2, 1, -1)
            width = np.full(len(turn), np.log(course.diameter / USUAL_WIDTH_PX))
            nearness[place] = rank[won]
            votes[:, *place] = np.stack([share, offset, turn, width, showing[near.nearest] == 1])[:, won]
