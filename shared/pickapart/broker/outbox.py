"""The producer's side of a feed."""

import contextlib
import functools
import math
import threading
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from pickapart.broker import keys
from pickapart.broker.connection import BrokerError, Server
from pickapart.broker.frames import RECIPE_TTL_S, keep_recipe, note_sender, publish_recipe
from pickapart.broker.leases import Lease
from pickapart.broker.lockers import SPARE_S, Bank
from pickapart.broker.messages import Delivery, Holdings, Task, id_of, job_data
from pickapart.broker.scripts import Script
from pickapart.broker.waiting import Patience
from pickapart.config.feed import Feed
from pickapart.config.recipe import Recipe
from pickapart.records.result import MadeBy
from pickapart.records.wire import pack, unpack

SPARE_RESULTS = 1000
"""Results without pixels that may wait beyond the window, while the recorder is behind."""
BATCH = 32
"""Frames admitted in one script, which holds up all other clients for a few microseconds each."""

_ROOM = """
local frames, bytes = redis.call('HLEN', FLIGHT(feed)), tonumber(redis.call('GET', FLIGHT_BYTES(feed)) or 0)
local function has_room(size)
  return frames < tonumber(window) and (bytes == 0 or bytes + size <= tonumber(window_bytes))
end
"""
_KEPT_IDS = "table.concat(redis.call('HKEYS', FLIGHT(feed)), ' ') .. ' ' .. (redis.call('GET', LATEST_ID(feed)) or '')"
"""The frames whose pixels are still wanted."""
_KEPT = Script("feed", f"return {_KEPT_IDS}")
_HAS_ROOM = Script("feed, window, window_bytes, size", _ROOM + "return has_room(size)")
# Each frame adds three arguments: its id, its ticket if it has one, and its job's data.
_ADMIT = Script(
    "feed, window, window_bytes, recipe, timeout, max_age, tell_kept",
    _ROOM
    + f"""
local has_recipe, admitted = redis.call('EXPIRE', RECIPE(recipe), {RECIPE_TTL_S}) == 1, 0
local before, deadline = bytes, max_age ~= '' and clock() + max_age
for i = 8, #ARGV, 3 do
  local id, ticket = ARGV[i], ARGV[i + 1] ~= '' and ARGV[i + 1]
  if redis.call('HEXISTS', FLIGHT(feed), id) == 0 then
    local size = size_of(id, ticket)
    if not (has_recipe and has_room(size)) then
      redis.call('DEL', PIXELS(id))
      break
    end
    if ticket then redis.call('SET', TICKET(id), ticket) end
    enqueue(feed, id, 'segmentation', ARGV[i + 2], timeout, deadline)
    frames, bytes = frames + 1, bytes + size
  end
  admitted = admitted + 1
end
if bytes > before then redis.call('INCRBY', FLIGHT_BYTES(feed), bytes - before) end
return {{admitted, has_recipe, tell_kept ~= '' and {_KEPT_IDS}}}
""",
)
_REPORT = Script(
    "feed, limit, id, delivery",
    """
if redis.call('HEXISTS', FLIGHT(feed), id) == 1 then return true end
if redis.call('HLEN', FLIGHT(feed)) >= tonumber(limit) then return false end
deliver(feed, id, delivery)
return true
""",
)
_UNSETTLED = Script("feed", "return {redis.call('HKEYS', FLIGHT(feed)), redis.call('LRANGE', ACKS(feed), 0, -1)}")
_MARK = Script("feed, run, count", "redis.call('HSET', MARKS(feed), run, count) return redis.call('GET', SETTLED(run))")


class Outgoing(NamedTuple):
    task: Task
    pixels: np.ndarray


class Outbox:
    """Sending a frame that is already in flight changes nothing. Every method may raise BrokerError."""

    def __init__(self, server: Server, name: str, feed: Feed, recipe: Recipe) -> None:
        self._server, self._name, self._feed = server, name, feed
        self._limits = name, feed.window, int(feed.window_mb * 1e6)
        self._was_full, self._patience = False, Patience()
        self._current = recipe, recipe.made_by()
        self._banking = threading.Lock()
        """Held from a frame's going into a locker until Redis knows of it."""
        self.lease = Lease(server, keys.PRODUCER.format(name))

    @property
    def made_by(self) -> MadeBy:
        return self._current[1]

    def use(self, recipe: Recipe) -> None:
        """For every frame that is sent from now on, for the first time or again."""
        if recipe is not self._current[0]:
            self._current = recipe, recipe.made_by()
        note_sender(self._server, self.made_by)
        keep_recipe(self._server, self._name, recipe, self.made_by.recipe)

    def submit(self, frames: Sequence[Outgoing]) -> int:
        """Put frames in flight, in order, while the window has room. Gives how many.

        They are all live or all of files. Live ones, which have no key, get a deadline.
        """
        if self._was_full and not self._server.call(*_HAS_ROOM(*self._limits, frames[0].pixels.nbytes)):
            return 0
        with self._banking:
            sent, self._was_full = 0, False
            while sent < len(frames) and not self._was_full:
                sent += self._admit(frames[sent : sent + BATCH])
        return sent

    def tidy(self) -> None:
        """Give back the shared memory that the feed no longer needs."""
        with self._banking:
            if bank := self._bank:
                # A feed at rest has one frame there, its latest.
                for feed in set(feeds) if len(feeds := bank.feeds()) > 1 else ():
                    bank.keep_only(feed, set(self._server.call(*_KEPT(feed)).decode().split()))
                bank.shrink(SPARE_S)

    def close(self) -> None:
        """Frames in flight stay in shared memory, and their lockers pass to the next producer."""
        with contextlib.suppress(BrokerError):
            self.tidy()
        with self._banking:
            if self._bank:
                self._bank.shrink(0)
                self._bank.close()
            self._bank = None

    @functools.cached_property
    def _bank(self) -> Bank | None:
        """Not before it is needed, so that a standby leaves a dead producer's to whoever serves a feed."""
        try:
            return Bank(self._server.socket)
        except OSError:
            return None

    def _admit(self, frames: Sequence[Outgoing]) -> int:
        """In one round trip: as many as find a locker, and the next through Redis."""
        (recipe, made_by), bank, first = self._current, self._bank, frames[0].task
        arguments: list[str | bytes] = []
        for task, pixels in frames:
            identity = id_of(task.frame)
            ticket = bank.put(self._name, identity, pixels) if bank else None
            task = msgspec.structs.replace(task, recipe=made_by.recipe, made_by=made_by, ticket=ticket)
            arguments += identity, msgspec.json.encode(ticket) if ticket else "", job_data("segmentation", task)
            if not ticket:
                break
        max_age, tell_kept = "" if first.key else self._feed.max_age_s, bank and bank.spare < len(frames)
        terms = made_by.recipe, math.ceil(first.timeout_s), max_age, "yes" if tell_kept else ""
        commands = [_ADMIT(*self._limits, *terms, *arguments)]
        if not ticket:  # the pixels stay out of the script, where Lua would copy and hash them
            commands = [("MULTI",), ("SET", keys.PIXELS.format(identity), pack(pixels)), *commands, ("EXEC",)]
        reply = self._server.send(*commands)[-1]
        admitted, has_recipe, kept = reply if ticket else reply[-1]
        if bank and kept:
            bank.keep_only(self._name, set(kept.decode().split()))
        if not has_recipe:
            publish_recipe(self._server, self._name, recipe)
        self._was_full = bool(has_recipe) and 3 * admitted < len(arguments)
        return admitted

    def report(self, delivery: Delivery) -> bool:
        """Send a result that needs no worker, unless too many wait already."""
        limit = self._feed.window + SPARE_RESULTS
        command = _REPORT(self._name, limit, id_of(delivery.result), msgspec.json.encode(delivery))
        return bool(self._server.call(*command))

    def take_acks(self, wait_s: float) -> dict[str, str]:
        """The status of frames that have been stored, by id."""
        wait_s = self._patience.wait_s(wait_s)
        if reply := self._server.call("BLMPOP", wait_s, 1, keys.ACKS.format(self._name), "LEFT", "COUNT", 1000):
            self._patience.note_work()
        return dict(ack.decode().split() for ack in reply[1]) if reply else {}

    def holdings(self) -> Holdings | None:
        """None while no recorder serves the feed. They take in every frame that has been acknowledged."""
        data = self._server.call("HGET", keys.RECORDER.format(self._name), "holdings")
        return unpack(data, Holdings) if data else None

    def accounted_for(self) -> set[str]:
        """The frames that are in flight, or whose acknowledgement waits. Any other that was sent is lost."""
        flight, acks = self._server.call(*_UNSETTLED(self._name))
        return {entry.decode().split()[0] for entry in flight + acks}

    def mark(self, run: str, count: int) -> int:
        """Say that a live run has sent or given up its first `count` frames. Gives how many are all stored."""
        return int(self._server.call(*_MARK(self._name, run, count)) or 0)
