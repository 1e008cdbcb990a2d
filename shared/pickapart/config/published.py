"""Settings of the papers' methods: `[feeds.NAME.published]`."""

from typing import Annotated

from msgspec import Meta

from pickapart.config.section import Section

Smoothing = Annotated[int, Meta(ge=1, le=1000)]
Pixels = Annotated[float, Meta(ge=0.5, le=100)]
Share = Annotated[float, Meta(ge=0, le=1)]


class PublishedSettings(Section, frozen=True, kw_only=True):
    """`epsilon_px` is for `mst-som`, and the others are for `bhanu-ming` and `price`."""

    model_smoothing: Smoothing = 8
    """How many border pixels to each side a model's curvature is measured over."""
    scene_smoothing: Smoothing = 24
    """The same for a scene."""
    split_tolerance_px: Pixels = 4.0
    """How far a border may stray from its polygon after split and merge."""
    length_tolerance: Share = 0.25
    """By what share of the longer one two compatible segments may differ in length."""
    angle_tolerance_deg: Annotated[float, Meta(gt=0, le=180)] = 40.0
    """By how much the successor angles of two compatible segments may differ."""
    least_confidence: Share = 0.1
    """The share of a model's border that must be matched."""
    epsilon_px: Pixels = 2.0
    """How far a contour may stray from its polygon after the recursive split."""
