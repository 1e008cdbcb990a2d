"""Each process's memory over a long run of `pickapart run`, and that of exporting it. Needs Linux.

python benchmarks/service_memory.py FOLDER [FRAMES]

This process is the producer. Half its frames are live and half are a file's, each 96×96 with one part.
"""

import itertools
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path
from threading import Event

from pickapart.broker.connection import Server, connect
from pickapart.broker.lockers import LINK
from pickapart.broker.overview import read_overview
from pickapart.capture.producer import produce
from pickapart.capture.source import FileSource, LiveSource, SourceFile
from pickapart.config.file import load_config
from pickapart.recording.store import read_totals
from pickapart.records.frame import Frame
from pickapart.records.picture import Picture
from pickapart.service.server import url_of
from pickapart.simulation.belt import Placement, catalogue, draw_scene, write_models

PICKAPART = sys.executable, "-m", "pickapart.cli"
FEED = '[feeds.{}]\nsource = "push"\nanalysis = "parts"\nmodels = "models"\n'
CONFIG = "port = 0\n" + FEED.format("live") + FEED.format("files")
SHAPES = catalogue(1, size=0.3)
SCENES = [draw_scene([Placement(*SHAPES.values(), 48, 48, 9 * turn)], (96, 96)).pixels for turn in range(40)]
BURST = 50


def pictures(count: int) -> Iterator[Picture]:
    for pixels in itertools.islice(itertools.cycle(SCENES), count):
        yield Picture(Frame(source="memory", captured_at=datetime.now(UTC)), pixels)


class Files(FileSource):
    def __init__(self, count: int) -> None:
        self._count = count

    def files(self, stop: Event, once: bool) -> Iterator[SourceFile]:
        return (SourceFile(str(number), "memory", lambda: pictures(1)) for number in range(self._count))


class Camera(LiveSource):
    """As fast as it can be without dropping frames."""

    def __init__(self, count: int, server: Server) -> None:
        self._count, self._server = count, server

    def frames(self, stop: Event) -> Iterator[Picture]:
        for _ in range(self._count // BURST):
            while read_overview(self._server, ["live"]).feeds["live"].in_flight > BURST:
                time.sleep(0.02)
            yield from pictures(BURST)


def resident_mb(pid: int | str) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmRSS:")[1].split()[0]) / 1e3


def memory_of(supervisor: int) -> dict[str, float]:
    sizes = {"supervisor": resident_mb(supervisor), "producer": resident_mb("self")}
    for pid in Path(f"/proc/{supervisor}/task/{supervisor}/children").read_text().split():
        words = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
        name = next((word for word in ("worker", "record") if word in words), "Redis")
        sizes[name] = max(resident_mb(pid), sizes.get(name, 0))
    return sizes


def run(path: Path, frames: int) -> None:
    config = load_config(path)
    with (
        subprocess.Popen([*PICKAPART, "run", path], stdout=subprocess.DEVNULL) as service,
        ThreadPoolExecutor() as pool,
    ):
        try:
            while not (url := url_of(config)) or not read_overview(connect(url), []).workers.get("matching"):
                time.sleep(0.5)
            server = connect(url)
            for name, source in (("live", Camera(frames // 2, server)), ("files", Files(frames // 2))):
                pool.submit(produce, server, name, config.feeds[name], source, config.folder_of(name), Event(), False)
            for target in range(frames // 10, frames + 1, frames // 10):
                while sum(sum(read_totals(config.folder_of(name)).frames.values()) for name in config.feeds) < target:
                    time.sleep(0.5)
                sizes = ", ".join(f"{name} {size:.1f}" for name, size in memory_of(service.pid).items())
                sizes += f", shared {Path(server.socket).with_name(LINK).stat().st_blocks * 512 / 1e6:.1f}"
                print(f"{target:>9,} frames, MB: {sizes}; {server.call('DBSIZE')} keys", flush=True)
            pool.shutdown()
        finally:
            service.terminate()
    print({name: read_totals(config.folder_of(name)).frames for name in config.feeds})


def export(path: Path, option: str) -> None:
    start, peak = time.perf_counter(), 0.0
    with subprocess.Popen([*PICKAPART, "export", path, option, "/dev/null"]) as exporting:
        while exporting.poll() is None:
            if "VmHWM:" in (status := Path(f"/proc/{exporting.pid}/status").read_text()):
                peak = int(status.split("VmHWM:")[1].split()[0]) / 1e3
            time.sleep(0.1)
    print(f"export {option}: {time.perf_counter() - start:.0f} s, at most {peak:.0f} MB")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir()
    write_models(SHAPES, folder / "models")
    (folder / "memory.toml").write_text(CONFIG)
    run(folder / "memory.toml", int(sys.argv[2]) if sys.argv[2:] else 1_000_000)
    for format_option in ("--jsonl", "--csv"):
        export(folder / "memory.toml", format_option)
