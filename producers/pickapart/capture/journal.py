"""Which frames a producer has accepted, and which of them it has not seen stored."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from pickapart.broker.messages import Holdings
from pickapart.capture.growth import Growth
from pickapart.capture.source import SourceFile
from pickapart.records.picture import Picture
from pickapart.storage.database import open_database

JOURNAL_VERSION = 3
JOURNAL_FILE = "journal.sqlite"

_SCHEMA = """
CREATE TABLE IF NOT EXISTS files (
    key TEXT PRIMARY KEY, accepted INTEGER NOT NULL, whole INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS owed (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT, run TEXT NOT NULL, key TEXT NOT NULL, place INTEGER NOT NULL,
    source TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS live_runs (run TEXT PRIMARY KEY, count INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS holdings AS
    SELECT '' AS store, max(CAST(total(accepted) AS INTEGER) - (SELECT count(*) FROM owed), 0) AS frames FROM files;
CREATE TABLE IF NOT EXISTS recordings (
    source TEXT PRIMARY KEY, key TEXT NOT NULL, frames INTEGER NOT NULL, checked INTEGER NOT NULL,
    checksum INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS grown (old_key TEXT PRIMARY KEY, key TEXT NOT NULL, frames INTEGER NOT NULL) WITHOUT ROWID
"""


class Read(NamedTuple):
    """A frame that is yet to be accepted."""

    file: SourceFile
    place: int
    content: Picture | str
    """Or why it cannot be read."""
    growth: Growth | None


class Entry(NamedTuple):
    """A frame that is accepted and not yet stored. Sent again, it keeps its id."""

    run: str
    sequence: int
    key: str
    place: int
    """Among its file's frames."""
    source: str


class Journal:
    """A file's frame is written here before it is sent. Sequence numbers start at 0, and go on from run to run."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._database = open_database(folder / JOURNAL_FILE, JOURNAL_VERSION, _SCHEMA)

    def close(self) -> None:
        self._database.close()

    def progress(self, key: str) -> tuple[int, bool]:
        """How many of a file's frames are accepted, and whether that is all of them."""
        return self._database.execute("SELECT accepted, whole FROM files WHERE key = ?", (key,)).fetchone() or (
            0,
            False,
        )

    def owed(self) -> list[Entry]:
        rows = self._database.execute("SELECT run, sequence - 1, key, place, source FROM owed ORDER BY sequence")
        return [Entry(*row) for row in rows]

    def accept(self, run: str, frames: Sequence[Read], whole: Iterable[str] = ()) -> list[Entry]:
        """Each file's in their order. With these, all frames are accepted of the files whose keys are in `whole`."""
        grown = {each.file.source: (each.file.source, each.file.key, *each.growth) for each in frames if each.growth}
        counts = {each.file.key: each.place + 1 for each in frames}
        owed = [(run, each.file.key, each.place, each.file.source) for each in frames]
        with self._database as database:
            database.executemany("INSERT OR REPLACE INTO recordings VALUES (?,?,?,?,?)", grown.values())
            database.executemany("INSERT OR REPLACE INTO files VALUES (?,?,0)", counts.items())
            database.executemany("UPDATE files SET whole = 1 WHERE key = ?", zip(whole))
            database.executemany("INSERT INTO owed VALUES (NULL,?,?,?,?)", owed)
            (end,) = database.execute("SELECT last_insert_rowid()").fetchone()
        return [Entry(run, sequence, *row[1:]) for sequence, row in enumerate(owed, end - len(owed))]

    def recording(self, source: str) -> tuple[str, Growth] | None:
        """The key under which frames of a file that grows were last accepted, and how far that got."""
        query = "SELECT key, frames, checked, checksum FROM recordings WHERE source = ?"
        row = self._database.execute(query, (source,)).fetchone()
        return row and (row[0], Growth(*row[1:]))

    def carry_over(self, old_key: str, key: str, frames: int) -> None:
        """A file has grown: so many of its frames were accepted under its old key."""
        with self._database:
            self._database.execute("INSERT OR REPLACE INTO files VALUES (?,?,0)", (key, frames))
            self._database.execute("UPDATE owed SET key = ? WHERE key = ? AND place < ?", (key, old_key, frames))
            self._database.execute("UPDATE recordings SET key = ? WHERE key = ?", (key, old_key))
            self._database.execute("UPDATE grown SET key = ? WHERE key = ?", (key, old_key))
            self._database.execute("INSERT OR REPLACE INTO grown VALUES (?,?,?)", (old_key, key, frames))

    def forget(self, key: str) -> None:
        """The file is gone. If it comes back, it is read again."""
        with self._database:
            self._database.execute("DELETE FROM files WHERE key = ?", (key,))

    def acknowledge(self, ids: Iterable[tuple[str, int]]) -> None:
        with self._database:
            self._database.executemany("DELETE FROM owed WHERE run = ? AND sequence = ? + 1", ids)

    def reconcile(self, holdings: Holdings) -> bool:
        """False if the store has lost files, as when it was deleted or restored. All files are then forgotten."""
        known = Holdings(*self._database.execute("SELECT store, frames FROM holdings").fetchone())
        is_sound = holdings.frames >= known.frames and (known.store in ("", holdings.store) or not known.frames)
        if holdings != known:
            with self._database:
                self._database.execute("UPDATE holdings SET store = ?, frames = ?", (holdings.store, holdings.frames))
                for table in () if is_sound else ("files", "recordings", "grown"):
                    self._database.execute(f"DELETE FROM {table}")
        return is_sound

    def unsettled_runs(self) -> dict[str, int]:
        """How many frames each live run had numbered, of those that stopped before all were stored."""
        return dict(self._database.execute("SELECT run, count FROM live_runs"))

    def keep_unsettled_runs(self, counts: dict[str, int]) -> None:
        with self._database:
            self._database.execute("DELETE FROM live_runs")
            self._database.executemany("INSERT INTO live_runs VALUES (?,?)", counts.items())


def read_grown(folder: Path) -> dict[str, tuple[str, int]]:
    """By each earlier key of a file that has grown: its present key, and how many frames the two states share."""
    if not (folder / JOURNAL_FILE).exists():
        return {}
    with closing(open_database(folder / JOURNAL_FILE, JOURNAL_VERSION, None)) as database:
        if database.execute("SELECT 1 FROM sqlite_master WHERE name = 'grown'").fetchone() is None:
            return {}
        return {old_key: (key, frames) for old_key, key, frames in database.execute("SELECT * FROM grown")}
