"""Stored results to a file, streamed. Each function gives the number of results."""

import contextlib
import sys
from pathlib import Path

from pickapart.config.feed import Feed
from pickapart.config.service import Config
from pickapart.recording.store import read_lines, read_results
from pickapart.records.errors import UsageError
from pickapart.reports.spreadsheets import CsvWriter


def export_jsonl(config: Config, feeds: dict[str, Feed], path: Path) -> int:
    count = 0
    try:
        with contextlib.nullcontext(sys.stdout.buffer) if str(path) == "-" else path.open("wb") as out:
            for name in feeds:
                for line in read_lines(config.folder_of(name)):
                    out.write(f"{line}\n".encode())
                    count += 1
    except BrokenPipeError:
        raise  # the reader has had enough, which the command line takes quietly
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from error
    return count


def export_csv(config: Config, feeds: dict[str, Feed], path: Path) -> int:
    count = 0
    with CsvWriter(path, *sorted({feed.analysis for feed in feeds.values()}, reverse=True)) as out:
        for name in feeds:
            for result in read_results(config.folder_of(name)):
                out.write(result)
                count += 1
    return count
