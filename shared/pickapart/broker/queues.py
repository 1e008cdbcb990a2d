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

# `popped` is a job that a wait has taken off the first of the stages' queues.
_CLAIM = Script(
    "stages, worker, by_parcel, popped",
    f"""
for stage in string.gmatch(stages, '%a+') do
  local job = popped ~= '' and popped or redis.call('LPOP', RQ_QUEUE(stage))
  while job do
    local data, left = rq.if_queued(job, by_parcel == '')
    if data then
      rq.start(job, stage, worker, clock() + {LEASE_S})
      if by_parcel ~= '' then
        redis.call('COPY', RQ_JOB(job), PARCEL(worker), 'REPLACE')
        redis.call('EXPIRE', PARCEL(worker), '{PARCEL_S}')
      end
      return {{stage, job, data, left, redis.call('LLEN', RQ_QUEUE(stage))}}
    end
    job = redis.call('LPOP', RQ_QUEUE(stage))
  end
end
""",
)
# Only a live frame's job names its feed. It lies near the head, or before its feed's last job.
_CLAIM_LIVE = Script(
    "stage, worker, busy_feeds",
    f"""
local farthest = 2 * redis.call('HLEN', TAILS(stage)) + 8
for _, last in ipairs(redis.call('HVALS', TAILS(stage))) do
  if redis.call('HEXISTS', RQ_JOB(last), 'feed') == 1 then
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

    def claim(self, after: Ending | None) -> Claim | None:
        """End the last job, then wait a moment for the next."""
        if self._more_wait:
            return self._claim(after, self._names)
        # A job that is popped and never claimed has no lease, so the audit queues it again with all its tries.
        (popped,) = self._send(after, ("BLMPOP", self._patience.wait_s(), len(self._stages), *self._by_queue, "LEFT"))
        return self._claim(None, self._by_queue[popped[0]], popped[1][0]) if popped else None

    def claim_live(self, after: Ending | None, busy_feeds: Iterable[str]) -> Claim | None:
        """As `claim`, but with no wait, and only for a live frame of some other feed."""
        feeds = " ".join(busy_feeds)
        for stage in self._stages:
            if claimed := self._send(after, _CLAIM_LIVE(stage, self.worker, feeds))[0]:
                return _as_claim(*claimed)
            after = None
        return None

    def end(self, ending: Ending) -> None:
        self._server.call(*ending.command)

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

    def leave(self, after: Ending | None) -> None:
        self._server.send(*[after.command] if after else [], _LEAVE(self.worker, self._names))

    def _claim(self, after: Ending | None, stages: str, popped: bytes = b"") -> Claim | None:
        command = _CLAIM(stages, self.worker, "yes" if self._unpacking else "", popped)
        claimed, *unpacked = self._send(after, command, *self._unpacking)
        if not claimed:
            self._more_wait = False
            return None
        self._patience.note_work()
        stage, job, data, tries_left, waiting = claimed
        self._more_wait = waiting > 0
        if unpacked:
            label, data = unpacked[0]
            if label != job:  # the parcel was evicted, or read before a script that had to be loaded
                _, data = self._server.call(*rq_layout.read_parcel(rq_layout.job_key(job.decode())))
        return None if data is None else _as_claim(stage, job, data, tries_left)

    def _send(self, after: Ending | None, *commands: Command) -> list[Any]:
        """The replies to the commands, which go together with the ending."""
        ending = (after.by_parcel or [after.command]) if after else []
        replies = self._server.send(*ending, *commands, may_fail=[0] if len(ending) > 1 else [])
        if after and replies[len(ending) - 1] == NO_PARCEL.encode():
            self.end(after)
        return replies[len(ending) :]


def _as_claim(stage: bytes, job: bytes, data: bytes, tries_left: int) -> Claim:
    retries = max(rq_layout.TRIES - 1 - tries_left, 0)
    return Claim(cast(Stage, stage.decode()), job.decode(), rq_layout.inflate(data), retries)
