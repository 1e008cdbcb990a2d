"""Frames from a program of your own, such as one that drives a camera's SDK."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from pickapart.broker.connection import Server
from pickapart.broker.frames import offered_recipe
from pickapart.capture.live import LiveSender
from pickapart.config.feed import Feed
from pickapart.config.file import PUSH, load_config
from pickapart.config.recipe import Recipe
from pickapart.images.grey import as_grey
from pickapart.records.errors import UsageError
from pickapart.records.frame import Frame
from pickapart.records.picture import Picture
from pickapart.service.server import join, url_of


class _ServiceRecipe:
    """The one that the service has checked and runs on. The config's own serves only until the recorder offers it."""

    def __init__(self, server: Server, name: str, feed: Feed) -> None:
        self._server, self._name = server, name
        self.recipe = offered_recipe(server, name, unless="") or feed.recipe()
        self._digest = self.recipe.digest()

    def __call__(self) -> Recipe:
        if recipe := offered_recipe(self._server, self._name, unless=self._digest):
            self.recipe, self._digest = recipe, recipe.digest()
        return self.recipe


class PushedFeed:
    def __init__(self, sender: LiveSender, latest: _ServiceRecipe) -> None:
        self._sender, self._latest = sender, latest

    def send(self, image: np.ndarray, captured_at: datetime | None = None) -> bool:
        """Send a grey or RGB image, which may be reused at once. It never waits: False says that it was dropped.

        `captured_at` is now unless given. One with no time zone is local time.
        """
        moment = (captured_at or datetime.now(UTC)).astimezone(UTC)
        frame = Frame(source=PUSH, captured_at=moment, pixel_size_um=self._latest.recipe.pixel_size_um)
        return self._sender.send(Picture(frame, as_grey(image, tints=self._latest.recipe.analysis == "fibers")))


@contextmanager
def open_feed(config_file: str | Path, name: str) -> Iterator[PushedFeed]:
    """Be the producer of a feed whose `source` is "push", in a service that is running.

        with open_feed("line.toml", "belt") as feed:
            feed.send(camera.grab())

    Leaving waits until the results are stored, for ten seconds at most.
    """
    config = load_config(Path(config_file))
    feed = config.select([name])[name]
    if feed.source != PUSH:
        raise UsageError(f'the feed {name} has a source of its own: set source = "{PUSH}" to send it frames')
    with closing(join(url_of(config))) as server:
        latest = _ServiceRecipe(server, name, feed)
        with LiveSender(server, name, feed, config.folder_of(name), recipe=latest) as sender:
            yield PushedFeed(sender, latest)
