"""Find known flat parts in frames."""

import cmath
import math
import time
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path

import cv2
import numpy as np
from msgspec.structs import replace

from pickapart.config.matching import MatchSettings
from pickapart.images.grey import as_pixels
from pickapart.looks.seeker import warm_looks
from pickapart.matching.hunt import Hunt
from pickapart.matching.library import Library
from pickapart.matching.outline_search import OutlineSearch
from pickapart.matching.sighting import Lookout, Pixels
from pickapart.matching.unknown import find_unknown, warm_unknown
from pickapart.matching.weights import Weights, shipped
from pickapart.models.cache import kept
from pickapart.models.files import model_pictures, read_model_files
from pickapart.records.outlines import Outlines
from pickapart.records.parts import Part, PartFindings
from pickapart.records.shape import Shape
from pickapart.segmentation.parts.outlining import outline_parts, warm_outlines

Vouch = Callable[[Part, list[Part]], float]
"""How much of a doubtful find is like its model, beside the sure ones, if it is a flawed part; or else 0."""

CROWDED_SHARE = 0.35
"""Where matter covers more of a frame than this, only the parts found can tell which is the ground."""
ANGLE_SEAM_DEG = 0.05
"""An angle this little short of a full period is reported as 0, so that a part at rest there does not jump."""


class PartFinder:
    """Teaches its models once, and then finds them in any number of frames, from any number of threads.

    >>> parts = PartFinder.from_folder("models").find(image)  # doctest: +SKIP
    """

    def __init__(
        self, pictures: Mapping[str, np.ndarray], settings: MatchSettings | None = None, weights: Weights | None = None
    ) -> None:
        """`pictures` holds one picture a model, by name. Raises UsageError for one that shows no part."""
        self.settings = settings or MatchSettings()
        self.library = Library(pictures, self.settings, weights or shipped())
        self.shapes = {shape.name: shape for shape in self.library.shapes}

    @classmethod
    def from_folder(cls, folder: str | PathLike[str], settings: MatchSettings | None = None) -> "PartFinder":
        """One model a picture in the folder, named after its file. What was taught before comes from the cache."""
        files = read_model_files(Path(folder))
        return kept((repr(cls), list(files.items()), settings), lambda: cls(model_pictures(files), settings))

    def warm(self) -> None:
        """Compile or load every kernel, so that the first frame takes no longer than the others."""
        warm_outlines()
        # The first model as it was taught and out of shape, an object of two greys, and one that the border cuts.
        picture = self.library.sample
        pair = np.hstack([picture, cv2.resize(picture, None, fx=1.15, fy=1)])
        frame = np.pad(pair, ((120, 120), (100, 100)), constant_values=picture[0, 0])
        frame[20:80, 20:160], frame[50:80, 20:160], frame[-30:, :40] = (
            picture[0, 0] ^ bits for bits in (128, 192, 128)
        )
        search = OutlineSearch(self.library.taught, outline_parts(frame), self.settings, None)
        search.try_poses(np.zeros(0, np.intp), np.zeros(0, complex), np.zeros(0, complex))
        warm_unknown(search.scene, self.library.taught.catalogue)
        warm_looks(self.library.views)
        for _ in range(3):
            self.find(frame)

    def find(self, image: np.ndarray) -> PartFindings:
        """The parts in a grey or colour image, surest first, and whatever else lies there."""
        palette = self.library.palette
        image = as_pixels(image, colour=True) if palette.is_needed else palette.grey(image)
        return self.match(outline_parts(palette.grey(image), self.settings), lambda: image)

    def match(self, outlines: Outlines, pixels: Pixels, vouch: Vouch | None = None) -> PartFindings:
        """The same, from the image's `outline_parts`."""
        library, hunt = self.library, self.hunt(outlines, pixels, forgiving=vouch is not None)
        if vouch and (hunt.finds["chance"] < self.settings.min_confidence).any():
            self._admit_flawed(hunt.finds, outlines, vouch)
        finds = hunt.finds.compress(hunt.finds["chance"] >= self.settings.min_confidence)
        faces = library.face_of_view[finds["of"]]
        parts = list(filter(self._is_wanted, self.parts_of(finds, outlines)))
        unknown = entering = None
        if hunt.is_finished and outlines.matter is not None and (len(finds) or not _is_crowded(outlines)):
            unknown, entering = find_unknown(hunt.search, library.taught.catalogue, faces, finds, outlines.region[:2])
        parts.sort(key=lambda part: -part.confidence)
        return PartFindings(parts=parts, unknown=unknown, entering=entering or None, cut_short=not hunt.is_finished)

    def hunt(self, outlines: Outlines, pixels: Pixels, forgiving: bool = False) -> Hunt:
        """All that `match` weighs, the doubtful finds too."""
        budget = self.settings.time_budget_ms
        deadline = time.perf_counter() + budget / 1000 if budget else None
        lookout = Lookout(self.library, self.settings, outlines, pixels, deadline)
        readings = self._readings(outlines, lookout) if _is_crowded(outlines) else [outlines]
        hunts = [Hunt(self.library, self.settings, each, lookout, deadline, forgiving) for each in readings]
        return max(hunts, key=_total_evidence) if len(hunts) > 1 else hunts[0]

    def _readings(self, outlines: Outlines, lookout: Lookout) -> list[Outlines]:
        """Of a crowded frame, whose matter may be the ground itself, showing between parts like the models."""
        if all(shape.bright == outlines.bright for shape in self.library.shapes):
            return [outlines]
        swapped = replace(outlines, bright=not outlines.bright, belt=outlines.matter, matter=outlines.belt)
        if not len(lookout.sure):
            return [outlines, swapped]
        models = self.library.views.table["model"][lookout.sure["of"]].tolist()
        are_bright = np.array([self.library.shapes[model].bright for model in models]) == (lookout.sure["sign"] > 0)
        return [outlines if (are_bright.mean() > 0.5) == outlines.bright else swapped]

    def _admit_flawed(self, finds: np.ndarray, outlines: Outlines, vouch: Vouch) -> None:
        parts = self.parts_of(finds, outlines)
        sure = [part for part in parts if part.confidence >= self.settings.min_confidence]
        for number in np.flatnonzero(finds["chance"] < self.settings.min_confidence).tolist():
            if (likeness := vouch(parts[number], sure)) >= self.settings.min_confidence:
                finds["chance"][number] = finds["coverage"][number] = likeness
                sure.append(parts[number])

    def parts_of(self, finds: np.ndarray, outlines: Outlines) -> list[Part]:
        views, numbers = self.library.views.table, finds["of"]
        columns = [views["model"][numbers], views["flipped"][numbers]]
        columns += [finds[name] for name in ("zoom", "shift", "coverage", "chance")]
        return [self._part(outlines, *row) for row in zip(*(column.tolist() for column in columns), strict=True)]

    def _part(
        self,
        outlines: Outlines,
        model: int,
        flipped: bool,
        zoom: complex,
        shift: complex,
        coverage: float,
        chance: float,
    ) -> Part:
        shape = self.library.shapes[model]
        shift += complex(*outlines.region[:2])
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
            coverage=coverage,
            confidence=chance,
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


def _is_crowded(outlines: Outlines) -> bool:
    sample = b"" if outlines.matter is None else outlines.matter[::8].tobytes()
    return int.from_bytes(sample).bit_count() > CROWDED_SHARE * 8 * len(sample)


def _total_evidence(hunt: Hunt) -> float:
    return float(hunt.search.poses["evidence"][hunt.search.chosen].sum())
