"""What the installed program itself brings to a result."""

import functools
import hashlib
import importlib.util
import re
from pathlib import Path

WEIGHT_FOLDERS = ("segmentation/fibers", "fibers")
WEIGHT_SUFFIXES = (".onnx", ".json")


@functools.cache
def product_version() -> str:
    from importlib import metadata

    return metadata.version("pickapart")


@functools.lru_cache
def is_newer(version: str) -> bool:
    """Than this program."""
    theirs, ours = ([int(part) for part in re.findall(r"\d+", each)[:3]] for each in (version, product_version()))
    return theirs > ours


@functools.cache
def fiber_weights() -> str:
    """A digest of the fitted data that the default method for fibers reads. None of its code is imported."""
    spec = importlib.util.find_spec("pickapart.fibers")
    assert spec is not None and spec.origin is not None
    root, digest = Path(spec.origin).parents[1], hashlib.sha256()
    for path in sorted(path for folder in WEIGHT_FOLDERS for path in (root / folder).rglob("*")):
        if path.suffix in WEIGHT_SUFFIXES:
            digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:32]
