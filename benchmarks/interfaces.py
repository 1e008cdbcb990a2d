"""Each feature through each interface, on a small input, a usual one and one ten times larger. Needs Linux.

python benchmarks/interfaces.py [ROW ...] [--inputs DIR]

A cell is the time from a process's start to its end, and the peak memory of its largest process. For `-python` it is
the median time of one call instead. Inputs are written by another process, so that they weigh on no figure.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from processes import PICKAPART, print_header, print_row, run

PYTHON_CALLS = """
import pathlib, statistics, time, cv2
{setup}
cv2.setNumThreads(1)
times = []
for path in sorted(pathlib.Path("frames").iterdir()):
    image = cv2.imread(path, cv2.IMREAD_GRAYSCALE)
    start = time.perf_counter()
    finder.find(image)
    times.append(time.perf_counter() - start)
print(statistics.median(times))
"""
PARTS_FINDER = "from pickapart.api import Finder; finder = Finder('parts', models='models')"
FIBERS_FINDER = "from pickapart.api import Finder; finder = Finder('fibers')"
SAVE = "; finder.find_all('frames').save({}='out/all.json')"
PARTS = "parts frames --models models --jsonl out/all.jsonl"
SERVICE = "run service.toml --once"

# name: the input, and Python that defines `finder` and may use it, or the command's arguments
ROWS = {
    "parts-python": ("parts", PARTS_FINDER),
    "parts-command": ("parts", PARTS),
    "parts-script": ("parts", PARTS_FINDER + SAVE.format("jsonl")),
    "parts-coco-command": ("parts", "parts frames --models models --coco out/all.json"),
    "parts-coco-script": ("parts", PARTS_FINDER + SAVE.format("coco")),
    "parts-overlays": ("parts", f"{PARTS} --overlays out"),
    "parts-service": ("parts", SERVICE),
    "front-lit-python": ("front-lit", PARTS_FINDER),
    "front-lit-command": ("front-lit", PARTS),
    "front-lit-service": ("front-lit", SERVICE),
    "fibers-python": ("fibers", FIBERS_FINDER),
    "fibers-command": ("fibers", "fibers frames --jsonl out/all.jsonl"),
    "fibers-script": ("fibers", FIBERS_FINDER + SAVE.format("jsonl")),
    "fibers-coco-command": ("fibers", "fibers frames --coco out/all.json"),
    "fibers-coco-script": ("fibers", FIBERS_FINDER + SAVE.format("coco")),
    "fibers-report": ("fibers", "fibers frames --pixel-size 0.1um --report out/report.html"),
    "fibers-service": ("fibers", SERVICE),
    "one-parts-image": ("parts", "parts frames/00.bmp --models models"),
    "one-fibers-image": ("fibers", "fibers frames/00.bmp"),
    "teach": ("teach", "teach part.png --models out"),
    "calibrate": ("calibrate", "calibrate . --square 20mm --out out/calibration.json"),
    "store-jsonl": ("store", "export service.toml --jsonl out/all.jsonl"),
    "store-csv": ("store", "export service.toml --csv out/all.csv"),
    "store-report": ("store", "report service.toml --report out/report.html"),
}


def input_folder(inputs: Path, feature: str, size: int) -> Path:
    folder = inputs / f"{feature}-{size}"
    if not folder.exists():
        draft = Path(tempfile.mkdtemp(dir=inputs))
        run(sys.executable, Path(__file__).with_name("inputs.py"), feature, str(size), draft)
        draft.rename(folder)
    return folder


def cell(folder: Path, work: str) -> str:
    for leftover in ("out", "pickapart-data") if work == SERVICE else ("out",):
        shutil.rmtree(folder / leftover, ignore_errors=True)
    (folder / "out").mkdir()
    if work in (PARTS_FINDER, FIBERS_FINDER):
        cost = run(sys.executable, "-c", PYTHON_CALLS.format(setup=work), cwd=folder)
        return f"{float(cost.output) * 1e3:.3g} ms, {cost.megabytes:.0f} MB"
    if work.startswith((PARTS_FINDER, FIBERS_FINDER)):
        return str(run(sys.executable, "-c", work, cwd=folder))
    return str(run(*PICKAPART, *work.split(), cwd=folder))


def start_up() -> None:
    print_header("start-up", "cost")
    print_row(["--help", min(run(*PICKAPART, "--help") for _ in range(5))])
    with tempfile.TemporaryDirectory() as cache:
        demo = *PICKAPART, "demo", "--seconds", "1", "--port", "0"
        for name in ("a 1 s demo, compiling every kernel", "the same again"):
            print_row([name, run(*demo, cwd=Path(cache), XDG_CACHE_HOME=cache)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help="only the rows whose names start with these, or start-up")
    parser.add_argument("--inputs", type=Path, help="keep the inputs here for the next run")
    options = parser.parse_args()
    chosen = tuple(options.rows or [""])
    with tempfile.TemporaryDirectory() as scratch:
        inputs = (options.inputs or Path(scratch)).absolute()
        inputs.mkdir(parents=True, exist_ok=True)
        for warming in ("one-parts-image", "one-fibers-image"):
            cell(input_folder(inputs, ROWS[warming][0], 0), ROWS[warming][1])
        print_header("feature", "small", "usual", "ten times")
        for name, (feature, work) in ROWS.items():
            if name.startswith(chosen):
                print_row([name, *(cell(input_folder(inputs, feature, size), work) for size in range(3))])
    if "start-up".startswith(chosen):
        print()
        start_up()


if __name__ == "__main__":
    main()
