"""The steps of a fibers feed."""

from typing import Any

import msgspec
import numpy as np

from pickapart.config.recipe import Recipe
from pickapart.records.frame import Frame
from pickapart.records.outlines import Outlines
from pickapart.records.picture import Picture
from pickapart.segmentation.fields import outline_field, warm_field


class FiberSteps:
    stage = "fibers"
    needs_pixels = True

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe

    def warm(self, second_stage: bool) -> None:
        warm_field()
        if second_stage:
            from pickapart.fibers import warm_fibers

            warm_fibers()

    def segment(self, picture: Picture) -> Outlines:
        return outline_field(picture.pixels, picture.frame.region)

    def find(self, frame: Frame, outlines: Outlines, pixels: np.ndarray | None) -> dict[str, Any]:
        from pickapart.fibers import separate_fibers

        assert pixels is not None
        return msgspec.structs.asdict(separate_fibers(pixels, outlines, frame.pixel_size_um))
