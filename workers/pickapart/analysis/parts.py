"""The steps of a parts feed. Under a calibration they work in its plan, and the finds are restated at the end."""

from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec.structs import asdict, replace

from pickapart.analysis.calibrated import FromPlan, PlanModel, Sight
from pickapart.calibration.plan import Plan, border_of
from pickapart.config.grips import tools_for
from pickapart.config.recipe import Recipe
from pickapart.geometry.regions import clip_region
from pickapart.images.dead_lines import bridge_dead_lines
from pickapart.images.grey import as_grey
from pickapart.images.levels import as_plain_bytes
from pickapart.models.cache import kept
from pickapart.models.colours import Palette, palette_of
from pickapart.models.files import ModelPicture, open_model
from pickapart.records.errors import UsageError
from pickapart.records.frame import Frame
from pickapart.records.outlines import Outlines
from pickapart.records.parts import PartFindings
from pickapart.records.picture import Picture
from pickapart.records.shape import Shape
from pickapart.segmentation.borders import follow_borders
from pickapart.segmentation.parts.outlining import outline_parts, warm_outlines

if TYPE_CHECKING:
    from pickapart.inspection import Inspector
    from pickapart.picking import Picker


class PartSteps:
    stage = "matching"

    def __init__(self, recipe: Recipe) -> None:
        self.recipe, self._settings = recipe, recipe.matching
        self._plan = Plan(recipe.calibration) if recipe.calibration else None
        if self._plan:
            columns, rows = self._plan.calibration.frame_size
            name = f"the calibration's {columns}×{rows} frame"
            self._region = clip_region(recipe.matching.region, (0, 0, columns, rows), name, UsageError)
            self._sight = Sight(self._plan, self._region)
            self._settings = replace(recipe.matching, region=self._sight.plan_region)
        self._taught_from = list(recipe.models.items()), recipe.pixel_mm, recipe.calibration, self._settings

    @cached_property
    def finder(self) -> Any:
        if self.recipe.method == "default":
            from pickapart.matching import PartFinder

            return kept(("finder", *self._taught_from), lambda: PartFinder(self._pictures(), self._settings))
        from pickapart.matching.published import PublishedFinder

        greys = {name: as_grey(pixels) for name, pixels in self._pictures().items()}
        return PublishedFinder(greys, self.recipe.method, self.recipe.published)

    @cached_property
    def shapes(self) -> dict[str, Shape]:
        """In the pixels of the models' own pictures."""
        if not self._plan:
            return self.finder.shapes
        return {name: self._plan_models[name].in_file(shape) for name, shape in self.finder.shapes.items()}

    def warm(self, second_stage: bool) -> None:
        if second_stage:
            self._picker.warm()
            if self._inspector:
                self._inspector.warm()
            _ = self._plan and self._from_plan  # which decodes the models
        warm_outlines()
        if second_stage:
            self.finder.warm()  # last: it would add to the peak of the others' teaching, and they would chill it

    def segment(self, picture: Picture) -> Outlines:
        pixels = self._palette.grey(picture.pixels) if picture.pixels.ndim == 3 else picture.pixels
        pixels = self._plan.rectify(pixels) if self._plan else pixels
        if self.recipe.method == "default":
            return outline_parts(pixels, self._settings)
        return follow_borders(pixels, self._settings.region)

    def find(self, frame: Frame, outlines: Outlines, pixels: Callable[[], np.ndarray]) -> dict[str, Any]:
        outlines, plan = self._sight.confine(outlines) if self._plan else outlines, self._plan
        in_plan = cache(lambda: plan.rectify(pixels())) if plan else pixels
        if self.recipe.method != "default":
            found = self._with_picks(self.finder.match(outlines), outlines)
        elif self._inspector:
            found = self._inspected(self._inspector, outlines, in_plan)
        else:
            found = self._with_picks(self.finder.match(outlines, in_plan), outlines)
        if plan:
            found = self._from_plan.findings(found)
        return asdict(found) | {"region": self._region if plan else outlines.region}

    def _with_picks(self, found: PartFindings, outlines: Outlines) -> PartFindings:
        return replace(found, parts=self._picker.add_picks(found.parts, outlines))

    def _inspected(self, inspector: "Inspector", outlines: Outlines, pixels: Callable[[], np.ndarray]) -> PartFindings:
        from pickapart.inspection import Shot
        from pickapart.picking import ranked

        @cache
        def shot() -> Shot:
            border = self._sight.border if self._plan else border_of(outlines.region)
            grey = bridge_dead_lines(as_plain_bytes(self.finder.library.palette.grey(pixels())))
            return Shot(np.ascontiguousarray(grey), border.astype(np.float32), outlines.layered)

        found = self.finder.match(outlines, pixels, lambda part, sure: inspector.likeness(part, sure, shot()))
        found = self._with_picks(found, outlines)
        return replace(found, parts=ranked(inspector.add_inspections(found.parts, shot()))) if found.parts else found

    @cached_property
    def _inspector(self) -> "Inspector | None":
        is_on = self.recipe.inspection.is_on
        return kept(("inspector", *self._taught_from, self.recipe), self._teach_inspector) if is_on else None

    def _teach_inspector(self) -> "Inspector":
        from pickapart.inspection import Inspector, Reference

        models, greys, pixel_mm = self._models(), self._greys(), self.recipe.pixel_mm
        references = {
            name: Reference(greys[name], tolerance, models[name].rings, models[name].photographs > 1)
            for name, tolerance in self.recipe.inspection.tolerances_px(greys, pixel_mm).items()
        }
        return Inspector(self.finder.shapes, references, pixel_mm)

    @cached_property
    def _palette(self) -> Palette:
        """The finder's, for a stage that has no finder."""
        if self.recipe.method != "default":
            return Palette()
        return kept(("palette", *self._taught_from), lambda: palette_of(list(self._pictures().values())))

    @cached_property
    def _picker(self) -> "Picker":
        return kept(("picker", *self._taught_from, self.recipe), self._teach_picker)

    def _teach_picker(self) -> "Picker":
        from pickapart.picking import Picker

        border = self._sight.border if self._plan else None
        tools = tools_for(self.finder.shapes, self.recipe.grips, self.recipe.gripper_px(), self.recipe.pixel_mm)
        pictures = self._greys() if self.recipe.method == "default" else self._pictures()
        return Picker(self.finder.shapes, tools, border, pictures)

    def _models(self) -> dict[str, ModelPicture]:
        """Decoded anew, so that a large catalogue's pictures do not stay in memory."""
        files = self.recipe.models.items()
        return {Path(name).stem: open_model(name, data, self.recipe.pixel_mm) for name, data in files}

    def _pictures(self) -> dict[str, np.ndarray]:
        return {name: model.pixels for name, model in (self._plan_models if self._plan else self._models()).items()}

    def _greys(self) -> dict[str, np.ndarray]:
        return {name: self.finder.library.grey_of(picture) for name, picture in self._pictures().items()}

    @cached_property
    def _plan_models(self) -> dict[str, PlanModel]:
        assert self._plan is not None
        return {name: PlanModel(name, model, self._plan) for name, model in self._models().items()}

    @cached_property
    def _from_plan(self) -> FromPlan:
        assert self._plan is not None
        return FromPlan(self._plan, self._plan_models, self.finder.shapes, self._region)
