"""The recorder's side of a feed."""

import contextlib
from typing import NamedTuple

import msgspec

from pickapart.broker import keys, rq_layout
from pickapart.broker.connection import Server
from pickapart.broker.leases import LEASE_S, Lease
from pickapart.broker.messages import NOT_OURS, Delivery, Holdings, Task, id_of, task_in
from pickapart.broker.scripts import Script
from pickapart.broker.waiting import Patience
from pickapart.broker.warnings import warning
from pickapart.records.frame import Frame
from pickapart.records.result import MadeBy, Result, result_of
from pickapart.records.wire import pack

BATCH = 256
"""Results that are read, or acknowledged, at once. Lua can pass a command only a few thousand arguments."""
STREAM_RESULTS = 1000
STREAM_BYTES = 8_000_000
"""The public stream keeps about this much, in up to STREAM_RESULTS results and no fewer than a tenth of that."""
FROM_AN_OLD_WORKER = "the feed's recipe has format"
"""A worker of version 0.1.0 fails every frame with these words, where a later one would hand it back."""

_ACKNOWLEDGE = Script(
    "feed, entries, ids, latest, holdings",
    """
local function words(text)
  local found = {}
  for word in string.gmatch(text, '%S+') do found[#found + 1] = word end
  return found
end
if entries ~= '' then redis.call('XDEL', INBOX(feed), unpack(words(entries))) end
if redis.call('EXISTS', RECORDER(feed)) == 1 then redis.call('HSET', RECORDER(feed), 'holdings', holdings) end
free_all(feed, words(ids), latest)
if #ARGV > 5 then redis.call('RPUSH', ACKS(feed), unpack(ARGV, 6)) end
return table.concat(redis.call('HKEYS', FLIGHT(feed)), ' ')
""",
)
_AUDIT = Script(
    "feed, lease_s",
    """
local now, stuck = clock(), {}
for _, stage in ipairs({'segmentation', 'matching', 'fibers'}) do rq.sweep(stage, now, lease_s) end
local flight, placed, done, bytes = redis.call('HGETALL', FLIGHT(feed)), {}, {}, 0
for i = 1, #flight, 2 do
  local id, stage = flight[i], flight[i + 1]
  local job = job_of(id, stage)
  local status = stage == 'done' or rq.status(job)
  if stage == 'done' then table.insert(done, id) end
  local late = status == 'queued' and now > (tonumber(redis.call('HGET', RQ_JOB(job), 'deadline')) or now)
  if late or rq.has_failed(status) then
    local _, data, _, cause = rq.read(job)
    table.insert(stuck, {id, stage, data, late and '' or cause or 'its job ' .. status})
  elseif not status then
    free(feed, id)
  elseif status == 'queued' or status == 'started' then
    placed[stage] = placed[stage] or rq.placed(stage)
    if not placed[stage][job] then rq.requeue(job, stage) end
  end
end
if redis.call('XLEN', INBOX(feed)) < #done then
  local waiting = {}
  for _, entry in ipairs(redis.call('XRANGE', INBOX(feed), '-', '+')) do waiting[entry[2][1]] = true end
  for _, id in ipairs(done) do if not waiting[id] then free(feed, id) end end
end
flight = redis.call('HKEYS', FLIGHT(feed))
for _, id in ipairs(flight) do bytes = bytes + size_of(id, redis.call('GET', TICKET(id))) end
if bytes > 0 then redis.call('SET', FLIGHT_BYTES(feed), bytes) else redis.call('DEL', FLIGHT_BYTES(feed)) end
return {stuck, flight, redis.call('HGETALL', MARKS(feed))}
""",
)
_DISCARD = Script("feed, entry, id", "if entry ~= '' then redis.call('XDEL', INBOX(feed), entry) end free(feed, id)")
_SETTLE = Script(
    "feed, run, count",
    """
redis.call('SET', SETTLED(run), count, 'EX', 60)
if redis.call('HGET', MARKS(feed), run) == count then redis.call('HDEL', MARKS(feed), run) end
""",
)
_PUBLISH = Script(
    "feed, length",
    "for i = 3, #ARGV do redis.call('XADD', RESULTS(feed), 'MAXLEN', length, '*', 'result', ARGV[i]) end",
)


class Audit(NamedTuple):
    """A feed at one instant."""

    stuck: list[Delivery]
    """For the frames that have used up their tries, and the live ones that have waited too long."""
    in_flight: set[str]
    marks: dict[str, int]
    """How many frames each live run has sent or given up."""


class _BareResult(Frame, frozen=True, kw_only=True):
    made_by: MadeBy | None = None


class _Unreadable(msgspec.Struct):
    result: _BareResult
    key: str | None
    accepted_at: float


class Inbox:
    """A result stays here until it is acknowledged. Every method may raise BrokerError."""

    def __init__(self, server: Server, name: str) -> None:
        self._server, self._name = server, name
        self._decoder = msgspec.json.Decoder(Delivery)
        self._patience = Patience()
        self.lease = Lease(server, keys.RECORDER.format(name))

    def read(self, wait_s: float) -> tuple[list[bytes], list[Delivery]]:
        """The oldest results, and their entries in the stream."""
        wait_ms = max(round(self._patience.wait_s(wait_s) * 1e3), 1)
        reply = self._server.call(
            "XREAD", "COUNT", BATCH, "BLOCK", wait_ms, "STREAMS", keys.INBOX.format(self._name), 0
        )
        if reply:
            self._patience.note_work()
        deliveries = {}
        for entry, (identity, data, *_) in reply[0][1] if reply else ():
            delivery = self._decode(data)
            if delivery and not (delivery.result.error or "").startswith(FROM_AN_OLD_WORKER):
                deliveries[entry] = delivery
            else:
                self._discard(identity, entry)
        return list(deliveries), list(deliveries.values())

    def acknowledge(self, entries: list[bytes], deliveries: list[Delivery], holdings: Holdings) -> list[str]:
        """Free up to BATCH stored frames and tell their producer. Gives the ids of those still in flight, sorted."""
        ids = {id_of(each.result): each for each in deliveries}
        latest = max((identity for identity, each in ids.items() if each.result.status == "ok"), default="")
        acks = [f"{identity} {each.result.status}" for identity, each in ids.items() if each.key]
        command = _ACKNOWLEDGE(self._name, b" ".join(entries), " ".join(ids), latest, pack(holdings), *acks)
        return sorted(self._server.call(*command).decode().split())

    def audit(self) -> Audit:
        """It also mends what dead workers and vanished keys leave.

        A job that is in no queue and has no lease is queued again, and a frame whose job or result is gone is freed.
        """
        stuck, flight, marks = self._server.call(*_AUDIT(self._name, LEASE_S))
        given_up = []
        for identity, stage, data, cause in stuck:
            try:
                task = None if cause == NOT_OURS.encode() else task_in(rq_layout.inflate(data or b""))
            except (ValueError, TypeError):
                task = None
            if task:
                given_up.append(_given_up(stage.decode(), task, cause))
            else:
                self._discard(identity)
        return Audit(
            given_up,
            {identity.decode() for identity in flight},
            {run.decode(): int(count) for run, count in zip(marks[::2], marks[1::2], strict=True)},
        )

    def settled(self) -> dict[str, int]:
        """For each live run that goes on, how many frames some recorder has lately said are all stored."""
        runs = [run.decode() for run in self._server.call("HKEYS", keys.MARKS.format(self._name))]
        counts = self._server.call("MGET", *map(keys.SETTLED.format, runs)) if runs else []
        return {run: int(count) for run, count in zip(runs, counts, strict=True) if count}

    def settle(self, run: str, count: int) -> None:
        self._server.call(*_SETTLE(self._name, run, count))

    def publish(self, results: list[Result]) -> None:
        lines = [msgspec.json.encode(result) for result in results]
        length = min(max(STREAM_BYTES // max(map(len, lines)), STREAM_RESULTS // 10), STREAM_RESULTS)
        self._server.call(*_PUBLISH(self._name, length, *lines))

    def _discard(self, identity: bytes, entry: bytes = b"") -> None:
        """A frame that met another version is taken to be lost: a file is sent again, and a live frame dropped."""
        words = "a job or a result could not be read, as happens between different versions: give all pieces the same"
        self._server.send(_DISCARD(self._name, entry, identity), warning(self._name, words))

    def _decode(self, data: bytes) -> Delivery | None:
        """None for what is no delivery at all."""
        try:
            return self._decoder.decode(data)
        except ValueError as error:  # such as a number that is not finite
            with contextlib.suppress(ValueError):
                bare = msgspec.json.decode(data, type=_Unreadable)
                failure = result_of(bare.result, "failed", error=f"the result is not valid: {error}")
                return Delivery(result=failure, key=bare.key, accepted_at=bare.accepted_at)
        return None


def _given_up(stage: str, task: Task, cause: bytes) -> Delivery:
    if not cause:
        return task.delivery(result_of(task.frame, "dropped", error=f"waited longer than max_age_s for {stage}"))
    error = f"{stage} was tried {rq_layout.TRIES} times: {rq_layout.inflate(cause).decode(errors='replace')}"
    tried = msgspec.structs.replace(task, retries=task.retries + rq_layout.TRIES - 1)
    return tried.delivery(result_of(task.frame, "failed", error=error))
