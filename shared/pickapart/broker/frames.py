"""Pixels and recipes, each stored once under its own key."""

import contextlib

import msgspec
import numpy as np

from pickapart.broker import keys
from pickapart.broker.connection import BrokerError, Server
from pickapart.broker.lockers import take_out
from pickapart.broker.messages import Ticket, frame_id, split_id
from pickapart.broker.scripts import Script
from pickapart.config.recipe import RECIPE_VERSION, Recipe
from pickapart.records.errors import UnfitError
from pickapart.records.result import MadeBy
from pickapart.records.wire import pack, unpack

RECIPE_TTL_S = 3600
"""Counted from the last time that a producer used the recipe."""
STATED_S = 3
"""What a piece says of a recipe ends when its lease does."""

_KEEP_RECIPE = Script(
    "feed, digest",
    f"redis.call('HSET', RECIPES, feed, digest) return redis.call('EXPIRE', RECIPE(digest), {RECIPE_TTL_S})",
)

_NOTE_SENDER = Script("digest, version", f"redis.call('SET', SENDER(digest), version, 'EX', {STATED_S})")
_IN_USE = Script(
    "_",
    """
local feeds = redis.call('HGETALL', RECIPES)
for i = 1, #feeds, 2 do
  if redis.call('EXISTS', RECIPE(feeds[i + 1])) == 0 then redis.call('HDEL', RECIPES, feeds[i]) end
end
return redis.call('HVALS', RECIPES)
""",
)


_decode_pixels = msgspec.msgpack.Decoder(tuple[str, tuple[int, ...], memoryview]).decode
"""As `unpack` does an array, with one copy less."""


class _Versioned(msgspec.Struct):
    version: int


def fetch_pixels(server: Server, identity: str, ticket: Ticket | None = None) -> np.ndarray | None:
    """With the frame's ticket, Redis is not asked."""
    if ticket:
        return take_out(server.socket, ticket)
    return _pixels_from(server, *server.call("MGET", keys.TICKET.format(identity), keys.PIXELS.format(identity)))


def latest_pixels(
    server: Server, feed: str, unless: tuple[str, int] | None = None
) -> tuple[str, int, np.ndarray] | None:
    """The run, sequence and pixels of the frame that was analysed and stored last, unless the caller has them."""
    if unless and server.call("GET", keys.LATEST_ID.format(feed)) == frame_id(*unless).encode():
        return None
    names = keys.LATEST_ID, keys.LATEST_TICKET, keys.LATEST_PIXELS
    identity, ticket, data = server.call("MGET", *(name.format(feed) for name in names))
    pixels = _pixels_from(server, ticket, data) if identity else None
    return None if pixels is None else (*split_id(identity.decode()), pixels)


def _pixels_from(server: Server, ticket: bytes | None, data: bytes | None) -> np.ndarray | None:
    if ticket:
        return take_out(server.socket, msgspec.json.decode(ticket, type=Ticket))
    if not data:
        return None
    kind, shape, pixels = _decode_pixels(data)
    return np.frombuffer(pixels, kind).reshape(shape).copy()


def publish_recipe(server: Server, feed: str, recipe: Recipe) -> None:
    digest = recipe.digest()
    server.send(
        ("SET", keys.RECIPE.format(digest), pack(recipe), "EX", RECIPE_TTL_S), ("HSET", keys.RECIPES, feed, digest)
    )


def keep_recipe(server: Server, feed: str, recipe: Recipe, digest: str) -> None:
    """Say that it is the feed's. It is sent only if Redis lacks it."""
    if not server.call(*_KEEP_RECIPE(feed, digest)):
        publish_recipe(server, feed, recipe)


def offer_recipe(server: Server, feed: str, recipe: Recipe, digest: str) -> None:
    with contextlib.suppress(BrokerError):  # a full Redis must not keep the recorder from draining it
        keep_recipe(server, feed, recipe, digest)
        server.call("SET", keys.OFFERED_RECIPE.format(feed), digest, "EX", STATED_S)


def offered_recipe(server: Server, feed: str, unless: str) -> Recipe | None:
    """None also if its digest is `unless`."""
    digest = server.call("GET", keys.OFFERED_RECIPE.format(feed))
    return fetch_recipe(server, digest.decode()) if digest and digest.decode() != unless else None


def recipes_in_use(server: Server) -> set[str]:
    return {digest.decode() for digest in server.call(*_IN_USE(""))}


def keep_job_recipe(server: Server, feed: str, job: str, recipe: Recipe, digest: str) -> None:
    """So that workers have it taught before a robot asks for it."""
    keep_recipe(server, f"{feed}/{job}", recipe, digest)


def recipes_of_jobs(server: Server) -> set[str]:
    listed = server.call("HGETALL", keys.RECIPES)
    return {digest.decode() for name, digest in zip(listed[::2], listed[1::2], strict=True) if b"/" in name}


def note_sender(server: Server, made_by: MadeBy) -> None:
    server.call(*_NOTE_SENDER(made_by.recipe, made_by.version))


def version_sending(server: Server, digest: str) -> str | None:
    """Of the producer that sends under this recipe. With none, its jobs are left over from before some change."""
    version = server.call("GET", keys.SENDER.format(digest))
    return version.decode() if version else None


def fetch_packed_recipe(server: Server, digest: str) -> bytes | None:
    return server.call("GET", keys.RECIPE.format(digest))


def fetch_recipe(server: Server, digest: str) -> Recipe | None:
    if (data := fetch_packed_recipe(server, digest)) is None:
        return None
    if (version := unpack(data, _Versioned).version) > RECIPE_VERSION:
        raise UnfitError(f"the recipe has format {version}, and this pickapart reads {RECIPE_VERSION}: upgrade it")
    return unpack(data, Recipe)
