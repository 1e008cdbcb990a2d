"""Lua scripts: each is one atomic step, and runs even when Redis is full, since most of them free memory."""

import hashlib
import re
from typing import Any

from pickapart.broker import keys, rq_layout

_SHARED = """
local function clock()
  local time = redis.call('TIME')
  return time[1] + time[2] / 1e6
end

local function job_of(id, stage) return id .. '-' .. stage end

-- Only a live frame's job names its feed.
local function is_live(job) return redis.call('HEXISTS', RQ_JOB(job), 'feed') == 1 end

-- Feeds take turns: a job goes one round of feeds behind its own feed's last job, not behind a flood from another.
local function enqueue(feed, id, stage, data, timeout, deadline)
  local job, queue, ahead_of = job_of(id, stage), RQ_QUEUE(stage), false
  rq.create(job, stage, data, timeout)
  if deadline then redis.call('HSET', RQ_JOB(job), 'deadline', deadline, 'feed', feed) end
  redis.call('HSET', FLIGHT(feed), id, stage)
  local last = redis.call('HGET', TAILS(stage), feed)
  redis.call('HSET', TAILS(stage), feed, job)
  local feeds = redis.call('HLEN', TAILS(stage))
  if feeds > 1 then
    ahead_of = redis.call('LINDEX', queue, (last and redis.call('LPOS', queue, last) or 0) + feeds)
  end
  if ahead_of then redis.call('LINSERT', queue, 'BEFORE', ahead_of, job) else redis.call('RPUSH', queue, job) end
end

local function deliver(feed, id, delivery)
  redis.call('HSET', FLIGHT(feed), id, 'done')
  redis.call('XADD', INBOX(feed), '*', id, delivery)
end

-- The bytes of a frame's pixels, given its ticket if it has one.
local function size_of(id, ticket)
  return ticket and tonumber(string.match(ticket, '%d+')) or redis.call('STRLEN', PIXELS(id))
end

-- Take frames out of flight, with their jobs. Their pixels go, but for those of `latest`, which the feed keeps.
local function free_all(feed, ids, latest)
  local stages, bytes = redis.call('HMGET', FLIGHT(feed), unpack(ids)), 0
  for i, id in ipairs(ids) do
    local ticket = redis.call('GET', TICKET(id))
    local size = stages[i] and size_of(id, ticket) or 0
    if stages[i] and stages[i] ~= 'done' then rq.delete(job_of(id, stages[i]), stages[i]) end
    if id == latest and size > 0 then
      redis.call('DEL', LATEST_TICKET(feed), LATEST_PIXELS(feed))
      redis.call('RENAME', ticket and TICKET(id) or PIXELS(id), ticket and LATEST_TICKET(feed) or LATEST_PIXELS(feed))
      redis.call('SET', LATEST_ID(feed), id)
    end
    redis.call('DEL', TICKET(id), PIXELS(id))
    bytes = bytes + size
  end
  redis.call('HDEL', FLIGHT(feed), unpack(ids))
  redis.call('DECRBY', FLIGHT_BYTES(feed), bytes)
  if redis.call('EXISTS', FLIGHT(feed)) == 0 then redis.call('DEL', FLIGHT_BYTES(feed)) end
end

local function free(feed, id) free_all(feed, {id}) end
"""


def _declare(name: str, template: str) -> str:
    if "{}" not in template:
        return f"local {name} = '{template}'"
    before, after = template.split("{}")
    return f"local function {name}(part) return '{before}' .. part .. '{after}' end"


_KEYS = {name: key for name, key in vars(keys).items() if name.isupper()} | rq_layout.KEYS
_PRELUDE = "\n".join([*(_declare(*key) for key in _KEYS.items()), rq_layout.LUA, _SHARED])
_DEFINITIONS = re.findall(r"^((?:local function|local|function) ([\w.]+).*(?:\n(?: .*|end))*)", _PRELUDE, re.MULTILINE)
"""The text and the name of each."""


def _with_prelude(body: str) -> str:
    """Only what it uses, since Lua makes each function anew in every call."""
    used, names = set[int](), _names_in(body)
    while more := {nth for nth, (_, name) in enumerate(_DEFINITIONS) if name in names} - used:
        used |= more
        names = names.union(*(_names_in(_DEFINITIONS[nth][0]) for nth in more))
    return "\n".join(["#!lua flags=allow-oom", *(_DEFINITIONS[nth][0] for nth in sorted(used)), body])


def _names_in(source: str) -> set[str]:
    return set(re.findall(r"\w+", source) + re.findall(r"rq\.\w+", source))


SOURCES: list[str] = []
"""Of every script, for a server that does not know them."""


class Script:
    """A body that sees the key names, the `rq` functions, those above, and its parameters by name."""

    def __init__(self, parameters: str, body: str) -> None:
        source = _with_prelude(f"local {parameters} = unpack(ARGV, 1, {parameters.count(',') + 1})\n{body}")
        self._sha = hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest()
        SOURCES.append(source)

    def __call__(self, *arguments: Any) -> tuple[Any, ...]:
        """The command that runs it."""
        return "EVALSHA", self._sha, 0, *arguments
