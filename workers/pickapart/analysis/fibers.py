"""The steps of a fibers feed."""

import importlib
from typing import Any

import msgspec
import numpy as np

from pickapart.config.recipe import Recipe
from pickapart.records.frame import Frame
from pickapart.records.outlines import Outlines
from pickapart.records.picture import Picture
from pickapart.records.traces import Traces
from pickapart.segmentation.borders import follow_borders, warm_borders
from pickapart.segmentation.fibers.databar import find_region
from pickapart.segmentation.fibers.fields import trace_field, warm_field


class FiberSteps:
    stage = "fibers"

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self._published = recipe.method == "mst-som"
        self.needs_pixels = not self._published

    def warm(self, second_stage: bool) -> None:
        if self._published:
            warm_borders()
            importlib.import_module("pickapart.fibers.published")
            return
        warm_field()
        if second_stage:
            from pickapart.fibers import warm_fibers

            warm_fibers()

    def segment(self, picture: Picture) -> Outlines | Traces:
        if self._published:
            return follow_borders(picture.pixels, picture.frame.region or find_region(picture.pixels))
        return trace_field(picture.pixels, picture.frame.region)

    def find(self, frame: Frame, outlines: Outlines | Traces, pixels: np.ndarray | None) -> dict[str, Any]:
        if isinstance(outlines, Outlines):
            from pickapart.fibers.published import identify_fibers

            return msgspec.structs.asdict(identify_fibers(outlines, self.recipe.published, frame.pixel_size_um))
        from pickapart.fibers import separate_fibers

        assert pixels is not None
        return msgspec.structs.asdict(separate_fibers(pixels, outlines, frame.pixel_size_um))
