"""The simulated fields on which the judges are fitted. A judge learns how common things are, so these are closer to
nature than the network's: larger, often empty, and with few ends that meet."""

from dataclasses import replace

import cv2
import numpy as np
from fields import BACKDROP_CHANCES, CLUTTER, limp, mistreat, random_layout

from pickapart.geometry.curves import resample
from pickapart.geometry.sleeves import Course
from pickapart.learning.verdicts import Label, Labelled
from pickapart.simulation.microscope import SPECIMENS, Micrograph, Specimen, photograph
from pickapart.simulation.microscope.chance import log_uniform
from pickapart.simulation.microscope.courses import lay_courses

SIDES_PX = (320, 448, 512, 640)
MEETING = 0.02
HARD_SHARE, DARK_SHARE, EMPTY_SHARE = 0.3, 0.3, 0.08
ENLARGED_SHARE = 0.12  # so that the pyramid's coarse levels are judged too
MANY_FIBERS, DENSE_KEPT = 25, 0.35  # a mat is slow, and one gives as many cases as dozens of other fields
STREWN_PX = 512


def simulated(rng: np.random.Generator) -> Labelled:
    shares = {_varied: 0.35, _lone: 0.44, _stiff: 0.12, _coarse: 0.03, _cluttered: 0.055, _patterned: 0.005}
    return list(shares)[rng.choice(len(shares), p=list(shares.values()))](rng)


def _labelled(field: Micrograph) -> Labelled:
    return Labelled(field.pixels, [Label(each.centerline, each.diameter_px) for each in field.fibers], exact=True)


def _in_line(rng: np.random.Generator, specimen: Specimen, courses: list[Course], share: float) -> list[Course]:
    """Some courses broken into two fibers, so that lying in line is not proof enough."""
    parts = []
    for course in courses:
        inside, gap = course.inside(specimen.size), int(log_uniform(rng, 4, 60))
        room = int(4 * course.diameter + 15)
        if len(inside) <= gap + 2 * room or rng.random() > share:
            parts.append(course)
            continue
        at = inside[rng.integers(room, len(inside) - gap - room)]
        second = course.points[at + gap :] + rng.normal(0, 1, 2)
        parts += [Course(course.points[:at], course.diameter), Course(second, course.diameter * rng.uniform(0.8, 1.2))]
    return [part for part in parts if len(part.inside(specimen.size))]


def _varied(rng: np.random.Generator) -> Labelled:
    """Like those that the network learnt from."""
    side, zoom = int(rng.choice(SIDES_PX)), 1.0
    if rng.random() < ENLARGED_SHARE:
        side, zoom = SIDES_PX[0], rng.uniform(1.5, 3.5)
    specimen, courses = random_layout(rng, HARD_SHARE, size=(side, side), meeting=MEETING)
    if len(courses) > MANY_FIBERS and rng.random() > DENSE_KEPT:
        return _varied(rng)
    field = photograph(rng, specimen, [] if rng.random() < EMPTY_SHARE else _in_line(rng, specimen, courses, 0.03))
    return _seen(rng, field, zoom)


def _lone(rng: np.random.Generator) -> Labelled:
    """A few limp fibers in a wide field. Without these a judge doubts any line that is bent, blurred or alone."""
    side = int(rng.choice(SIDES_PX[1:]))
    specimen = replace(limp(rng), size=(side, side), count=int(rng.integers(1, 4)))
    return _seen(rng, photograph(rng, specimen, lay_courses(rng, specimen)), 1)


def _seen(rng: np.random.Generator, field: Micrograph, zoom: float) -> Labelled:
    pixels = mistreat(rng, field.pixels)
    if zoom > 1:
        pixels = cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
        pixels = (pixels + rng.normal(0, rng.uniform(0, 5), pixels.shape)).clip(0, 255).astype(np.uint8)
    lines = [resample((each.centerline + 0.5) * zoom - 0.5, 1, False) for each in field.fibers]
    labels = [Label(line, each.diameter_px * zoom) for line, each in zip(lines, field.fibers, strict=True)]
    return Labelled(255 - pixels if rng.random() < DARK_SHARE else pixels, labels, exact=True)


def _stiff(rng: np.random.Generator) -> Labelled:
    """Glass or mineral fibers on a filter, as a lab counts them."""
    specimen = replace(
        SPECIMENS[rng.choice(["glass", "filter"])],
        size=(448, 448),
        count=max(int(rng.integers(-2, 17)), 0),
        length_px=(rng.choice([16, 50]), 450),
        least_aspect=3,
        meeting=rng.choice([MEETING, 0.25]),
        side_by_side=rng.choice([0.05, 0.15, 0.5]),
        level=0.08,
        contrast=(rng.uniform(50, 120), 170),
        core=(0.6, 1),
        shadow=(0, 0.15),
        particles=rng.uniform(20, 120),
        pores=rng.choice([0, 1200, 3000]),
        noise=(2, 12),
    )
    return _labelled(photograph(rng, specimen, _in_line(rng, specimen, lay_courses(rng, specimen), 0.1)))


def _coarse(rng: np.random.Generator) -> Labelled:
    """Wide fibers: a mat of like ones, or a few alone or among thin ones."""
    widest, preset = log_uniform(rng, 30, 110), SPECIMENS[rng.choice(["mat", "wires"])]
    specimen = replace(preset, size=(704, 704), rough=0, depth=rng.uniform(0.2, 0.7))
    if rng.random() < 0.4:
        groups = [(rng.uniform(300, 1100) / widest, (0.9 * widest, widest))]
    else:
        thin = log_uniform(rng, 4, 14)
        thin_count = rng.uniform(150, 450) / thin * (rng.random() < 0.8)
        groups = [(rng.integers(1, 6), (24, 2 * widest)), (thin_count, (thin, 1.3 * thin))]
    courses = [
        course
        for count, widths in groups
        for course in lay_courses(rng, replace(specimen, count=int(count), diameter_px=widths))
    ]
    return _labelled(photograph(rng, specimen, [courses[index] for index in rng.permutation(len(courses))]))


def _cluttered(rng: np.random.Generator) -> Labelled:
    """Much of one kind of clutter, and hardly a fiber."""
    name = str(rng.choice([*CLUTTER, *BACKDROP_CHANCES, "plates", "plates", "craters", "rubble"]))
    much = {name: CLUTTER[name]} if name in CLUTTER else {"backdrops": (name,)}
    preset = SPECIMENS[rng.choice(["glass", "textile", "nanowires"])]
    specimen = replace(preset, size=(512, 512), count=int(rng.integers(3)), **much)
    return _labelled(photograph(rng, specimen, lay_courses(rng, specimen)))


def _patterned(rng: np.random.Generator) -> Labelled:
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
    return _labelled(field)
