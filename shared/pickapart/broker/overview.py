"""The state of queues, pools and feeds, in one round trip."""

from collections.abc import Iterable

import msgspec

from pickapart.broker.connection import BrokerError, Server
from pickapart.broker.scripts import Script
from pickapart.records.status import STAGES, FeedStatus, Overview, ProducerStatus, RecorderStatus

_STAGE = Script("stage", "return {redis.call('LLEN', RQ_QUEUE(stage)), rq.count_workers(stage)}")
_FEED = Script(
    "feed",
    """
return {redis.call('HGET', PRODUCER(feed), 'status'), redis.call('HGET', RECORDER(feed), 'status'),
  redis.call('HLEN', FLIGHT(feed)), tonumber(redis.call('GET', FLIGHT_BYTES(feed)) or 0),
  redis.call('GET', WARNING(feed))}
""",
)


def read_overview(server: Server, feeds: Iterable[str]) -> Overview:
    feeds = list(feeds)
    try:
        replies = server.send(*map(_STAGE, STAGES), *map(_FEED, feeds))
    except BrokerError as error:
        return Overview(problem=str(error))
    stages = dict(zip(STAGES, replies, strict=False))
    statuses = {name: _feed_status(*reply) for name, reply in zip(feeds, replies[len(STAGES) :], strict=True)}
    growth = sum(each.recorder.growth_bytes_a_day for each in statuses.values() if each.recorder)
    for name, each in statuses.items():
        if growth and each.recorder and each.recorder.free_bytes is not None:
            statuses[name] = msgspec.structs.replace(each, days_until_full=each.recorder.free_bytes / growth)
    return Overview(
        feeds=statuses,
        depths={stage: depth for stage, (depth, _) in stages.items()},
        workers={stage: workers for stage, (_, workers) in stages.items()},
    )


def _feed_status(
    producer: bytes | None, recorder: bytes | None, frames: int, size: int, warning: bytes | None
) -> FeedStatus:
    return FeedStatus(
        producer=msgspec.json.decode(producer, type=ProducerStatus) if producer else None,
        recorder=msgspec.json.decode(recorder, type=RecorderStatus) if recorder else None,
        in_flight=frames,
        in_flight_bytes=size,
        warning=warning.decode() if warning else None,
    )
