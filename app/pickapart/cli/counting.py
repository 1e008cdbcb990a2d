"""What `fibers` and `report` do with their results: count them, say the result, and write the report and exports."""

import shlex
import sqlite3
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

import cv2
from rich.console import Console

from pickapart.cli.oneshot import STANDARD_OUTPUT, Outputs, run_files
from pickapart.config.recipe import Recipe
from pickapart.counting.corrections import read_corrections
from pickapart.counting.fields import folder_of, name_samples
from pickapart.counting.figures import figure, halves, limits
from pickapart.counting.gathering import Gathering
from pickapart.counting.rules import parse_rules
from pickapart.counting.samples import Sample
from pickapart.counting.sampling import parse_sampling
from pickapart.counting.tally import review, tally
from pickapart.images.files import source_of
from pickapart.records.errors import UsageError
from pickapart.records.result import Result
from pickapart.reports.lab.exports import export_samples, field_exports
from pickapart.reports.lab.selection import Selection
from pickapart.reports.terminal import plain


class CountOptions(NamedTuple):
    report: Path | None
    export: Path | None
    rules: str | None
    filter_area: list[str] | None
    air_volume: list[str] | None
    corrections: Path | None


class Counting:
    """Checks the analyst's inputs when it is made, so that a slip costs no analysis."""

    def __init__(self, options: CountOptions) -> None:
        self.options = options
        self.rules = parse_rules("who" if options.rules is None else options.rules)
        self.sampling = parse_sampling(options.filter_area or (), options.air_volume or ())
        self.corrections = read_corrections(options.corrections) if options.corrections else None
        if options.report and (options.report.suffix.lower() not in (".html", ".htm") or options.report.is_dir()):
            raise UsageError(f"the report needs a file name that ends in .html, not {options.report}")
        for folder in filter(None, (options.report and options.report.parent, options.export)):
            try:
                folder.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise UsageError(f"cannot make the folder {folder}: {error.strerror}") from error

    def finish(self, gathering: Gathering, settings: dict[str, str], console: Console, jobs: int | None) -> None:
        """`settings` go in the report, after the command line."""
        if not gathering.samples:
            raise UsageError("there are no results to report yet")
        self.sampling.check_names(gathering.samples.values())
        changes = review(gathering, self.corrections)
        selection = Selection({change.field.number for change in changes})
        folder, path = self.options.export, self.options.report
        with field_exports(folder) if folder else nullcontext() as export:
            hooks = [selection.add, export] if export else [selection.add]
            samples = tally(gathering, changes, self.rules, self.sampling, hooks)
        lines = [f"Counted by {self.rules.name} ({', '.join(map(str, self.rules.limits))}):"]
        lines += [line for sample in samples for line in _sentences(sample)]
        if folder:
            export_samples(folder, samples)
            lines.append(f"Exports: {folder}")
        if path:
            from pickapart.reports.lab.page import Report, write_report

            settings = {"Command": source_of(shlex.join(["pickapart", *sys.argv[1:]]))} | settings
            report = Report(samples, selection, self.rules, self.corrections, changes, settings)
            write_report(path, report, jobs or cv2.getNumberOfCPUs())
            lines.append(f"Report: {path}")
        for line in lines:
            console.print(plain(line.replace("\u202f", " ")), highlight=False, soft_wrap=True)


@contextmanager
def _gathering() -> Iterator[Gathering]:
    try:
        with Gathering() as gathering:
            yield gathering
    except OSError as error:
        raise UsageError(f"cannot write {error.filename or 'the report'}: {error.strerror}") from error
    except sqlite3.OperationalError as error:
        raise UsageError(f"cannot keep the results in the temporary folder: {error}") from error


def count_results(results: Iterable[Result], settings: dict[str, str], options: CountOptions) -> None:
    counting = Counting(options)
    with _gathering() as gathering:
        for result in results:
            gathering.add(result)
        counting.finish(gathering, settings, Console(), jobs=None)


def count_files(files: list[Path], recipe: Recipe, outputs: Outputs, jobs: int | None, options: CountOptions) -> int:
    """Analyses the files as `run_files` does, and then counts. Returns the exit status."""
    counting = Counting(options)
    counting.sampling.check_names(name_samples(map(folder_of, files))[1].values())
    with _gathering() as gathering:
        status = run_files(files, recipe, outputs._replace(on_result=gathering.add), jobs)
        counting.finish(gathering, {}, Console(stderr=outputs.jsonl == STANDARD_OUTPUT), jobs)
    return status


def _sentences(sample: Sample) -> list[str]:
    lines = [f"no count, as none of its fields ({sample.fields}) can be counted"]
    if sample.count and (density := sample.per_mm2):
        fields = f"{sample.counted} of {sample.fields} fields"
        lines = [f"{halves(sample.count.value)} fibers in {fields} ({figure(sample.area_mm2)} mm²)"]
        lines.append(f"{figure(density.value)} per mm², 95% limits {limits(density)}")
    if air := sample.per_m3:
        lines.append(
            f"{figure(air.value)} per m³, 95% limits {limits(air)}, detection limit {figure(air.detection_limit)}"
        )
    if sample.diameters:
        lines.append(f"mean diameter, weighted by length: {figure(sample.diameters.mean)} {sample.unit}")
    return [f"{sample.name}: {lines[0]}", *(f"  {line}" for line in (*lines[1:], *sample.cautions))]
