"""A calibration as a JSON file."""

from pathlib import Path

import msgspec
import numpy as np

from pickapart.images.grey import MAX_PIXELS
from pickapart.records.calibration import CALIBRATION_VERSION, Calibration
from pickapart.records.errors import UsageError

MAX_BYTES = 100_000


class _Versioned(msgspec.Struct):
    version: int


def read_calibration(path: Path) -> Calibration:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it has over {MAX_BYTES:,} bytes")
        text = path.read_text("utf-8-sig")
        if msgspec.json.decode(text, type=_Versioned).version > CALIBRATION_VERSION:
            raise UsageError(f"{path} was written by a newer pickapart: upgrade, or calibrate again")
        calibration = msgspec.json.decode(text, type=Calibration)
        for matrix in (calibration.camera, calibration.plan_to_lens, (*calibration.plan_to_robot, (0, 0, 1))):
            np.linalg.inv(matrix)
        if calibration.plan_size[0] * calibration.plan_size[1] > MAX_PIXELS:
            raise ValueError(f"plan_size has over {MAX_PIXELS:,} pixels")
    except OSError as error:
        raise UsageError(f"cannot read the calibration {path}: {error.strerror}") from error
    except ValueError as error:
        raise UsageError(f"{path} is not a calibration from `pickapart calibrate`: {error}") from error
    return calibration


def write_calibration(path: Path, calibration: Calibration) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(msgspec.json.format(msgspec.json.encode(calibration)) + b"\n")
