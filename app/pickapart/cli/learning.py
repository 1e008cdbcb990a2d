"""What `learn` does: trains, shows the figures before and after, and writes the profile unless it is worse."""

import importlib.util
from collections.abc import Iterator
from pathlib import Path

import cv2
from rich import box
from rich.console import Console
from rich.table import Column, Table

from pickapart.analysis.analyser import Analyser
from pickapart.cli.stepwise import check_writable, notices, progress, write_whole
from pickapart.cli.warming import warm_up
from pickapart.config.profiles import decode_profile, read_profile
from pickapart.config.recipe import Recipe
from pickapart.images.files import source_of
from pickapart.learning.agreement import FEW_FIBERS, MEASURES, Agreement
from pickapart.learning.labels import Labels, open_fields
from pickapart.records.errors import PickapartError, UsageError
from pickapart.reports.terminal import plain

TRAINING_LIBRARIES = ("torch", "onnx", "onnxruntime")


def learn_profile(labels: Labels, out: Path, replace: bool, steps: int, seed: int) -> None:
    if absent := [name for name in TRAINING_LIBRARIES if not importlib.util.find_spec(name)]:
        raise UsageError(f"learning needs {' and '.join(absent)}: pip install 'pickapart[learn]'")
    check_writable(out)
    if out.exists():
        read_profile(out)  # nothing but a profile is ever overwritten
        if not replace:
            raise UsageError(f"{out} exists, and results may name it: give another name, or --replace")
    for note in labels.notes:
        notices().print(plain(note))
    from pickapart.learning.lesson import learn

    cv2.setNumThreads(1)
    warm_up([Analyser(Recipe(analysis="fibers"))], notices())
    name = "".join(filter(str.isprintable, source_of(out.stem)))
    lesson = learn(open_fields(labels.sheets), name, steps, seed, progress)
    console, notes = Console(highlight=False, soft_wrap=True), lesson.notes
    console.print(f"Learnt from {len(notes.learnt_from)} fields, and checked on {len(notes.held_back)} others:")
    console.print(_table(lesson.before, lesson.after))
    if lesson.fault:
        advice = "Check that every fiber of each field is labelled, or label more fields"
        raise PickapartError(f"no profile was written. Some fields were held back, and {lesson.fault}. {advice}")
    write_whole(out, lesson.profile)
    lines = [f"Profile: {source_of(out)}, which results will call {decode_profile(lesson.profile).title}."]
    if notes.colour:
        lines.append("Colour helped to tell the fibers, so with this profile a grey picture needs a review.")
    for line in (*lines, *cautions(lesson.before, lesson.after)):
        console.print(plain(line))


def cautions(before: Agreement, after: Agreement) -> Iterator[str]:
    """What is no reason to refuse a profile, but its owner must know."""
    if after.check.f1 == before.check.f1:
        yield "These fields show no gain from it."
    if after.uncounted > before.uncounted:
        yield (
            f"With it {after.uncounted} of these {len(after.fields)} fields give no count until they are reviewed, "
            f"and without it {before.uncounted}: a plain line that it passes over still calls for a person's look."
        )
    if after.theirs < FEW_FIBERS:
        yield "So few fibers are a rough check: run `pickapart validate` on other fields before you rely on it."


def _table(before: Agreement, after: Agreement) -> Table:
    columns = Column(""), Column("Before", justify="right"), Column("After", justify="right")
    table, rows = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False), (_figures(before), _figures(after))
    for heading in rows[0] | rows[1]:
        table.add_row(heading, *(figures.get(heading, "–") for figures in rows))
    return table


def _figures(agreement: Agreement) -> dict[str, str]:
    check, biases = agreement.check, {measure: agreement.bias(measure) for measure in MEASURES}
    return {
        f"Found, of {agreement.theirs:.0f} labelled": str(check.found),
        "Missed": str(check.missed),
        "False": str(check.false),
        "F1": f"{check.f1:.2f}",
        "Fields that give no count": str(agreement.uncounted),
        **{f"Median error of {measure}": f"{bias.usual:.1%}" for measure, bias in biases.items() if bias},
    }
