"""Telling a standby from a piece of another config that has a feed of the same name.

A standby recorder shares the data folder. A standby producer reads the same source. Anything else would mix two lines'
frames, and send one camera's picks to the other's robot.
"""

import contextlib
import hashlib
import socket
import time
from pathlib import Path
from typing import Literal, Self

import msgspec

from pickapart.broker.connection import BrokerError, Server
from pickapart.broker.leases import LEASE_S
from pickapart.broker.scripts import Script
from pickapart.config.feed import Feed
from pickapart.config.file import PUSH, names_a_path
from pickapart.config.urls import without_secrets
from pickapart.records.errors import UsageError

OWNED_S = 30
"""A feed stays its recorder's for this long after a crash, which is time enough to restart it."""
PATIENCE_S = 2 * LEASE_S
"""A rival that is still there after this long is neither a dead piece nor one that is taking up a changed config."""
BOOT_ID = Path("/proc/sys/kernel/random/boot_id")

Role = Literal["producer", "recorder"]

_READ = Script(
    "feed, ttl_ms",
    """
local producer, recorder = ORIGIN(feed) .. 'producer', ORIGIN(feed) .. 'recorder'
redis.call('PEXPIRE', producer, ttl_ms, 'LT')  -- for a clock that has gone back, as with a lease
redis.call('PEXPIRE', recorder, ttl_ms, 'LT')
return redis.call('MGET', producer, recorder)
""",
)
_SIGN = Script("feed, role, origin, ttl_ms", "redis.call('SET', ORIGIN(feed) .. role, origin, 'PX', ttl_ms)")
_SHORTEN = Script(
    "feed, role, origin, ttl_ms",
    """
if redis.call('GET', ORIGIN(feed) .. role) == origin then redis.call('PEXPIRE', ORIGIN(feed) .. role, ttl_ms, 'LT') end
""",
)


class Origin(msgspec.Struct, frozen=True):
    """Where a piece's frames come from, and where their results go. It holds no password."""

    host: str
    analysis: str
    kind: Literal["path", "device", "other"]
    source: str
    store: str = ""
    """A recorder's data folder, named so that a copy of it differs and a mount of it in a container does not."""

    @classmethod
    def of(cls, feed: Feed, folder: Path, role: Role) -> Self:
        host, source, store = socket.gethostname(), feed.source, ""
        if role == "recorder":
            machine, status = BOOT_ID.read_text() if BOOT_ID.exists() else host, folder.parent.stat()
            store = hashlib.sha256(f"{machine} {status.st_dev} {status.st_ino}".encode()).hexdigest()[:16]
        if names_a_path(source) or source == PUSH:
            # Pushed frames have no source to be told apart by, so their config's data folder stands for it.
            path = Path(source) if source != PUSH else folder
            return cls(host, feed.analysis, "path", ascii(str(path.resolve()))[1:-1], store)
        is_device = source.lower().startswith(("camera:", "genicam:"))
        return cls(host, feed.analysis, "device" if is_device else "other", without_secrets(source), store)

    def differs_from(self, other: Self) -> bool:
        """Paths say nothing across machines. A device is one machine's, which only two producers can disagree on."""
        if self.store and other.store:
            return self.store != other.store
        if (self.analysis, self.kind) != (other.analysis, other.kind):
            return True
        if self.host == other.host:
            return self.source != other.source
        is_another_device = self.kind == "device" and not (self.store or other.store)
        return is_another_device or (self.kind != "path" and self.source != other.source)


class NameClaim:
    """One piece's claim that a feed's name is its config's."""

    def __init__(self, server: Server, name: str, role: Role, feed: Feed, folder: Path) -> None:
        self._server, self._name, self._role = server, name, role
        self.origin = Origin.of(feed, folder, role)
        self._rival_since: float | None = None

    def is_contested(self) -> bool:
        """Whether another config uses the name. Raises UsageError once that has lasted."""
        signed = self._server.call(*_READ(self._name, OWNED_S * 1000))
        producer, recorder = (data and msgspec.json.decode(data, type=Origin) for data in signed)
        is_incumbent = recorder and self.origin.store == recorder.store
        rival = next((each for each in (recorder, producer) if each and self.origin.differs_from(each)), None)
        if is_incumbent or rival is None:
            self._rival_since = None
            return False
        self._rival_since = self._rival_since or time.monotonic()
        if time.monotonic() > self._rival_since + PATIENCE_S:
            raise UsageError(
                f"another config on {rival.host} uses the feed name {self._name} on this Redis, with the source"
                f" {rival.source}: rename one feed, or give each config its own Redis or database number"
            )
        return True

    def renew(self) -> None:
        """While the piece holds the feed's lease."""
        self._server.call(*_SIGN(*self._signature(OWNED_S if self._role == "recorder" else LEASE_S)))

    def release(self) -> None:
        with contextlib.suppress(BrokerError):  # it runs out by itself
            self._server.call(*_SHORTEN(*self._signature(LEASE_S if self._role == "recorder" else 0)))

    def _signature(self, seconds: float) -> tuple[str, str, bytes, int]:
        return self._name, self._role, msgspec.json.encode(self.origin), int(seconds * 1e3)
