"""Live frames that never arrived."""

from collections.abc import Callable
from datetime import UTC, datetime

from pickapart.broker.inbox import Audit
from pickapart.broker.messages import Delivery, frame_id
from pickapart.recording.store import Store
from pickapart.records.result import MadeBy, Result

CHECKED_AT_ONCE = 5000
"""Frames a run. After a long outage the gap is filled in steps, so that new results are not held up."""
LOST = "lost on its way: Redis was full, out of reach or restarted"
TIME_UNKNOWN = "captured_at is not known: it is that of the last frame before, or else of when the loss was seen"


def fill_gaps(
    feed: str, made_by: MadeBy, store: Store, audit: Audit, record: Callable[[list[Delivery]], object]
) -> None:
    """Record as dropped each frame that was numbered, and is neither stored nor in flight.

    A producer sends in order, so such a frame will not come. Nothing may be stored between the audit and this call.
    """
    store.note_live_runs(audit.marks)
    for run, (span, stored) in store.unsettled(CHECKED_AT_ONCE).items():
        missing = [sequence for sequence in span if sequence not in stored]
        flying = [sequence for sequence in missing if frame_id(run, sequence) in audit.in_flight]
        if lost := sorted(set(missing) - set(flying)):
            record([Delivery(result=_dropped(feed, made_by, run, each, store.last_before(run, each))) for each in lost])
        store.settle(run, min(flying, default=span.stop))


def _dropped(feed: str, made_by: MadeBy, run: str, sequence: int, before: Result | None) -> Result:
    return Result(
        source=before.source if before else feed,
        feed=feed,
        run=run,
        sequence=sequence,
        captured_at=before.captured_at if before else datetime.now(UTC),
        notes=(TIME_UNKNOWN,),
        status="dropped",
        error=LOST,
        made_by=made_by,
    )
