"""The top of a config file."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta, field

from pickapart.config.feed import Feed, Positive
from pickapart.config.page import PageSettings
from pickapart.config.recipe import Recipe
from pickapart.config.section import Section
from pickapart.config.spelling import suggest
from pickapart.records.errors import UsageError

PoolSize = Annotated[int, Meta(ge=0, le=1024)]


class Pools(Section, frozen=True, kw_only=True):
    """How many workers `pickapart run` starts for each stage. Left out, a size follows from the cores.

    With parts feeds and neither of the first two set, one pool does both those stages, which is faster.
    """

    segmentation: PoolSize | None = None
    """Workers that turn pixels into outlines, for every feed."""
    matching: PoolSize | None = None
    """Workers for parts feeds."""
    fibers: PoolSize | None = None
    """Workers for fibers feeds."""


class Config(Section, frozen=True, kw_only=True):
    redis: str | None = None
    """The server's URL. `PICKAPART_REDIS_URL` overrides it. With neither, `run` starts an embedded server."""
    data: Path = Path("pickapart-data")
    """The folder for results and journals."""
    keep_days: Positive | None = None
    """Results older than this are deleted. Totals and counted parts stay. Left out, nothing is ever deleted."""
    host: str = "127.0.0.1"
    """The address that `/metrics` and the live page listen on."""
    port: Annotated[int, Meta(ge=0, le=65535)] = 8750
    """Their port; 0 takes any free one."""
    pools: Pools = Pools()
    """The sizes of the worker pools."""
    page: PageSettings = PageSettings()
    """The live page."""
    feeds: dict[str, Feed] = field(default_factory=dict)
    """One table a feed. A name is made of letters, digits, `_` and `-`."""

    def folder_of(self, feed: str) -> Path:
        """Where one feed's store and journal are."""
        return self.data / "feeds" / feed

    def recipes(self) -> dict[str, Recipe]:
        """Reads each feed's model files."""
        recipes = {}
        for name, feed in self.feeds.items():
            try:
                recipes[name] = feed.recipe()
            except UsageError as error:
                raise UsageError(f"feeds.{name}: {error}") from error
        return recipes

    def select(self, names: list[str] | None) -> dict[str, Feed]:
        """The named feeds, or all of them."""
        for name in names or ():
            if name not in self.feeds:
                raise UsageError(f"there is no feed {name!r}; {suggest(name, self.feeds)}")
        return {name: self.feeds[name] for name in names or self.feeds}
