"""Paints fibers of any cross-section, whatever instrument might give it: flat, round, rimmed, shaded, glowing, haloed
or out of focus, and brighter or darker than the ground."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from pickapart.geometry.sleeves import Course, sleeves
from pickapart.simulation.microscope.chance import grain, log_uniform, wobble
from pickapart.simulation.microscope.clutter import paint_crumbs
from pickapart.simulation.microscope.specimens import Specimen
from pickapart.simulation.microscope.stage import Stage
from pickapart.simulation.microscope.strands import build_fiber, distance_outside

FAINTEST = 9.0  # grey levels: less is lost in 8 bits and JPEG
STRONGEST = 240.0
GROOVE_PX = 90  # about how far a groove runs
MOST_CRUMBS = 10
HOLLOW_PX = 22  # a wider fiber with the ground's grey in its core would be two thin ones


class Section(NamedTuple):
    """Levels are shares of the fiber's contrast, and lengths shares of its diameter."""

    core: float
    rim_width: float
    roundness: float
    shaded: float
    softness: float
    halo: float
    """The level just outside, which is negative for a shadow or a phase fringe."""
    halo_width: float
    opacity: float
    """1 hides what lies behind, and 0 adds to it."""
    texture: float
    unevenness: float
    """By how much the contrast comes and goes along the fiber."""
    beads: float
    """The same for the width."""
    spindle: float = 0
    """The share of its width that it has lost at its ends."""
    grooves: float = 0
    """The strength of streaks that run a long way along it."""


def random_section(rng: np.random.Generator) -> Section:
    def sometimes(chance: float, low: float, high: float) -> float:
        return float(rng.uniform(low, high) * (rng.random() < chance))

    core = 1 - sometimes(0.5, 0, 0.7) - sometimes(0.12, 0.3, 0.5)
    return Section(
        core=core,
        rim_width=log_uniform(rng, 0.05, 0.25),
        roundness=sometimes(0.7 * (core > 0.9), 0.2, 1),
        shaded=sometimes(0.3, 0, 0.9),
        softness=sometimes(0.45 if core > 0.6 else 0.1, 0.02, 0.3),
        halo=sometimes(0.6, -0.65, 0.55 * max(core, 0)),
        halo_width=log_uniform(rng, 0.08, 1.2),
        opacity=float(np.clip(rng.uniform(-0.6, 2.6), 0, 1)),
        texture=sometimes(0.45, 0, 0.25),
        unevenness=log_uniform(rng, 0.02, 0.4),
        beads=sometimes(0.35, 0, 0.2),
    )


def paint_sections(
    rng: np.random.Generator, stage: Stage, specimen: Specimen, courses: list[Course], noise: float
) -> list[bool]:
    """Paint each fiber `specimen.plainness` times as strong as the clutter of its own size. Says which are dark."""
    assert specimen.plainness is not None
    ground, usual, darks = stage.light.copy(), random_section(rng), []
    clutter_at = functools.cache(functools.partial(_clutter, ground))
    beneath = _smoothed(ground, rng.choice([6, 12, 25, 60]))
    plainness, variety, mixed = (
        log_uniform(rng, *specimen.plainness),
        rng.uniform(*specimen.variety),
        rng.random() < 0.15,
    )
    for number, course in enumerate(courses):
        least = _least_contrast(course, specimen, clutter_at, noise)
        wanted = least * plainness * np.exp(rng.normal(0, variety))
        wanted *= 1 - specimen.depth * (1 - (number + 1) / len(courses))
        darks.append(bool(rng.random() < specimen.contrary))
        contrast = max(min(wanted, STRONGEST), least * min(specimen.plainness[0], 1)) * (-1 if darks[-1] else 1)
        ribbon, rough = rng.random() < specimen.ribbons, rng.random() < specimen.rough
        section = random_section(rng) if mixed else usual
        if specimen.spindles and rng.random() < specimen.spindles:
            section = section._replace(spindle=rng.uniform(0.3, 0.75))
        if bundle := specimen.bundles and rng.random() < specimen.bundles:
            section = section._replace(grooves=rng.uniform(0.05, 0.35))
        _paint(rng, stage, beneath, course, number, section, contrast, ribbon, rough)
        if bundle:
            crumbs = rng.poisson(rng.uniform(0, 0.2) * len(course.inside(specimen.size)) / (course.diameter + 2))
            paint_crumbs(rng, stage, course, specimen.size, min(crumbs, MOST_CRUMBS), contrast * rng.uniform(0.8, 1.8))
    return darks


def _smoothed(image: np.ndarray, spread_px: float) -> np.ndarray:
    side = 2 * round(1.2 * spread_px) + 1  # two boxes of this side spread about as far
    return cv2.blur(cv2.blur(image, (side, side)), (side, side))


def _clutter(ground: np.ndarray, octave: int) -> np.ndarray:
    """The local mean square of the ground's detail that is about 2 ** octave pixels wide."""
    detail = _smoothed(ground, 2**octave / 4) - _smoothed(ground, 2**octave + 1)
    return _smoothed(detail**2, 2**octave + 4)


def _least_contrast(course: Course, specimen: Specimen, clutter_at: Callable[[int], np.ndarray], noise: float) -> float:
    """What makes a fiber barely plain. A short or a thin one needs more."""
    x, y = course.points[course.inside(specimen.size)].astype(int).T
    clutter = float(clutter_at(round(np.log2(course.diameter)))[y, x].mean())
    clutter += 0.15 * float(clutter_at(round(np.log2(course.diameter / 4)))[y, x].mean())  # which blurs its edges
    rival = np.sqrt(max(clutter, 0) + 0.35 * noise**2 / min(course.diameter, 16))
    return float(max(3.3 * rival * (1 + 3 * (course.diameter + 2) / len(x)), FAINTEST) * max(2.5 / course.diameter, 1))


def _paint(
    rng: np.random.Generator,
    stage: Stage,
    beneath: np.ndarray,
    course: Course,
    number: int,
    section: Section,
    contrast: float,
    ribbon: bool,
    rough: bool,
) -> None:
    count, diameter = len(course.points), course.diameter
    build = build_fiber(rng, course, contrast, ribbon, rough, lively=0)
    swell = np.exp(section.beads * wobble(rng, count, rng.uniform(1.5, 8) * diameter + 3))
    swell *= np.linspace(1, log_uniform(rng, 0.45, 2.2) if rng.random() < 0.12 else 1, count)
    taper = 1 - section.spindle * np.linspace(-1, 1, count) ** 2
    swell *= taper
    build = build._replace(radius=build.radius * (swell / swell.mean()).astype(np.float32))
    gain = np.exp(section.unevenness * wobble(rng, count, log_uniform(rng, 1.5, 20) * (diameter + 2)))
    strength = (build.contrast * gain * np.sqrt(taper)).astype(np.float32)
    facing = course.tangents.astype(np.float32) @ (stage.detector[::-1] * np.array([1, -1], np.float32))
    soft_px, halo_px = 0.3 + section.softness * diameter, 0.7 + section.halo_width * diameter
    surround = min(3.5 * max(soft_px, halo_px * bool(section.halo)), 60)
    core = section.core if diameter < HOLLOW_PX else max(section.core, 0.3)
    square, streak_px = rng.random() < stage.square_ends, log_uniform(rng, 2, 40)
    for near in sleeves(course, float(build.radius.max()) + surround, stage.light.shape):
        outside = distance_outside(rng, near, build, square)
        radius, away = build.radius[near.nearest], np.maximum(outside, 0)
        cover = 0.5 - 0.5 * np.tanh(0.85 * outside / soft_px)
        steep = np.clip(1 + outside / radius, 0, 1)
        level = core + (1 - core) * np.exp(np.minimum(outside + 0.5, 0) / (0.4 + section.rim_width * diameter))
        level *= 1 + section.roundness * (1.2 * np.sqrt(1 - 0.9 * steep**2) - 1)
        level += section.shaded * (facing[near.nearest] * np.sign(near.across) * steep - 0.4) / 1.4
        if section.texture or rough:
            texture = section.texture + build.texture[near.nearest]
            level += texture * grain(rng, near.along / streak_px, near.across / (2 + diameter / 12))
        if section.grooves:
            level += section.grooves * grain(rng, near.along / GROOVE_PX, near.across / (1.3 + diameter / 15))
        halo = section.halo * np.exp(-away / halo_px) * np.maximum(1 - (away / surround) ** 2, 0)
        behind = stage.light[near.rows, near.columns]
        hidden = section.opacity * cover * (beneath[near.rows, near.columns] - behind)
        stage.light[near.rows, near.columns] = (
            behind + hidden + strength[near.nearest] * (halo + cover * (level - halo))
        )
        stage.uppermost[near.rows[outside < 0.5], near.columns[outside < 0.5]] = number
