"""How a folder is watched: `[feeds.NAME.folder]`."""

from typing import Annotated

from msgspec import Meta

from pickapart.config.section import Section

Seconds = Annotated[float, Meta(ge=0, le=86_400)]


class FolderSettings(Section, frozen=True, kw_only=True):
    settle_s: Seconds = 1
    """A file is read when it and its sidecar have kept their size and time for this long."""
    unfinished_s: Seconds = 20
    """A file that cannot be decoded, or that ends in a run of zeros, gets this long to change before it is taken."""
    sidecar_s: Seconds = 10
    """A micrograph with no scale waits this long for a sidecar, or six times as long if its neighbours have them."""
