"""Results packed together: a block holds the unchanged JSON of consecutive frames of one run.

Every step is one transaction, so a result is always in exactly one place, whenever the process dies.
"""

import hashlib
import math
import sqlite3
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from typing import NamedTuple

import imagecodecs
import msgspec
import numpy as np

from pickapart.records.errors import UsageError

BLOCK_RESULTS = 128
BLOCK_BYTES = 1_000_000
"""Of JSON. Larger blocks are hardly smaller, and a reader holds one at a time."""
PAGE_ROWS = 200
"""A reader takes this many rows at a time, so that it never holds the write-ahead log back."""
LEVEL = 9
"""Zstandard's higher levels take several times as long, for a few per cent."""
APART_SHARE = 0.85
"""Digits are packed apart from the text only if that gives this share of the size or less: it slows reading."""
CHECKSUM_BYTES = 4
ZERO = ord("0")


class Row(NamedTuple):
    run: str
    sequence: int
    key: str | None
    line: bytes
    """The result's JSON."""


class Period(NamedTuple):
    """Of capture, in seconds since 1970: from `since`, and before `until`."""

    since: float = -math.inf
    until: float = math.inf

    def holds(self, time: float) -> bool:
        return self.since <= time < self.until


class DamagedError(UsageError):
    """A block is not as it was written."""


class _Timed(msgspec.Struct):
    captured_at: datetime


ALWAYS = Period()
_decode_time = msgspec.json.Decoder(_Timed).decode
_ROW = "run, sequence, key, CAST(result AS BLOB)"
_NEXT_BLOCK = """SELECT rowid, run, first, earliest, latest, last FROM blocks
    WHERE (run, last) > (?, ?) AND latest >= ? AND earliest < ? ORDER BY run, last LIMIT 1"""
_NEXT_ROWS = f"""SELECT {_ROW} FROM results
    WHERE (run, sequence) > (?, ?) AND (run, sequence) <= (?, ?) ORDER BY run, sequence LIMIT {PAGE_ROWS}"""
_PACKABLE = f"""SELECT {_ROW} FROM results LEFT JOIN live_runs USING (run)
    WHERE key IS NOT NULL OR sequence < settled ORDER BY run, sequence LIMIT {BLOCK_RESULTS}"""


@contextmanager
def transaction(database: sqlite3.Connection, kind: str = "IMMEDIATE") -> Iterator[None]:
    """Unlike sqlite3's own, it takes in the reads before the first write."""
    with database:
        database.execute(f"BEGIN {kind}")
        yield


def pack_oldest(database: sqlite3.Connection) -> bool:
    """Make one block, and say whether there was anything to pack. A live frame waits until no gap lies before it."""
    rows: list[Row] = []
    size = 0
    with closing(database.execute(_PACKABLE)) as found:
        for row in map(Row._make, found):
            if rows and (size > BLOCK_BYTES or row[:2] != (rows[-1].run, rows[-1].sequence + 1)):
                break
            rows.append(row)
            size += len(row.line)
    if not rows:
        return False
    times, keys = [_time_of(row) for row in rows], [(_digest(row.key),) for row in rows if row.key]
    # A file may be years older than its result.
    span = rows[0].run, rows[0].sequence, rows[-1].sequence, min(times), max(times), time.time() if keys else max(times)
    data = _encode(rows)
    with transaction(database):
        query = "DELETE FROM results WHERE run = ? AND sequence = ? AND key IS ? AND CAST(result AS BLOB) = ?"
        if database.executemany(query, rows).rowcount < len(rows):  # another process has changed one meanwhile
            database.rollback()
        else:
            database.execute("INSERT INTO blocks VALUES (?,?,?,?,?,?,?)", (*span, data))
            database.executemany("INSERT OR IGNORE INTO packed_keys VALUES (?)", keys)
    return True


def is_packed(database: sqlite3.Connection, run: str | None, sequence: int, key: str | None) -> bool:
    """A file's key is known for good, even when its result has been pruned."""
    if key and database.execute("SELECT 1 FROM packed_keys WHERE digest = ?", (_digest(key),)).fetchone():
        return True
    return _block_with(database, run, sequence) is not None


def unpack(database: sqlite3.Connection, run: str | None, sequence: int) -> None:
    """Within a transaction: make rows again of the block that holds this frame, if one does."""
    if (block := _block_with(database, run, sequence)) is not None:
        database.executemany("INSERT INTO results VALUES (?,?,?,CAST(? AS TEXT))", _rows_in(database, block))
        database.execute("DELETE FROM blocks WHERE rowid = ?", (block,))


def find(database: sqlite3.Connection, run: str | None, sequence: int) -> Row | None:
    """Within a transaction."""
    if row := database.execute(
        f"SELECT {_ROW} FROM results WHERE run = ? AND sequence = ?", (run, sequence)
    ).fetchone():
        return Row(*row)
    block = _block_with(database, run, sequence)
    return None if block is None else next(row for row in _rows_in(database, block) if row.sequence == sequence)


def newest(database: sqlite3.Connection) -> tuple[str, int]:
    """The greatest id."""
    query = """SELECT * FROM (SELECT run, sequence FROM results ORDER BY run DESC, sequence DESC LIMIT 1)
        UNION ALL SELECT * FROM (SELECT run, last FROM blocks ORDER BY run DESC, last DESC LIMIT 1)"""
    return max(database.execute(query), default=("", -1))


def rows_of(database: sqlite3.Connection, period: Period = ALWAYS) -> Iterator[Row]:
    """In frame order, up to the newest that is there now. Only the blocks that reach into the period are read.

    Raises DamagedError last, when all that is whole has been given.
    """
    after, end, damage = ("", -1), newest(database), None
    while after < end:
        with transaction(database, "DEFERRED"):
            block = database.execute(_NEXT_BLOCK, (*after, *period)).fetchone()
            rows = list(map(Row._make, database.execute(_NEXT_ROWS, (*after, *min(block[1:3] if block else end, end)))))
            is_within = period == ALWAYS
            if block and not rows:
                is_within = all(map(period.holds, block[3:5]))
                try:
                    rows = [row for row in _rows_in(database, block[0]) if after < row[:2] <= end]
                except DamagedError as error:
                    after, damage = (block[1], block[5]), damage or error
                    continue
        if not rows:
            break
        yield from rows if is_within else (row for row in rows if period.holds(_time_of(row)))
        after = rows[-1][:2]
    if damage:
        raise damage


def _block_with(database: sqlite3.Connection, run: str | None, sequence: int) -> int | None:
    query = "SELECT rowid, first FROM blocks WHERE run = ? AND last >= ? ORDER BY last LIMIT 1"
    block = database.execute(query, (run, sequence)).fetchone()
    return block[0] if block and block[1] <= sequence else None


def _time_of(row: Row) -> float:
    return _decode_time(row.line).captured_at.timestamp()


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()[:16]


def _encode(rows: list[Row]) -> bytes:
    """Measured numbers never repeat, and hide from the compressor that the text around them does."""
    text = b"\n".join(row.line for row in rows)
    letters = np.frombuffer(text, np.uint8)
    is_digit = letters - ZERO < 10
    apart = _squeeze(np.where(is_digit, ZERO, letters).tobytes()), _squeeze(letters[is_digit].tobytes(), level=1)
    # On such text the lowest level gives nearly the same size, in a sixth of the time.
    chosen = apart if sum(map(len, apart)) < APART_SHARE * len(_squeeze(text, level=1)) else (_squeeze(text), b"")
    return _sealed(msgspec.msgpack.encode((_squeeze(msgspec.json.encode([row.key for row in rows])), *chosen)))


def _sealed(data: bytes) -> bytes:
    """With its checksum: SQLite has none, and one wrong bit could change any number of digits."""
    return data + zlib.crc32(data).to_bytes(CHECKSUM_BYTES)


def _squeeze(data: bytes, level: int = LEVEL) -> bytes:
    return bytes(imagecodecs.zstd_encode(data, level))


def _rows_in(database: sqlite3.Connection, block: int) -> list[Row]:
    query = "SELECT run, first, last, data FROM blocks WHERE rowid = ?"
    run, first, last, sealed = database.execute(query, (block,)).fetchone()
    if sealed != _sealed(data := sealed[:-CHECKSUM_BYTES]):
        raise DamagedError(f"the stored results of run {run}, frames {first} to {last}, are damaged: restore a backup")
    keys, text, digits = (part and bytes(imagecodecs.zstd_decode(part)) for part in msgspec.msgpack.decode(data))
    if digits:
        letters = np.frombuffer(text, np.uint8).copy()
        letters[letters == ZERO] = np.frombuffer(digits, np.uint8)
        text = letters.tobytes()
    pairs = zip(msgspec.json.decode(keys), text.split(b"\n"), strict=True)
    return [Row(run, sequence, key, line) for sequence, (key, line) in enumerate(pairs, first)]
