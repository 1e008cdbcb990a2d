"""A field with the votes that the network should give for it."""

from typing import NamedTuple

import numpy as np
from fields import FIELD_PX, mistreat, random_specimen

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
    level_table,
)
from pickapart.simulation.microscope import photograph
from pickapart.simulation.microscope.chance import log_uniform
from pickapart.simulation.microscope.courses import Course, lay_courses, sleeves

CROP_PX = 256
HIDDEN_PX = 40  # a covered stretch is asked for only within this distance, and a diameter, of one that shows
DARK_SHARE = 0.12
PADDED_SHARE = 0.1  # frames are padded to whole tiles


class Example(NamedTuple):
    pixels: np.ndarray
    votes: np.ndarray
    """(values, bearings, rows, columns), with probabilities in place of log odds."""


def make_example(rng: np.random.Generator) -> Example:
    specimen = random_specimen(rng)
    courses = lay_courses(rng, specimen)
    field = photograph(rng, specimen, courses)
    votes = np.zeros((CLEAR + 1, BEARINGS, FIELD_PX // CELL_PX, FIELD_PX // CELL_PX), np.float32)
    nearness = np.zeros(votes.shape[1:], np.float32)
    for number, course in enumerate(courses):
        _mark(votes, nearness, course, _showing(course, field.uppermost == number))
    return Example(mistreat(rng, field.pixels), votes.astype(np.float16))


def random_view(rng: np.random.Generator, example: Example) -> Example:
    """A crop as the network's input, mirrored, turned and reversed at random."""
    cells = CROP_PX // CELL_PX
    top, left = rng.integers(FIELD_PX // CELL_PX - cells + 1, size=2)
    table = level_table(example.pixels, log_uniform(rng, 0.3, 1.3)) + np.float32(rng.normal(0, 0.05))
    table *= -1 if rng.random() < DARK_SHARE else 1
    levels = table.take(example.pixels[top * CELL_PX :, left * CELL_PX :][:CROP_PX, :CROP_PX])
    votes = example.votes[..., top : top + cells, left : left + cells].copy()
    if rng.random() < PADDED_SHARE:
        edge = CROP_PX - CELL_PX * int(rng.integers(1, COARSEST_PX // CELL_PX))
        levels[edge:], votes[PRESENCE, :, edge // CELL_PX :] = 0, 0
    if rng.random() < 0.5:  # upside down: each angle becomes its negative, which is then brought back into 0 to π
        levels, votes = levels[::-1], votes[:, -np.arange(BEARINGS), ::-1]
        votes[TURN] *= -1
        votes[OFFSET, 0] *= -1
    for _ in range(rng.integers(4)):  # a quarter turn adds π/2 to each angle
        levels, votes = np.rot90(levels, -1), np.roll(np.rot90(votes, -1, (2, 3)), BEARINGS // 2, axis=1)
        votes[OFFSET, : BEARINGS // 2] *= -1
    return Example(levels, votes)


def _showing(course: Course, shows: np.ndarray) -> np.ndarray:
    """For each point of a course, the share of its width that nothing covers."""
    across = np.array([-0.33, 0, 0.33])[:, None, None] * course.diameter * course.tangents[:, ::-1] * (-1, 1)
    x, y = np.rint(course.points + across).astype(int).clip(0, FIELD_PX - 1).T
    return shows[y, x].mean(axis=1)


def _mark(votes: np.ndarray, nearness: np.ndarray, course: Course, showing: np.ndarray) -> None:
    """Write one fiber's votes into the cells and bearings that no nearer fiber has taken."""
    count, band = len(course.points), max(2.0, 0.12 * course.diameter)
    seen = np.concatenate([[0], np.cumsum(showing)])
    window = int(HIDDEN_PX + course.diameter)
    seen_nearby = seen[np.minimum(np.arange(count) + window, count)] - seen[np.maximum(np.arange(count) - window, 0)]
    headings = np.arctan2(*course.tangents.T[::-1])
    for near in sleeves(course, 1.9 * band, nearness.shape[1:], CELL_PX):
        from_end = np.minimum(near.along, count - 1 - near.along)
        presence = np.clip((1.9 - np.abs(near.across) / band) / 0.9, 0, 1) * np.clip(0.5 + from_end / (2 * band), 0, 1)
        presence *= np.minimum(seen_nearby[near.nearest] / 8, 1)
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
