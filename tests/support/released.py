"""The released version's own code, from the project's history."""

import os
import subprocess
import sys
import tarfile
from io import BytesIO
from pathlib import Path

from support.programs import missing, need

COMMIT = "af2da7a"
ROOTS = "shared", "producers", "workers", "app", "tests"


class Released:
    """`command` runs a script, with `env`, in a Python whose `pickapart` and `support` are the released ones."""

    def __init__(self, folder):
        archive = subprocess.run(
            [need("git"), "archive", COMMIT, *ROOTS], cwd=Path(__file__).parents[2], capture_output=True
        )
        if archive.returncode:
            missing(f"this checkout lacks commit {COMMIT}")
        with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
            files.extraction_filter = getattr(tarfile, "data_filter", None)
            files.extractall(folder)
        self.env = {"PYTHONPATH": os.pathsep.join(str(folder / root) for root in ROOTS)}
        self.stand_in = sys.executable, "-P", folder / "tests/support/stand_in.py"

    def run(self, program, *arguments):
        command = [sys.executable, "-P", "-c", program, *map(str, arguments)]
        done = subprocess.run(command, env=os.environ | self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout
