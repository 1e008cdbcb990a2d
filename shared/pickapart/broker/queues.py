"""A worker's side of its stages' queues. While jobs wait, one round trip commits the last and claims the next."""

import math
import os
import secrets
import socket
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, cast

import msgspec
from rq import VERSION
from rq.utils import now, utcformat

from pickapart.broker import keys, rq_layout
from pickapart.broker.connection import BULKY_BYTES, Command, Server
from pickapart.broker.leases import LEASE_S
from pickapart.broker.messages import NOT_OURS, Delivery, Task, id_of, job_data
from pickapart.broker.scripts import Script
from pickapart.broker.waiting import Patience
from pickapart.records.status import STAGES, Stage

PARCEL_S = 3
"""A parcel is left behind only if a connection breaks between two commands, and then lasts this long."""
NO_PARCEL = "no parcel"

# `popped` is a job that a wait has taken off the first of the stages' queues. A live frame is claimed alone. So is one
# that has used up a try: it may end workers, or have been held beside one that does.
_CLAIM = Script(
    "stages, worker, most, by_parcel, popped",
    f"""
local claims, expiry = {{}}, clock() + {LEASE_S}
for stage in string.gmatch(stages, '%a+') do
  local queue = RQ_QUEUE(stage)
  local job, waiting = popped ~= '' and popped or redis.call('LPOP', queue), redis.call('LLEN', queue)
  local share = math.min(tonumber(most), waiting / math.max(2 * redis.call('SCARD', RQ_POOL(stage)), 2))
  while job do
    local data, left = rq.if_queued(job, by_parcel == '')
    local is_lone = data and share >= 2 and (left < {rq_layout.TRIES - 1} or is_live(job))
    if is_lone and #claims > 0 then return {{claims, redis.call('LPUSH', queue, job)}} end
    if data then
      rq.start(job, stage, worker, expiry)
      table.insert(claims, {{stage, job, data, left}})
      if by_parcel ~= '' then
        redis.call('COPY', RQ_JOB(job), PARCEL(worker), 'REPLACE')
        redis.call('EXPIRE', PARCEL(worker), '{PARCEL_S}')
      end
      if is_lone or #claims + 1 > share then break end
    end
    job = redis.call('LPOP', queue)
  end
  if #claims > 0 then return {{claims, waiting}} end
end
return {{claims, 0}}
""",
)
# A live frame's job lies near the head, or before its feed's last job.
_CLAIM_LIVE = Script(
    "stage, worker, busy_feeds",
    f"""
local farthest = 2 * redis.call('HLEN', TAILS(stage)) + 8
for _, last in ipairs(redis.call('HVALS', TAILS(stage))) do
  if is_live(last) then
    farthest = math.max(farthest, redis.call('LPOS', RQ_QUEUE(stage), last) or 0)
  end
end
for _, job in ipairs(redis.call('LRANGE', RQ_QUEUE(stage), 0, farthest)) do
  local feed = redis.call('HGET', RQ_JOB(job), 'feed')
  if feed and not string.find(' ' .. busy_feeds .. ' ', ' ' .. feed .. ' ', 1, true) then
    local data, left = rq.if_queued(job, true)
    redis.call('LREM', RQ_QUEUE(stage), 1, job)
    if data then
      rq.start(job, stage, worker, clock() + {LEASE_S})
      return {{stage, job, data, left}}
    end
  end
end
""",
)
# The first worker to finish a frame's stage passes it on, even if its lease ran out meanwhile. A stock worker has
# no name here, and deletes its job by itself.
_COMMITTING = """
local job = job_of(id, stage)
rq.release(job, stage, worker)
local flying = redis.call('HGET', FLIGHT(feed), id)
if not flying then redis.call('DEL', RQ_JOB(job), TICKET(id), PIXELS(id)) end
if flying ~= stage then return redis.call('DEL', PARCEL(worker)) end
if next_stage == 'lost' then return free(feed, id) end
local deadline = next_stage ~= 'done' and redis.call('HGET', RQ_JOB(job), 'deadline')
if worker ~= '' then rq.delete(job, stage) end
if next_stage == 'done' then return deliver(feed, id, data) end
enqueue(feed, id, next_stage, data, timeout, deadline)
if tried ~= '0' then rq.use_tries(job_of(id, next_stage), tried) end
"""
_COMMIT = Script("worker, stage, feed, id, next_stage, timeout, tried, data", _COMMITTING)
_COMMIT_PARCEL = Script(
    "worker, stage, feed, id, next_stage, timeout, tried",
    f"""
local data = {{parcel = PARCEL(worker)}}
if redis.call('HGET', data.parcel, 'description') ~= id then return '{NO_PARCEL}' end
{_COMMITTING}""",
)
_RETRY = Script(
    "worker, stage, job, cause", "if rq.release(job, stage, worker) then rq.retry(job, stage, cause, clock()) end"
)
_HAND_BACK = Script(
    "worker, stage, job",
    "if rq.release(job, stage, worker) and rq.status(job) == 'started' then rq.requeue(job, stage) end",
)
_REFUSE = Script(
    "worker, stage, job, cause", "if rq.release(job, stage, worker) then rq.fail(job, stage, cause, clock()) end"
)
_BEAT = Script(
    "worker, stages, jobs",
    f"""
local now, served = clock(), {{}}
for stage, job in string.gmatch(jobs, '(%S+) (%S+)') do rq.renew(job, stage, worker, now + {LEASE_S}) end
rq.register(worker, stages, {int(LEASE_S * 1e3)}, {{unpack(ARGV, 4)}})
for stage in string.gmatch(stages, '%a+') do
  rq.sweep(stage, now, {LEASE_S})
  if stage ~= stages and rq.has_worker(stage, 'segmentation') then table.insert(served, stage) end
end
return served
""",
)
_LEAVE = Script(
    "worker, stages", "for stage in string.gmatch(stages, '%a+') do rq.unregister(RQ_WORKER(worker), stage) end"
)


class Claim(NamedTuple):
    stage: Stage
    job: str
    data: bytes
    retries: int


class Onward(NamedTuple):
    """A frame for the next stage."""

    stage: Stage
    task: Task
    tried: int = 0
    """The tries of that stage that it has used up already."""


Outcome = Onward | Delivery | None
"""None says that the frame cannot be done as it was sent, through no fault of its own. A file is then sent again."""


class Ending(NamedTuple):
    """What ends a job. Sent twice, it acts once."""

    command: Command
    by_parcel: tuple[Command, ...] = ()
    """The same, with a bulky job kept out of Lua. The last one says NO_PARCEL if Redis was too full for the first."""


def commit(stage: Stage, task: Task, outcome: Outcome, worker: str = "") -> Ending:
    """What ends a frame's stage."""
    if isinstance(outcome, Onward):
        step, tried, data = str(outcome.stage), outcome.tried, job_data(outcome.stage, outcome.task)
    else:
        step, tried, data = ("done", 0, msgspec.json.encode(outcome)) if outcome else ("lost", 0, b"")
    identity, parcel = id_of(task.frame), keys.PARCEL.format(worker)
    about = worker, stage, task.frame.feed, identity, step, math.ceil(task.timeout_s), tried
    if not isinstance(outcome, Onward) or len(data) < BULKY_BYTES:
        return Ending(_COMMIT(*about, data))
    by_parcel = rq_layout.write_parcel(parcel, identity, data), ("EXPIRE", parcel, PARCEL_S), _COMMIT_PARCEL(*about)
    return Ending(_COMMIT(*about, data), by_parcel)


class StageQueue:
    """One worker's place at the queues of its stages. It shows in `rq info` from its first beat."""

    def __init__(self, server: Server, *stages: Stage) -> None:
        self._server = server
        self._stages = [stage for stage in reversed(STAGES) if stage in stages]
        """The last first: a frame that is under way is finished before a new one is begun."""
        self._names = ",".join(self._stages)
        self.worker = "-".join([*reversed(self._stages), secrets.token_hex(6)])
        self._about = "birth", utcformat(now()), "hostname", socket.gethostname(), "pid", os.getpid()
        self._by_queue = {rq_layout.queue_key(stage).encode(): stage for stage in self._stages}
        self._patience, self._more_wait = Patience(), False
        parcel = keys.PARCEL.format(self.worker)
        # The jobs of a second stage hold outlines, and so are bulky.
        self._unpacking = [] if "segmentation" in stages else [rq_layout.read_parcel(parcel), ("DEL", parcel)]

    def claim(self, after: Sequence[Ending] = (), most: int = 1) -> list[Claim]:
        """End the last jobs, then wait a moment for the next. It takes several only if all workers have plenty."""
        if self._more_wait:
            return self._claim(after, self._names, most)
        # A job that is popped and never claimed has no lease, so the audit queues it again with all its tries.
        (popped,) = self._send(after, ("BLMPOP", self._patience.wait_s(), len(self._stages), *self._by_queue, "LEFT"))
        return self._claim((), self._by_queue[popped[0]], most, popped[1][0]) if popped else []

    def claim_live(self, after: Sequence[Ending], busy_feeds: Iterable[str]) -> Claim | None:
        """As `claim`, but with no wait, and only for a live frame of some other feed."""
        feeds = " ".join(busy_feeds)
        for stage in self._stages:
            if claimed := self._send(after, _CLAIM_LIVE(stage, self.worker, feeds))[0]:
                return _as_claim(*claimed)
            after = ()
        return None

    def end(self, *endings: Ending) -> None:
        if endings:
            self._server.send(*(ending.command for ending in endings))

    def retry(self, claim: Claim, cause: str) -> Ending:
        """Uses up one of a job's tries."""
        return Ending(_RETRY(self.worker, claim.stage, claim.job, cause))

    def hand_back(self, claim: Claim) -> Ending:
        """Leaves a job to another worker, with all its tries."""
        return Ending(_HAND_BACK(self.worker, claim.stage, claim.job))

    def refuse(self, claim: Claim) -> Ending:
        """Puts a job that does not decode in rq's failed registry."""
        return Ending(_REFUSE(self.worker, claim.stage, claim.job, NOT_OURS))

    def beat(self, claims: Sequence[Claim], done: int) -> set[str]:
        """Renew the leases of the jobs in hand, and requeue the jobs whose leases have run out.

        Of a worker with several stages, it gives those that are also served by workers that do not segment.
        """
        state = "state", "busy" if claims else "idle", "successful_job_count", done
        fields = *self._about, *state, "last_heartbeat", utcformat(now()), "version", VERSION
        jobs = " ".join(f"{claim.stage} {claim.job}" for claim in claims)
        return {stage.decode() for stage in self._server.call(*_BEAT(self.worker, self._names, jobs, *fields))}

    def leave(self, *endings: Ending) -> None:
        self.end(*endings, Ending(_LEAVE(self.worker, self._names)))

    def _claim(self, after: Sequence[Ending], stages: str, most: int, popped: bytes = b"") -> list[Claim]:
        command = _CLAIM(stages, self.worker, *((1, "yes") if self._unpacking else (most, "")), popped)
        (claims, waiting), *unpacked = self._send(after, command, *self._unpacking)
        self._more_wait = waiting > 0
        if claims:
            self._patience.note_work()
        if claims and unpacked:
            ((stage, job, _, tries_left),), (label, data) = claims, unpacked[0]
            if label != job:  # the parcel was evicted, or read before a script that had to be loaded
                _, data = self._server.call(*rq_layout.read_parcel(rq_layout.job_key(job.decode())))
            claims = [] if data is None else [(stage, job, data, tries_left)]
        return [_as_claim(*each) for each in claims]

    def _send(self, after: Sequence[Ending], *commands: Command) -> list[Any]:
        """The replies to the commands, which go together with the endings."""
        before: list[Command] = []
        parcels = {}
        for ending in after:
            if ending.by_parcel:
                parcels[len(before)] = ending
            before += ending.by_parcel or [ending.command]
        replies = self._server.send(*before, *commands, may_fail=parcels)
        self.end(
            *(each for at, each in parcels.items() if NO_PARCEL.encode() in replies[at : at + len(each.by_parcel)])
        )
        return replies[len(before) :]


def _as_claim(stage: bytes, job: bytes, data: bytes, tries_left: int) -> Claim:
    retries = max(rq_layout.TRIES - 1 - tries_left, 0)
    return Claim(cast(Stage, stage.decode()), job.decode(), rq_layout.inflate(data), retries)
