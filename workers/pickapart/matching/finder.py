"""Find known flat parts in frames."""

import cmath
import math
import time
from collections.abc import Mapping
from os import PathLike
from pathlib import Path

import cv2
import numpy as np
from msgspec.structs import replace

from pickapart.config.matching import MatchSettings
from pickapart.matching.catalogue import build_catalogue
from pickapart.matching.choice import choose
from pickapart.matching.confidence import confidence_of, least_evidence
from pickapart.matching.poses import CHOSEN, POSE
from pickapart.matching.scene import Scene, build_scene
from pickapart.matching.search import Search, new_search, poses_of, propose
from pickapart.matching.stretches import lay_stretches, length_of
from pickapart.matching.teaching import teach_shape
from pickapart.matching.unknown import find_unknown
from pickapart.models.files import model_pictures, read_model_files
from pickapart.records.errors import UsageError
from pickapart.records.outlines import Outlines
from pickapart.records.parts import Part, PartFindings
from pickapart.records.shape import Shape
from pickapart.segmentation.parts.outlining import outline_parts, warm_outlines

MOST_MODELS = 2000
SEEDS_A_LENGTH = 3
LEAST_SEED_STEP_PX = 7.0
"""A stretch of the scene starts every third of its length, but no more often than this."""
SHINY_SEED_STEP_PX = 17.0
"""The same for shiny parts on a plain belt, whose short stretches are mostly glints and whose outlines show well."""
FEW_SEEDS, THOROUGH_STEP = 300, 0.7
"""A frame that took fewer look-ups has time for a second round on its unexplained outlines, with a shorter step."""
MOST_WORK = 500_000
"""Look-ups and grown poses in a frame, which take a few seconds. A heap of sixty parts needs 5,000."""
WORK_BETWEEN_CLOCKS = 150
"""About a third of a millisecond."""
CROWDED_SHARE = 0.35
"""Where matter covers more of a frame than this, only the parts found can tell which is the ground."""
ANGLE_SEAM_DEG = 0.05
"""An angle this little short of a full period is reported as 0, so that a part at rest there does not jump."""


class PartFinder:
    """Teaches its models once, and then finds them in any number of frames, from any number of threads.

    >>> parts = PartFinder.from_folder("models").find(image)  # doctest: +SKIP
    """

    def __init__(self, pictures: Mapping[str, np.ndarray], settings: MatchSettings | None = None) -> None:
        """`pictures` holds one picture a model, by name. Raises UsageError for one that shows no part."""
        if not 0 < len(pictures) <= MOST_MODELS:
            raise UsageError(f"there are {len(pictures):,} models, and there must be 1 to {MOST_MODELS:,}")
        self.settings = settings or MatchSettings()
        self.shapes = {name: teach_shape(name, picture) for name, picture in pictures.items()}
        self._models = list(self.shapes.values())
        self._catalogue, self._index, levels = build_catalogue(self._models, self.settings)
        lengths = np.array([length_of(level) for level in levels])
        self._plan = np.column_stack([levels, lengths, np.maximum(lengths / SEEDS_A_LENGTH, LEAST_SEED_STEP_PX)])
        self._plan = self._plan[::-1].copy()

    @classmethod
    def from_folder(cls, folder: str | PathLike[str], settings: MatchSettings | None = None) -> "PartFinder":
        """One model a picture in the folder, named after its file."""
        return cls(model_pictures(read_model_files(Path(folder))), settings)

    def warm(self) -> None:
        """Compile or load every kernel, so that the first frame takes no longer than the others."""
        warm_outlines()
        frame, shape = np.zeros((480, 640), np.uint8), self._models[0]
        cv2.fillPoly(frame, [(ring - shape.centroid + (320, 240)).astype(np.int32) for ring in shape.rings], 255)
        frame[20:60, 20:60], frame[40:60, 20:60] = 255, 100
        for _ in range(2):
            outlines = outline_parts(frame)
            self.match(outlines)
        find_unknown(build_scene(outlines), self._catalogue, np.zeros(1, POSE), np.ones(1, bool), (0, 0))

    def find(self, image: np.ndarray) -> PartFindings:
        """The parts in a grey or colour image, surest first, and whatever else lies there."""
        return self.match(outline_parts(image, self.settings))

    def match(self, outlines: Outlines) -> PartFindings:
        """The same, from the image's `outline_parts`."""
        budget = self.settings.time_budget_ms
        deadline = time.perf_counter() + budget / 1000 if budget else None
        scene, search, finished = self._search(outlines, deadline)
        crowded = outlines.matter is not None and np.bitwise_count(outlines.matter[::8]).mean() > 8 * CROWDED_SHARE
        if crowded and finished and any(shape.bright != outlines.bright for shape in self._models):
            # So much matter may be the ground itself, showing between parts like the models.
            swapped = replace(outlines, bright=not outlines.bright, belt=outlines.matter, matter=outlines.belt)
            attempts = (scene, search, finished), self._search(swapped, deadline)
            scene, search, finished = max(attempts, key=lambda attempt: _total_evidence(attempt[1]))
        poses = poses_of(search)
        known = poses["state"] == CHOSEN
        parts = []
        for number in np.flatnonzero(known):
            part = self._part(poses[number], outlines)
            known[number] = part.confidence >= self.settings.min_confidence
            if known[number] and self._is_wanted(part):
                parts.append(part)
        unknown = None
        if finished and outlines.matter is not None and (known.any() or not crowded):
            unknown = find_unknown(scene, self._catalogue, poses, known, outlines.region[:2])
        return PartFindings(
            parts=sorted(parts, key=lambda part: -part.confidence), unknown=unknown, cut_short=not finished
        )

    def _search(self, outlines: Outlines, deadline: float | None) -> tuple[Scene, Search, bool]:
        """The search with its poses chosen, and whether it tried every seed."""
        scene = build_scene(outlines)
        search = new_search(self._catalogue, scene, self.settings.scale_range)
        shiny = outlines.layered and not outlines.patterned
        finished = self._propose(search, scene, np.maximum(self._plan, (0, 0, SHINY_SEED_STEP_PX * shiny)), deadline)
        if finished and not shiny and search.tally["seeds"][0] < FEW_SEEDS:
            search.tally["thorough"] = True
            finished = self._propose(search, scene, self._plan * (1, 1, THOROUGH_STEP), deadline)
        choose(search, scene, self._catalogue, least_evidence(self.settings.min_confidence))
        return scene, search, finished

    def _propose(self, search: Search, scene: Scene, plan: np.ndarray, deadline: float | None) -> bool:
        seeds = lay_stretches(scene.curves, plan)
        work = WORK_BETWEEN_CLOCKS if deadline else MOST_WORK
        for _ in range(MOST_WORK // work):
            seeds = seeds[propose(search, scene, self._catalogue, self._index, seeds, work) :]
            if not len(seeds) or (deadline and time.perf_counter() > deadline):
                break
        return not len(seeds)

    def _part(self, pose: np.void, outlines: Outlines) -> Part:
        face = self._catalogue.faces[pose["face"]]
        shape, flipped = self._models[face["model"]], bool(face["flipped"])
        zoom, shift = complex(pose["zoom"]), complex(pose["shift"]) + complex(*outlines.region[:2])
        angle = _reduced(-math.degrees(cmath.phase(zoom)), shape)
        placed = cmath.rect(abs(zoom), -math.radians(angle))
        across, down = -placed if flipped else placed, placed * 1j
        origin = shift - across * shape.centroid[0] - down * shape.centroid[1]
        return Part(
            model=shape.name,
            x=shift.real,
            y=shift.imag,
            angle_deg=angle,
            scale=abs(zoom),
            flipped=flipped,
            transform=((across.real, down.real, origin.real), (across.imag, down.imag, origin.imag)),
            coverage=float(pose["coverage"]),
            confidence=confidence_of(pose),
        )

    def _is_wanted(self, part: Part) -> bool:
        """A known part that the settings leave out is still no unknown object, and still explains its edges."""
        least, most = self.settings.angle_range_deg
        symmetry = self.shapes[part.model].symmetry
        in_range = not symmetry or (part.angle_deg - least) % (360 / symmetry) <= most - least
        return in_range and part.coverage >= self.settings.min_coverage


def _reduced(angle_deg: float, shape: Shape) -> float:
    if not shape.symmetry:
        return 0.0
    return max((angle_deg + ANGLE_SEAM_DEG) % (360 / shape.symmetry) - ANGLE_SEAM_DEG, 0.0)


def _total_evidence(search: Search) -> float:
    poses = poses_of(search)
    return float(poses["evidence"][poses["state"] == CHOSEN].sum())
