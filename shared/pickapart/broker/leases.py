"""One producer and one recorder serve a feed at a time."""

import contextlib
import secrets

import msgspec

from pickapart.broker.connection import BrokerError, Server
from pickapart.broker.scripts import Script

LEASE_S = 3.0
"""Of every lease, a job's too: with the next sweep, it leaves a second to redo a dead worker's frame within five."""
BEAT_S = 0.5
"""Between renewals, sweeps and audits."""

_RENEW = Script(
    "key, owner, status, ttl_ms",
    """
if (redis.call('HGET', key, 'owner') or owner) ~= owner then return 0 end
redis.call('HSET', key, 'owner', owner, 'status', status)
return redis.call('PEXPIRE', key, ttl_ms)
""",
)
_RELEASE = Script("key, owner", "if redis.call('HGET', key, 'owner') == owner then redis.call('DEL', key) end")


class Lease:
    """It saves double work. No promise rests on it: the store takes each frame once, whoever sends it."""

    def __init__(self, server: Server, key: str) -> None:
        self._server, self._key, self._owner = server, key, secrets.token_hex(8)

    def renew(self, status: msgspec.Struct) -> bool:
        """Take or keep the lease and publish the holder's status, unless another holds it."""
        return bool(self._server.call(*_RENEW(self._key, self._owner, msgspec.json.encode(status), int(LEASE_S * 1e3))))

    def release(self) -> None:
        with contextlib.suppress(BrokerError):  # it runs out by itself
            self._server.call(*_RELEASE(self._key, self._owner))
