import csv
import io
import json
import pickle
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import cv2
import ezdxf
import msgspec
import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image

from pickapart.api import Finder, FrameError, UsageError
from pickapart.calibration.files import write_calibration
from pickapart.config.inspection import InspectSettings
from pickapart.geometry.coverage import cover
from pickapart.records.frame import Frame
from pickapart.records.picture import Picture
from pickapart.simulation.belt import Placement, catalogue, draw_scene, random_scene, write_models
from pickapart.simulation.microscope import micrograph
from support import inspecting
from support.calibrations import calibrated_rig
from support.programs import PICKAPART

SHAPES = {name: catalogue()[name] for name in ("nut", "key")}
SCENE = random_scene(SHAPES, seed=3, count=3)
FIELD = micrograph(5, "glass", count=4)
NUTS = [Placement(SHAPES["nut"], x, 100, x / 7) for x in (150, -100)]
FILM = [draw_scene(NUTS, (400, 200), travel_px=travel).pixels for travel in range(0, 450, 30)]


@pytest.fixture(scope="module")
def finder(tmp_path_factory):
    write_models(SHAPES, folder := tmp_path_factory.mktemp("models"))
    return Finder("parts", models=folder, gripper="8px", inspection={"tolerance": "2px"})


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_config_s_feed_gives_python_and_the_command_the_same_files(finder):
    Path("line.toml").write_text(
        f"[feeds.belt]\nsource = 'in'\nanalysis = 'parts'\nmodels = '{finder.settings.models}'\n"
        "inspection.tolerance = '2px'\nmatching = {face_up_only = true, min_coverage = 0.3}\n"
    )
    Path("in").mkdir()
    cv2.imwrite("in/a.png", SCENE.pixels)
    Path("in/b.png").write_bytes(b"no picture")
    line = "parts in --config line.toml --track --csv a.csv --coco a.json --overlays seen"
    assert subprocess.run([PICKAPART, *line.split()], capture_output=True).returncode == 1
    found = Finder.from_config("line.toml").find_all("in", track=True)
    found.save(coco="b.json", jsonl="b.jsonl")
    assert Path("a.json").read_bytes() == Path("b.json").read_bytes()
    assert [json.loads(line)["status"] for line in Path("b.jsonl").read_text().splitlines()] == ["ok", "failed"]
    rows = list(csv.DictReader(io.StringIO(Path("a.csv").read_text("utf-8-sig"))))
    assert [list(row) for row in rows] == [list(row) for row in found.rows()]
    assert [float(row["x_px"]) for row in rows[:-1]] == pytest.approx([row["x_px"] for row in found[0].rows()])
    shown, saved = (
        np.array(Image.open(each)) for each in (io.BytesIO(found[0]._repr_png_()), "seen/a.png.overlay.png")
    )
    np.testing.assert_array_equal(shown, saved)
    changed = Finder.from_config("line.toml", "belt", matching={"min_coverage": 0.6}, inspection=None).settings
    assert (changed.matching.face_up_only, changed.matching.min_coverage, changed.inspection.is_on) == (
        True,
        0.6,
        False,
    )


def test_an_array_gives_what_its_file_does_however_it_lies_in_memory(finder):
    cv2.imwrite("a.png", SCENE.pixels)
    frozen = np.asfortranarray(SCENE.pixels)
    frozen.flags.writeable = False
    found = finder.find_all(["a.png", SCENE.pixels, frozen, np.dstack([SCENE.pixels] * 3)])
    assert [each.parts for each in found] == [finder.find(Path("a.png")).parts] * 4
    assert all(part.pick.fits is not None and part.inspection for part in found[0].parts) and len(found[0].parts) == 3


def test_a_pillow_image_and_a_tensor_are_taken_as_they_show(finder):
    class Tensor:
        shape = SCENE.pixels.shape

        def __array__(self, dtype=None, copy=None):
            return SCENE.pixels

        def __iter__(self):
            return iter(SCENE.pixels)

    indexed, turned = Image.fromarray(~SCENE.pixels), Image.fromarray(np.rot90(SCENE.pixels))
    indexed.putpalette(np.arange(255, -1, -1).repeat(3).tolist())
    turned.getexif()[ExifTags.Base.Orientation] = 6
    for source in Tensor(), indexed, turned:
        np.testing.assert_array_equal(finder.find(source).pixels, SCENE.pixels)
    with pytest.raises(FrameError, match="not BytesIO"):
        finder.find(io.BytesIO(b"an open\nfile"))


def test_a_tilde_is_the_home_folder(finder, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(home := tmp_path / "home"))
    home.mkdir()
    cv2.imwrite(home / "a.png", SCENE.pixels)
    found = finder.find("~/a.png")
    found.save(csv="~/a.csv"), found.save_overlay("~/b.png")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a.csv", "a.png", "b.png", "home"]


def test_masks_and_outlines_lie_on_the_drawn_parts_with_their_holes(finder):
    found = finder.find(SCENE.pixels)
    for index, part in enumerate(found.parts):
        truth = min(SCENE.parts, key=lambda each: np.hypot(each.x - part.x, each.y - part.y))
        cover(truth.rings, SCENE.pixels.shape).paint(drawn := np.zeros(SCENE.pixels.shape), 1)
        assert (found.mask(index) & (drawn > 0.5)).sum() > 0.95 * (found.masks()[index] | (drawn > 0.5)).sum()
        assert len(found.outlines[index]) == len(truth.rings) > 1
    assert finder.find(np.full((50, 60), 200, np.uint8)).masks().shape == (0, 50, 60)


def test_a_drawing_takes_its_size_from_a_pixel_size_or_a_calibration():
    corners, document = np.array([(0, 0), (60, 0), (60, 10), (20, 10), (20, 30), (0, 30)]), ezdxf.new(units=4)
    document.modelspace().add_lwpolyline(corners.tolist(), close=True)
    Path("models").mkdir()
    document.saveas("models/bracket.dxf")
    with pytest.raises(UsageError, match="needs a calibration or a pixel size"):
        Finder("parts", models="models")
    cover([corners * (2, -2) + (100, 150)], (240, 320)).paint(pixels := np.full((240, 320), 220.0), 30)
    (part,) = Finder("parts", models="models", pixel_size="0.5mm").find(cv2.blur(pixels, (3, 3))).parts
    assert (part.x, part.y, part.scale) == pytest.approx((144, 128, 1), rel=0.01)
    rig, calibration = calibrated_rig()
    write_calibration(Path("camera.json"), calibration)
    finder = Finder("parts", models="models", calibration="camera.json")
    photograph = rig.photograph([[np.linspace(corners, np.roll(corners, -1, 0), 20, False, axis=1).reshape(-1, 2)]])
    found = finder.find(photograph)
    assert (found.parts[0].x_mm, found.rows()[0]["y_mm"]) == pytest.approx((22, 11), abs=0.2)
    assert 0 < found.parts[0].pick.x_mm < 20
    assert (found.mask(0) != (photograph < photograph.mean() / 2 + photograph.min() / 2)).sum() < 0.1 * found.mask(
        0
    ).sum()


def test_a_flaw_is_found_with_the_tolerance_as_a_record():
    Path("models").mkdir()
    Path("models/plate.png").write_bytes(inspecting.MODELS["plate.png"])
    finder = Finder("parts", models="models", inspection=InspectSettings(tolerance="2px"))
    scenes = (inspecting.scene_of(each).pixels for each in (inspecting.PLATE, inspecting.FLAWED["missing"][0]))
    assert [found.parts[0].inspection.verdict for found in finder.find_all(scenes)] == ["good", "bad"]


def test_parts_are_counted_once_in_a_video_a_stack_and_a_camera_s_one_buffer(finder):
    video = cv2.VideoWriter("belt.avi", cv2.VideoWriter.fourcc(*"MJPG"), 20, (400, 200), isColor=False)
    for pixels in FILM:
        video.write(pixels)
    video.release()
    buffer = FILM[0].copy()
    camera = (np.copyto(buffer, pixels) or buffer for pixels in FILM)
    for sources in "belt.avi", np.stack(FILM), camera:
        found = finder.find_all(sources, track=True)
        assert found.counts == {"nut": 2} and {part.track_id for each in found for part in each.parts} == {1, 2}
        assert all(cv2.absdiff(found[page].pixels, FILM[page]).mean() < 4 for page in (9, 9, 12, 2))


def test_each_tracked_part_gets_one_verdict_even_if_the_film_ends_before_it_is_sure(finder):
    found = finder.find_all(FILM, track=True)
    assert found.verdicts == {1: "good", 2: "good"} and sum(len(each.verdicts) for each in found) == 2
    assert list(finder.find_all(FILM[:1], track=True).verdicts) == [1]
    assert "good" in {row["verdict"] for row in found.rows()}


def test_a_stream_asks_for_no_frame_early_and_each_call_counts_afresh(finder):
    asked = []
    for _ in range(2):
        stream = finder.stream((asked.append(0) or each for each in FILM), track=True)
        seen = [(len(asked), found.counts) for found in stream]
        assert [count for count, _ in seen] == list(range(1, len(FILM) + 1)) and seen[-1][1] == {"nut": 2}
        asked.clear()
    timed = Finder(finder.settings, rate=4).find_all(FILM[:2])
    assert (timed[1].captured_at - timed[0].captured_at).total_seconds() == 0.25 and timed.counts is None


def test_a_picture_brings_its_own_time_and_count(finder):
    frame = Frame(source="camera", captured_at=datetime.fromisoformat("2027-01-01T12:00+02:00"), encoder=7)
    found = finder.find(Picture(frame, FILM[0]))
    assert (found.rows()[0]["captured_at_utc"].hour, found.captured_at.tzinfo, found.encoder) == (10, UTC, 7)
    with pytest.raises(UsageError, match="is a datetime"):
        finder.find(Picture(Frame(source="camera", captured_at=0.5), FILM[0]))


def test_fibers_have_micrometres_masks_and_a_row_each():
    finder = Finder("fibers", pixel_size="200 nm")
    tifffile.imwrite("stack.tif", np.stack([FIELD.pixels] * 2), photometric="minisblack")
    found, pages = finder.find(FIELD.pixels), finder.find_all("stack.tif")
    assert [each.fibers for each in pages] == [found.fibers] * 2 and len(found.rows()) == 4
    for fiber, mask, row in zip(found.fibers, found.masks(), found.rows(), strict=True):
        assert row["length_um"] == pytest.approx(0.2 * fiber.length_px, rel=1e-3)
        assert mask.sum() == pytest.approx(fiber.length_px * fiber.diameter_px, rel=0.1)
    for many in "stack.tif", ".", [FIELD.pixels]:
        with pytest.raises(UsageError, match="use `find_all`"):
            finder.find(many)
    assert (pickle.loads(pickle.dumps(pages))[1].pixels == FIELD.pixels).all()
    with pytest.raises(UsageError, match="only parts"):
        finder.stream("stack.tif", track=True)


def test_a_bad_frame_costs_no_other_and_never_passes_for_an_empty_one(finder, caplog):
    found = finder.find_all([None, np.zeros(5), SCENE.pixels, "gone.png", np.zeros((0, 4))])
    assert [each.status for each in found] == ["failed", "failed", "ok", "failed", "failed"]
    assert len(found.failed) == len(caplog.records) == 4 and "not NoneType" in found[0].error
    for ask in found[0].masks, found[0].overlay, lambda: finder.find(None):
        with pytest.raises(FrameError, match="numpy array"):
            ask()


def test_no_overlay_is_drawn_on_another_picture_or_saved_over_its_own(finder):
    cv2.imwrite("a.png", SCENE.pixels)
    found = finder.find_all("a.png")
    for save in lambda: found[0].save_overlay("a.png"), lambda: found.save(csv="a.png"), found.save:
        with pytest.raises(UsageError):
            save()
    cv2.imwrite("a.png", SCENE.pixels[::-1])
    with pytest.raises(FrameError, match="has changed"):
        found[0].overlay()
    assert len(found[0].masks()) == 3


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"pixelsize": "1mm"}, "pixel_size"),
        ({"tolerance": "2px"}, "belongs in .inspection"),
        ({"pixel_size": 0.2}, "needs its unit"),
        ({"matching": {"min_coverage": 2}}, "from 0 to 1"),
        ({"region": np.array([0, 0, 0, 5])}, "region must be"),
        ({"mask": np.ones((4, 4))}, "mask: .* the path of a file"),
        ({"publish": {"tcp": 2000}}, "a setting of the service"),
        ({"models": None}, "needs `models`"),
        ({"models": "gone"}, "cannot read the models"),
    ],
)
def test_a_bad_setting_is_named(finder, settings, words):
    with pytest.raises(UsageError, match=words):
        Finder(finder.settings, **settings)


def test_a_found_has_the_fields_of_its_result_and_no_others(finder):
    found = finder.find(SCENE.pixels)
    assert {name: getattr(found, name) for name in found.result.__struct_fields__} == msgspec.structs.asdict(
        found.result
    )
    assert "parts" in dir(found) and not hasattr(found, "part") and "×" in repr(found)
