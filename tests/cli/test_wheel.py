"""What a user installs, away from the checkout."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

PROJECT = Path(__file__).parents[2]
ROOTS = "shared", "producers", "workers", "app"


def test_the_wheel_holds_every_source_file_under_one_name_and_runs_from_there(tmp_path):
    (wheel,) = WheelBuilder(str(PROJECT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
        archive.extractall(tmp_path / "site")
    files = [(root, path) for root in ROOTS for path in (PROJECT / root).rglob("*") if path.is_file()]
    assert packed == {str(path.relative_to(PROJECT / root)) for root, path in files if path.suffix != ".pyc"}
    assert {name.split("/")[0] for name in packed} == {"pickapart"}

    program = "import pickapart.cli.main as cli; print(cli.__file__); cli.main()"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    output = subprocess.check_output(
        [sys.executable, "-c", program, "--help"], cwd=tmp_path, env=environment, text=True
    )
    assert output.startswith(str(tmp_path / "site"))
    assert "fibers" in output
