"""What can be known about the image without a Docker engine."""

import re
import tomllib

from support.deployment import DEPLOY

PROJECT = tomllib.loads((DEPLOY.parent / "pyproject.toml").read_text())
DOCKERFILE = (DEPLOY / "Dockerfile").read_text()


def test_the_build_gets_what_the_package_is_made_of_and_nothing_else():
    rules = [line for line in (DEPLOY / "Dockerfile.dockerignore").read_text().splitlines() if line[:1] != "#"]
    roots = PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["only-include"]
    needed = {*roots, PROJECT["project"]["readme"], "pyproject.toml", "constraints.txt", "LICENSE"}
    assert rules[0] == "*"
    assert {rule[1:] for rule in rules if rule.startswith("!")} == needed


def test_kernels_are_compiled_for_any_cpu_by_the_user_who_runs_them():
    (user,) = re.findall(r"^USER (\d+)", DOCKERFILE, re.MULTILINE)
    before_compiling = DOCKERFILE[: DOCKERFILE.index("RUN pickapart demo")]
    assert int(user) > 0
    assert "NUMBA_CPU_NAME=generic" in before_compiling and f"USER {user}" in before_compiling
