"""Paints what is no fiber: particles, specks, pores, craters, scratches, smears, plates and fiducials."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from pickapart.geometry.coverage import cover
from pickapart.geometry.sleeves import Course, sleeves
from pickapart.simulation.camera import smooth_noise
from pickapart.simulation.microscope.chance import grain, log_uniform, outline_of_grain, ring, wobble
from pickapart.simulation.microscope.courses import walk, wander
from pickapart.simulation.microscope.specimens import Specimen
from pickapart.simulation.microscope.stage import NO_FIBER, Stage

SUBPIXEL_BITS = 4


class Blot(NamedTuple):
    """The surroundings of an outline on the stage."""

    window: tuple[slice, slice]
    x: np.ndarray
    y: np.ndarray
    inside: np.ndarray
    """The distance from the outline, positive within it."""
    lit: np.ndarray
    """From -1 to 1: how far the nearest stretch of outline faces the detector."""


def paint_ground_clutter(rng: np.random.Generator, stage: Stage, specimen: Specimen) -> None:
    """All that lies under the fibers."""
    _dots(rng, stage, _how_many(rng, specimen, specimen.pores), log_uniform(rng, 2, 6), -rng.uniform(0.4, 0.9))
    painters: list[tuple[float, Callable[[np.random.Generator, Stage, np.ndarray, float], None]]] = [
        (specimen.plates, _plate),
        (specimen.craters, _crater),
        (specimen.smears, _smear),
        (specimen.scratches, _scratch),
        (specimen.fiducials, _fiducial),
    ]
    for density, paint in painters:
        for _ in range(_how_many(rng, specimen, density)):
            paint(rng, stage, rng.uniform(0, specimen.size), log_uniform(rng, *specimen.contrast))
    for _ in range(3):
        specks = _how_many(rng, specimen, specimen.specks / 3)
        _dots(rng, stage, specks, log_uniform(rng, 0.4, 2.5), log_uniform(rng, 0.1, 1.2))


def paint_particles(rng: np.random.Generator, stage: Stage, specimen: Specimen) -> None:
    """Half of the loose particles: they are strewn once under the fibers and once over them."""
    for _ in range(_how_many(rng, specimen, specimen.particles / 2)):
        place, contrast = rng.uniform(0, specimen.size), log_uniform(rng, *specimen.contrast)
        _particle(rng, stage, place, log_uniform(rng, *specimen.particle_px), contrast)


def paint_crumbs(
    rng: np.random.Generator, stage: Stage, course: Course, size: tuple[int, int], count: int, contrast: float
) -> None:
    """Particles that stick to a fiber."""
    for index in rng.choice(course.inside(size), count):
        place = course.points[index] + rng.normal(0, course.diameter / 2, 2)
        _particle(rng, stage, place, min(course.diameter, 14) * rng.uniform(0.3, 1) + 1, contrast)


def _particle(rng: np.random.Generator, stage: Stage, place: np.ndarray, radius: float, contrast: float) -> None:
    blot = _blot(stage, place + _turned(rng, outline_of_grain(rng)) * radius, 8)
    if blot is None:
        return
    core = float(np.clip(stage.core + rng.uniform(-0.1, 0.25), 0, 1))
    rim = np.exp(-np.maximum(blot.inside - 0.5, 0) / (0.5 + min(radius, 20) * rng.uniform(0.03, 0.3)))
    level = core + (1 - core) * rim * (1 - stage.shaded * (1 - blot.lit) / 2)
    grain_px = log_uniform(rng, 2, 7)
    level += (1.15 - core) * rng.uniform(0, 0.25) * grain(rng, blot.x / grain_px, blot.y / grain_px)
    if radius > 10 and rng.random() < 0.5:  # a polished grain: a dull flat face, and an edge that glints in places
        glint = np.exp(0.7 * grain(rng, blot.x / 25, blot.y / 25) + 0.3 * grain(rng, blot.x / 5, blot.y / 5))
        edge = np.exp(-np.maximum(blot.inside - rng.uniform(0.5, 2) * glint, 0) / 0.8) * (1 + 0.7 * blot.lit)
        level = rng.uniform(0.1, 0.4) + rng.uniform(0.15, 0.5) * np.minimum(glint, 2) * edge
    light = stage.light[blot.window]
    beside = np.maximum(1 + np.minimum(blot.inside, 0) / 7, 0) ** 2
    light += beside * (
        0.5 * stage.glow * contrast * np.maximum(blot.lit, 0) - stage.shadow * light * (1 - blot.lit) / 2
    )
    light += np.clip(blot.inside + 0.5, 0, 1) * (stage.ground + contrast * np.maximum(level, -0.1) - light)
    stage.uppermost[blot.window][blot.inside > 0] = NO_FIBER


def _how_many(rng: np.random.Generator, specimen: Specimen, per_megapixel: float) -> int:
    return int(rng.poisson(per_megapixel * specimen.size[0] * specimen.size[1] / 1e6))


def _turned(rng: np.random.Generator, points: np.ndarray) -> np.ndarray:
    turned = points * np.exp(2j * np.pi * rng.random())
    return np.column_stack([turned.real, turned.imag])


def _blot(stage: Stage, outline: np.ndarray, margin: int) -> Blot | None:
    patch = cover([outline], stage.light.shape, margin)
    if min(patch.alpha.shape) < 3:
        return None
    full, bare = (patch.alpha > 0.99).view(np.uint8), (patch.alpha < 0.01).view(np.uint8)
    within, without = (np.minimum(cv2.distanceTransform(mask, cv2.DIST_L2, 5), 200) for mask in (full, bare))
    inside = within - without + patch.alpha - 0.5 - 0.8 * np.sign(within - without)
    down, rightward = np.gradient(cv2.GaussianBlur(inside, (0, 0), 1.2))
    y, x = np.mgrid[patch.window].astype(np.float32)
    lit = np.clip(-rightward * stage.detector[0] - down * stage.detector[1], -1, 1)
    return Blot(patch.window, x, y, inside, lit)


def _dots(rng: np.random.Generator, stage: Stage, count: int, radius: float, change: float) -> None:
    """Discs that change the level by a share. Dark ones are pores, and may have a bright lip."""
    if not count:
        return
    discs = np.zeros(stage.light.shape, np.uint8)
    for x, y in (rng.uniform(0, discs.shape[::-1], (count, 2)) * 2**SUBPIXEL_BITS).astype(int).tolist():
        size = int(radius * rng.uniform(0.8, 1.2) * 2**SUBPIXEL_BITS)
        cv2.circle(discs, (x, y), size, (255,), cv2.FILLED, cv2.LINE_AA, SUBPIXEL_BITS)
    share = discs.astype(np.float32) / 255
    if change < 0 and stage.core < rng.uniform(0.3, 1):
        stage.light[:] *= 1 + rng.uniform(0.5, 2.5) * cv2.GaussianBlur(share, (0, 0), 1.5) * (1 - share)
    stage.light[:] *= 1 + change * share


def _crater(rng: np.random.Generator, stage: Stage, place: np.ndarray, contrast: float) -> None:
    """A bubble's hollow in the adhesive: a thin bright lip, sharp on one side and fading on the other."""
    blot = _blot(stage, place + _turned(rng, ring(rng, 90, rng.uniform(0.02, 0.25), 14)) * log_uniform(rng, 9, 110), 24)
    if blot is None:
        return
    depth = blot.inside * rng.choice([-1, 1])
    lip = np.where(depth > 0, np.exp(-np.abs(depth) / rng.uniform(1.2, 5)), np.exp(-np.abs(depth) / 0.7))
    lip *= np.maximum(1 + rng.uniform(-0.7, 0.7) * blot.lit + 0.25 * grain(rng, blot.x / 40, blot.y / 40), 0)
    light = stage.light[blot.window]
    light *= 1 - log_uniform(rng, 0.02, 0.4) * np.clip(blot.inside / 3, 0, 1)
    light += contrast * rng.uniform(0.15, 0.6) * lip


def _plate(rng: np.random.Generator, stage: Stage, place: np.ndarray, contrast: float) -> None:
    """A flat pad with bright edges, which may taper into a lead."""
    half_width, length = log_uniform(rng, 50, 130), log_uniform(rng, 120, 600)
    side = [complex(-length, half_width), complex(0, half_width)]
    if rng.random() < 0.75:
        lead, taper = log_uniform(rng, 7, 25), half_width * rng.uniform(0, 1.2)
        side += [complex(taper, lead), complex(taper + rng.uniform(3, 9) * lead, lead)]
    outline = np.concatenate([side, np.conj(side[::-1])])
    if len(side) > 2:  # the lead ends in a bend
        tip, bend = len(side), np.exp(1j * rng.uniform(-0.8, 0.8)) * rng.uniform(1, 4) * lead
        outline = np.insert(outline, tip, outline[tip - 1 : tip + 1] + bend) - taper
    blot = _blot(stage, place + _turned(rng, outline), 14)
    if blot is None:
        return
    inside = blot.inside + rng.uniform(0, 0.5) * grain(rng, blot.x / 4, blot.y / 4)
    face = rng.choice([rng.uniform(-0.25, 0.05), rng.uniform(0, 0.9)])
    face += rng.uniform(0, 0.05) * grain(rng, blot.x / 2, blot.y / 2)
    face += rng.uniform(0, 0.25) * np.exp(-np.maximum(inside, 0) / 20)
    edge = log_uniform(rng, 0.12, 0.9) * np.exp(-np.maximum(inside - 1, 0) / rng.uniform(0.8, 3))
    edge *= np.exp(rng.uniform(0, 0.4) * grain(rng, blot.x / 15, blot.y / 15))
    light = stage.light[blot.window]
    light *= 1 - rng.uniform(0, 0.12) * np.clip(1 + inside / 13, 0, 1)
    light += np.clip(inside + 0.5, 0, 1) * np.maximum(contrast * (face + edge), -0.6 * light)


def _fiducial(rng: np.random.Generator, stage: Stage, place: np.ndarray, contrast: float) -> None:
    """Two to four like arms at right angles, which mostly follow the rows and columns."""
    half = log_uniform(rng, 1.2, 18)
    arms = np.roll([True, True, rng.random() < 0.4, rng.random() < 0.3], rng.integers(4))
    reaches = np.where(arms, half * rng.uniform(3, 6) * rng.uniform(0.85, 1.15, 4), half)
    corners = np.column_stack([reaches - 1j * half, reaches + 1j * half, np.full(4, half + 1j * half)])
    outline = (corners * 1j ** np.arange(4)[:, None]).ravel() * np.exp(1j * rng.normal(0, rng.choice([0.02, 0.02, 1])))
    blot = _blot(stage, place + np.column_stack([outline.real, outline.imag]), 4)
    if blot is None:
        return
    level = rng.uniform(0.3, 1) + rng.uniform(0, 0.6) * np.exp(-np.maximum(blot.inside - 1, 0) / 1.2)
    level += rng.uniform(0, 0.1) * grain(rng, blot.x / 3, blot.y / 3)
    stage.light[blot.window] += np.clip(blot.inside + 0.5, 0, 1) * contrast * level


def _smear(rng: np.random.Generator, stage: Stage, place: np.ndarray, contrast: float) -> None:
    """Torn adhesive or a stain: a patch of soft folds and wisps with no outline."""
    length, reach = int(log_uniform(rng, 50, 400)), int(log_uniform(rng, 12, 45))
    shape, size = (2 * reach + 1, length), log_uniform(rng, 6, 18)
    coarse = (size, size * log_uniform(rng, 1.2, 5))
    folds = smooth_noise(rng, shape, coarse) + rng.uniform(0.05, 0.3) * smooth_noise(rng, shape, size / 1.5)
    beyond = folds / (np.hypot(*np.gradient(folds)) + 0.4 / size)  # about the pixels from a fold's crest
    wisps = np.where(beyond > 0, np.exp(-np.abs(beyond) / rng.uniform(1, 4)), np.exp(-np.abs(beyond) / 0.8))
    levels = wisps * np.clip(0.4 + 0.45 * smooth_noise(rng, shape, coarse), 0, None) + rng.uniform(0, 0.12) * folds
    if rng.random() < 0.25:
        levels = 0.5 * levels + rng.uniform(0, 0.3) + 0.12 * smooth_noise(rng, shape, (2.5, 5))
    levels *= np.outer(np.hanning(shape[0]), np.hanning(length)) ** 0.6 * contrast * rng.uniform(0.25, 0.9)
    points = walk(wander(rng, length, 250, 60))
    for near in sleeves(Course(points - points[length // 2] + place, 0), reach, stage.light.shape):
        stage.light[near.rows, near.columns] += levels[(near.across + reach).astype(int), near.nearest]


def _scratch(rng: np.random.Generator, stage: Stage, place: np.ndarray, contrast: float) -> None:
    """A faint, uneven groove, with one wall lit and the other dark."""
    length, width = int(log_uniform(rng, 20, 300)), log_uniform(rng, 0.6, 2)
    headings = wander(rng, length, log_uniform(rng, 60, 2000), 50) + rng.uniform(0, 0.4) * wobble(rng, length, 6)
    depth = np.clip(0.6 + 0.6 * wobble(rng, length, log_uniform(rng, 4, 25)), 0, None) * np.hanning(length) ** 0.5
    dark, bright = rng.uniform(0.05, 0.3) * stage.ground, rng.uniform(0, 0.3) * contrast
    for near in sleeves(Course(walk(headings) + place, 0), 5 * width, stage.light.shape):
        across = near.across / width
        walls = bright * np.exp(-((across - 1) ** 2)) - dark * np.exp(-((across + 0.7) ** 2) / 2)
        stage.light[near.rows, near.columns] += depth[near.nearest] * walls
