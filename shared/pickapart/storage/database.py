"""A versioned SQLite file."""

import sqlite3
from pathlib import Path

from pickapart.records.errors import UsageError

LOG_BYTES = 4_000_000
"""The write-ahead log's usual size. It is cut back to this after a large transaction."""


def open_database(path: Path, version: int, schema: str | None) -> sqlite3.Connection:
    """With a schema, for writing; without one, for reading. Callers serialise their threads.

    The schema makes a new file and upgrades an older one, in one transaction. So it must only add what is missing.
    """
    try:
        if schema:
            path.parent.mkdir(parents=True, exist_ok=True)
        uri = f"{path.absolute().as_uri()}?mode={'rwc' if schema else 'ro'}"
        database = sqlite3.connect(uri, uri=True, timeout=30, check_same_thread=False)
        (found,) = database.execute("PRAGMA user_version").fetchone()
        if found > version:
            database.close()
            raise UsageError(f"{path} is from a newer pickapart: its format is {found}, and this one reads {version}")
        if schema:
            shrinking = "" if found else "PRAGMA auto_vacuum = INCREMENTAL;"
            database.executescript(f"{shrinking} PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
            database.execute(f"PRAGMA journal_size_limit = {LOG_BYTES}")
        if schema and found < version:
            database.executescript(f"BEGIN IMMEDIATE; {schema}; PRAGMA user_version = {version}; COMMIT")
    except (OSError, sqlite3.Error) as error:
        raise UsageError(f"cannot open {path}: {getattr(error, 'strerror', error)}") from error
    return database
