"""The real worker and producer around a stand-in analysis and camera, which can crash, hang or wait on cue.

python stand_in.py worker STAGES URL FOLDER
python stand_in.py camera CONFIG FEED
python stand_in.py files CONFIG FEED
"""

import ctypes
import enum
import itertools
import math
import os
import signal
import sys
import threading
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from pickapart.analysis.analyser import Analyser
from pickapart.broker import messages
from pickapart.broker.connection import BULKY_BYTES, connect
from pickapart.capture.producer import produce
from pickapart.capture.sender import Pace
from pickapart.capture.source import FileSource, LiveSource, SourceFile
from pickapart.config.file import load_config
from pickapart.records.errors import FrameError
from pickapart.records.fibers import Fiber
from pickapart.records.frame import Frame
from pickapart.records.outlines import Outlines
from pickapart.records.picture import Picture
from pickapart.service.process import start_log, stop_on_signal
from pickapart.stages import tray, worker

Cue = enum.IntEnum("Cue", "NONE CRASH HANG HANG_WITH_GIL RAISE REFUSE WAIT NOT_A_NUMBER", start=0)


def pixels_of(number, cue=Cue.NONE, side=8):
    """A frame whose result has one fiber, `number` pixels long."""
    pixels = np.zeros((side, side), np.uint8)
    pixels[0, :5] = cue, *number.to_bytes(4)
    return pixels


def picture_of(number, cue=Cue.NONE, side=8):
    return Picture(Frame(source="camera", captured_at=datetime.now(UTC)), pixels_of(number, cue, side))


class StandIn(Analyser):
    """Each try of a frame with a cue leaves a file `try-PID-…` in the folder. WAIT lasts until `go` is there."""

    def __init__(self, folder):
        self._folder, self.made_by = folder, None
        self.steps = SimpleNamespace(stage="fibers", warm=lambda _: None, segment=self._segment, find=self._find)

    def _segment(self, picture):
        """Every other frame's are bulky, and so go through Redis in another way."""
        none, points = np.zeros(0, np.float32), np.zeros(BULKY_BYTES * int(picture.pixels[0, 4] % 2), np.uint8)
        return Outlines(
            region=(0, 0, 8, 8), points=points, normals=none, contrast=none, starts=none, closed=none, noise=0
        )

    def _find(self, frame, outlines, pixels):
        cue, number = Cue(pixels()[0, 0]), int.from_bytes(pixels()[0, 1:5].tobytes())
        if cue:
            (self._folder / f"try-{os.getpid()}-{time.time_ns()}").touch()
            self._obey(cue)
        length = math.nan if cue == Cue.NOT_A_NUMBER else number
        sizes = {"length_px": length, "diameter_px": 1, "orientation_deg": 0, "ends_in_field": 2}
        return {"fibers": [Fiber(centerline=[(0, 0), (1, 1)], confidence=0.9, **sizes)]}

    def _obey(self, cue):
        match cue:
            case Cue.CRASH:
                os.kill(os.getpid(), signal.SIGKILL)
            case Cue.HANG:
                threading.Event().wait()
            case Cue.HANG_WITH_GIL:
                ctypes.PyDLL(None).sleep(3600)
            case Cue.RAISE:
                raise ZeroDivisionError("on cue")
            case Cue.REFUSE:
                raise FrameError("refused on cue")
            case Cue.WAIT:
                while not (self._folder / "go").exists():
                    time.sleep(0.02)


class Camera(LiveSource):
    def __init__(self, rate):
        self._pace, self.count = Pace(rate), 0

    def frames(self, stop):
        for number in itertools.count():
            self._pace.wait(stop)
            self.count += 1
            yield picture_of(number)


class FragileFiles(FileSource):
    """Three files of two pages each. The fourth page of all crashes its decoder."""

    def files(self, stop, once):
        return (SourceFile(str(n), f"{n}.tif", lambda n=n: map(self._decode, (2 * n, 2 * n + 1))) for n in range(3))

    def _decode(self, number):
        if number == 3:
            os.kill(os.getpid(), signal.SIGKILL)
        return picture_of(number)


def clock_set_back(hours):
    """In place of `datetime`."""
    return type("Earlier", (datetime,), {"now": staticmethod(lambda zone: datetime.now(zone) - timedelta(hours=hours))})


def _work(stages, url, folder):
    for module, name in (worker, "STALL_S"), (tray, "TURN_S"), (tray, "LIVE_S"):
        setattr(module, name, float(os.environ.get(name, getattr(module, name))))
    worker.Worker(connect(url), *stages.split(), make=lambda _: StandIn(Path(folder))).work(stop_on_signal())


def _capture(path, name):
    if hours := int(os.environ.get("HOURS_BACK", 0)):
        messages.datetime = clock_set_back(hours)
    config = load_config(Path(path))
    camera = Camera(config.feeds[name].rate)
    produce(connect(config.redis), name, config.feeds[name], camera, config.folder_of(name), stop_on_signal(), False)


def _read(path, name):
    config = load_config(Path(path))
    feed, folder = config.feeds[name], config.folder_of(name)
    produce(connect(config.redis), name, feed, FragileFiles(), folder, stop_on_signal(), once=True)


if __name__ == "__main__":
    start_log()
    {"worker": _work, "camera": _capture, "files": _read}[sys.argv[1]](*sys.argv[2:])
