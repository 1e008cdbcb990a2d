"""All that a worker needs to analyse a feed's frames."""

import hashlib
from typing import Literal

import msgspec

from pickapart.config.matching import MatchSettings
from pickapart.config.published import PublishedSettings
from pickapart.records.errors import UsageError
from pickapart.records.wire import pack

RECIPE_VERSION = 1

Analysis = Literal["parts", "fibers"]
METHODS: dict[Analysis, tuple[str, ...]] = {
    "parts": ("default", "bhanu-ming", "price"),
    "fibers": ("default", "mst-som"),
}


class Recipe(msgspec.Struct, frozen=True, kw_only=True):
    version: int = RECIPE_VERSION
    analysis: Analysis
    method: str = "default"
    pixel_size_um: float | None = None
    """The user's own figure. It sizes DXF models; a frame's size is in its `Frame`."""
    models: dict[str, bytes] = {}
    """The files of the models folder, by file name."""
    matching: MatchSettings = MatchSettings()
    published: PublishedSettings = PublishedSettings()

    def __post_init__(self) -> None:
        if self.method not in METHODS[self.analysis]:
            choices = ", ".join(METHODS[self.analysis])
            raise UsageError(f"there is no method {self.method!r} for {self.analysis}; the methods are {choices}")

    def digest(self) -> str:
        return hashlib.sha256(pack(self)).hexdigest()[:32]
