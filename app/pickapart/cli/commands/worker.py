from enum import StrEnum
from typing import Annotated

import typer

from pickapart.cli import service_options as options

PANEL = options.PANEL


class _Stage(StrEnum):
    """typer takes no list of literals."""

    SEGMENTATION = "segmentation"
    MATCHING = "matching"
    FIBERS = "fibers"


def command(
    stages: Annotated[
        list[_Stage], typer.Argument(metavar="STAGE...", help="One or more of segmentation, matching and fibers.")
    ],
    redis: Annotated[
        str, typer.Option(metavar="URL", envvar="PICKAPART_REDIS_URL", help="Such as redis://HOST:6379/0.")
    ],
) -> None:
    """Work on the queues of these stages, for any feed."""
    import logging

    import cv2

    from pickapart.records.status import STAGES
    from pickapart.service.process import is_supervised, start_log, stop_on_signal
    from pickapart.service.server import join
    from pickapart.stages.worker import Worker

    start_log()
    if is_supervised():  # the recorder beside it says when Redis is away
        logging.getLogger("pickapart.faults.trouble").disabled = True
    cv2.setNumThreads(1)  # a pool grows by processes
    Worker(join(redis), *(stage for stage in STAGES if stage in stages)).work(stop_on_signal())
