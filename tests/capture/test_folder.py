import contextlib
import io
import threading
import time

import cv2
import numpy as np
import pytest
import tifffile

from pickapart.capture.folder import FolderSource
from pickapart.config.feed import Feed
from pickapart.config.folder import FolderSettings
from pickapart.records.errors import FrameError, UsageError

PIXELS = np.random.default_rng(0).integers(1, 256, (120, 160), np.uint8)
QUICK = FolderSettings(settle_s=0.05, unfinished_s=30, sidecar_s=30)
PAUSE_S = 0.5  # several polls, and far longer than settling takes


def encoded(suffix):
    return cv2.imencode(suffix, PIXELS)[1].tobytes()


def tiff_of(pages):
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as tiff:
        for _ in range(pages):
            tiff.write(PIXELS, metadata=None)
    return file.getvalue()


class Reader:
    """Takes files as the producer does: each key once, and again after "not now"."""

    def __init__(self, folder, analysis="parts", settings=QUICK):
        self.source = FolderSource(Feed(source=str(folder), analysis=analysis, folder=settings))
        self.stop, self.taken, self.done = threading.Event(), [], set()

    def run(self, once=False):
        for file in self.source.files(self.stop, once):
            if file.key in self.done:
                continue
            try:
                self.taken.extend(file.read())
            except FrameError as error:
                self.taken.append(error)
            except OSError:
                continue
            self.done.add(file.key)
        return self.taken

    def wait_for(self, count):
        deadline = time.monotonic() + 20
        while len(self.taken) < count and time.monotonic() < deadline:
            time.sleep(0.02)
        return self.taken


@contextlib.contextmanager
def watching(*arguments):
    reader = Reader(*arguments)
    thread = threading.Thread(target=reader.run)
    thread.start()
    try:
        yield reader
    finally:
        reader.stop.set()
        thread.join()


def test_once_gives_what_is_there_in_natural_order_and_ends(tmp_path):
    (tmp_path / "sample").mkdir()
    for name in ("f10.png", "f2.png", "sample/f1.png", ".hidden.png"):
        (tmp_path / name).write_bytes(encoded(".png"))
    sources = [picture.frame.source for picture in Reader(tmp_path, "fibers").run(once=True)]
    assert sources == [str(tmp_path / name) for name in ("f2.png", "f10.png", "sample/f1.png")]


def test_a_file_that_stays_damaged_fails_after_its_whole_pages(tmp_path):
    (tmp_path / "a.png").write_bytes(encoded(".png")[:500])
    (tmp_path / "b.tif").write_bytes(tiff_of(2)[:-500])
    patience = FolderSettings(settle_s=0.05, unfinished_s=0.2)
    kinds = [type(item).__name__ for item in Reader(tmp_path, "parts", patience).run(once=True)]
    assert kinds == ["FrameError", "Picture", "FrameError"]


def test_files_written_slowly_are_each_taken_once_and_whole(tmp_path):
    files = {"cut.jpg": encoded(".jpg"), "cut.png": encoded(".png"), "pages.tif": tiff_of(3), "sized.tif": tiff_of(1)}
    with watching(tmp_path) as reader:
        (tmp_path / "new").mkdir()
        for name, data in files.items():
            half = data[: len(data) // 2]
            (tmp_path / "new" / name).write_bytes(half.ljust(len(data), b"\0") if name == "sized.tif" else half)
        time.sleep(PAUSE_S)
        assert reader.taken == []
        assert " and 3 more may be unfinished" in reader.source.held
        for name, data in files.items():
            (tmp_path / "new" / name).write_bytes(data)
        reader.wait_for(6)
        time.sleep(PAUSE_S)
    assert (len(reader.taken), reader.source.held) == (6, None)
    assert all(abs(picture.pixels.astype(int) - PIXELS).mean() < 3 for picture in reader.taken)


def test_a_micrograph_waits_for_its_late_sidecar(tmp_path):
    with watching(tmp_path, "fibers") as reader:
        (tmp_path / "field.bmp").write_bytes(encoded(".bmp"))
        time.sleep(PAUSE_S)
        (tmp_path / "field.txt").write_text("[SemImageFile]\nPixelSize=2")
        time.sleep(PAUSE_S)
        (tmp_path / "field.txt").write_text("[SemImageFile]\nPixelSize=250\n")
        assert [picture.frame.pixel_size_um for picture in reader.wait_for(1)] == [0.25]


def test_a_micrograph_whose_sidecar_never_comes_is_taken_without_a_scale(tmp_path):
    with watching(tmp_path, "fibers", FolderSettings(settle_s=0.05, sidecar_s=0.2)) as reader:
        (tmp_path / "field.png").write_bytes(encoded(".png"))
        assert [picture.frame.pixel_size_um for picture in reader.wait_for(1)] == [None]


def test_a_share_that_goes_away_is_reported_and_read_when_it_returns(tmp_path):
    share = tmp_path / "share"
    share.mkdir()
    (share / "a.png").write_bytes(encoded(".png"))
    with watching(share) as reader:
        reader.wait_for(1)
        share.rename(tmp_path / "away")
        time.sleep(PAUSE_S)
        assert "cannot read" in reader.source.problem
        (tmp_path / "away" / "b.png").write_bytes(encoded(".png"))
        (tmp_path / "away").rename(share)
        assert [picture.frame.source[-5:] for picture in reader.wait_for(2)] == ["a.png", "b.png"]
    assert (reader.source.problem, reader.source.reconnects) == (None, 1)


def test_a_file_that_changes_after_it_was_offered_is_not_read_under_its_old_key(tmp_path):
    (tmp_path / "a.png").write_bytes(encoded(".png"))
    offers = Reader(tmp_path).source.files(threading.Event(), once=True)
    stale = next(offers)
    (tmp_path / "a.png").write_bytes(encoded(".bmp"))
    with pytest.raises(OSError, match="still being written"):
        stale.read()
    assert next(offers).key != stale.key


def test_once_fails_on_a_folder_that_cannot_be_read(tmp_path):
    with pytest.raises(UsageError, match=r"cannot read .*unmounted"):
        Reader(tmp_path / "unmounted").run(once=True)


def test_a_source_that_holds_the_whole_site_gives_no_kept_frame_model_or_mask(tmp_path):
    frames = ["kept/a.png", "scene.png"]
    for name in (*frames, "data/feeds/belt/kept/1-belt.png", "models/key.png", "mask.png"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(encoded(".png"))
    own = {"models": tmp_path / "models", "mask": tmp_path / "mask.png"}
    source = FolderSource(Feed(source=str(tmp_path), analysis="parts", folder=QUICK, **own))
    assert sorted(file.key.split()[0] for file in source.files(threading.Event(), once=True)) == frames


def test_every_page_keeps_its_colour_once_that_is_asked_for(tmp_path):
    rgb = np.dstack([PIXELS, ~PIXELS, PIXELS])
    tifffile.imwrite(tmp_path / "a.tif", np.stack([rgb, rgb]), photometric="rgb")
    (tmp_path / "b.png").write_bytes(encoded(".png"))
    assert [picture.pixels.ndim for picture in Reader(tmp_path).run(once=True)] == [2, 2, 2]
    reader = Reader(tmp_path)
    reader.source.colour = True
    for picture, pixels in zip(reader.run(once=True), (rgb, rgb, PIXELS), strict=True):
        np.testing.assert_array_equal(picture.pixels, pixels)
