"""The service's speed, with 576×720 frames from memory and 14 models. Needs Linux, and a machine at rest.

python benchmarks/service.py [throughput] [cost] [latency] [scaling] [recovery]

Each piece is its own process around a real server, forked from this one so that it starts warm.
"""

import contextlib
import functools
import gc
import itertools
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from threading import Event
from typing import Any

import cv2
import msgspec
import numpy as np
import redis
from msgspec.structs import replace
from rq import Queue, Retry, SimpleWorker

from pickapart.analysis.analyser import Analyser, Segmented
from pickapart.broker import keys
from pickapart.broker.connection import connect
from pickapart.broker.lockers import LINK
from pickapart.broker.messages import Delivery, Serializer
from pickapart.broker.overview import read_overview
from pickapart.capture.producer import produce
from pickapart.capture.source import FileSource, LiveSource, SourceFile
from pickapart.config.feed import Feed
from pickapart.recording.metrics import Metrics
from pickapart.recording.recorder import Recorder
from pickapart.records.frame import Frame
from pickapart.records.picture import Picture
from pickapart.records.result import Result
from pickapart.records.wire import pack, unpack
from pickapart.service.server import embedded_server
from pickapart.simulation.belt import FRONT_LIT, Mix, catalogue, draw_scene, random_scene, write_models
from pickapart.simulation.belt.heaps import scatter
from pickapart.simulation.microscope import micrograph
from pickapart.stages.worker import Worker

SIZE = 720, 576
SCENES = 40
LOOP_FRAMES = 60
SECONDS = 3.0
CAMERA_RATES = 30, 200, 400, 600, 800, 900
POOLS = "segmentation matching", "segmentation matching"
"""The stages of each worker that `pickapart run` starts on two cores."""
APART = "segmentation", "matching", "matching"
"""A pool for each stage."""
MAX_FRAMES = 100_000
FORK = multiprocessing.get_context("fork")


def belt_scenes() -> list[np.ndarray]:
    """Of a belt whose three parts come round again and again."""
    laid = scatter(catalogue(), np.random.default_rng(0), 3, SIZE, Mix())
    laid += [part._replace(x=part.x - SIZE[0]) for part in laid]
    travels = np.linspace(0, SIZE[0], LOOP_FRAMES, endpoint=False)
    return [draw_scene(laid, SIZE, travel_px=travel).pixels for travel in travels]


def pictures(scenes: list[np.ndarray]) -> Iterator[Picture]:
    for page, pixels in itertools.cycle(enumerate(scenes)):
        yield Picture(Frame(source="memory", page=page, captured_at=datetime.now(UTC)), pixels)


class Recording(FileSource):
    """Frames that wait, so that the pools set the pace."""

    def __init__(self, scenes: list[np.ndarray], count: int = MAX_FRAMES) -> None:
        self._read = lambda: itertools.islice(pictures(scenes), count)

    def files(self, stop: Event, once: bool) -> Iterator[SourceFile]:
        yield SourceFile("memory", "memory", self._read)


class Camera(LiveSource):
    """It exposes on time, so a frame that the producer takes late is that much older."""

    def __init__(self, scenes: list[np.ndarray], rate: float) -> None:
        self._scenes, self._rate = scenes, rate

    def frames(self, stop: Event) -> Iterator[Picture]:
        start = time.time()
        for number, (frame, pixels) in enumerate(pictures(self._scenes)):
            exposed = start + number / self._rate
            time.sleep(max(exposed - time.time(), 0))
            yield Picture(replace(frame, captured_at=datetime.fromtimestamp(exposed, UTC)), pixels)


class Remembered:
    """Steps that give the real outlines and finds at no cost, so that only the queue's own work is left."""

    stage = "matching"

    def __init__(self, analyser: Analyser, scenes: list[np.ndarray]) -> None:
        shown = list(itertools.islice(pictures(scenes), len(scenes)))
        self._outlines = [analyser.steps.segment(each) for each in shown]
        self._finds = [
            analyser.steps.find(each.frame, self._outlines[each.frame.page], each.pixels.view) for each in shown
        ]

    def warm(self, second_stage: bool) -> None:
        pass

    def segment(self, picture: Picture) -> Any:
        return self._outlines[picture.frame.page]

    def find(self, frame: Frame, outlines: Any, pixels: Any) -> dict[str, Any]:
        return self._finds[frame.page]


class PlainRq:
    """The same two stages as rq's manual would have them, with the pixels passed by key."""

    analyser: Analyser
    client: redis.Redis

    @classmethod
    def enqueue(cls, stage: str, argument: object) -> None:
        options = {"result_ttl": 0, "retry": Retry(2), "description": stage}
        cls._queue(stage).enqueue(f"__main__.PlainRq.{stage}", argument, **options)

    @classmethod
    @functools.cache
    def _queue(cls, stage: str) -> Queue:
        return Queue(stage, connection=cls.client)

    @classmethod
    def segmentation(cls, frame: Frame) -> None:
        pixels = cls._pixels(frame)
        cls.enqueue("matching", cls.analyser.segment(Picture(frame, pixels)))

    @classmethod
    def _pixels(cls, frame: Frame) -> np.ndarray:
        return unpack(cls.client.get(str(frame.sequence)), np.ndarray)

    @classmethod
    def matching(cls, segmented: Segmented) -> None:
        result = cls.analyser.finish(segmented, lambda: cls._pixels(segmented.frame))
        delivery = Delivery(result=result, key=str(segmented.frame.sequence))
        cls.client.delete(delivery.key)
        cls.client.xadd(keys.INBOX.format("belt"), {"delivery": msgspec.json.encode(delivery)})


class Service(contextlib.ExitStack):
    """A server and a recorder. `latencies` gets each analysed frame's time from capture to stored result."""

    def __init__(self, feed: Feed, analyser: Analyser, is_shared: bool = True) -> None:
        """Without shared memory, pixels go through Redis as they do with a server of the user's own."""
        super().__init__()
        self._feed, self._analyser = feed, analyser
        self._folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        command, self._url, *_ = self.enter_context(embedded_server(self._folder, self._folder))
        server = self.enter_context(subprocess.Popen(command))
        self.callback(server.kill)
        self.processes = [("Redis", server.pid)]
        self.latencies, self.stored = FORK.RawArray("d", MAX_FRAMES), FORK.RawValue("i")
        self.unanalysed = FORK.RawValue("i")
        self.server = connect(self._url)
        if not is_shared:
            Path(self.server.socket).with_name(LINK).unlink()
        wait_until(lambda: not read_overview(self.server, []).problem)
        self._fork("recorder", self._record)

    def work(self, *workers: str) -> None:
        for stages in workers:
            worker = Worker(connect(self._url), *stages.split(), make=lambda _: self._analyser)
            self._fork("workers" if " " in stages else stages, worker.work)

    def work_as_stock(self, *stages: str) -> None:
        for stage in stages:
            worker = SimpleWorker([stage], connection=redis.Redis.from_url(self._url), serializer=Serializer)
            self._fork(stage, lambda _, worker=worker: worker.work(logging_level="WARNING"))

    def run_as_plain_rq(self, scenes: list[np.ndarray]) -> None:
        """Stock workers, and jobs that are passed on by `Queue.enqueue`. It has no journal and no window in Redis."""
        PlainRq.analyser, PlainRq.client = self._analyser, redis.Redis.from_url(self._url)
        for stage in APART:
            worker = SimpleWorker([stage], connection=PlainRq.client)
            self._fork(stage, lambda _, worker=worker: worker.work(logging_level="WARNING"))

        def send(_: Event) -> None:
            for sequence, (frame, pixels) in enumerate(pictures(scenes)):
                wait_until(lambda sequence=sequence: sequence < self.stored.value + self._feed.window)
                PlainRq.client.set(str(sequence), pack(pixels))
                PlainRq.enqueue("segmentation", replace(frame, feed="belt", run="plain", sequence=sequence))

        self._fork("producer", send)

    def produce(self, source: FileSource | LiveSource) -> None:
        server = connect(self._url)
        self._fork("producer", lambda stop: produce(server, "belt", self._feed, source, self._folder, stop, False))

    def measure(self, after: int = 5 * SCENES) -> tuple[float, dict[str, float]]:
        """Frames a second, and each piece's CPU milliseconds a frame, once so many frames have warmed all."""
        wait_until(lambda: self.stored.value > after)
        start, first, before = time.perf_counter(), self.stored.value, self._cpu_ms()
        time.sleep(SECONDS)
        seconds, frames = time.perf_counter() - start, self.stored.value - first
        return frames / seconds, {name: (used - before[name]) / frames for name, used in self._cpu_ms().items()}

    def _cpu_ms(self) -> dict[str, float]:
        used = dict.fromkeys((name for name, _ in self.processes), 0.0)
        for name, pid in self.processes:
            user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
            used[name] += (int(user) + int(system)) * 1e3 / os.sysconf("SC_CLK_TCK")
        return used

    def _fork(self, name: str, loop: Callable[[Event], object]) -> None:
        gc.freeze()  # as the supervisor does
        process = FORK.Process(target=loop, args=(Event(),))
        process.start()
        self.callback(process.join)
        self.callback(process.kill)
        self.processes.append((name, process.pid))

    def _record(self, stop: Event) -> None:
        def observe(result: Result, _: object) -> None:
            if result.status == "ok":
                self.latencies[self.stored.value] = time.time() - result.captured_at.timestamp()
                self.stored.value += 1
            else:
                self.unanalysed.value += 1

        server = connect(self._url)
        metrics = Metrics(lambda: read_overview(server, []))
        Recorder(server, "belt", self._feed, self._folder, metrics, [observe]).record(stop)


def wait_until(condition: Callable[[], object]) -> None:
    while not condition():
        time.sleep(0.005)


def describe(rate: float, costs: dict[str, float]) -> str:
    pieces = ", ".join(f"{name} {cost:.2f}" for name, cost in costs.items())
    return f"{rate:.0f} frames/s; CPU {sum(costs.values()):.2f} ms a frame ({pieces})"


def drain(workers: int, feed: Feed, scenes: list[np.ndarray], count: int) -> float:
    """Frames a second through the second stage as the bottleneck: its queue is filled before its workers start."""
    analyser = Analyser(feed.recipe())
    analyser.warm()
    stage = analyser.steps.stage
    with Service(replace(feed, window=count, window_mb=1000), analyser) as service:
        service.work("segmentation", "segmentation")
        service.produce(Recording(scenes, count))
        wait_until(lambda: read_overview(service.server, []).depths[stage] == count)
        service.work(*[stage] * workers)
        wait_until(lambda: service.stored.value >= SCENES)
        start, first = time.perf_counter(), service.stored.value
        wait_until(lambda: service.stored.value == count)
        return (count - first) / (time.perf_counter() - start)


class Benchmarks:
    def __init__(self, models: Path) -> None:
        write_models(catalogue(), models)
        self.scenes = [random_scene(catalogue(), seed, size=SIZE).pixels for seed in range(SCENES)]
        self.feed = Feed(source="push", analysis="parts", models=models, track=False)
        self.analyser = Analyser(self.feed.recipe())
        self.analyser.warm()

    def _at_full_load(
        self, analyser: Analyser, stock: bool = False, pools: tuple[str, ...] = POOLS, is_shared: bool = True
    ) -> tuple[float, dict[str, float]]:
        with Service(self.feed, analyser, is_shared) as service:
            service.work_as_stock(*APART) if stock else service.work(*pools)
            service.produce(Recording(self.scenes))
            return service.measure()

    def throughput(self) -> None:
        results = [self.analyser.run(each) for each in itertools.islice(pictures(self.scenes), SCENES)]
        print(f"the analysis alone: {np.mean([sum(each.timings_ms.values()) for each in results]):.2f} ms a frame")
        ours, stock = self._at_full_load(self.analyser), self._at_full_load(self.analyser, stock=True)
        with Service(self.feed, self.analyser) as service:
            service.run_as_plain_rq(self.scenes)
            plain = service.measure()
        print(f"pickapart: {describe(*ours)}")
        print(f"SimpleWorker and rq's enqueue: {describe(*plain)}; ratio {ours[0] / plain[0]:.2f}")
        print(f"SimpleWorker and pickapart's commit: {describe(*stock)}; ratio {ours[0] / stock[0]:.2f}")

    def cost(self) -> None:
        idle = Analyser(self.feed.recipe())
        idle.steps = Remembered(self.analyser, self.scenes)
        for name, pools, is_shared in (
            ("as `pickapart run` starts it", POOLS, True),
            ("a pool for each stage", APART, True),
            ("pixels through Redis", POOLS, False),
            ("both", APART, False),
        ):
            for work, analyser in ("the analysis", self.analyser), ("stages that do no work", idle):
                print(f"{name}, with {work}: {describe(*self._at_full_load(analyser, False, pools, is_shared))}")

    def latency(self) -> None:
        """Of a tracked belt, with the rate that was stored meanwhile."""
        scenes = belt_scenes()
        for rate in CAMERA_RATES:
            with Service(replace(self.feed, track=True), self.analyser) as service:
                service.work(*POOLS)
                service.produce(Camera(scenes, rate))
                wait_until(lambda rate=rate: service.stored.value > rate)  # a second to warm up
                first, before = service.stored.value, service.unanalysed.value
                stored, _ = service.measure(after=0)
                median, tail = np.percentile(service.latencies[first : service.stored.value], [50, 99]) * 1e3
                words = f"{stored:.0f} stored, {service.unanalysed.value - before} dropped or failed"
            print(f"camera at {rate} frames/s: {words}; capture to store: median {median:.1f} ms, p99 {tail:.1f} ms")

    def scaling(self) -> None:
        heaps = [random_scene(catalogue(), seed, 12, SIZE, FRONT_LIT, Mix(scrap=6)).pixels for seed in range(10)]
        fields = [micrograph(seed, "textile", size=(1024, 768), count=30).pixels for seed in range(4)]
        for what, feed, scenes, count in (
            ("matching, 5 back-lit parts", self.feed, self.scenes, 1500),
            ("matching, 12 front-lit parts and scrap", self.feed, heaps, 400),
            ("fibers, 30 in 1024×768", Feed(source="push", analysis="fibers"), fields, 200),
        ):
            one, two = (drain(workers, feed, scenes, count) for workers in (1, 2))
            print(f"{what}: one worker {one:.0f} frames/s, two {two:.0f}; ratio {two / one:.2f}")

    def recovery(self) -> None:
        """Of two busy workers, one is killed."""
        with Service(self.feed, self.analyser) as service:
            service.work(*POOLS)
            victim = service.processes[-1][1]
            service.produce(Recording(self.scenes))
            wait_until(lambda: service.stored.value > 5 * SCENES)
            os.kill(victim, 9)
            time.sleep(6)
            print(f"the slowest frame after kill -9: {max(service.latencies):.2f} s from capture to stored result")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch:
        benchmarks = Benchmarks(Path(scratch))
        for chosen in sys.argv[1:] or ("throughput", "cost", "latency", "scaling", "recovery"):
            getattr(benchmarks, chosen)()
