"""How a piece with no status of its own, such as a worker, tells whoever watches a feed that something is wrong."""

from pickapart.broker.connection import Command
from pickapart.broker.scripts import Script

WARNING_S = 15
"""Longer than a worker takes to be restarted, so that a warning that each new one repeats never lapses."""

_WARN = Script("feed, words", f"redis.call('SET', WARNING(feed), words, 'EX', {WARNING_S})")


def warning(feed: str, words: str) -> Command:
    """The command that shows it in the status, the metrics and the page."""
    return _WARN(feed, words.encode(errors="backslashreplace"))
