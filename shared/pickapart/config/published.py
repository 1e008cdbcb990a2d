"""Settings of the papers' methods: `[feeds.NAME.published]`."""

from pickapart.config.section import Section


class PublishedSettings(Section, frozen=True, kw_only=True):
    model_smoothing: int = 8
    """Bhanu and Ming's smoothing factor for models."""
    scene_smoothing: int = 24
    """Their smoothing factor for scenes."""
