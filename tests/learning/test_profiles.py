"""A profile's file, and its way through a recipe. Nothing here needs the training library."""

import subprocess
import sys

import cv2
import msgspec
import numpy as np
import pytest

from pickapart.analysis.analyser import Analyser
from pickapart.analysis.batch import analyse_files
from pickapart.config.feed import Feed
from pickapart.config.profiles import Check, Notes, encode_profile
from pickapart.config.recipe import Recipe
from pickapart.fibers import find_fibers
from pickapart.fibers.judges import shipped
from pickapart.records.errors import UsageError
from pickapart.records.wire import pack, unpack
from pickapart.segmentation.fibers.network import WEIGHTS
from support.fields import field_of, through

VETTING = msgspec.to_builtins(shipped("vetting").weights)


def profile(network=None, **changes):
    facts = {"name": "lab", "pickapart": "0", "colour": False, "steps": 1, "seed": 0, "vetting": VETTING}
    notes = Notes(learnt_from=[], held_back=[], before=Check(0, 0, 0), after=Check(0, 0, 0), **facts | changes)
    return encode_profile(notes, network or WEIGHTS.read_bytes())


def test_a_profile_travels_in_the_recipe_decides_the_finds_and_is_named_in_the_result(tmp_path):
    pixels = field_of([through(160, 160, 30, 6)]).pixels
    cv2.imwrite(tmp_path / "a.png", pixels)
    assert find_fibers(pixels, profile=profile()) == find_fibers(pixels)
    doubting = VETTING | {"output": [*VETTING["output"][:-1], [-99, -99, -99]]}
    (tmp_path / "file").write_bytes(profile(vetting=doubting))
    recipe = Feed(source=".", analysis="fibers", profile=tmp_path / "file").recipe()
    usual, taught = (
        next(analyse_files([tmp_path / "a.png"], Analyser(unpack(pack(each), Recipe)), 1))
        for each in (Recipe(analysis="fibers"), recipe)
    )
    assert (len(usual.fibers), usual.made_by.profile) == (1, None)
    assert (taught.fibers, taught.unreliable) == ([], True)  # the check for missed lines is not the profile's to bend
    assert taught.made_by.profile.startswith("lab ") and taught.made_by.recipe != usual.made_by.recipe


def test_a_profile_from_before_some_signs_were_measured_judges_by_those_that_it_knows():
    """Its one unit is the log of a candidate's length, and it admits what is over 100 px long."""
    hidden, output = [[0], [1], [0]], [[20] * 3, [-20 * np.log(100).item()] * 3]
    older = profile(vetting={"signs": ["width", "length"], "hidden": hidden, "output": output})
    pixels = field_of([through(160, 80, 10, 6, 60), through(160, 220, 10, 6, 200)]).pixels
    assert [round(fiber.length_px, -1) for fiber in find_fibers(pixels, profile=older)] == [200]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "is damaged, or is not a file"),
        (profile()[:-2000], "is damaged, or is not a file"),
        (profile()[:30_000] + b"x" + profile()[30_001:], "is damaged, or is not a file"),
        (profile(bytes(9_000_000)), "far too large"),
        (profile(version=2, colour="other"), "has format 2"),
        (profile(b"no network"), "is damaged"),
        (profile(colour=True), "is damaged"),
        (profile(vetting=VETTING | {"hidden": [[1.0]]}), "is damaged"),
        (profile(vetting=VETTING | {"signs": ["older"]}), "learn it again"),
    ],
    ids=range(9),
)
def test_a_profile_that_cannot_be_right_is_refused(data, words):
    with pytest.raises(UsageError, match=words):
        find_fibers(np.zeros((8, 8), np.uint8), profile=data)


@pytest.mark.parametrize("other", [{"analysis": "parts"}, {"analysis": "fibers", "method": "mst-som"}])
def test_a_profile_is_never_silently_unused(other):
    with pytest.raises(UsageError, match="a profile is for fibers"):
        Recipe(profile=profile(), **other)


def test_without_the_training_library_a_profile_opens_and_learning_names_the_extra(tmp_path):
    (tmp_path / "file").write_bytes(profile())
    (tmp_path / "labels.jsonl").touch()
    program = """
import sys
import pickapart.cli.validating, pickapart.cli.main, pickapart.fibers.eyes
pickapart.fibers.eyes.eyes_of(open("file", "rb").read())
assert not {"torch", "onnx"} & set(sys.modules)
sys.modules.update(torch=None, onnx=None)
pickapart.cli.main.main()
"""
    call = [sys.executable, "-c", program, "learn", "labels.jsonl", "--out", "new"]
    done = subprocess.run(call, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (
        2,
        "pickapart: learning needs torch and onnx: pip install 'pickapart[learn]'\n",
    )
