"""The store's size beside that of plain rows, and the time to export an hour of it.

python benchmarks/store.py NEW_FOLDER [DAYS]

The results are those of the real analyses. The long store repeats one packed block of them, at 30 frames a second
for DAYS (30, which takes about 45 GB; 0 measures only the sizes).
"""

import itertools
import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from pickapart.analysis.analyser import Analyser
from pickapart.broker.messages import new_run
from pickapart.capture.simulated import belt_scenes, microscope_field
from pickapart.config.file import load_config
from pickapart.config.service import Config
from pickapart.recording.blocks import BLOCK_RESULTS, pack_oldest
from pickapart.recording.schema import open_for_writing
from pickapart.recording.store import Store
from pickapart.records.frame import Frame
from pickapart.records.picture import Picture
from pickapart.simulation.belt import catalogue, write_models

RATE = 30
CONFIG = """
feeds.belt = {source = "simulated:belt", analysis = "parts", models = "models"}
feeds.microscope = {source = "simulated:microscope", analysis = "fibers", pixel_size = "0.2um"}
"""


def measure_size(config: Config, name: str, pictures: Iterable[np.ndarray]) -> None:
    feed, folder, run = config.feeds[name], config.folder_of(name), new_run()
    analyser = Analyser(feed.recipe())
    with closing(Store(folder)) as store, closing(open_for_writing(folder)) as database:

        def size() -> int:
            database.executescript("PRAGMA incremental_vacuum")
            return database.execute(
                "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            ).fetchone()[0]

        empty, count = size(), 0
        for count, pixels in enumerate(pictures, 1):
            identity = {"feed": name, "run": run, "sequence": count - 1, "captured_at": datetime.now(UTC)}
            frame = Frame(source=feed.source, pixel_size_um=feed.pixel_size_um, **identity)
            store.add([(None, analyser.run(Picture(frame, pixels)))])
        store.settle(run, count)
        rows = (size() - empty) / count
        while pack_oldest(database):
            pass
        packed = (size() - empty) / count
    print(
        f"{name}, {count} results: {rows:.0f} bytes each as rows, {packed:.0f} packed, {rows / packed:.1f} times less"
    )


def measure_export(config: Config, path: Path, days: float) -> None:
    with closing(open_for_writing(config.folder_of("belt"))) as database, database:
        (data,) = database.execute("SELECT data FROM blocks").fetchone()
        firsts = range(0, round(days * 86_400 * RATE), BLOCK_RESULTS)
        spans = ((first, first + BLOCK_RESULTS - 1) for first in firsts)
        rows = ((first, last, first / RATE, last / RATE, data) for first, last in spans)
        database.executemany("INSERT INTO blocks VALUES ('1970', ?, ?, ?, ?, 0, ?)", rows)
    since, until = (datetime.fromtimestamp(days * 43_200 + seconds, UTC).isoformat() for seconds in (0, 3600))
    command = sys.executable, "-m", "pickapart.cli", "export", path, "--feed", "belt", "--jsonl", "-"
    start = time.perf_counter()
    subprocess.run([*command, "--since", since, "--until", until], stdout=subprocess.DEVNULL, check=True)
    print(f"one hour of {days:g} days: {time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    path = Path(sys.argv[1], "store.toml")
    write_models(catalogue(), path.parent / "models")
    path.write_text(CONFIG)
    config = load_config(path)
    measure_size(config, "belt", (scene.pixels for scene in itertools.islice(belt_scenes(), 8 * BLOCK_RESULTS)))
    measure_size(config, "microscope", (microscope_field(number).pixels for number in range(BLOCK_RESULTS)))
    if days := float(sys.argv[2]) if len(sys.argv) > 2 else 30:
        measure_export(config, path, days)
