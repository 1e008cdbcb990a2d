"""What the live page costs `pickapart run` at full load, with 576×720 frames and 14 models. Needs a machine at rest.

python benchmarks/page.py [ROUNDS]

Each round measures a closed page, the requests of a page that is open on another machine, and a Chromium that
draws the page on the service's own cores.
"""

import http.client
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from processes import print_header, print_row
from prometheus_client.parser import text_string_to_metric_families

from pickapart.config.file import load_config
from pickapart.recording.store import read_results
from pickapart.simulation.belt import catalogue, random_scene, write_models
from pickapart.viewer.keeper import reason_to_look

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.browser import FLAGS
from support.service import running_service

SCENES = 40
SPELL_S = 1.0
SETTLING_S = 0.25
STARTING_S = 4.0
POLLS_A_SECOND = 4
"""The most that a page makes. At full load a real one makes one."""
FILES_A_SECOND = 1500
"""More than the service takes."""
CONFIG = 'port = 0\n[feeds.belt]\nsource = "scenes"\nanalysis = "parts"\nmodels = "models"\n'


def write_line(folder: Path, files: int) -> Path:
    write_models(catalogue(), folder / "models")
    (folder / "scenes").mkdir()
    for seed in range(SCENES):
        cv2.imwrite(folder / f"{seed}.pgm", random_scene(catalogue(), seed, size=(720, 576)).pixels)
    for number in range(files):
        (folder / f"scenes/{number}.pgm").hardlink_to(folder / f"{number % SCENES}.pgm")
    (folder / "line.toml").write_text(CONFIG)
    return folder / "line.toml"


class Client:
    def __init__(self, address: str) -> None:
        self._connection = http.client.HTTPConnection(address.removeprefix("http://"))

    def get(self, path: str) -> bytes:
        self._connection.request("GET", path)
        return self._connection.getresponse().read()

    def counters(self) -> np.ndarray:
        """The time, the frames stored, and the recorder's CPU seconds."""
        text, now = self.get("/metrics").decode(), time.perf_counter()
        families = {family.name: family.samples for family in text_string_to_metric_families(text)}
        return np.array(
            [now, *(sum(s.value for s in families[n]) for n in ("pickapart_frames", "process_cpu_seconds"))]
        )

    def ask_as_a_page(self, seconds: float) -> None:
        start, shown = time.perf_counter(), ""
        for poll in range(round(seconds * POLLS_A_SECOND)):
            if poll % POLLS_A_SECOND == 0:
                self.get("/status")
            if view := self.get(f"/latest?feed=belt&after={shown}"):
                shown = json.loads(view)["id"]
            time.sleep(max(0, start + (poll + 1) / POLLS_A_SECOND - time.perf_counter()))

    def spell(self, spend: Callable[[float], None]) -> np.ndarray:
        time.sleep(SETTLING_S)
        before = self.counters()
        spend(SPELL_S)
        return self.counters() - before


@contextmanager
def browser(address: str, profile: Path) -> Iterator[int]:
    """The process group of a Chromium that shows the page. A test driver would add work of its own."""
    options = ["--headless", "--window-size=1440,900", "--remote-debugging-port=0", f"--user-data-dir={profile}"]
    command = ["chromium", *FLAGS, *options, *(["--no-sandbox"] if os.geteuid() == 0 else []), address]
    with subprocess.Popen(command, process_group=0, stderr=subprocess.DEVNULL) as process:
        try:
            yield process.pid
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def measure(config: Path, rounds: int) -> dict[str, np.ndarray]:
    spells: dict[str, list[np.ndarray]] = {"closed": [], "open on another machine": [], "open on the same cores": []}
    with running_service(config) as service, browser(service.address, config.parent / "profile") as group:
        client = Client(service.address)
        time.sleep(STARTING_S)
        client.get(f"/outlines?recipe={load_config(config).feeds['belt'].recipe().digest()}")
        for _ in range(rounds):
            spells["open on the same cores"].append(client.spell(time.sleep))
            os.killpg(group, signal.SIGSTOP)
            spells["closed"].append(client.spell(time.sleep))
            spells["open on another machine"].append(client.spell(client.ask_as_a_page))
            os.killpg(group, signal.SIGCONT)
    return {name: np.array(each) for name, each in spells.items()}


def main(rounds: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        config = write_line(
            Path(scratch), round(FILES_A_SECOND * (2 * STARTING_S + 3 * rounds * (SPELL_S + SETTLING_S)))
        )
        spells = measure(config, rounds)
        result = next(read_results(load_config(config).folder_of("belt")))
    rates = {name: each[:, 1] / each[:, 0] for name, each in spells.items()}
    assert min(map(min, rates.values())) > 0, "the files ran out"
    print_header("Page", "Frames a second", "Against closed", "Recorder's CPU, ms a second")
    for name, each in spells.items():
        change = 100 * (rates[name] / rates["closed"] - 1)
        against = f"{change.mean():+.1f}% ± {change.std(ddof=1) / np.sqrt(rounds):.1f}"
        print_row([name, f"{rates[name].mean():.0f}", against, f"{1e3 * each[:, 2].sum() / each[:, 0].sum():.0f}"])
    seconds = min(timeit.repeat(lambda: reason_to_look(result, 0.5), number=10_000)) / 10_000
    print(f"\nDeciding whether a frame needs a look: {seconds * 1e6:.2f} µs")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 6)
