"""The real programs that tests run."""

import os
import shutil
import socket
import sys
from pathlib import Path

import pytest

PICKAPART = str(Path(sys.executable).with_name("pickapart"))


def missing(reason):
    """Skip on a laptop, fail in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def need(program):
    return shutil.which(program) or missing(f"{program} is not installed")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
