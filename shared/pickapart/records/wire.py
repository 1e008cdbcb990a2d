"""Records as MessagePack, numpy arrays included. Nothing is ever pickled."""

from typing import Any, TypeVar

import msgspec
import numpy as np

Record = TypeVar("Record")


def _from_array(array: np.ndarray) -> tuple[str, tuple[int, ...], memoryview]:
    return array.dtype.str, array.shape, array.ravel().data


def _to_array(_: type, fields: Any) -> np.ndarray:
    dtype, shape, data = fields
    # The copy is writable: numba would compile every kernel again for a read-only array.
    return np.frombuffer(data, dtype).reshape(shape).copy()


def pack(record: object) -> bytes:
    return msgspec.msgpack.encode(record, enc_hook=_from_array, order="deterministic")


def unpack(data: bytes, kind: type[Record]) -> Record:
    return msgspec.msgpack.decode(data, type=kind, dec_hook=_to_array)
