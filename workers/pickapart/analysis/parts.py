"""The steps of a parts feed."""

from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from pickapart.config.recipe import Recipe
from pickapart.images.models import model_pictures
from pickapart.records.frame import Frame
from pickapart.records.outlines import Outlines
from pickapart.records.picture import Picture
from pickapart.segmentation.parts import outline_parts, warm_outlines


class PartSteps:
    stage = "matching"
    needs_pixels = False

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe

    @cached_property
    def finder(self) -> Any:
        pictures = model_pictures(self.recipe.models, self.recipe.pixel_size_um)
        if self.recipe.method == "default":
            from pickapart.matching import PartFinder

            return PartFinder(pictures, self.recipe.matching)
        from pickapart.matching.published import PublishedFinder

        return PublishedFinder(pictures, self.recipe.method, self.recipe.published)

    def warm(self, second_stage: bool) -> None:
        warm_outlines()
        if second_stage:
            self.finder.warm()

    def segment(self, picture: Picture) -> Outlines:
        return outline_parts(picture.pixels, self.recipe.matching)

    def find(self, frame: Frame, outlines: Outlines, pixels: np.ndarray | None) -> dict[str, Any]:
        return msgspec.structs.asdict(self.finder.match(outlines)) | {"region": outlines.region}
