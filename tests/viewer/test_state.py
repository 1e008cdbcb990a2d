import pytest

from pickapart.records.status import FeedStatus, Overview, ProducerStatus, RecorderStatus
from pickapart.viewer.status import state_of

CAMERA, IDLE = ProducerStatus(live=True), RecorderStatus()


@pytest.mark.parametrize(
    ("producer", "recorder", "in_flight", "workers", "word", "detail"),
    [
        (CAMERA, RecorderStatus(rate=15), 0, 1, "running", None),
        (CAMERA, IDLE, 1, 1, "running", None),
        (CAMERA, IDLE, 1, 0, "held up", "the matching stage has no worker"),
        (CAMERA, IDLE, 0, 0, "waiting for frames", None),
        (CAMERA, RecorderStatus(problem="the disk is full"), 9, 1, "held up", "the disk is full"),
        (ProducerStatus(live=True, problem="reconnecting"), IDLE, 0, 1, "held up", "reconnecting"),
        (ProducerStatus(live=False, reconnects=2), IDLE, 0, 1, "waiting for files", "reconnects: 2"),
        (None, IDLE, 0, 1, "no producer", "nothing is reading this feed's source"),
    ],
)
def test_a_feeds_state_names_what_holds_it_up(producer, recorder, in_flight, workers, word, detail):
    feed = FeedStatus(producer=producer, recorder=recorder, in_flight=in_flight, in_flight_bytes=0)
    state = state_of(feed, Overview(depths={"matching": 1}, workers={"matching": workers}))
    assert (state.word, state.detail) == (word, detail)
