"""Every result says what made it."""

from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
from msgspec.structs import replace

from pickapart.analysis.analyser import Analyser
from pickapart.analysis.batch import analyse_files
from pickapart.config import product
from pickapart.config.feed import Feed
from pickapart.config.matching import MatchSettings
from pickapart.config.recipe import Recipe
from pickapart.records.result import MadeBy
from support.stand_in import Cue, picture_of


def test_results_of_every_status_name_the_version_the_method_and_the_recipe(rig):
    rig.configure(files='method = "mst-som"', camera="window = 1")
    rig.add_files([0]), rig.add_files([1], Cue.REFUSE), rig.add_files([2], Cue.RAISE)
    rig.add_files([3], Cue.NOT_A_NUMBER), (rig.folder / "in" / "damaged.png").write_text("no picture")
    with rig.camera() as camera:
        camera.send(picture_of(0)), camera.send(picture_of(1))
        rig.client.flushall()
        rig.work(), rig.record(), rig.record("camera"), rig.produce().result()
    for name, method, statuses in (("files", "mst-som", {"ok", "failed"}), ("camera", "default", {"dropped"})):
        recipe = rig.config.feeds[name].recipe().digest()
        assert {each.status for each in rig.results(name, 2)} == statuses
        assert {each.made_by for each in rig.results(name)} == {
            MadeBy(version=product.product_version(), method=method, recipe=recipe)
        }


def test_a_one_shot_result_has_the_digest_of_a_feed_with_the_same_settings(tmp_path):
    cv2.imwrite(tmp_path / "a.png", np.zeros((64, 64), np.uint8))
    analyser = Analyser(Recipe(analysis="fibers", method="mst-som", pixel_size_um=0.2))
    results = list(analyse_files([tmp_path / "a.png", tmp_path / "absent.png"], analyser, jobs=1))
    feed = Feed(source="elsewhere", analysis="fibers", method="mst-som", pixel_size="200nm", window=5)
    assert [(each.status, each.made_by.recipe) for each in results] == [
        (status, feed.recipe().digest()) for status in ("ok", "failed")
    ]


def test_the_digest_changes_with_a_setting_a_model_or_a_weights_file(tmp_path, monkeypatch):
    parts = Recipe(analysis="parts", models={"a.png": b"1"})
    others = replace(parts, models={"a.png": b"2"}), replace(parts, matching=MatchSettings(face_up_only=True))
    assert len({each.digest() for each in (parts, *others)}) == 3

    spec = SimpleNamespace(origin=str(tmp_path / "fibers/__init__.py"))
    assert Recipe(analysis="fibers").as_installed().weights == product.fiber_weights()
    monkeypatch.setattr(product.importlib.util, "find_spec", lambda _: spec)
    digests = []
    for name in map(Path, ("fibers/code.py", "fibers/vetting.json", "segmentation/fibers/a.onnx", "fibers/more.py")):
        (tmp_path / name.parent).mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name.name)
        digests.append(product.fiber_weights.__wrapped__())
    assert len(set(digests)) == 3 and digests[2] == digests[3]
