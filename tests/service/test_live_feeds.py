import pytest

from pickapart.broker.frames import latest_pixels
from pickapart.capture.producer import produce
from pickapart.records.errors import UsageError
from support.rig import numbers_in
from support.service import wait_until
from support.stand_in import Camera, Cue, picture_of


def test_frames_beyond_the_window_are_stored_as_dropped_with_the_cause(rig):
    rig.configure(camera="window = 3\nmax_age_s = 1000")
    with rig.camera() as camera:
        assert [camera.send(picture_of(number)) for number in range(5)] == [True] * 3 + [False] * 2
        assert "dropping frames" in wait_until(lambda: rig.status("camera").problem)
        rig.work(), rig.record("camera")
        results = rig.results("camera", 5)
    assert numbers_in(results) == [0, 1, 2, "dropped", "dropped"]
    assert "window is full" in results[3].error
    run, sequence, pixels = wait_until(
        lambda: not rig.status("camera").in_flight and latest_pixels(rig.server, "camera")
    )
    assert (sequence, pixels[0, 4]) == (2, 2)
    assert latest_pixels(rig.server, "camera", unless=(run, 2)) is None


def test_with_no_recorder_redis_stays_bounded_and_every_frame_is_still_counted(rig):
    rig.configure(camera="window = 2\nmax_age_s = 1000")
    with rig.camera() as camera:
        for number in range(1500):
            camera.send(picture_of(number))
        assert rig.status("camera").in_flight == 1002
        rig.work(), rig.record("camera")
        results = rig.results("camera", 1500)
    assert [result.sequence for result in results] == list(range(1500))
    assert numbers_in(results) == [0, 1] + ["dropped"] * 1498


def test_a_frame_that_waits_too_long_is_dropped_even_with_no_workers(rig):
    rig.configure(camera="max_age_s = 0.1")
    rig.record("camera")
    with rig.camera() as camera:
        camera.send(picture_of(0))
        (result,) = rig.results("camera", 1)
    assert (result.status, result.error) == ("dropped", "waited longer than max_age_s for segmentation")
    wait_until(lambda: not rig.status("camera").in_flight_bytes)
    assert rig.overview().depths["segmentation"] == 0


def test_frames_lost_with_redis_or_sent_while_it_is_down_are_stored_as_dropped(rig):
    rig.configure(camera="max_age_s = 1000")
    rig.record("camera")
    with rig.camera() as camera:
        assert camera.send(picture_of(0))
        rig.redis.kill()
        assert not camera.send(picture_of(1))
        rig.redis.start()
        assert numbers_in(rig.results("camera", 2)) == ["dropped", "dropped"]
        rig.work()
        wait_until(lambda: camera.send(picture_of(99)))
        wait_until(lambda: numbers_in(rig.results("camera"))[-1] == 99)
    wait_until(lambda: [each.sequence for each in rig.results("camera")] == list(range(rig.count("camera"))))


def test_a_stuck_frame_does_not_hold_later_ones_back_from_the_public_stream(rig):
    rig.configure(camera="max_age_s = 1000")
    rig.work("segmentation", "fibers", "fibers"), rig.record("camera")
    with rig.camera() as camera:
        camera.send(picture_of(0, Cue.WAIT)), camera.send(picture_of(1))
        wait_until(lambda: rig.client.xlen("pickapart:results:camera") == 1)
        (rig.folder / "go").touch()
        assert numbers_in(rig.results("camera", 2)) == [0, 1]


def test_a_flooded_feed_and_a_light_one_take_turns(rig):
    rig.configure(files="window = 100")
    rig.add_files(range(100))
    rig.produce()
    wait_until(lambda: rig.status().in_flight == 100)
    with rig.camera() as camera:
        for number in range(4):
            camera.send(picture_of(number))
        queue = [job.decode() for job in rig.client.lrange("rq:queue:segmentation", 0, -1)]
        rig.work(), rig.record("camera")
    assert [place for place, job in enumerate(queue) if camera.run in job] == [2, 4, 6, 8]
    for run in {job[:25] for job in queue}:
        assert (own := [job for job in queue if job.startswith(run)]) == sorted(own)


@pytest.mark.parametrize("workers", [("segmentation", "fibers"), ("segmentation fibers",)], ids=["apart", "in one"])
def test_a_live_feed_does_not_wait_behind_another_feed_s_long_job(rig, workers):
    rig.configure(camera="max_age_s = 1000")
    rig.add_files([0], Cue.WAIT), rig.add_files(range(1, 40))
    rig.work(*workers), rig.record(), rig.record("camera")
    producer = rig.produce()
    rig.callback((rig.folder / "go").touch)  # or a failure would leave the long job waiting
    wait_until(lambda: rig.overview().depths[workers[-1].split()[0]] == 39)
    with rig.camera() as camera:
        for number in range(20):
            camera.send(picture_of(number))
        assert numbers_in(rig.results("camera", 20)) == list(range(20))
    assert rig.count() == 0  # files do wait
    (rig.folder / "go").touch(), producer.result()
    assert len(rig.tries()) == 1


def test_a_second_program_cannot_push_into_a_feed_that_is_served(rig, monkeypatch):
    monkeypatch.setattr("pickapart.capture.sender.LEASE_S", 0)
    second = rig.camera()
    with rig.camera(), pytest.raises(UsageError, match="another producer serves the feed camera"), second:
        pass


def test_a_producer_that_stops_while_redis_is_away_reports_its_last_frames_at_its_next_start(rig, monkeypatch):
    def capture(camera):
        feed, folder = rig.config.feeds["camera"], rig.config.folder_of("camera")
        return rig.in_thread(lambda stop: produce(rig.server, "camera", feed, camera, folder, stop, once=False))

    monkeypatch.setattr("pickapart.capture.sender.GRACE_S", 0)
    camera = Camera(rate=50)
    producer = capture(camera)
    wait_until(lambda: camera.count > 3)
    rig.redis.kill()
    producer.stop()
    rig.redis.start()
    rig.record("camera"), capture(Camera(rate=0.001))
    assert numbers_in(rig.results("camera", camera.count))[: camera.count] == ["dropped"] * camera.count
