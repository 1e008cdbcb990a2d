"""Learning, for a few steps on small fields. The commands run in this process, which loads PyTorch once."""

import importlib.util
import json
import re
import runpy
import shlex
import sys
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import pytest

from pickapart.cli.learning import cautions
from pickapart.cli.main import app
from pickapart.config.file import load_config
from pickapart.learning.agreement import Agreement, Compared
from pickapart.learning.courses import smooth_line, width_and_sign
from pickapart.learning.labels import open_fields, read_plain
from pickapart.learning.targets import ENDING, KNOWN
from pickapart.learning.views import SIDE_PX, Study, Views
from pickapart.records.errors import PickapartError, UsageError
from pickapart.records.traces import Lines
from pickapart.segmentation.fibers.network import CELL_PX, PRESENCE, WEIGHTS
from pickapart.segmentation.fibers.runtime import open_network
from support.fields import field_of, through
from support.programs import missing

HOW_TO = (Path(__file__).parents[2] / "docs" / "how-to" / "teach-it-your-specimens.md").read_text(encoding="utf-8")


@pytest.fixture
def run(tmp_path, monkeypatch):
    if not importlib.util.find_spec("torch"):
        missing("PyTorch is not installed: pip install '.[learn]'")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("pickapart.learning.revetting.LOOKED_PX", 2_000_000)
    monkeypatch.setattr("pickapart.learning.lesson.SAMPLES", 48)
    monkeypatch.setattr("pickapart.learning.lesson.BATCH", 5)

    def run(line):
        program, *arguments = shlex.split(line)
        monkeypatch.setattr(sys, "argv", arguments[1:] if program == "python" else [program, *arguments])
        if program == "pickapart":
            assert not app(arguments, standalone_mode=False)
            return
        with suppress(SystemExit):
            runpy.run_module(arguments[1], run_name="__main__")

    return run


def labelled(folder, pictures):
    """From pairs of pixels and centre lines."""
    sheets = []
    for number, (pixels, lines) in enumerate(pictures):
        cv2.imwrite(folder / f"{number}.png", pixels)
        sheets.append({"source": f"{number}.png", "fibers": [{"centerline": line.tolist()} for line in lines]})
    (folder / "labels.jsonl").write_text("\n".join(map(json.dumps, sheets)))
    return read_plain(folder / "labels.jsonl", folder).sheets


def test_the_how_to_leads_from_a_wrong_overlay_to_a_validated_profile(run, capsys):
    for line in "".join(re.findall(r"```sh\n(.*?)```", HOW_TO, re.DOTALL)).splitlines():
        run(line + " --steps 100" * line.startswith("pickapart learn"))
    before, after = (float(bias) for bias in re.findall(r"Bias of the count: (\S+)%", capsys.readouterr().out))
    figures, page = json.loads(Path("validation.json").read_bytes()), Path("validation.html").read_text("utf-8")
    assert before > 40 and abs(after) < 20 and figures["fibers"]["f1"] > 0.8
    assert Path("defaults.html").read_text("utf-8").count("<image ") > 15

    Path("lab.toml").write_text(re.search(r"```toml\n(.*?)```", HOW_TO, re.DOTALL)[1])
    made_by = json.loads(Path("again.jsonl").read_text().splitlines()[0])["made_by"]
    assert made_by == figures["made_by"] and made_by["profile"] in page
    assert load_config(Path("lab.toml")).feeds["microscope"].recipe().digest() == made_by["recipe"]
    run("pickapart report again.jsonl")
    assert made_by["profile"] in Path("report.html").read_text("utf-8")

    run("pickapart validate teach/labels.jsonl --profile blue.profile --json own.json")
    own = json.loads(Path("own.json").read_bytes())
    assert (len(own["fields"]), len(own["left_out"]["the profile learnt from them"])) == (3, 7)
    cv2.imwrite("grey.png", cv2.imread("prove/field-001.png", cv2.IMREAD_GRAYSCALE))
    run("pickapart fibers grey.png --profile blue.profile --jsonl grey.jsonl")
    grey = json.loads(Path("grey.jsonl").read_bytes())
    assert grey["unreliable"] and "this picture is grey" in grey["notes"][0]
    for out, words in (("blue.profile", "--replace"), ("teach/labels.jsonl --replace", "not a file that")):
        with pytest.raises(UsageError, match=words):
            run(f"pickapart learn teach/labels.jsonl --out {out}")


def test_a_profile_that_is_worse_on_the_fields_held_back_is_not_written(run, tmp_path, capsys, monkeypatch):
    """Whoever labelled the fields that it learns from drew beside the fibers."""
    from pickapart.learning.lesson import split

    monkeypatch.setattr("pickapart.learning.lesson.RATE", 0.03)  # so that a few steps learn it
    fields = [field_of([through(64, 40, 9 * seed, 5, 70)], seed=seed, size=(128, 128)) for seed in range(6)]
    pictures = [(field.pixels, [field.fibers[0].centerline]) for field in fields]
    for field in split(list(open_fields(labelled(tmp_path, pictures))), 0)[0]:
        pictures[int(field.name[0])][1][0] += (0, 50)
    labelled(tmp_path, pictures)
    with pytest.raises(PickapartError, match="no profile was written"):
        run("pickapart learn labels.jsonl --out new.profile --steps 25")
    assert re.search(r"F1 +1\.00 +0\.", capsys.readouterr().out) and not Path("new.profile").exists()


@pytest.mark.parametrize(("before", "after", "said"), [(0, 2, True), (2, 2, False), (2, 0, False)])
def test_the_owner_is_told_if_a_profile_sends_more_fields_to_review(before, after, said):
    def agreement(unreliable):
        return Agreement([Compared("", "", None, False, number < unreliable, 20, 20, None) for number in range(3)])

    assert ("2 of these 3 fields give no count" in " ".join(cautions(agreement(before), agreement(after)))) == said


def test_the_fields_held_back_have_a_fiber_whatever_their_order(run, tmp_path):
    from pickapart.learning.lesson import split

    line = np.array([[5, 5], [25, 25]])
    pictures = [(np.full((32, 32), number, np.uint8), [line] * (number < 2)) for number in range(20)]
    fields = list(open_fields(labelled(tmp_path, pictures)))
    for seed in range(5):
        taught, held = ([field.name for field in part] for part in split(fields, seed))
        assert len(held) == 4 and len({*taught, *held}) == 20 and len({"0.png", "1.png"} & set(held)) == 1
        assert [field.name for field in split(fields[::-1], seed)[1]] == held
    for few in (fields[:5], fields[1:]):
        with pytest.raises(UsageError, match="at least"):
            split(few, 0)


def test_training_starts_from_the_shipped_network(run):
    from pickapart.learning.export import imported, runner_of
    from pickapart.learning.model import with_planes

    cells = np.random.default_rng(0).normal(0, 0.7, (1, 16, 24, 48)).astype(np.float32)
    shipped = open_network(WEIGHTS.read_bytes())(cells[..., :16].copy())
    ours = runner_of(with_planes(imported(WEIGHTS.read_bytes()), 3))(cells)
    assert np.median(abs(ours.clip(-8, 8) - shipped)) < 16 / 255  # one step of the 8-bit output


@pytest.mark.parametrize(("diameter", "dark"), [(3, False), (9, True), (30, False), (90, True)])
def test_a_fiber_that_the_network_misses_gets_its_width_and_sign_from_the_pixels(diameter, dark):
    field = field_of([through(160, 160, 30, diameter, 300)], dark_fibers=dark)
    blind = Lines(zoom=1, thin=0, stations=np.empty((0, 7)), starts=np.zeros(1), noise=1)
    width, sign = width_and_sign(
        smooth_line(field.fibers[0].centerline + 0.7), field.pixels.astype(np.float32), [blind]
    )
    assert (width, sign) == (pytest.approx(diameter, rel=0.2, abs=1), -1 if dark else 1)


@pytest.mark.parametrize("diameter", [6, 90])
def test_however_a_square_is_turned_its_votes_lie_on_the_fiber_and_none_ends_at_the_border(tmp_path, diameter):
    field = field_of([through(150, 170, 25, diameter, 900)], size=(400, 320))
    (opened,) = open_fields(labelled(tmp_path, [(field.pixels, [field.fibers[0].centerline])]))
    views, heights = Views([Study(opened, colour=False)], 0), []
    for levels, votes, traits in (views.plain() for _ in range(60)):
        cells = levels[0].reshape(2 * [SIDE_PX // CELL_PX, CELL_PX]).mean(axis=(1, 3))
        heights += cells[votes[PRESENCE].max(axis=0) > 0.95].tolist()
        assert not (traits[ENDING] * traits[KNOWN]).any()
    assert len(heights) > 200 and np.quantile(heights, 0.02) > 0  # the ground beside it lies below 0
