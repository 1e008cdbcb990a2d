"""What the recorder tells its followers, and what it makes of their faults."""

import time
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from pickapart.broker import leases
from pickapart.capture import sender
from pickapart.recording import hooks, recorder
from pickapart.recording.hooks import Follower
from support.service import wait_until
from support.stand_in import picture_of


class Probe(Follower):
    def __init__(self):
        self.ages_s, self.is_broken = [], False

    def follow(self, result, late, age_s=0):
        if self.is_broken:
            raise RuntimeError("the tracker is broken")
        self.ages_s.append(age_s)
        return result


@pytest.fixture
def probe(monkeypatch):
    probe = Probe()
    monkeypatch.setattr(recorder, "open_followers", lambda *_: [probe])
    return probe


def problem_of(rig):
    status = rig.status("camera").recorder
    return status and status.problem


def test_a_follower_that_raises_is_a_problem_until_it_has_worked_again(rig, probe, monkeypatch):
    monkeypatch.setattr(hooks, "REMEMBERED_S", 0)
    probe.is_broken = True
    rig.work(), rig.record("camera")
    with rig.camera() as camera:
        camera.send(picture_of(0))
        assert "the tracker is broken" in wait_until(lambda: problem_of(rig))
        assert rig.metrics.registry.get_sample_value("pickapart_feed_blocked", {"feed": "camera"}) == 1
        assert rig.results("camera")[0].status == "ok"
        probe.is_broken = False
        camera.send(picture_of(1))
        wait_until(lambda: not problem_of(rig))
        probe.problem = "the broker is away"
        assert wait_until(lambda: problem_of(rig)) == probe.problem


@pytest.mark.parametrize("skew_s", [-3600, 3600])
def test_a_frame_s_age_does_not_rest_on_the_producer_s_clock_being_right(rig, probe, monkeypatch, skew_s):
    rig.work(), rig.record("camera")
    wrong = SimpleNamespace(time=lambda: time.time() + skew_s, monotonic=time.monotonic, sleep=time.sleep)
    monkeypatch.setattr(sender, "time", wrong), monkeypatch.setattr(leases, "time", wrong)
    with rig.camera() as camera:
        picture, captured_at = picture_of(0), datetime.now(UTC) + timedelta(seconds=skew_s - 1000)
        camera.send(picture._replace(frame=replace(picture.frame, captured_at=captured_at)))
        assert 999 < wait_until(lambda: probe.ages_s)[0] < 1200
