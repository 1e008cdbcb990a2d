"""A config with the files that it names, read at one time and checked; and taking up a change to either."""

import contextlib
import logging
import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec
from msgspec.structs import replace

from pickapart.broker.connection import BrokerError, Server
from pickapart.broker.warnings import warning
from pickapart.config.feed import Feed
from pickapart.config.file import load_config
from pickapart.config.recipe import Recipe
from pickapart.config.service import Config
from pickapart.models.files import list_models
from pickapart.records.errors import UsageError
from pickapart.service.process import SUPERVISED_VARIABLE

LOOK_S = 1.0
"""Between looks at the files. A change is tried once it has stood for two, so that none is caught half written."""
RETRY_S = 30.0
"""A refused change is tried again this often, since what it lacked may be a folder or a port."""
FIXED_KEYS = ("redis", "data", "host", "port")

log = logging.getLogger(__name__)

Choice = Callable[[Config], Iterable[str]]
"""Names the feeds that a process serves."""


class Setup(msgspec.Struct, frozen=True):
    config: Config
    recipes: dict[str, Recipe]

    def only(self, names: Iterable[str]) -> "Setup":
        feeds = {name: self.config.feeds[name] for name in names if name in self.config.feeds}
        return Setup(replace(self.config, feeds=feeds), {name: self.recipes[name] for name in feeds})


Check = Callable[[Setup, Setup], None]
"""Raises UsageError if a setup cannot work. The second is the one in use, whose parts need no check."""


def read_setup(path: Path, choose: Choice) -> Setup:
    config = load_config(path)
    config = replace(config, feeds={name: config.feeds[name] for name in choose(config)})
    return Setup(config, config.recipes())


class WatchedSetups:
    """From a user's files. A change that fails its check is refused, and the last sound setup stays."""

    def __init__(
        self, path: Path, choose: Choice, checks: Iterable[Check], say: Callable[[str], None] = log.warning
    ) -> None:
        self._path, self._choose, self._checks, self._say = path, choose, list(checks), say
        self._seen = self._tried = self._stamps()
        self.current = self._previous = read_setup(path, choose)
        self.server: Server | None = None
        """Where a refusal is shown."""
        self._refusal: str | None = None
        self._look_at = self._retry_at = 0.0

    def look(self) -> Setup:
        """The one to run on now, which is the same object until there is a change. Call it often, from one thread."""
        now = time.monotonic()
        if now >= self._look_at:
            self._look_at, before, self._seen = now + LOOK_S, self._seen, self._stamps()
            if self._seen == before and (self._seen != self._tried or (self._refusal and now > self._retry_at)):
                self._tried, self._retry_at = self._seen, now + RETRY_S
                self._try()
            if self._refusal and self.server:
                with contextlib.suppress(BrokerError):
                    self.server.send(*(warning(name, self._refusal) for name in self.current.config.feeds))
        return self.current

    @property
    def has_refused(self) -> bool:
        return self._refusal is not None

    def take_back(self, cause: str) -> None:
        """The last change passed its check, and has failed in use."""
        self.current, self._retry_at = self._previous, float("inf")
        self._refuse(cause)

    def _try(self) -> None:
        try:
            setup = read_setup(self._path, self._choose)
            for key in FIXED_KEYS:
                if getattr(setup.config, key) != getattr(self.current.config, key):
                    raise UsageError(f"a change of `{key}` needs a restart")
            for check in self._checks:
                check(setup, self.current)
        except Exception as error:  # whatever a bad file brings out, the line must go on
            self._refuse(str(error) if isinstance(error, UsageError) else repr(error))
        else:
            self._refusal = None
            if setup != self.current:
                self._previous, self.current = self.current, setup
                self._say("The changed config and models are taken up.")

    def _refuse(self, cause: str) -> None:
        if (
            refusal := f"a change is refused, and the last sound config and models stay in use: {cause}"
        ) != self._refusal:
            self._say(f"{refusal[0].upper()}{refusal[1:]}")
        self._refusal = refusal

    def _stamps(self) -> list[object]:
        """They differ if the config, or any file that it now names, does."""
        stamps: list[object] = []
        try:
            stamps.append(config := load_config(self._path))
            for name in self._choose(config):
                for path in _files_of(config.feeds[name]):
                    status = path.stat()
                    stamps.append((path, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
        except (UsageError, OSError) as error:
            stamps.append(str(error))
        return stamps


class HandedSetups:
    """From the supervisor, which has checked them. A child never reads the user's files."""

    def __init__(self, file: Path, names: list[str] | None) -> None:
        self._file, self._names = file, names
        self._stamp: object = None
        self.server: Server | None = None
        self.look()

    def look(self) -> Setup:
        try:
            with self._file.open("rb") as file:
                status = os.fstat(file.fileno())
                if (stamp := (status.st_ino, status.st_mtime_ns)) != self._stamp:
                    setup = msgspec.msgpack.decode(file.read(), type=Setup, dec_hook=lambda _, text: Path(text))
                    self.current, self._stamp = setup.only(self._names or setup.config.feeds), stamp
        except FileNotFoundError:  # the temporary folder was cleaned, and the supervisor writes it again
            if self._stamp is None:
                raise
        return self.current


Setups = WatchedSetups | HandedSetups


def open_setups(path: Path, names: list[str] | None, choose: Choice, checks: Iterable[Check]) -> Setups:
    """For a producer or a recorder. `names` are those on its command line."""
    handed = os.environ.get(SUPERVISED_VARIABLE)
    return HandedSetups(Path(handed), names) if handed else WatchedSetups(path, choose, checks)


def hand_over(setup: Setup, file: Path) -> None:
    """It holds passwords, so its folder must be for this user alone."""
    draft = file.with_suffix(".draft")
    draft.write_bytes(msgspec.msgpack.encode(setup, enc_hook=str))
    draft.replace(file)


def _files_of(feed: Feed) -> list[Path]:
    models = list_models(feed.models) if feed.models and feed.analysis == "parts" else []
    return [*models, *filter(None, (feed.calibration, feed.mask, feed.profile))]
