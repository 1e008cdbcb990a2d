"""Settings of part matching: `[feeds.NAME.matching]`."""

from pickapart.config.section import Section


class MatchSettings(Section, frozen=True, kw_only=True):
    scale_range: tuple[float, float] = (0.9, 1.1)
    """The least and greatest size of a part, as a share of its model's."""
