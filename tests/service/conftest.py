import pytest

from pickapart.capture import sender
from support.rig import Rig


@pytest.fixture
def rig(tmp_path, monkeypatch):
    with Rig(tmp_path) as rig:
        yield rig
        monkeypatch.setattr(sender, "GRACE_S", 0)  # nothing need be finished any more
