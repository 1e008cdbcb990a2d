"""All that is taught from the models' pictures."""

from collections.abc import Mapping

import numpy as np

from pickapart.config.matching import MatchSettings
from pickapart.images.grey import as_pixels
from pickapart.images.levels import as_bytes
from pickapart.looks.kin import find_families
from pickapart.looks.views import build_views
from pickapart.matching.catalogue import build_catalogue
from pickapart.matching.outline_search import Taught, plan_of
from pickapart.matching.weights import Weights
from pickapart.models.colours import palette_of
from pickapart.records.errors import FrameError, UsageError
from pickapart.teaching import teach_shape

MOST_MODELS = 2000
SAMPLE_PX = 600


class Library:
    def __init__(self, pictures: Mapping[str, np.ndarray], settings: MatchSettings, weights: Weights) -> None:
        if not 0 < len(pictures) <= MOST_MODELS:
            raise UsageError(f"there are {len(pictures):,} models, and there must be 1 to {MOST_MODELS:,}")
        levels = [_levels(name, picture) for name, picture in pictures.items()]
        self.palette, self.weights = palette_of(levels), weights
        greys = [self.grey_of(picture) for picture in levels]
        self.sample = greys[0][:SAMPLE_PX, :SAMPLE_PX].copy()
        """Of the first model's picture, to warm up on."""
        self.shapes = [teach_shape(name, grey) for name, grey in zip(pictures, greys, strict=True)]
        catalogue, index, stretch_levels = build_catalogue(self.shapes, settings, weights.evidence)
        self.taught, self.faces = Taught(catalogue, index, plan_of(stretch_levels)), catalogue.faces
        self.views = build_views(self.shapes, greys, settings)
        self.families = find_families(self.shapes, greys, levels if self.palette.is_needed else greys)
        self.is_outlined = np.array([shape.outlined for shape in self.shapes])
        self.has_play = np.array([shape.play_px > 0 for shape in self.shapes])
        table = self.views.table
        self._first_face = np.searchsorted(self.faces["model"], np.arange(len(self.shapes)))
        self.face_of_view = self.face_of(table["model"], table["flipped"])
        self._views_of_face = np.argsort(self.face_of_view, kind="stable").reshape(len(self.faces), -1)
        self._scale_limits = table["most_scale"][self._views_of_face[0, :-1]]
        self.plain_views, self.marked_views = np.flatnonzero(table["is_plain"]), np.flatnonzero(~table["is_plain"])

    def grey_of(self, picture: np.ndarray) -> np.ndarray:
        """A model's picture as it is taught."""
        return as_bytes(self.palette.grey(picture))[0]

    def face_of(self, models: np.ndarray, flipped: np.ndarray) -> np.ndarray:
        return self._first_face[models] + flipped

    def view_of(self, faces: np.ndarray, scales: np.ndarray) -> np.ndarray:
        return self._views_of_face[faces, self._scale_limits.searchsorted(scales)]


def _levels(name: str, picture: np.ndarray) -> np.ndarray:
    try:
        return as_pixels(picture, colour=True)
    except FrameError as error:
        raise UsageError(f"model {name}: {error}") from error
