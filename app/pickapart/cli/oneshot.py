"""What `parts` and `fibers` do with their files: analyse them, show progress, and write what was asked for."""

import itertools
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import cv2
import msgspec
import numpy as np
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from pickapart.analysis.analyser import Analyser
from pickapart.analysis.batch import Analysed, Page, PictureHook, Reader, analyse_sources, pages_of
from pickapart.capture.video import read_video
from pickapart.cli.targets import check_targets
from pickapart.cli.warming import warm_up
from pickapart.config.conveyor import is_video
from pickapart.config.recipe import Recipe
from pickapart.images.files import list_pictures
from pickapart.images.formats import passed_over_words
from pickapart.records.errors import UsageError
from pickapart.records.picture import Picture
from pickapart.records.result import Result
from pickapart.reports.overlays import save_overlay
from pickapart.reports.spreadsheets import CsvWriter
from pickapart.reports.terminal import Summary, plain

if TYPE_CHECKING:
    from pickapart.tracking.films import Films

STANDARD_OUTPUT = Path("-")
ResultHook = Callable[[Result], object]
Writer = Callable[[Result, tuple[int, ...], Callable[[], np.ndarray]], None]
"""Takes a result, its frame's shape, and what fetches the pixels. Only COCO needs those, and not of a failed frame."""


class Outputs(NamedTuple):
    jsonl: Path | None = None
    csv: Path | None = None
    overlays: Path | None = None
    on_picture: PictureHook | None = None
    """Sees each analysed page with its pixels, on any thread."""
    on_result: ResultHook | None = None
    """Sees every result, failed ones too, in order."""
    amend: Callable[[Result], Result] = lambda result: result
    """Changes each result before it is written."""
    coco: Path | None = None


def find_files(paths: list[Path], leave_out: Path | None = None) -> list[Path]:
    """The files named and the pictures in the folders named, each once. `leave_out` is passed over in a folder."""
    files: dict[Path, Path] = {}
    passed_over: Counter[str] = Counter()
    links: list[Path] = []
    for path in paths:
        if not path.exists():
            raise UsageError(f"there is no file or folder {path}")
        found = list_pictures(path, passed_over, links) if path.is_dir() else [path]
        if leave_out and path.resolve() in leave_out.resolve().parents:
            inner = path / leave_out.resolve().relative_to(path.resolve())
            found = [file for file in found if not file.is_relative_to(inner)]
        for file in found:
            files.setdefault(file.resolve(), file)
    if passed_over:
        print(plain(f"{passed_over_words(passed_over)}: only pictures are read."), file=sys.stderr)
    for link in links:
        if not any(link.resolve().is_relative_to(path.resolve()) for path in (*paths, *filter(None, [leave_out]))):
            print(plain(f"{link} is passed over, as a link to a folder: name it to have it read."), file=sys.stderr)
    if not files:
        raise UsageError(f"there is no picture in {', '.join(map(str, paths))}")
    return list(files.values())


def run_files(files: list[Path], recipe: Recipe, outputs: Outputs, jobs: int | None, track: bool = False) -> int:
    """Returns the exit status."""
    jobs = jobs or cv2.getNumberOfCPUs()
    cv2.setNumThreads(1 if any(is_video(str(file)) for file in files) else max(1, jobs // len(files)))
    notices = Console(stderr=True, highlight=False, soft_wrap=True)
    analyser = Analyser(recipe)
    # A decoder is loaded by its first page, which would undo the warming and slow that frame by a tenth.
    pages = pages_of(files[0], analyser, video_reader(recipe))
    sources = itertools.chain[Path | Page](iter([next(pages)]), pages, files[1:])
    warm_up([analyser], notices)
    root = Path(os.path.commonpath([file.absolute().parent for file in files]))
    summary, films = Summary(recipe.analysis, root), films_for(recipe) if track else None

    def on_picture(picture: Picture, result: Result) -> None:
        if outputs.overlays:
            page = f".page{result.page + 1}" if result.page else ""
            name = f"{Path(result.source).absolute().relative_to(root)}{page}.overlay.png"
            save_overlay(outputs.overlays / name.replace("..", "__"), picture.pixels, result, analyser.shapes)
        if outputs.on_picture:
            outputs.on_picture(picture, result)

    bar = Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=notices, transient=True)
    with writing(), ExitStack() as stack:
        write = open_writer(stack, outputs, analyser)
        if notices.is_terminal:
            stack.enter_context(bar)
        task = bar.add_task(f"Finding {recipe.analysis}", total=len(files))
        for result, pixels in follow_sources(sources, analyser, jobs, films, on_picture, outputs.amend):
            summary.add(result)
            write(result, () if pixels is None else pixels.shape, partial(np.asarray, pixels))
            for notice in summary.notices(result):
                notices.print(plain(notice))
            bar.advance(task, result.page == 0)
    summary.show(console := notices if outputs.jsonl == STANDARD_OUTPUT else Console(highlight=False))
    for line in films.finish() if films else summary.verdicts():
        console.print(plain(line))
    return int(summary.failed > 0)


def films_for(recipe: Recipe) -> "Films":
    from pickapart.tracking.films import Films

    if recipe.analysis != "parts":
        raise UsageError("only parts can be tracked")
    return Films(recipe.calibration)


def video_reader(recipe: Recipe) -> Reader | None:
    return read_video if recipe.analysis == "parts" else None


def follow_sources(
    sources: Iterable[Path | Page],
    analyser: Analyser,
    jobs: int,
    films: "Films | None",
    on_picture: PictureHook | None = None,
    amend: Callable[[Result], Result] = lambda result: result,
) -> Iterator[Analysed]:
    """Each frame in order, analysed, amended and tracked."""
    for result, pixels in analyse_sources(sources, analyser, jobs, on_picture, video_reader(analyser.recipe)):
        yield Analysed(films.follow(amend(result)) if films else amend(result), pixels)


@contextmanager
def writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(f"cannot write {error.filename or 'the results'}: {error.strerror}") from error


def open_writer(stack: ExitStack, outputs: Outputs, analyser: Analyser) -> Writer:
    """What hands a result to all the outputs."""
    check_targets(outputs.jsonl, outputs.csv, outputs.coco)
    if outputs.coco and outputs.coco.suffix.lower() != ".json":
        raise UsageError(f"COCO needs a file name that ends in .json, not {outputs.coco}")
    for path in filter(None, (outputs.jsonl, outputs.csv, outputs.coco)):
        path.parent.mkdir(parents=True, exist_ok=True)
    writers, coco = [outputs.on_result] if outputs.on_result else [], None
    if outputs.jsonl:
        lines = sys.stdout.buffer if outputs.jsonl == STANDARD_OUTPUT else stack.enter_context(outputs.jsonl.open("wb"))
        writers.append(lambda result: lines.write(msgspec.json.encode(result) + b"\n"))
    if outputs.csv:
        writers.append(stack.enter_context(CsvWriter(outputs.csv, analyser.recipe.analysis)).write)
    if outputs.coco:
        from pickapart.reports.coco import CocoWriter

        coco = stack.enter_context(CocoWriter(outputs.coco, analyser.shapes, analyser.made_by))

    def write(result: Result, shape: tuple[int, ...], fetch: Callable[[], np.ndarray]) -> None:
        for writer in writers:
            writer(result)
        if coco and result.status == "ok":
            coco.write(result, shape, fetch)

    return write
