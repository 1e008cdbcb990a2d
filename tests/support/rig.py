"""The service in pieces, around a real server: a feed `files` on a folder, and a live feed `camera`."""

import contextlib
import os
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2

from pickapart.broker.connection import connect
from pickapart.broker.lockers import shared_memory
from pickapart.broker.overview import read_overview
from pickapart.capture.adapters import open_source
from pickapart.capture.live import LiveSender
from pickapart.capture.producer import produce
from pickapart.config.file import load_config
from pickapart.recording.metrics import Metrics
from pickapart.recording.recorder import Recorder
from pickapart.recording.store import read_results, read_totals
from pickapart.stages.worker import Worker
from support import stand_in
from support.links import Link
from support.programs import PICKAPART
from support.service import Process, RedisServer, wait_until

STAGES = "segmentation", "fibers"


class Rig(contextlib.ExitStack):
    """`start_*` starts a process, and the other verbs a thread, which is quicker. All end with the `with` block."""

    def __init__(self, folder, *server_settings):
        super().__init__()
        self.folder, self.path = folder, folder / "service.toml"
        (folder / "in").mkdir()
        self.redis = self.enter_context(RedisServer(*server_settings))
        self.client = self.redis.client
        self.metrics = Metrics(self.overview)
        self._threads = self.enter_context(ThreadPoolExecutor(32))
        self.use_server(self.redis.url)

    def use_server(self, url):
        self.url, self.server = url, connect(url)
        self.callback(self.server.close)
        self.configure()

    def share_memory(self):
        """A private folder with shared memory, as an embedded server has. Links in it stand for that one's socket."""
        folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.enter_context(shared_memory(folder))
        self.use_server(self.enter_context(Link(self.redis.port, path=folder / "rig")).url)
        return folder

    def configure(self, files="", camera=""):
        """Each argument is more lines for that feed's table."""
        self.path.write_text(
            f'redis = "{self.url}"\nport = 0\n'
            f'[feeds.files]\nsource = "in"\nanalysis = "fibers"\n{files}\n'
            "folder = {sidecar_s = 0, settle_s = 0, unfinished_s = 0}\n"
            f'[feeds.camera]\nsource = "push"\nanalysis = "fibers"\n{camera}\n'
        )
        self.reload()

    def reload(self):
        self.config = load_config(self.path)

    def add_files(self, numbers, cue=stand_in.Cue.NONE, side=8):
        for number in numbers:
            path = self.folder / "in" / f"{number:06d}.png"
            draft = path.with_name(f".{path.name}")  # which a running producer passes over
            cv2.imwrite(str(draft), stand_in.pixels_of(number, cue, side))
            os.utime(draft, (1e9, 1e9))  # long settled
            draft.replace(path)

    def start(self, *arguments, env=None):
        return self.enter_context(Process(PICKAPART, *arguments, env=env))

    def start_stand_in(self, *arguments, env=None):
        return self.enter_context(Process(sys.executable, "-P", stand_in.__file__, *arguments, env=env))

    def start_worker(self, stage, env=None):
        return self.start_stand_in("worker", stage, self.url, self.folder, env=env)

    def in_thread(self, loop):
        """The future of `loop(stop)`, with `.stop()`, which gives its result."""
        stop = threading.Event()
        future = self._threads.submit(loop, stop)
        future.stop = lambda: stop.set() or future.result()
        self.callback(future.stop)
        return future

    def work(self, *stages):
        """Each is one worker's stage, or its stages with spaces between them."""
        for stage in stages or STAGES:
            self.in_thread(Worker(self.server, *stage.split(), make=lambda _: stand_in.StandIn(self.folder)).work)

    def record(self, name="files", observers=()):
        feed, folder = self.config.feeds[name], self.config.folder_of(name)
        return self.in_thread(Recorder(self.server, name, feed, folder, self.metrics, observers).record)

    def produce(self, once=True, folder=None, server=None):
        feed, folder = self.config.feeds["files"], folder or self.config.folder_of("files")
        server = server or self.server
        return self.in_thread(lambda stop: produce(server, "files", feed, open_source(feed), folder, stop, once))

    def camera(self):
        return LiveSender(self.server, "camera", self.config.feeds["camera"], self.config.folder_of("camera"))

    def overview(self):
        return read_overview(self.server, self.config.feeds)

    def status(self, name="files"):
        return self.overview().feeds[name]

    def count(self, name="files"):
        return sum(read_totals(self.config.folder_of(name)).frames.values())

    def results(self, name="files", count=0):
        """Once there are `count`."""
        wait_until(lambda: self.count(name) >= count, f"{count} results")
        return list(read_results(self.config.folder_of(name)))

    def tries(self):
        """The process id of each try of a frame with a cue."""
        return [int(path.name.split("-")[1]) for path in self.folder.glob("try-*")]

    def stored_keys(self):
        return {key.decode() for key in self.client.keys("*")}


def numbers_in(results):
    """What `stand_in.pixels_of` wrote into each frame, or the status of one that was not analysed."""
    return [round(result.fibers[0].length_px) if result.status == "ok" else result.status for result in results]
