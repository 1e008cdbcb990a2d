"""Memory for a frame's working arrays, made ready before the first frame."""

import numpy as np

KEPT_BLOCK_BYTES = 30_000_000
"""Just under the largest block that glibc will keep."""


def warm_heap() -> None:
    """Freeing one large block teaches glibc to keep smaller ones, in place of mapping fresh pages for every frame."""
    np.empty(KEPT_BLOCK_BYTES, np.uint8)
    np.ones(KEPT_BLOCK_BYTES // 2, np.uint8)  # and the first frame finds these pages already there
