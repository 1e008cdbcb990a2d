import os
import sys

import cv2
import msgspec
import numpy as np
import pytest

from pickapart.images.files import MAX_FILE_BYTES, list_pictures, read_pictures
from pickapart.records.errors import FrameError

PNG = cv2.imencode(".png", np.zeros((8, 8), np.uint8))[1].tobytes()


def test_overlays_hidden_files_and_thumbnail_folders_are_not_listed(tmp_path):
    litter = "s/a.png.overlay.png", "._b.TIF", ".Trash/c.png", "@eaDir/d.jpg", "notes.txt", "data/feeds/sem/kept/1.tif"
    for name in ("b.TIF", "s/a.png", *litter):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert list_pictures(tmp_path) == [tmp_path / "b.TIF", tmp_path / "s/a.png"]


def test_the_extensions_of_windows_and_of_microscopes_are_listed(tmp_path):
    for path in (paths := [tmp_path / name for name in ("a.btf", "a.jfif", "a.stk")]):
        path.touch()
    assert list_pictures(tmp_path) == paths


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_utf8_can_be_stored(tmp_path):
    path = tmp_path / os.fsdecode(b"5\xb5m.png")
    path.write_bytes(PNG)
    assert b"5\\\\xb5m.png" in msgspec.json.encode(next(read_pictures(path)).frame)


@pytest.mark.parametrize(("head", "cause"), [(b"video", "not a PNG"), (PNG, "the limit is 2 GB")])
def test_a_huge_file_is_refused_unread(tmp_path, head, cause):
    (tmp_path / "huge.png").write_bytes(head)
    os.truncate(tmp_path / "huge.png", 2 * MAX_FILE_BYTES)
    with pytest.raises(FrameError, match=f"huge.png: .*{cause}"):
        next(read_pictures(tmp_path / "huge.png"))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(FrameError, match=r"gone\.png: No such file"):
        next(read_pictures(tmp_path / "gone.png"))


def test_a_folder_that_cannot_be_read_is_not_missed_silently(tmp_path):
    assert list_pictures(tmp_path / "unmounted") == [tmp_path / "unmounted"]
