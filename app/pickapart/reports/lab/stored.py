"""Results from a service's store or a JSON Lines file, made ready for a report."""

import functools
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from pickapart.config.file import load_config
from pickapart.counting.fields import is_from_file
from pickapart.images.metadata.claims import Claim, weigh
from pickapart.recording.blocks import ALWAYS, Period
from pickapart.recording.store import read_results
from pickapart.records.errors import UsageError
from pickapart.records.frame import Frame
from pickapart.records.result import RESULT_VERSION, Result
from pickapart.reports.lab.pictures import reread


def load_results(
    path: Path, feed: str | None, pixel_size_um: float | None, period: Period = ALWAYS
) -> tuple[Iterator[Result], dict[str, str]]:
    """From a config's fiber feed or a .jsonl file, with where they came from. Raises UsageError."""
    if path.is_dir():
        raise UsageError(f"{path} is a folder: for pictures, use `pickapart fibers {path} --report report.html`")
    stored: Iterable[Result]
    if path.suffix.lower() in (".jsonl", ".json", ".ndjson"):
        stored = (
            each
            for each in _read_jsonl(path)
            if feed in (None, each.feed) and period.holds(each.captured_at.timestamp())
        )
        settings = {"Results": path.name}
    else:
        config = load_config(path)
        names = [name for name, each in config.select([feed] if feed else None).items() if each.analysis == "fibers"]
        if len(names) != 1:
            raise UsageError(f"choose one with --feed: {', '.join(names)}" if names else "a report needs a fibers feed")
        stored = read_results(config.folder_of(names[0]), period)
        settings = {"Feed": names[0]}
    return _rescale(stored, pixel_size_um), settings


def _read_jsonl(path: Path) -> Iterator[Result]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(file, 1):
                if line.strip():
                    yield _decode(line, f"{path}, line {number}")
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text: write it with --jsonl, not through the shell") from error


def _decode(line: str, place: str) -> Result:
    try:
        result = msgspec.json.decode(line, type=Result)
    except msgspec.DecodeError as error:
        raise UsageError(f"{place} is not a result: {error}") from error
    if result.version > RESULT_VERSION:
        raise UsageError(f"{place} is a result of version {result.version}, which needs a newer pickapart")
    if result.parts is not None:
        raise UsageError(f"{place} holds parts, and a report is of fibers")
    fibers = (*(result.fibers or ()), *(result.candidates or ()))
    if any(len(fiber.centerline) < 2 or min(fiber.length_px, fiber.diameter_px) <= 0 for fiber in fibers):
        raise UsageError(f"{place} holds a fiber with no extent")
    return result


def _rescale(results: Iterable[Result], given_um: float | None) -> Iterator[Result]:
    """Applies the user's pixel size, or else that of a sidecar which came after its picture was analysed."""

    @functools.lru_cache(maxsize=1)
    def frames_now(source: str, sha256: str | None) -> dict[int, Frame]:
        return {picture.frame.page: picture.frame for picture in reread(source, sha256)}

    for result in results:
        known: Frame = result
        if result.status == "ok" and result.pixel_size_um is None and is_from_file(result):
            known = frames_now(result.source, result.sha256).get(result.page, result)
        size, origin, notes = known.pixel_size_um, known.pixel_size_from, known.notes
        if given_um:
            earlier = [Claim("stored result" if origin in (None, "given") else origin, size)] if size else []
            size, origin, _, notes = weigh(earlier, (0, 0), given_um)
        yield msgspec.structs.replace(result, pixel_size_um=size, pixel_size_from=origin, notes=notes)
