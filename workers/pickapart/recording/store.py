"""One feed's results, in one SQLite file."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import msgspec

from pickapart.records.result import Result
from pickapart.storage.database import open_database

STORE_VERSION = 1
STORE_FILE = "results.sqlite"
PAGE_ROWS = 200
"""A reader takes this many rows at a time, so that it never holds the write-ahead log back."""

_SCHEMA = """
CREATE TABLE IF NOT EXISTS results (
    run TEXT NOT NULL, sequence INTEGER NOT NULL, key TEXT, result TEXT NOT NULL, UNIQUE (run, sequence));
CREATE UNIQUE INDEX IF NOT EXISTS file_keys ON results (key) WHERE key IS NOT NULL;
CREATE TABLE IF NOT EXISTS totals (kind TEXT, name TEXT, count INTEGER NOT NULL, PRIMARY KEY (kind, name));
CREATE TABLE IF NOT EXISTS live_runs (run TEXT PRIMARY KEY, settled INTEGER NOT NULL, known INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS state (name TEXT PRIMARY KEY, value BLOB NOT NULL)
"""
_NOTE_RUN = "INSERT INTO live_runs VALUES (?,0,?) ON CONFLICT DO UPDATE SET known = max(known, excluded.known)"


class Totals(NamedTuple):
    frames: dict[str, int]
    detections: dict[str, int]
    uncounted: dict[str, int]


def detections_of(result: Result) -> list[tuple[str, float]]:
    """The model and the confidence of each find that counts."""
    if result.no_count:
        return []
    parts = [(part.model, part.confidence) for part in result.parts or ()]
    return parts + [("fiber", fiber.confidence) for fiber in result.fibers or ()]


class Store:
    """A frame has one row. A second result with its id, or with its file's key, is ignored."""

    def __init__(self, folder: Path) -> None:
        self._database = open_database(folder / STORE_FILE, STORE_VERSION, _SCHEMA)
        self._synced = False

    def close(self) -> None:
        self._database.close()

    def add(self, results: list[tuple[str | None, Result]]) -> list[bool]:
        """Store results, each with its file's key if it has one, and say which were new."""
        if not self._synced and any(key for key, _ in results):
            # Once acknowledged, a file is never sent again: its row must outlast a power cut.
            self._database.execute("PRAGMA synchronous = FULL")
            self._synced = True
        counts: Counter[tuple[str, str]] = Counter()
        new = []
        with self._database:
            for key, result in results:
                row = result.run, result.sequence, key, msgspec.json.encode(result).decode()
                new.append(self._database.execute("INSERT OR IGNORE INTO results VALUES (?,?,?,?)", row).rowcount > 0)
                if new[-1]:
                    counts["frames", result.status] += 1
                    if result.no_count:
                        counts["uncounted", result.no_count] += 1
                    counts.update(("detections", model) for model, _ in detections_of(result))
            self._database.executemany(
                "INSERT INTO totals VALUES (?,?,?) ON CONFLICT DO UPDATE SET count = count + excluded.count",
                [(*label, count) for label, count in counts.items()],
            )
            self._database.executemany(_NOTE_RUN, [(each.run, each.sequence + 1) for key, each in results if not key])
        return new

    def totals(self) -> Totals:
        return _totals(self._database)

    def note_live_runs(self, counts: dict[str, int]) -> None:
        """Each of these runs has numbered at least so many frames."""
        with self._database:
            self._database.executemany(_NOTE_RUN, counts.items())

    def unsettled(self, limit: int) -> dict[str, tuple[range, set[int]]]:
        """For each live run that may lack results: the next sequence numbers to check, and those that are stored."""
        runs = self._database.execute("SELECT run, settled, known FROM live_runs WHERE settled < known").fetchall()
        query = "SELECT sequence FROM results WHERE run = ? AND sequence >= ? AND sequence < ?"
        spans = {run: range(settled, min(known, settled + limit)) for run, settled, known in runs}
        return {
            run: (span, {sequence for (sequence,) in self._database.execute(query, (run, span.start, span.stop))})
            for run, span in spans.items()
        }

    def settle(self, run: str, count: int) -> None:
        """The first `count` frames of a live run are all stored."""
        with self._database:
            self._database.execute("UPDATE live_runs SET settled = ? WHERE run = ?", (count, run))

    def settled(self, run: str) -> int:
        return self._database.execute(
            "SELECT coalesce(max(settled), 0) FROM live_runs WHERE run = ?", (run,)
        ).fetchone()[0]

    def last_before(self, run: str, sequence: int) -> Result | None:
        query = "SELECT result FROM results WHERE run = ? AND sequence < ? ORDER BY sequence DESC LIMIT 1"
        return _decode(self._database.execute(query, (run, sequence)).fetchone())

    def save_state(self, name: str, value: bytes) -> None:
        """For a follower, whose own format should carry a version."""
        with self._database:
            self._database.execute("INSERT OR REPLACE INTO state VALUES (?,?)", (name, value))

    def load_state(self, name: str) -> bytes | None:
        row = self._database.execute("SELECT value FROM state WHERE name = ?", (name,)).fetchone()
        return row and row[0]


def read_lines(folder: Path) -> Iterator[str]:
    """The JSON of the results stored so far, in frame order and flat memory. A recorder may be writing."""
    with closing(_open_for_reading(folder)) as database:
        (newest,) = database.execute("SELECT max(rowid) FROM results").fetchone()
        query = """SELECT run, sequence, result FROM results
            WHERE (run, sequence) > (?, ?) AND +rowid <= ? ORDER BY run, sequence LIMIT ?"""
        after = "", 0
        while rows := database.execute(query, (*after, newest, PAGE_ROWS)).fetchall():
            yield from (line for _, _, line in rows)
            after = rows[-1][:2]


def read_results(folder: Path) -> Iterator[Result]:
    """As `read_lines`, decoded. `folder` is `Config.folder_of(feed)`."""
    return map(msgspec.json.Decoder(Result).decode, read_lines(folder))


def read_result(folder: Path, run: str, sequence: int) -> Result | None:
    with closing(_open_for_reading(folder)) as database:
        query = "SELECT result FROM results WHERE run = ? AND sequence = ?"
        return _decode(database.execute(query, (run, sequence)).fetchone())


def read_totals(folder: Path) -> Totals:
    with closing(_open_for_reading(folder)) as database:
        return _totals(database)


def _open_for_reading(folder: Path) -> sqlite3.Connection:
    """A store that is not there, or is only now being made, reads as an empty one."""
    if (folder / STORE_FILE).exists():
        database = open_database(folder / STORE_FILE, STORE_VERSION, None)
        if database.execute("PRAGMA user_version").fetchone()[0]:
            return database
        database.close()
    database = sqlite3.connect(":memory:")
    database.executescript(_SCHEMA)
    return database


def _totals(database: sqlite3.Connection) -> Totals:
    query = "SELECT name, count FROM totals WHERE kind = ?"
    return Totals(*(dict(database.execute(query, (kind,))) for kind in Totals._fields))


def _decode(row: tuple[str] | None) -> Result | None:
    return msgspec.json.decode(row[0], type=Result) if row else None
