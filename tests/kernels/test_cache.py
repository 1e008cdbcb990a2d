import os
import shutil
import subprocess
import sys
from pathlib import Path

from pickapart import records
from pickapart.records.outlines import CELL
from support.programs import PICKAPART

PROGRAM = "from pickapart.toy.outer import twice; print(twice(1), len(twice.stats.cache_hits))"
OUTER = """
from pickapart.kernels import kernel
from pickapart.toy.inner import step
@kernel
def twice(x):
    return step(step(x))
"""
INNER = """
from pickapart.kernels import kernel
@kernel
def step(x):
    return x + {}
"""


def test_kernels_are_cached_for_the_user_until_a_helper_in_another_file_changes(tmp_path):
    package = tmp_path / "site/pickapart/toy"
    package.mkdir(parents=True)
    (package / "__init__.py").touch()
    (package / "outer.py").write_text(OUTER)
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site"), "XDG_CACHE_HOME": str(tmp_path / "cache")}

    def answer_and_hits(step):
        (package / "inner.py").write_text(INNER.format(step))
        return subprocess.check_output([sys.executable, "-B", "-c", PROGRAM], env=environment, text=True).split()

    assert [answer_and_hits(1), answer_and_hits(1), answer_and_hits(2)] == [["3", "0"], ["3", "1"], ["5", "0"]]
    assert not list(package.rglob("*.nb?"))


def test_a_cache_that_cannot_be_written_is_one_line_that_names_the_cure(tmp_path):
    (tmp_path / "file").touch()
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "file")}
    run = subprocess.run([PICKAPART, "fibers", tmp_path / "file"], env=environment, capture_output=True, text=True)
    (line,) = run.stderr.splitlines()
    assert run.returncode == 2
    assert "XDG_CACHE_HOME" in line


def test_a_constant_of_the_records_is_not_frozen_at_its_old_value(tmp_path):
    site = tmp_path / "site/pickapart"
    shutil.copytree(Path(records.__file__).parent, site / "records")
    (site / "toy").mkdir()
    (site / "toy/__init__.py").write_text(INNER.format("CELL") + "from pickapart.records.outlines import CELL")
    environment = os.environ | {"PYTHONPATH": str(site.parent), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    program = sys.executable, "-B", "-c", "from pickapart.toy import step; print(step(0))"
    assert subprocess.check_output(program, env=environment, text=True) == f"{CELL}\n"
    with (site / "records/outlines.py").open("a") as file:
        file.write("CELL = 77")
    assert subprocess.check_output(program, env=environment, text=True) == "77\n"
