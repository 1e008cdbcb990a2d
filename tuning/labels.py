"""Fields with known fibers, simulated or real, and what those say of a tip or a candidate."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from fields import CLUTTER, mistreat, random_layout
from scipy.spatial import KDTree

from pickapart.fibers.runs import WIDTH
from pickapart.geometry.curves import resample
from pickapart.images.decoding import decode_pages
from pickapart.simulation.microscope import SPECIMENS, micrograph, photograph
from pickapart.simulation.microscope.chance import log_uniform
from pickapart.simulation.microscope.courses import lay_courses

SIDES_PX = (320, 448, 512, 640)
MEETING = 0.02  # the network practises on far more ends that meet than chance gives, and a judge would expect them
ENLARGED_SHARE = 0.12  # of the fields, so that the pyramid's coarse levels are judged too
STREWN_PX = 512
SHARES = (0.72, 0.22, 0.05, 0.01)  # of varied, stiff, coarse and patterned fields
HARD_SHARE = 0.25
EMPTY_SHARE = 0.15  # most fields of most filters hold no fiber
MANY_FIBERS, DENSE_KEPT = 25, 0.35  # a mat is slow, and one gives as many cases as dozens of other fields
DARK_SHARE = 0.3
OVERLAP = 0.7  # of each of two centre lines must lie near the other, if they are one fiber
TIP_STATIONS = 10


class Label(NamedTuple):
    line: np.ndarray
    """A point every pixel."""
    diameter: float | None
    doubtful: bool = False


class Labelled:
    def __init__(self, pixels: np.ndarray, labels: list[Label], exact: bool, unsure: np.ndarray | None = None) -> None:
        """`exact` says that the diameters can be trusted. `unsure` masks what nobody labelled."""
        self.pixels, self.labels, self.exact, self.unsure = pixels, labels, exact, unsure
        self._trees = [KDTree(label.line) for label in labels]
        self._reach = [
            max(3, 0.6 * (each.diameter or 0)) if exact else max(4, 0.75 * (each.diameter or 0)) for each in labels
        ]

    def _nearby(self, points: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """For each label within reach: its number, and each point's distance in reaches and place along it."""
        low, high = points.min(axis=0), points.max(axis=0)
        for number, (tree, reach) in enumerate(zip(self._trees, self._reach, strict=True)):
            if (tree.mins - reach < high).all() and (low < tree.maxes + reach).all():
                distances, places = tree.query(points)
                yield number, distances / reach, places

    def tip(self, stations: np.ndarray) -> tuple[int, float, float]:
        """The fiber under a run's first stations, or -1; the place of the first on it; and which way leads out."""
        best, found = 0.8, (-1, 0.0, 0.0)
        for number, distances, places in self._nearby(stations[:, :2]):
            parallel = abs(places[0] - places[-1]) > 0.6 * np.hypot(*(stations[0, :2] - stations[-1, :2]))
            if parallel and distances.mean() < best:
                best, found = distances.mean(), (number, float(places[0]), float(np.sign(places[0] - places[-1])))
        return found

    def verdict(self, run: np.ndarray) -> tuple[bool, bool, bool] | None:
        """Whether a run is one whole fiber, lies along fibers, and has their width. None if nobody can say."""
        points, width = run[:, :2], float(np.median(run[:, WIDTH]))
        (along, alike, unsure), whole = np.zeros((3, len(run)), bool), False
        for number, distances, _ in self._nearby(points):
            label, near = self.labels[number], distances < 1
            if label.doubtful:
                unsure |= near
            elif (misfit := abs(np.log((width + 4) / (label.diameter + 4))) if self.exact else 0) < 0.28:
                along |= near * (near.mean() > 0.15)
                alike |= near * (near.mean() > 0.15 and misfit < 0.12)
                if near.mean() >= OVERLAP:
                    whole |= (KDTree(points).query(label.line[::2])[0] < self._reach[number]).mean() >= OVERLAP
        if self.unsure is not None:
            x, y = points.clip(0, np.subtract(self.unsure.shape[::-1], 1)).astype(int).T
            unsure |= self.unsure[y, x]
        return (
            None
            if unsure.mean() > 0.3 and not whole
            else (bool(whole), along.mean() >= OVERLAP, alike.mean() >= OVERLAP)
        )


def simulated(rng: np.random.Generator) -> Labelled:
    return (varied, stiff, coarse, patterned)[rng.choice(4, p=SHARES)](rng)


def varied(rng: np.random.Generator) -> Labelled:
    """A field like those that the network learnt from, but often larger and emptier."""
    side, zoom = int(rng.choice(SIDES_PX)), 1.0
    if rng.random() < ENLARGED_SHARE:
        side, zoom = SIDES_PX[0], rng.uniform(1.5, 3.5)
    specimen, courses = random_layout(rng, HARD_SHARE, size=(side, side), meeting=MEETING)
    if len(courses) > MANY_FIBERS and rng.random() > DENSE_KEPT:
        return varied(rng)
    field = photograph(rng, specimen, [] if rng.random() < EMPTY_SHARE else courses)
    pixels = mistreat(rng, field.pixels)
    if zoom > 1:
        pixels = cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
        pixels = (pixels + rng.normal(0, rng.uniform(0, 5), pixels.shape)).clip(0, 255).astype(np.uint8)
    labels = [
        Label(resample((each.centerline + 0.5) * zoom - 0.5, 1, False), each.diameter_px * zoom)
        for each in field.fibers
    ]
    return Labelled(255 - pixels if rng.random() < DARK_SHARE else pixels, labels, exact=True)


def coarse(rng: np.random.Generator) -> Labelled:
    """A mat with wide fibers: all alike, or among thin ones."""
    widest, specimen = (
        log_uniform(rng, 30, 110),
        replace(SPECIMENS[rng.choice(["mat", "wires"])], size=(704, 704), rough=0),
    )
    specimen = replace(
        specimen,
        count=int(rng.uniform(200, 800) / widest),
        diameter_px=(0.9 * widest, widest),
        depth=rng.uniform(0.2, 0.7),
    )
    courses = lay_courses(rng, specimen)
    if rng.random() < 0.6:
        thin = log_uniform(rng, 4, 14)
        wide = replace(specimen, count=int(rng.integers(1, 6)), diameter_px=(24, 1.5 * widest))
        courses = lay_courses(rng, wide) + lay_courses(
            rng, replace(specimen, count=int(rng.uniform(150, 450) / thin), diameter_px=(thin, 1.3 * thin))
        )
    field = photograph(rng, specimen, [courses[index] for index in rng.permutation(len(courses))])
    return Labelled(field.pixels, [Label(each.centerline, each.diameter_px) for each in field.fibers], exact=True)


def patterned(rng: np.random.Generator) -> Labelled:
    """A fine lattice of dots or checks, such as a screen or a sensor gives. The network sees lines in it."""
    period = rng.choice([rng.integers(2, 9), rng.uniform(2.5, 10)])
    places = (np.arange(192) + 1j * np.arange(192)[:, None] + 0.3 + 0.3j) * np.exp(
        1j * rng.choice([0, rng.uniform(0, np.pi)])
    )
    waves = np.sin(2 * np.pi * places.real / period) * np.sin(2 * np.pi * places.imag / period)
    levels = (
        128
        + rng.uniform(20, 127) * np.tanh(rng.choice([1, 50]) * waves)
        + rng.normal(0, rng.choice([0, 4]), waves.shape)
    )
    return Labelled(levels.clip(0, 255).astype(np.uint8), [], exact=True)


def stiff(rng: np.random.Generator) -> Labelled:
    """Glass or mineral fibers on a filter, as a lab counts them."""
    field = micrograph(
        rng,
        rng.choice(["glass", "filter"]),
        size=(448, 448),
        count=max(int(rng.integers(-3, 15)), 0),
        particles=rng.uniform(20, 120),
        side_by_side=rng.choice([0.05, 0.15, 0.5]),
        level=0.08,
        pores=rng.choice([0, 1200, 3000]),
        least_aspect=3,
        meeting=rng.choice([MEETING, 0.25]),
        length_px=(rng.choice([16, 50]), 450),
        contrast=(rng.uniform(50, 120), 170),
        core=(0.6, 1),
        shadow=(0, 0.15),
        noise=(2, 12),
    )
    return Labelled(field.pixels, [Label(each.centerline, each.diameter_px) for each in field.fibers], exact=True)


def strewn(rng: np.random.Generator, empty: np.ndarray) -> Labelled:
    """Simulated fibers on a piece of a real picture that holds none, lest clutter be known by its company."""
    zoom = max(log_uniform(rng, 0.5, 1.5), (STREWN_PX + 1) / min(empty.shape))
    whole = cv2.resize(empty.astype(np.float32), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    top, left = rng.integers(np.subtract(whole.shape, STREWN_PX))
    ground = np.rot90(whole[top : top + STREWN_PX, left : left + STREWN_PX], rng.integers(4))
    ground = (ground - ground.mean()) * rng.uniform(0.4, 1) * 255 / np.iinfo(empty.dtype).max + 128
    specimen, courses = random_layout(rng, size=(STREWN_PX, STREWN_PX), meeting=MEETING, marks=0)
    while not specimen.plainness or specimen.pitch or specimen.depth:  # until it is sparse, and of any cross-section
        specimen, courses = random_layout(rng, size=(STREWN_PX, STREWN_PX), meeting=MEETING, marks=0)
    bare = replace(
        specimen, backdrops=(), noise=(0.5, 3), blur_px=(0.3, 0.6), plainness=(1, 4), **dict.fromkeys(CLUTTER, 0)
    )
    field = photograph(rng, replace(bare, contrary=rng.choice([0, 0.5, 1])), courses, ground)
    return Labelled(field.pixels, [Label(each.centerline, each.diameter_px) for each in field.fibers], exact=True)


def real(folder: Path, set_aside: bool) -> Iterator[Labelled]:
    """The pictures in `folder`/scenes, by `folder`/truth.json. `set_aside` leaves out the second of every three."""
    truth = json.loads((folder / "truth.json").read_bytes())
    for index, (name, fibers) in enumerate(sorted(truth["scenes"].items())):
        if set_aside and index % 3 == 1:
            continue
        pixels = next(decode_pages((folder / "scenes" / name).read_bytes(), name, tints=True))
        unsure = np.zeros(pixels.shape, np.uint8)
        for area in truth.get("ignore", {}).get(name, []):
            cv2.fillPoly(unsure, [np.int32(area)], 1)
        labels = [
            Label(
                resample(np.array(each["centerline"], float), 1, False),
                each.get("diameter_px"),
                each.get("doubtful", False),
            )
            for each in fibers
        ]
        yield Labelled(pixels, labels, exact=False, unsure=unsure > 0)
