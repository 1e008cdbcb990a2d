import dis
import importlib
import os
import re
import shutil
import subprocess
import sys
from inspect import ismodule
from pathlib import Path

import numba

from pickapart import records
from pickapart.kernels import sources_of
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


def kernels_of_the_product():
    for file in Path(__file__).parents[2].glob("[sw]*/pickapart/**/*.py"):
        if "from pickapart.kernels" in file.read_text("utf-8"):
            module = importlib.import_module(
                re.sub(r".*/pickapart/", "pickapart/", file.as_posix())[:-3].replace("/", ".")
            )
            compiled = [each.py_func for each in vars(module).values() if numba.extending.is_jitted(each)]
            yield from (function for function in compiled if function.__module__ == module.__name__)


def test_all_that_a_kernel_reads_is_in_the_key_of_its_cache_and_most_records_are_not():
    functions, keyed = list(kernels_of_the_product()), {}
    assert len(functions) > 100
    for function in functions:
        package = function.__module__.split(".")[1]
        if package not in keyed:
            keyed[package] = {file: file.read_text("utf-8") for file in sources_of(package)}
        read = {step.argval for step in dis.get_instructions(function) if step.opname == "LOAD_GLOBAL"}
        for name in function.__globals__.keys() & read:
            value, where = function.__globals__[name], f"{name} in {function.__module__}.{function.__name__}"
            if (origin := value.__name__ if ismodule(value) else getattr(value, "__module__", "")).startswith(
                "pickapart"
            ):
                assert origin.split(".")[1] in (package, "geometry", "kernels"), where
                assert Path(sys.modules[origin].__file__) in keyed[package], where
            elif not (ismodule(value) or callable(value)):
                assert re.search(rf"^[\w, ]*\b{name}\b.* = ", "\n".join(keyed[package].values()), re.M), where
    assert not {"result.py", "parts.py", "frame.py"} & {file.name for files in keyed.values() for file in files}
