"""Which adapter reads which source. Each is imported only when a feed needs it."""

from pathlib import Path

from pickapart.capture.source import FileSource, LiveSource
from pickapart.config.feed import Feed
from pickapart.records.errors import UsageError


def open_source(feed: Feed) -> FileSource | LiveSource:
    """Raises UsageError for a source that can never work. Devices are opened later, when frames are asked for."""
    if feed.source.startswith("simulated:"):
        from pickapart.capture.simulated import SimulatedSource

        return SimulatedSource(feed)
    if Path(feed.source).is_dir():
        from pickapart.capture.folder import FolderSource

        return FolderSource(feed)
    raise UsageError(f"there is no source {feed.source}")
