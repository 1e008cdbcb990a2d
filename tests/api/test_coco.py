"""COCO's own tools read what is written."""

from datetime import UTC, datetime
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pycocotools import mask as runs
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from pickapart.api import Finder
from pickapart.geometry.coverage import cover
from pickapart.images.files import list_pictures
from pickapart.images.grey import MAX_PIXELS
from pickapart.records.fibers import Fiber
from pickapart.records.result import Result
from pickapart.reports.coco import _segment
from pickapart.reports.outlines import mask_of, outlines_of
from pickapart.simulation.belt import catalogue, random_scene, write_models
from pickapart.simulation.microscope import micrograph

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")  # pycocotools' own


def encoded(mask):
    return runs.encode(np.asfortranarray(mask, np.uint8))


@given(st.integers(0, 10_000), st.sampled_from([3, 40, 900]))
def test_masks_are_packed_as_pycocotools_packs_them_within_across_and_beyond_the_frame(seed, reach):
    rng, shape = np.random.default_rng(seed), (37, 53)
    ring = rng.uniform(-10, 60, 2) + rng.uniform(-reach, reach, (3, 2))
    mask, (window, inside) = np.zeros(shape, bool), mask_of([ring], shape)
    mask[window] = inside
    ours, theirs = _segment([ring], *shape), encoded(mask)
    assert ours["segmentation"] == {"size": list(shape), "counts": theirs["counts"].decode()}
    assert (ours["area"], ours["bbox"]) == (runs.area(theirs), runs.toBbox(theirs).tolist())


def test_the_longest_runs_of_the_largest_frame_are_packed():
    rows, columns = 10_000, MAX_PIXELS // 10_000
    corner = np.add([(0, 0), (3, 0), (3, 2), (0, 2)], (columns - 4.5, rows - 3.5))
    packed = _segment([corner], rows, columns)["segmentation"]
    assert (runs.area(packed), runs.toBbox(packed).tolist()) == (6, [columns - 4, rows - 3, 3, 2])


def test_pycocotools_scores_the_parts_against_their_drawn_truth(tmp_path):
    write_models(shapes := catalogue(4), tmp_path / "models")
    scenes = [random_scene(shapes, seed, count=3) for seed in (3, 4)]
    Finder("parts", models=tmp_path / "models").find_all([each.pixels for each in scenes]).save(
        coco=tmp_path / "a.json"
    )
    found, truth = COCO(tmp_path / "a.json"), COCO()
    numbers, truth.dataset = (
        {each["name"]: each["id"] for each in found.cats.values()},
        found.dataset | {"annotations": []},
    )
    for image, scene in enumerate(scenes, 1):
        for part in scene.parts:
            cover(part.rings, scene.pixels.shape).paint(drawn := np.zeros(scene.pixels.shape), 1)
            known = {"id": len(truth.dataset["annotations"]) + 1, "image_id": image, "category_id": numbers[part.model]}
            truth.dataset["annotations"].append(
                known | {"segmentation": encoded(drawn > 0.5), "area": drawn.sum(), "iscrowd": 0}
            )
    truth.createIndex()
    scoring = COCOeval(truth, truth.loadRes(found.dataset["annotations"]), "segm")
    scoring.evaluate(), scoring.accumulate(), scoring.summarize()
    assert scoring.stats[2] == pytest.approx(1)  # the precision where masks must overlap by 75%


def test_every_image_opens_from_its_name_as_it_was_analysed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pixels, turned = micrograph(5, "glass", count=4).pixels, Image.Exif()
    turned[0x112] = 6
    cv2.imwrite("a.png", pixels)
    Image.fromarray(pixels).save("turned.jpg", exif=turned, quality=98)
    channels = np.stack([pixels // 2, pixels, pixels])
    tifffile.imwrite("composite.tif", channels, imagej=True, metadata={"axes": "CYX", "mode": "composite"})
    found = Finder("fibers").find_all(["a.png", "gone.png", "turned.jpg", "composite.tif", pixels[:300]])
    found.save(coco="out/set.json")
    assert list_pictures(Path()) == [Path("a.png"), Path("composite.tif"), Path("turned.jpg")]
    data = COCO("out/set.json")
    assert data.imgs[1]["file_name"] == "../a.png" and [each["name"] for each in data.cats.values()] == ["fiber"]
    for each, (number, image) in zip([found[0], *found[2:]], data.imgs.items(), strict=True):
        with Image.open(Path("out", image["file_name"])) as opened:
            assert opened.size == (image["width"], image["height"]) and (np.array(opened) == each.pixels).all()
        assert (np.array([data.annToMask(note) for note in data.imgToAnns[number]]) == each.masks()).all()


@pytest.mark.parametrize(
    ("line", "diameter", "rings", "least_px"),
    [
        ([(5, 10.5), (45, 10.5)], 0.4, 1, 39),
        ([(9, 9), (9, 9)], 4, 1, 9),
        ([(2, 9), (40, 9), (30, 30), (20, 2)], 3, 2, 230),
    ],
)
def test_a_fiber_that_is_thinner_than_a_pixel_or_a_dot_or_a_loop_has_a_mask(line, diameter, rings, least_px):
    fiber = Fiber(centerline=line, length_px=1, diameter_px=diameter, orientation_deg=0, ends_in_field=2, confidence=1)
    (outline,) = outlines_of(Result(source="", captured_at=datetime.now(UTC), status="ok", fibers=[fiber]), {})
    assert len(outline) == rings and mask_of(outline, (50, 50))[1].sum() >= least_px
