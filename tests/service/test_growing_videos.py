"""A video that is read while it is still being written."""

import signal
import subprocess

import numpy as np
import pytest

from support.programs import need
from support.service import wait_until

FRAMES = 60


def film(path, seed=0):
    """The bytes of a recording, as a camera's recorder would write it."""
    pixels = np.random.default_rng(seed).integers(16, 235, (FRAMES, 32, 32), np.uint8)
    pixels[:, :16, :16] = 0  # no cue for the stand-in
    options = "-v quiet -f rawvideo -pix_fmt gray -s 32x32 -i - -c:v libx264 -crf 1 -g 10 -bf 0 -pix_fmt yuv420p -y"
    subprocess.run([need("ffmpeg"), *options.split(), path], input=pixels.tobytes(), check=True)
    return path.read_bytes()


def watch(rig, name):
    rig.path.write_text(rig.path.read_text().replace('source = "in"', f'source = "{name}"'))
    rig.reload()
    return rig.folder / name


def pages(rig):
    return [result.page for result in rig.results() if result.status == "ok"]


@pytest.mark.parametrize("name", ["belt.ts", "belt.mkv"])
def test_each_frame_is_analysed_once_however_often_the_file_is_read_and_a_new_recording_is_new(rig, name):
    video = watch(rig, name)
    whole, counts = film(video), []
    rig.work(), rig.record()
    for share in 0.2, 0.6, 1:
        video.write_bytes(whole[: round(share * len(whole))])
        rig.produce().result()
        counts.append(len(pages(rig)))
    assert 0 < counts[0] < counts[1] < FRAMES and pages(rig) == list(range(FRAMES))
    film(video, seed=1), rig.produce().result()
    assert pages(rig) == list(range(FRAMES)) * 2


def test_frames_that_were_in_flight_when_the_producer_died_are_found_in_the_longer_file(rig):
    rig.configure(files="window = 25")
    video = watch(rig, "belt.ts")
    whole = film(video)
    video.write_bytes(whole[: len(whole) // 2])
    producer = rig.start("produce", rig.path)
    wait_until(lambda: rig.status().in_flight == 25)
    producer.stop(signal.SIGKILL), rig.client.flushall(), video.write_bytes(whole)
    rig.work(), rig.record(), rig.produce().result()
    assert [(result.sequence, result.page, result.status) for result in rig.results()] == [
        (n, n, "ok") for n in range(FRAMES)
    ]
