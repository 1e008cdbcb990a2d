"""All that pickapart knows of how rq keeps jobs, queues and workers in Redis. Contract tests hold it against rq.

rq's own calls take 20 round trips a job. These Lua functions make the same changes within one script.
"""

import zlib

from rq import Queue, Worker, worker_registration
from rq.job import Job
from rq.registry import FailedJobRegistry, StartedJobRegistry

TRIES = 3
FAILURE_TTL_S = 3600

KEYS = {
    "RQ_JOB": Job.redis_job_namespace_prefix + "{}",
    "RQ_QUEUE": Queue.redis_queue_namespace_prefix + "{}",
    "RQ_QUEUES": Queue.redis_queues_keys,
    "RQ_STARTED": StartedJobRegistry.key_template.format("{}"),
    "RQ_FAILED": FailedJobRegistry.key_template.format("{}"),
    "RQ_WORKER": Worker.redis_worker_namespace_prefix + "{}",
    "RQ_WORKERS": worker_registration.REDIS_WORKER_KEYS,
    "RQ_POOL": worker_registration.WORKERS_BY_QUEUE_KEY % "{}",
}

LUA = f"""
local rq = {{}}

-- `data` is a string, or a table whose `parcel` names a hash that holds it and becomes the job.
function rq.create(job, queue, data, timeout)
  local key, more = RQ_JOB(job), {{'data', data}}
  if type(data) == 'table' then
    redis.call('RENAME', data.parcel, key)
    redis.call('PERSIST', key)
    more = {{}}
  else
    redis.call('DEL', key)
  end
  redis.call('HSET', key, 'status', 'queued', 'retries_left', '{TRIES - 1}', 'origin', queue, 'description', job,
    'timeout', timeout, 'result_ttl', '0', 'failure_ttl', '{FAILURE_TTL_S}', 'enqueue_at_front_on_retry', '1',
    unpack(more))
end

function rq.use_tries(job, count) redis.call('HINCRBY', RQ_JOB(job), 'retries_left', -count) end

-- The data, or else just '', and the tries left of a job that waits and has data.
function rq.if_queued(job, with_data)
  local key = RQ_JOB(job)
  local status, left, data = unpack(redis.call('HMGET', key, 'status', 'retries_left', with_data and 'data' or ''))
  if status == 'queued' and (data or redis.call('HEXISTS', key, 'data') == 1) then
    return data or '', tonumber(left) or 0
  end
end

-- A job's status, data, tries left and last error.
function rq.read(job)
  return unpack(redis.call('HMGET', RQ_JOB(job), 'status', 'data', 'retries_left', 'exc_info'))
end

function rq.status(job) return redis.call('HGET', RQ_JOB(job), 'status') end
function rq.has_failed(status) return status == 'failed' or status == 'stopped' or status == 'canceled' end

-- A lease is an entry in the started registry, with the worker's name as the execution's id.
function rq.start(job, queue, worker, expiry)
  redis.call('HSET', RQ_JOB(job), 'status', 'started', 'worker_name', worker)
  redis.call('ZADD', RQ_STARTED(queue), expiry, job .. ':' .. worker)
end

function rq.renew(job, queue, worker, expiry)
  redis.call('ZADD', RQ_STARTED(queue), 'XX', expiry, job .. ':' .. worker)
end

function rq.release(job, queue, worker) return redis.call('ZREM', RQ_STARTED(queue), job .. ':' .. worker) == 1 end

function rq.delete(job, queue)
  local status = rq.status(job)
  if status == 'queued' then redis.call('LREM', RQ_QUEUE(queue), 1, job) end
  if status == 'failed' then redis.call('ZREM', RQ_FAILED(queue), job) end
  redis.call('DEL', RQ_JOB(job))
end

function rq.fail(job, queue, cause, now)
  redis.call('HSET', RQ_JOB(job), 'status', 'failed', 'exc_info', cause)
  redis.call('EXPIRE', RQ_JOB(job), {FAILURE_TTL_S})
  redis.call('ZREMRANGEBYSCORE', RQ_FAILED(queue), 0, now)
  redis.call('ZADD', RQ_FAILED(queue), now + {FAILURE_TTL_S}, job)
end

function rq.retry(job, queue, cause, now)
  local status, left = unpack(redis.call('HMGET', RQ_JOB(job), 'status', 'retries_left'))
  if status ~= 'started' then return end
  if (tonumber(left) or 0) < 1 then return rq.fail(job, queue, cause, now) end
  redis.call('HSET', RQ_JOB(job), 'retries_left', left - 1)
  rq.requeue(job, queue)
end

-- Without using up a try.
function rq.requeue(job, queue)
  redis.call('HSET', RQ_JOB(job), 'status', 'queued')
  redis.call('LPUSH', RQ_QUEUE(queue), job)
end

-- rq's own cleanup takes a lock, which a killed worker would leave for minutes. A script needs none.
function rq.sweep(queue, now, lease_s)
  -- The clock has gone back if one of our own workers has a lease that ends later than a new one would.
  for _, lease in ipairs(redis.call('ZRANGEBYSCORE', RQ_STARTED(queue), now + 2 * lease_s, '+inf')) do
    if string.find(lease, ':.*' .. queue .. '%-') then
      redis.call('ZADD', RQ_STARTED(queue), now + lease_s, lease)
    end
  end
  for _, lease in ipairs(redis.call('ZREVRANGEBYSCORE', RQ_STARTED(queue), now, 0)) do
    redis.call('ZREM', RQ_STARTED(queue), lease)
    rq.retry(string.match(lease, '^[^:]*'), queue, 'its worker died or hung', now)
  end
end

-- The set of the jobs that wait in a queue or on the way out of it, or have a lease.
function rq.placed(queue)
  local jobs = {{}}
  for _, list in ipairs({{RQ_QUEUE(queue), RQ_QUEUE(queue) .. ':intermediate'}}) do
    for _, job in ipairs(redis.call('LRANGE', list, 0, -1)) do jobs[job] = true end
  end
  for _, lease in ipairs(redis.call('ZRANGE', RQ_STARTED(queue), 0, -1)) do
    jobs[string.match(lease, '^[^:]*')] = true
  end
  return jobs
end

function rq.register(worker, queues, ttl_ms, fields)
  redis.call('HSET', RQ_WORKER(worker), 'queues', queues, unpack(fields))
  redis.call('PEXPIRE', RQ_WORKER(worker), ttl_ms)
  redis.call('SADD', RQ_WORKERS, RQ_WORKER(worker))
  for queue in string.gmatch(queues, '%a+') do
    redis.call('SADD', RQ_POOL(queue), RQ_WORKER(worker))
    redis.call('SADD', RQ_QUEUES, RQ_QUEUE(queue))
  end
end

-- Whether a living worker serves one queue and not the other.
function rq.has_worker(queue, but_not)
  for _, key in ipairs(redis.call('SDIFF', RQ_POOL(queue), RQ_POOL(but_not))) do
    if redis.call('EXISTS', key) == 1 then return true end
  end
  return false
end

function rq.unregister(key, queue)
  redis.call('DEL', key)
  redis.call('SREM', RQ_WORKERS, key)
  redis.call('SREM', RQ_POOL(queue), key)
end

function rq.count_workers(queue)
  for _, key in ipairs(redis.call('SMEMBERS', RQ_POOL(queue))) do
    if redis.call('EXISTS', key) == 0 then rq.unregister(key, queue) end
  end
  return redis.call('SCARD', RQ_POOL(queue))
end
"""


def queue_key(stage: str) -> str:
    return KEYS["RQ_QUEUE"].format(stage)


def write_parcel(key: str, label: str, data: bytes) -> tuple[str | bytes, ...]:
    """The command that makes a hash for `rq.create`."""
    return "HSET", key, "description", label, "data", data


def read_parcel(key: str) -> tuple[str, ...]:
    """The command that gives the description and the data of a job, or of a copy of one. Ours have their ids there."""
    return "HMGET", key, "description", "data"


def job_key(job: str) -> str:
    return KEYS["RQ_JOB"].format(job)


def inflate(field: bytes) -> bytes:
    """rq compresses a job's data and error whenever it saves the job, and reads them either way."""
    try:
        return zlib.decompress(field)
    except zlib.error:
        return field
