"""A models folder: one file a part, named after it."""

from pathlib import Path

import numpy as np

from pickapart.images.decoding import decode_pages
from pickapart.images.files import is_picture
from pickapart.records.errors import FrameError, UsageError


def read_model_files(folder: Path) -> dict[str, bytes]:
    """The bytes of each model file, by file name, as a recipe carries them."""
    try:
        files = {path.name: path.read_bytes() for path in sorted(folder.iterdir()) if is_picture(path)}
    except OSError as error:
        raise UsageError(f"cannot read the models in {folder}: {error.strerror}") from error
    if not files:
        raise UsageError(f"{folder} holds no model: it needs one picture or DXF drawing a part")
    return files


def model_pictures(files: dict[str, bytes], pixel_size_um: float | None = None) -> dict[str, np.ndarray]:
    """Each model's grey picture, by the model's name."""
    try:
        return {Path(name).stem: next(decode_pages(data, name)) for name, data in files.items()}
    except FrameError as error:
        raise UsageError(f"model {error}") from error
