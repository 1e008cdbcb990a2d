"""What travels in a job and in the inbox, and the serializer that rq is given."""

import contextlib
import secrets
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

import msgspec

from pickapart.records.frame import Frame
from pickapart.records.outlines import Outlines
from pickapart.records.result import MadeBy, Result
from pickapart.records.status import Stage
from pickapart.records.traces import Traces
from pickapart.records.wire import pack, unpack

StageFunction = Literal[
    "pickapart.stages.jobs.segmentation", "pickapart.stages.jobs.matching", "pickapart.stages.jobs.fibers"
]
NOT_OURS = "not one of pickapart's stages"
"""Why a worker, of any version, refuses a job that it cannot decode."""
RUN_TIME = "%Y%m%dT%H%M%S%f"


class Delivery(msgspec.Struct, frozen=True, kw_only=True):
    """A result on its way to the recorder."""

    result: Result
    key: str | None = None
    """What a frame of a file is known by. None for a live frame."""
    accepted_at: float = 0
    retries: int = 0


class Holdings(msgspec.Struct, frozen=True):
    """What a recorder's store holds of files. By this a producer sees that some have been lost."""

    store: str
    frames: int


class Ticket(msgspec.Struct, frozen=True, array_like=True):
    """Where a frame's pixels lie in shared memory."""

    size: int
    """In bytes. It comes first, for Lua to read."""
    place: int
    stamp: int
    kind: str
    shape: tuple[int, ...]


class Task(msgspec.Struct, frozen=True, kw_only=True):
    """The one argument of a job."""

    frame: Frame
    key: str | None = None
    accepted_at: float
    """For a live frame, when it was captured. In seconds since 1970, by Redis's clock."""
    recipe: str
    """Its digest."""
    made_by: MadeBy | None = None
    """As the producer has it, for a result that no analysis makes."""
    timeout_s: float
    retries: int = 0
    ticket: Ticket | None = None
    """None if Redis itself holds the pixels."""
    outlines: Outlines | Traces | None = None

    def delivery(self, result: Result) -> Delivery:
        result = result if result.made_by else msgspec.structs.replace(result, made_by=self.made_by)
        return Delivery(result=result, key=self.key, accepted_at=self.accepted_at, retries=self.retries)


class _Call(msgspec.Struct, array_like=True, forbid_unknown_fields=True):
    """A job's data, as rq has it. Nothing else decodes, so no job can name other code."""

    function: StageFunction
    instance: None
    arguments: tuple[Task]
    keywords: dict[None, None]


class Serializer:
    """For `rq worker --serializer pickapart.broker.messages.Serializer`."""

    @staticmethod
    def dumps(call: Any, /) -> bytes:
        return pack(call)

    @staticmethod
    def loads(data: bytes, /) -> tuple[Any, ...]:
        return msgspec.structs.astuple(unpack(data, _Call))


def job_data(stage: Stage, task: Task) -> bytes:
    return Serializer.dumps((f"pickapart.stages.jobs.{stage}", None, (task,), {}))


def task_in(data: bytes) -> Task:
    """Raises ValueError or TypeError for a job that is not one of ours."""
    return Serializer.loads(data)[2][0]


class _Label(msgspec.Struct):
    frame: dict[str, Any]
    made_by: MadeBy


def label_of(data: bytes) -> tuple[str, MadeBy] | None:
    """A job's feed and `made_by`, even if the rest of it does not decode here."""
    try:
        _, _, (label,), _ = msgspec.msgpack.decode(data, type=tuple[StageFunction, None, tuple[_Label], Any])
        return str(label.frame["feed"]), label.made_by
    except (ValueError, KeyError):
        return None


def new_run(after: str = "") -> str:
    """A name for one start of a producer: the time, or whatever it takes to sort after another run's name."""
    moment = datetime.now(UTC)
    with contextlib.suppress(ValueError):
        earlier = datetime.strptime(after.partition("-")[0], RUN_TIME).replace(tzinfo=UTC)
        moment = max(moment, earlier + timedelta(milliseconds=1))
    return f"{moment:{RUN_TIME}}"[:-3] + f"-{secrets.token_hex(3)}"


def frame_id(run: str | None, sequence: int) -> str:
    """Ids sort in frame order."""
    return f"{run}-{sequence:010d}"


def id_of(frame: Frame) -> str:
    return frame_id(frame.run, frame.sequence)


def split_id(identity: str) -> tuple[str, int]:
    run, _, sequence = identity.rpartition("-")
    return run, int(sequence)


def describe(frame: Frame) -> str:
    """A frame's name in a log."""
    return f"feed {frame.feed}, frame {frame.sequence} ({frame.source!r})"
