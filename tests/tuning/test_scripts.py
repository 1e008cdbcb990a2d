"""The scripts that make the shipped weights, run for a few steps."""

import importlib.util
import subprocess
import sys
from pathlib import Path

import cv2
import msgspec
import numpy as np
import pytest

from pickapart.fibers.judges import Judge, Weights, shipped
from pickapart.fibers.links import LinkSigns
from pickapart.fibers.signs import SIGNS
from pickapart.matching.weights import FILE
from pickapart.segmentation.fibers.network import BEARINGS, END, WEIGHTS
from pickapart.segmentation.fibers.runtime import open_network
from pickapart.simulation.microscope import micrograph
from support.programs import missing

TUNING = Path(__file__).parents[2] / "tuning"


def run(script, *arguments):
    if not importlib.util.find_spec("torch"):
        missing("PyTorch is not installed: pip install '.[learn]'")
    subprocess.run([sys.executable, TUNING / script, *map(str, arguments)], check=True, capture_output=True)


def test_one_seed_trains_one_network_which_the_product_can_run(tmp_path):
    for name in "ab":
        run("train_network.py", tmp_path / f"{name}.onnx", "--steps", 4, "--sample-batches", 1)
    assert (tmp_path / "a.onnx").read_bytes() == (tmp_path / "b.onnx").read_bytes()
    cells = np.random.default_rng(0).normal(0, 1, (1, 16, 24, 16)).astype(np.float32)
    output = open_network((tmp_path / "a.onnx").read_bytes())(cells)
    assert output.shape == (1, 16, 24, END + 1)
    assert (output[..., :BEARINGS] < 0).all()  # an untrained network starts by expecting no fiber


def test_training_goes_on_from_the_very_function_of_an_export(monkeypatch):
    import torch

    from pickapart.learning.export import imported

    monkeypatch.syspath_prepend(TUNING)
    from train_network import unfolded

    cells = torch.randn(2, 16, 24, 24, generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        wanted, network = imported(WEIGHTS.read_bytes())(cells), unfolded(imported(WEIGHTS.read_bytes()), cells)
        for training in (False, True):
            assert (network.train(training)(cells) - wanted).abs().mean() < 0.01 * wanted.std()


def test_the_judges_are_fitted_on_simulated_fields_and_a_folder(tmp_path):
    (tmp_path / "scenes").mkdir()
    fields = {"some.png": micrograph(1, count=4), "none.png": micrograph(2, count=0)}
    for name, field in fields.items():
        cv2.imwrite(str(tmp_path / "scenes" / name), field.pixels)
    scenes = {
        name: [{"centerline": each.centerline.tolist()} for each in field.fibers] for name, field in fields.items()
    }
    (tmp_path / "truth.json").write_bytes(msgspec.json.encode({"scenes": scenes}))
    earlier = Weights(["width"], [[0], [1]], [[1e6, 2e6, 3e6], [0, 0, 0]])  # so sure that a fit's say is lost in it
    (tmp_path / "earlier.json").write_bytes(msgspec.json.encode(earlier))
    options = "--fields", 10, "--steps", 150, "--earlier", tmp_path / "earlier.json", "--kept", 0.25
    run("fit_judges.py", *options, "--real", tmp_path, "--out", tmp_path)
    links, vetting = (
        Judge(msgspec.json.decode((tmp_path / f"{name}.json").read_bytes(), type=Weights))
        for name in ("links", "vetting")
    )
    assert (links.signs, vetting.signs) == (LinkSigns._fields, SIGNS)
    assert vetting(np.zeros((1, len(SIGNS))))[0] == pytest.approx([0.25e6, 0.5e6, 0.75e6], rel=0.01)


@pytest.mark.parametrize(("name", "signs"), [("links", LinkSigns._fields), ("vetting", SIGNS)])
def test_the_shipped_judges_were_fitted_on_the_signs_that_the_code_gives(name, signs):
    assert shipped(name).signs == signs


def test_the_weights_of_part_matching_are_fitted_on_simulated_studios(tmp_path):
    run("fit_parts.py", "--studios", 6, "--steps", "evidence", "judges", "--out", tmp_path / "weights.json")
    fitted, taken = (msgspec.json.decode(file.read_bytes()) for file in (tmp_path / "weights.json", FILE))
    assert fitted != taken and {kind: list(each) for kind, each in fitted.items()} == {k: list(taken[k]) for k in taken}
