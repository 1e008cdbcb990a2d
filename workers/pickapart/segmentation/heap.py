"""Memory for a frame's working arrays, made ready before the first frame."""

from functools import cache

import numpy as np

KEPT_BLOCK_BYTES = 30_000_000
"""Just under the largest block that glibc will keep."""


def warm_heap() -> None:
    _keep_large_blocks()
    np.ones(KEPT_BLOCK_BYTES // 2, np.uint8)  # the first frame finds these pages already there


@cache
def _keep_large_blocks() -> None:
    """Freeing one large block teaches glibc to keep smaller ones, in place of mapping fresh pages for every frame.

    A second such block would lie in the heap, untouched and marked by numpy for huge pages. The frame that first
    touched each of those would wait for it, which takes 4 ms in a virtual machine.
    """
    np.empty(KEPT_BLOCK_BYTES, np.uint8)
