import csv
import json
import subprocess
import sys

import cv2
import msgspec
import numpy as np
import pytest
import tifffile
from PIL import Image

from pickapart.fibers import find_fibers
from pickapart.matching import PartFinder
from pickapart.records.parts import Part
from pickapart.reports.overlays import object_colour
from pickapart.simulation.belt import catalogue, random_scene, score, write_models
from pickapart.simulation.microscope import micrograph
from support.programs import PICKAPART

SHAPES = catalogue(4)
SCENE = random_scene(SHAPES, seed=3, count=3)
FIELD = micrograph(5, "glass", count=4)


def pickapart(*arguments, cwd):
    return subprocess.run([PICKAPART, *map(str, arguments)], cwd=cwd, capture_output=True, text=True, check=False)


def results_in(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def save_as_people_do(pixels, folder):
    """The number of pictures saved, all of one image, among the litter of a real folder."""
    (folder / "Prüfung 2" / ".Trash").mkdir(parents=True)
    grey, sideways = Image.fromarray(pixels), Image.Exif()
    sideways[274] = 6
    grey.save(folder / "clean.png")
    grey.save(folder / "SHOUTED.BMP")
    grey.save(folder / "Prüfung 2" / "pièce [bold]1.tif", compression="tiff_lzw")
    grey.save(folder / "lossy.jpg", quality=97)
    grey.convert("RGBA").save(folder / "alpha.png")
    grey.rotate(90, expand=True).save(folder / "phone.png", exif=sideways)
    tifffile.imwrite(folder / "twelve-bits.tif", pixels.astype(np.uint16) * 16, tile=(64, 64))
    tifffile.imwrite(folder / "float.tif", pixels.astype(np.float32) / 255)
    tifffile.imwrite(folder / "white-is-zero.tif", 255 - pixels, photometric="miniswhite")
    for litter in ("Thumbs.db", "._clean.png", "notes.txt", "Prüfung 2/.Trash/old.png"):
        (folder / litter).write_bytes(b"\0\5\26\7")
    return 9


@pytest.fixture(scope="module")
def belt(tmp_path_factory):
    """A folder of scenes that has its models inside it, after one run with every output."""
    folder = tmp_path_factory.mktemp("belt")
    saved = save_as_people_do(SCENE.pixels, folder)
    write_models(SHAPES, folder / "models")
    outputs = "--jsonl", "out/all.jsonl", "--csv", "out/all.csv", "--overlays", "."
    run = pickapart("parts", ".", "--models", "models", *outputs, cwd=folder)
    assert run.returncode == 0, run.stderr
    assert len(results_in(folder / "out/all.jsonl")) == saved
    return folder, run


def test_every_way_of_saving_a_scene_gives_its_parts(belt):
    for result in results_in(belt[0] / "out/all.jsonl"):
        found = score(msgspec.convert(result["parts"], list[Part]), SCENE, tolerance_px=0.3)
        assert (found.recall, found.precision) == (1, 1), result["source"]


def test_the_table_and_the_csv_have_a_row_a_part(belt):
    folder, run = belt
    rows = list(csv.reader((folder / "out/all.csv").read_text("utf-8-sig").splitlines()))
    assert len(rows) == 1 + 9 * len(SCENE.parts)
    assert "Frames: 9." in run.stdout
    assert "[bold]" in run.stdout


def test_an_overlay_shows_each_part_in_its_own_colour(belt):
    overlay = np.asarray(Image.open(belt[0] / "clean.png.overlay.png"))
    assert overlay.shape[:2] == SCENE.pixels.shape
    assert all((overlay == object_colour(index)).all(axis=2).sum() > 200 for index in range(len(SCENE.parts)))


def test_one_thread_gives_the_same_results_and_overlays_are_not_taken_for_scenes(belt):
    run = pickapart("parts", ".", "clean.png", "--models", "models", "--jsonl", "-", "--jobs", 1, cwd=belt[0])
    again = [json.loads(line) | {"timings_ms": None} for line in run.stdout.splitlines()]
    assert again == [result | {"timings_ms": None} for result in results_in(belt[0] / "out/all.jsonl")]
    assert "Compiling" not in run.stderr


def test_python_finds_what_the_command_finds(belt):
    (result,) = (result for result in results_in(belt[0] / "out/all.jsonl") if result["source"] == "clean.png")
    found = PartFinder.from_folder(belt[0] / "models").find(SCENE.pixels)
    assert [(part.model, part.x, part.y) for part in found] == [(p["model"], p["x"], p["y"]) for p in result["parts"]]


def test_every_way_of_saving_a_micrograph_gives_its_fibers(tmp_path):
    saved = save_as_people_do(FIELD.pixels, tmp_path)
    run = pickapart("fibers", ".", "--pixel-size", "0,2 µm", "--jsonl", "out.jsonl", cwd=tmp_path)
    lengths_um = sorted(0.2 * fiber.length_px for fiber in find_fibers(FIELD.pixels))
    results = results_in(tmp_path / "out.jsonl")
    assert (run.returncode, len(results), len(lengths_um)) == (0, saved, len(FIELD.fibers))
    for result in results:
        assert sorted(f["length_um"] for f in result["fibers"]) == pytest.approx(lengths_um, rel=0.03), result["source"]


def test_unreadable_files_fail_by_name_and_the_rest_go_on(tmp_path):
    whole = cv2.imencode(".png", FIELD.pixels)[1].tobytes()
    for name, data in {"a-empty.png": b"", "b-half.png": whole[:9000], "c-text.tif": b"hello", "d.png": whole}.items():
        (tmp_path / name).write_bytes(data)
    tifffile.imwrite(tmp_path / "e-stack.tif", [FIELD.pixels] * 2, photometric="minisblack")
    run = pickapart("fibers", ".", "--jsonl", "out.jsonl", cwd=tmp_path)
    results = results_in(tmp_path / "out.jsonl")
    assert run.returncode == 1
    assert [(r["status"], r["page"]) for r in results] == [("failed", 0)] * 3 + [("ok", 0)] * 2 + [("ok", 1)]
    assert all(r["error"].startswith(r["source"]) and r["error"] in run.stderr for r in results[:3])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("parts scene.png --models nowhere", "nowhere"),
        ("parts scene.png --models blank", "nothing"),
        ("parts absent.png --models models", "absent.png"),
        ("fibers empty", "no picture in empty"),
        ("fibers scene.png --method price", "mst-som"),
        ("fibers scene.png --pixel-size 0.2", "unit"),
        ("fibers blank --csv scene.png", "scene.png"),
        ("fibers scene.png --jsonl scene.png/out.jsonl", "cannot write"),
    ],
)
def test_a_wrong_call_is_one_line_and_status_2(arguments, cause, tmp_path):
    write_models(SHAPES, tmp_path / "models")
    for folder in ("empty", "blank"):
        (tmp_path / folder).mkdir()
    cv2.imwrite(tmp_path / "blank/nothing.png", np.full((80, 80), 200, np.uint8))
    cv2.imwrite(tmp_path / "scene.png", SCENE.pixels)
    run = pickapart(*arguments.split(), cwd=tmp_path)
    (line,) = (line for line in run.stderr.splitlines() if not line.startswith("Compiling"))
    assert run.returncode == 2
    assert cause in line
    np.testing.assert_array_equal(cv2.imread(tmp_path / "scene.png", cv2.IMREAD_GRAYSCALE), SCENE.pixels)


def test_help_loads_no_heavy_library():
    program = "import sys, pickapart.cli.main; print(*{'numpy', 'numba', 'cv2', 'redis'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""


@pytest.mark.parametrize(
    "arguments", ["parts scene.png --config line.toml --jsonl line.toml", "export line.toml --csv scene.png"]
)
def test_results_overwrite_neither_the_config_nor_a_picture(arguments, tmp_path):
    write_models(SHAPES, tmp_path / "models")
    cv2.imwrite(tmp_path / "scene.png", SCENE.pixels)
    (tmp_path / "line.toml").write_text('[feeds.belt]\nsource = "."\nanalysis = "parts"\nmodels = "models"\n')
    target = tmp_path / arguments.split()[-1]
    before = target.read_bytes()
    run = pickapart(*arguments.split(), cwd=tmp_path)
    assert (run.returncode, target.read_bytes()) == (2, before)
    assert target.name in run.stderr
