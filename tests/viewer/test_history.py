import base64
from contextlib import closing
from datetime import UTC, datetime

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pickapart.config.feed import Feed
from pickapart.recording.blocks import pack_oldest
from pickapart.recording.browsing import browse
from pickapart.recording.schema import open_for_writing
from pickapart.recording.store import Store
from pickapart.records.result import Result
from pickapart.viewer.history import SourceFolder
from support.viewing import Line, fiber, noise


@given(st.sets(st.tuples(st.sampled_from("abc"), st.integers(0, 7))), st.integers(0, 5))
def test_browsing_meets_every_result_once_across_runs_gaps_and_blocks(tmp_path_factory, places, blocks):
    folder, places = tmp_path_factory.mktemp("store"), sorted(places)
    usual = {"source": "a.png", "status": "ok", "captured_at": datetime.now(UTC)}
    with closing(Store(folder)) as store, closing(open_for_writing(folder)) as database:
        store.add([(f"{run}#{number}", Result(run=run, sequence=number, **usual)) for run, number in places])
        for _ in range(blocks):
            pack_oldest(database)
    assert [(each.run, each.sequence) for _, each in browse(folder)] == places[::-1]
    assert [(each.run, each.sequence) for _, each in browse(folder, ("", 0), 1)] == places


def test_the_last_picture_is_found_behind_files_that_failed(tmp_path):
    with Line(tmp_path) as line:
        line.record_file("good.png", noise(), fibers=[])
        line.record(None, status="failed", error="cut")
        line.latest = None
        view = line.json("/latest?feed=lab")
    assert view["result"]["sequence"] == 0 and base64.b64decode(view["preview"]).startswith(b"\xff\xd8")


@pytest.mark.parametrize("change", ["changed", "no longer in the folder"])
def test_finds_are_never_drawn_over_another_picture_than_their_own(tmp_path, change):
    with Line(tmp_path) as line:
        line.record_file("a.png", noise(), fibers=[fiber()], region=(0, 0, 320, 240))
        cv2.imwrite(line.inbox / "a.png", noise(1)) if change == "changed" else (line.inbox / "a.png").unlink()
        view = line.json("/before?feed=lab")
        assert change in view["why_no_picture"] and (view["preview"], view["width"]) == (None, 320)
        assert line.get(f"/frames/{view['id']}/original").status == 404


def test_a_stored_file_of_a_feed_with_a_profile_is_shown_and_offered_in_colour(tmp_path):
    with Line(tmp_path) as line:
        line.record_file("a.png", pixels := noise(shape=(24, 32, 3)), fibers=[])
        feed = Feed(source=str(line.inbox), analysis="fibers", profile=tmp_path / "blue.profile")
        shown = SourceFolder(feed, line.config.folder_of("lab")).newest()
    np.testing.assert_array_equal(shown.pixels, pixels[..., ::-1])


def test_a_file_outside_the_feeds_folder_is_not_shown(tmp_path):
    with Line(tmp_path) as line:
        line.record_file("../private.png", noise(), fibers=[])
        assert line.json("/before?feed=lab")["preview"] is None


def test_a_camera_has_no_files_to_step_through_and_a_bad_place_is_refused(tmp_path):
    with Line(tmp_path, "camera:0") as line:
        assert line.get("/before?feed=lab").status == 404
    with Line(tmp_path) as line:
        assert [line.get(f"/after?feed=lab&run=r&sequence={n}").status for n in ("x", "9" * 30, 1)] == [400, 400, 204]


def test_a_deep_picture_with_dead_columns_is_shown_with_its_contrast(tmp_path):
    pixels = np.tile(np.linspace(30_000, 31_000, 320).astype(np.uint16), (240, 1))
    pixels[:, :3], pixels[9, 9] = 0, 65_535
    with Line(tmp_path) as line:
        line.record(pixels, fibers=[])
        shown = cv2.imdecode(np.frombuffer(base64.b64decode(line.json("/latest?feed=lab")["preview"]), np.uint8), 0)
    assert int(shown[100, -1]) - int(shown[100, 16]) > 128


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_colour_frame_is_shown_in_its_colours_live_and_kept(tmp_path, dtype):
    pixels = np.zeros((200, 1500, 3), dtype)
    pixels[:, :700, 0] = pixels[:, 800:, 2] = np.iinfo(dtype).max // 16 + 200
    with Line(tmp_path) as line:
        line.record(pixels, fibers=[fiber(0.1)])
        view, kept = line.json("/latest?feed=lab"), line.kept()["frames"][0]["id"]
        paths = f"{view['id']}/picture.png", f"{kept}/picture.png", f"{kept}/thumbnail.jpg"
        files = [base64.b64decode(view["preview"]), *(line.get(f"/frames/{path}").body for path in paths)]
    assert (view["width"], view["height"]) == (1500, 200)
    for file in files:
        shown = cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_COLOR_RGB)
        assert (shown[9, [9, -9]] > 128).tolist() == [[True, False, False], [False, False, True]]
