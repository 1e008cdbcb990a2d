import pytest

from pickapart.capture import sender
from support.released import Released
from support.rig import Rig


@pytest.fixture
def rig(tmp_path, monkeypatch):
    with Rig(tmp_path) as rig:
        yield rig
        monkeypatch.setattr(sender, "GRACE_S", 0)  # nothing need be finished any more


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    return Released(tmp_path_factory.mktemp("released"))
