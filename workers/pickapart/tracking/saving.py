"""A tracker's state as bytes."""

import msgspec

from pickapart.records.errors import UsageError
from pickapart.tracking.tracker import STATE_VERSION, TrackerState


class _Versioned(msgspec.Struct):
    version: int


def encode_state(state: TrackerState) -> bytes:
    return msgspec.msgpack.encode(state, enc_hook=lambda number: (number.real, number.imag))


def decode_state(data: bytes) -> TrackerState:
    try:
        if msgspec.msgpack.decode(data, type=_Versioned).version > STATE_VERSION:
            raise UsageError("the feed's counts were stored by a newer pickapart")
        return msgspec.msgpack.decode(data, type=TrackerState, dec_hook=lambda _, pair: complex(*pair))
    except ValueError as error:
        raise UsageError(f"the feed's stored counts are damaged ({error}): restore a backup of its store") from error
