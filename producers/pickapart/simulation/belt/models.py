"""The catalogue of parts, their model pictures, and scrap."""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np

from pickapart.geometry.coverage import cover
from pickapart.geometry.curves import area_and_centroid
from pickapart.records.shape import Shape
from pickapart.simulation.belt.drafting import finished, repeated
from pickapart.simulation.belt.tools import TOOLS, Design
from pickapart.simulation.camera import expose

MARGIN_PX = 12
"""Around a part in its model picture."""
SCRAP = "scrap"
"""The name of every shape that is in no catalogue."""


def catalogue(count: int = len(TOOLS), size: float = 1.0) -> dict[str, Shape]:
    """The first `count` parts by name: 14 tools, then look-alikes of each in turn, such as "spanner-2".

    At `size` 1 they are 70 to 250 px long. A shape's rings are in the pixels of its picture.
    """
    designs = [tool() for tool in TOOLS[:count]]
    designs = [design._replace(rings=finished(design.rings)) for design in designs]
    shapes = {}
    for index in range(count):
        edition, kind = divmod(index, len(TOOLS))
        name = TOOLS[kind].__name__.replace("_", "-") + (f"-{edition + 1}" if edition else "")
        design = _variant(designs[kind], np.random.default_rng(index)) if edition else designs[kind]
        shapes[name] = _framed(name, design, size)
    return shapes


def picture_of(shape: Shape) -> np.ndarray:
    """The part alone, dark on a bright ground, with no noise."""
    columns, rows = np.ceil(shape.rings[0].max(axis=0) + MARGIN_PX).astype(int).tolist()
    light = np.full((rows, columns), 230, np.float32)
    cover(shape.rings, (rows, columns)).paint(light, 25)
    return expose(light, np.random.default_rng(0), blur_px=0.7, noise=0)


def pictures_of(shapes: Mapping[str, Shape]) -> dict[str, np.ndarray]:
    return {name: picture_of(shape) for name, shape in shapes.items()}


def write_models(shapes: Mapping[str, Shape], folder: Path) -> Path:
    """Make a models folder, and return it."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, shape in shapes.items():
        (folder / f"{name}.png").write_bytes(cv2.imencode(".png", picture_of(shape))[1].tobytes())
    return folder


def pin(length_px: float, width_px: float) -> Shape:
    """The plainest part, which any streak resembles."""
    ring = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)]) * (length_px / 2, width_px / 2)
    return _framed("pin", Design(finished([ring]), symmetry=2, mirrored=True), 1.0)


def scrap(rng: np.random.Generator, size: float = 1.0) -> Shape:
    """A shard with straight sides or a rounded lump."""
    if rng.random() < 0.5:
        sides = rng.integers(5, 11)
        angles = (np.arange(sides) + rng.uniform(0, 0.8, sides)) * 2 * np.pi / sides
        radii = rng.uniform(0.45, 1.2, sides)
    else:
        angles = np.linspace(0, 2 * np.pi, 240, endpoint=False)
        waves = np.arange(2, 8)
        radii = np.exp(np.cos(np.outer(angles, waves) + rng.uniform(0, 7, 6)) @ rng.normal(0, 0.35 / waves)) * 0.85
    ring = np.column_stack([radii * np.cos(angles), radii * np.sin(angles)]) * rng.uniform((35, 22), (75, 45))
    return _framed(SCRAP, Design(finished([ring])), size)


def _framed(name: str, design: Design, size: float) -> Shape:
    shift = MARGIN_PX - np.floor(design.rings[0].min(axis=0) * size)
    rings = [ring * size + shift for ring in design.rings]
    _, centroid = area_and_centroid(rings)
    return Shape(name=name, rings=rings, centroid=centroid, symmetry=design.symmetry, mirrored=design.mirrored)


def _variant(design: Design, rng: np.random.Generator) -> Design:
    """Other proportions, and lugs and dents of 5 to 9 px that keep some of the design's rotational symmetry."""
    symmetry = int(rng.choice([turns for turns in (1, 2, 3) if design.symmetry % turns == 0]))
    stretch = rng.uniform(0.8, 1.25, 2 if symmetry < 3 else 1)
    rings = [ring * stretch for ring in design.rings]
    for _ in range(5 - symmetry):
        place = rng.integers(len(rings[0]))
        run = rings[0][place] - rings[0][place - 4]
        push = np.array([run[1], -run[0]]) / np.hypot(*run) * rng.uniform(5, 9) * rng.choice([-1, 1])
        centres, pushes, reach = repeated(rings[0][place], symmetry), repeated(push, symmetry), rng.uniform(8, 12)
        # A push that fades over more than its own length never folds the outline.
        rings = [ring + np.exp(-((ring[:, None] - centres) ** 2).sum(2) / (2 * reach**2)) @ pushes for ring in rings]
    return Design(rings, symmetry)
