import subprocess
from importlib import metadata

import pytest

from support.programs import PICKAPART


def run(*arguments):
    done = subprocess.run([PICKAPART, *map(str, arguments)], capture_output=True, encoding="utf-8")
    return done.returncode, done.stdout + done.stderr


def test_the_version_is_the_installed_one():
    assert run("--version") == (0, f"pickapart {metadata.version('pickapart')}\n")


def test_a_folder_with_no_picture_says_what_it_holds(tmp_path):
    (tmp_path / "a.heic").touch(), (tmp_path / "b.heic").touch()
    status, output = run("fibers", tmp_path)
    assert status == 2 and "2 files passed over (.heic ×2)" in output


def test_a_link_to_a_folder_is_not_passed_over_in_silence(tmp_path):
    (tmp_path / "samples/own").mkdir(parents=True), (tmp_path / "share").mkdir()
    (tmp_path / "samples/away").symlink_to(tmp_path / "share"), (tmp_path / "samples/latest").symlink_to("own")
    _, output = run("fibers", tmp_path / "samples")
    assert "away is passed over" in output and "latest" not in output


@pytest.mark.parametrize(("name", "advice"), [("gone.tif", "use its download"), ("download.tif", "--store")])
def test_again_says_what_it_lacks(tmp_path, name, advice):
    (tmp_path / "download.tif").touch()
    status, output = run("again", tmp_path / name, "--recipe", "abc")
    assert status == 2 and advice in output
