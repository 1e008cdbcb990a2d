"""Which followers a feed has."""

from prometheus_client import CollectorRegistry

from pickapart.config.feed import Feed
from pickapart.recording.hooks import Follower
from pickapart.recording.store import Store


def open_followers(name: str, feed: Feed, store: Store, registry: CollectorRegistry) -> list[Follower]:
    """In the order in which they get each result. All feeds share `registry`, which `/metrics` serves."""
    return []
