"""What picks, tracking, publishing and calibration cost. Needs Linux, mosquitto and a machine at rest.

python benchmarks/conveyor_speed.py steps|service
"""

import contextlib
import itertools
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from measuring import analyse, median_ms, parts_recipe
from msgspec.structs import asdict, replace
from processes import print_header, print_row

from pickapart.analysis.analyser import Analyser
from pickapart.analysis.parts import PartSteps
from pickapart.calibration.board import find_board
from pickapart.calibration.fitting import fit_boards
from pickapart.capture.source import FileSource, SourceFile
from pickapart.config.conveyor import PublishSettings
from pickapart.config.feed import Feed
from pickapart.config.grips import Tool
from pickapart.config.recipe import Recipe
from pickapart.picking import Picker
from pickapart.records.frame import Frame
from pickapart.records.outlines import Outlines
from pickapart.records.picture import Picture
from pickapart.simulation.belt import catalogue, random_scene, write_models
from pickapart.simulation.rig import SQUARE_MM, Rig
from service import POOLS, SIZE, Service, belt_scenes, wait_until

SHAPES = catalogue()


def least_ms(work: Callable[..., object], *arguments: object) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work(*arguments)
        times.append(time.perf_counter() - start)
    return 1e3 * min(times)


def steps() -> None:
    analyser = Analyser(parts_recipe(SHAPES))
    finder: Any = PartSteps(analyser.recipe).finder
    picker = Picker(finder.shapes, dict.fromkeys(SHAPES, Tool(40, 10)))
    print_header("Frame", "Whole, ms", "Picks, ms")
    for count, size in (3, SIZE), (15, (1280, 1024)):
        frames = [random_scene(SHAPES, seed, count, size).pixels for seed in range(20)]
        outlines = [analyser.steps.segment(Picture(Frame(source="", captured_at=datetime.now(UTC)), f)) for f in frames]
        whole = median_ms(analyse(analyser, frames))
        finds = [finder.match(each, frame.view).parts for each, frame in zip(outlines, frames, strict=True)]
        picks = statistics.median(least_ms(picker.add_picks, *each) for each in zip(finds, outlines, strict=True))
        print_row([f"{count} parts, {size[0]}×{size[1]}", f"{whole:.2f}", f"{picks:.3f}"])
    rig = Rig(tilt_deg=0, barrel=0)  # so that both ways find the same parts
    calibration = fit_boards([find_board(rig.board())], rig.size, SQUARE_MM).calibration  # type: ignore[list-item]
    frames = [rig.view(random_scene(SHAPES, seed, 3)) for seed in range(20)]
    for name, recipe in ("plain", analyser.recipe), ("calibrated", replace(analyser.recipe, calibration=calibration)):
        print_row([f"3 parts, 640×480, {name}", f"{median_ms(analyse(Analyser(recipe), frames * 2)):.2f}", ""])


class Loop(FileSource):
    """A video of a belt, 30 frames to a second."""

    def __init__(self) -> None:
        self._scenes = belt_scenes()

    def files(self, stop: threading.Event, once: bool) -> Iterator[SourceFile]:
        yield SourceFile("loop", "loop", self._pictures)

    def _pictures(self) -> Iterator[Picture]:
        start = datetime.now(UTC)
        for page, pixels in enumerate(itertools.cycle(self._scenes)):
            yield Picture(Frame(source="loop", page=page, captured_at=start + timedelta(seconds=page / 30)), pixels)


class WithoutPicks(PartSteps):
    def find(self, frame: Frame, outlines: Outlines, pixels: Any) -> dict[str, Any]:
        return asdict(self.finder.match(outlines, pixels)) | {"region": outlines.region}


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def warm_analyser(recipe: Recipe, with_picks: bool) -> Analyser:
    analyser = Analyser(recipe)
    analyser.steps = analyser.steps if with_picks else WithoutPicks(recipe)
    analyse(analyser, [])
    return analyser


def measure(feed: Feed, analyser: Analyser, source: FileSource) -> tuple[float, float]:
    """Frames a second, and CPU milliseconds a frame. The TCP client never reads."""
    with Service(feed, analyser) as service:
        service.work(*POOLS)
        service.produce(source)
        wait_until(lambda: service.stored.value)
        if feed.publish.tcp:
            service.enter_context(socket.create_connection(("127.0.0.1", feed.publish.tcp)))
        rate, costs = service.measure()
    return rate, sum(costs.values())


def service() -> None:
    with contextlib.ExitStack() as stack:
        folder, port = Path(stack.enter_context(tempfile.TemporaryDirectory())), free_port()
        (folder / "mosquitto.conf").write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\nlog_type none\n")
        stack.callback(stack.enter_context(subprocess.Popen(["mosquitto", "-c", folder / "mosquitto.conf"])).kill)
        write_models(SHAPES, folder / "models")
        feed, source = Feed(source="loop", analysis="parts", models=folder / "models"), Loop()
        bare, picking = (warm_analyser(feed.recipe(), with_picks) for with_picks in (False, True))
        outputs = PublishSettings(mqtt=f"mqtt://127.0.0.1:{port}", tcp=free_port())
        cases = {
            "Matching alone": (feed, bare),
            "and picks": (feed, picking),
            "and tracking": (replace(feed, track=True), picking),
            "and MQTT and TCP": (replace(feed, track=True, publish=outputs), picking),
        }
        rows = [measure(*case, source) for case in cases.values()]
    print_header("Service", "Frames a second", "Of the row above", "CPU a frame, ms")
    for name, (rate, cost), (before, _) in zip(cases, rows, [rows[0], *rows], strict=False):
        print_row([name, f"{rate:.0f}", f"{rate / before:.0%}", f"{cost:.2f}"])


if __name__ == "__main__":
    {"steps": steps, "service": service}[sys.argv[1]]()
