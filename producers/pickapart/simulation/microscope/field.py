"""One whole field, and its truth."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pickapart.geometry.sleeves import Course
from pickapart.simulation.camera import expose
from pickapart.simulation.microscope.backdrops import BACKDROPS
from pickapart.simulation.microscope.chance import log_uniform
from pickapart.simulation.microscope.clutter import paint_crumbs, paint_ground_clutter, paint_particles
from pickapart.simulation.microscope.courses import lay_courses
from pickapart.simulation.microscope.marks import add_mark
from pickapart.simulation.microscope.sections import paint_sections
from pickapart.simulation.microscope.specimens import SPECIMENS, Specimen
from pickapart.simulation.microscope.stage import Stage, empty_stage
from pickapart.simulation.microscope.strands import paint_fiber


class TrueFiber(NamedTuple):
    """The part of a fiber that lies in the field, hidden stretches included."""

    centerline: np.ndarray
    """(n, 2): x and y, a pixel apart."""
    length_px: float
    diameter_px: float
    """The mean over the whole fiber."""
    ends_in_field: int
    dark: bool


class Micrograph(NamedTuple):
    pixels: np.ndarray
    fibers: list[TrueFiber]
    """From the lowest up."""
    uppermost: np.ndarray
    """For each pixel, the index of the fiber that shows there, or -1."""


def micrograph(seed: int | np.random.Generator = 0, kind: str = "glass", **changes: Any) -> Micrograph:
    """A field of one of the `SPECIMENS`, with any of `Specimen`'s fields changed."""
    rng = np.random.default_rng(seed)
    specimen = replace(SPECIMENS[kind], **changes)
    return photograph(rng, specimen, lay_courses(rng, specimen))


def photograph(
    rng: np.random.Generator, specimen: Specimen, courses: list[Course], ground: np.ndarray | None = None
) -> Micrograph:
    """A field with fibers on the courses given, each of which must enter it. `ground` replaces the bare ground."""
    stage, noise = empty_stage(rng, specimen), rng.uniform(*specimen.noise)
    if ground is not None:
        stage.light[:] = ground
    for name in specimen.backdrops:
        BACKDROPS[name](rng, stage, log_uniform(rng, *specimen.backdrop_contrast))
    paint_ground_clutter(rng, stage, specimen)
    paint_particles(rng, stage, specimen)
    if specimen.plainness:
        darks = paint_sections(rng, stage, specimen, courses, noise)
    else:
        darks = [False] * len(courses)
        _paint_strands(rng, stage, specimen, courses)
    paint_particles(rng, stage, specimen)
    light = stage.light + rng.normal(0, rng.uniform(*specimen.scan_lines), (len(stage.light), 1)).astype(np.float32)
    if specimen.plainness or specimen.backdrops:  # the operator turns the gain down until little is clipped
        low, high = np.percentile(light[::3, ::3], np.array([0, 100]) + log_uniform(rng, 0.02, 2) * np.array([1, -1]))
        light = (light - min(low, 0)) * (255 / (max(high, 255) - min(low, 0)))
    light = 255 - light if specimen.dark_fibers else light
    pixels = expose(light.astype(np.float32), rng, rng.uniform(*specimen.blur_px), noise, specimen.bits)
    for _ in range(specimen.marks):
        add_mark(rng, pixels)
    fibers = [
        _truth(course, specimen.size, dark != specimen.dark_fibers) for course, dark in zip(courses, darks, strict=True)
    ]
    return Micrograph(pixels, fibers, stage.uppermost)


def _paint_strands(rng: np.random.Generator, stage: Stage, specimen: Specimen, courses: list[Course]) -> None:
    for number, course in enumerate(courses):
        ribbon, rough = rng.random() < specimen.ribbons, rng.random() < specimen.rough
        contrast = log_uniform(rng, *specimen.contrast) * (1 - specimen.depth * (1 - (number + 1) / len(courses)))
        contrast *= rng.uniform(0.5, 1) if ribbon else 1
        paint_fiber(rng, stage, course, number, contrast, ribbon=ribbon, rough=rough)
        paint_crumbs(rng, stage, course, specimen.size, rng.poisson(1.2 * rough), contrast)


def _truth(course: Course, size: tuple[int, int], dark: bool) -> TrueFiber:
    inside = course.inside(size)
    line = course.points[inside]
    ends = int(inside[0] == 0) + int(inside[-1] == len(course.points) - 1)
    return TrueFiber(line, float(np.hypot(*np.diff(line, axis=0).T).sum()), course.diameter, ends, dark)
