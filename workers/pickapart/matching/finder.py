"""Find known flat parts in frames."""

import cmath
import math
import time, os
from collections.abc import Mapping
from os import PathLike
from pathlib import Path

import numpy as np

from pickapart.config.matching import MatchSettings
from pickapart.geometry.poses import as_transform, pose_matrix
from pickapart.images.models import model_pictures, read_model_files
from pickapart.matching.catalogue import build_catalogue
from pickapart.matching.scene import build_scene
from pickapart.matching.search import CHOSEN, COUNT, LEAST_EVIDENCE, choose, new_search, propose
from pickapart.matching.stretches import describe, length_of
from pickapart.matching.teaching import teach_shape
from pickapart.records.errors import UsageError
from pickapart.records.outlines import Outlines
from pickapart.records.parts import Part, PartFindings
from pickapart.segmentation.parts import outline_parts, warm_outlines

MOST_MODELS = 2000
EVEN_EVIDENCE = 18.0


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
        self._catalogue, self._index, self._levels = build_catalogue(self._models, self.settings)

    @classmethod
    def from_folder(cls, folder: str | PathLike[str], settings: MatchSettings | None = None) -> "PartFinder":
        """One model a picture in the folder, named after its file."""
        return cls(model_pictures(read_model_files(Path(folder))), settings)

    def warm(self) -> None:
        """Compile or load every kernel, so that the first frame takes no longer than the others."""
        warm_outlines()
        self.find(np.pad(np.full((24, 24), 255, np.uint8), 24))

    def find(self, image: np.ndarray) -> PartFindings:
        """The parts in a grey or colour image, surest first."""
        return self.match(outline_parts(image, self.settings))

    def match(self, outlines: Outlines) -> PartFindings:
        """The same, from the image's `outline_parts`."""
        scene = build_scene(outlines)
        search = new_search(self._catalogue, scene, self.settings.scale_range)
        levels = [
            describe(scene.points, scene.curves, level, length_of(level), max(length_of(level) / float(os.environ.get("SD",4)), float(os.environ.get("SM",6))))
            for level in reversed(range(self._levels))
        ]
        seeds, signatures = (np.concatenate(arrays) for arrays in zip(*levels, strict=True))
        propose(search, scene, self._catalogue, self._index, seeds, signatures)
        choose(search, scene, self._catalogue, LEAST_EVIDENCE)
        poses = search.poses[: search.tally[COUNT]]
        poses = poses[poses["state"] == CHOSEN]
        self.debug = poses, search, scene
        parts = [self._part(pose, outlines) for pose in poses]
        return PartFindings(parts=[part for part in parts if part.confidence >= self.settings.min_confidence])

    def _part(self, pose: np.void, outlines: Outlines) -> Part:
        face = self._catalogue.faces[pose["face"]]
        shape, flipped = self._models[face["model"]], bool(face["flipped"])
        zoom, shift = complex(pose["zoom"]), complex(pose["shift"]) + complex(*outlines.region[:2])
        angle = -math.degrees(cmath.phase(zoom)) % (360 / shape.symmetry) if shape.symmetry else 0.0
        matrix = pose_matrix(angle, abs(zoom), flipped, shape.centroid, (shift.real, shift.imag))
        return Part(
            model=shape.name,
            x=shift.real,
            y=shift.imag,
            angle_deg=angle,
            scale=abs(zoom),
            flipped=flipped,
            transform=as_transform(matrix),
            coverage=float(pose["coverage"]),
            confidence=1 / (1 + math.exp((EVEN_EVIDENCE - pose["evidence"]) / 4)),
        )
