from typing import Annotated, Literal

import typer

from pickapart.cli import service_options as options

PANEL = options.PANEL


def command(
    stage: Annotated[
        Literal["segmentation", "matching", "fibers"],
        typer.Argument(metavar="STAGE", help="segmentation, matching or fibers."),
    ],
    redis: Annotated[
        str, typer.Option(metavar="URL", envvar="PICKAPART_REDIS_URL", help="Such as redis://HOST:6379/0.")
    ],
) -> None:
    """Work on one stage's queue, for any feed."""
    import logging

    import cv2

    from pickapart.service.process import is_supervised, start_log, stop_on_signal
    from pickapart.service.server import join
    from pickapart.stages.worker import Worker

    start_log()
    if is_supervised():  # the recorder beside it says when Redis is away
        logging.getLogger("pickapart.faults.trouble").disabled = True
    cv2.setNumThreads(1)  # a pool grows by processes
    Worker(join(redis), stage).work(stop_on_signal())
