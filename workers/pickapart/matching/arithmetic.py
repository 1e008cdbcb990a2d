"""What this package's kernels share.

Points are complex numbers, x + iy with y down, so that a pose is `zoom * point + shift`.
"""

import math
from typing import Any

from pickapart.kernels.lean import tiny

Record = Any
"""One element of a structured array. Within a kernel its fields are attributes."""


@tiny
def dot(first: complex, second: complex) -> float:
    return first.real * second.real + first.imag * second.imag


@tiny
def cross(first: complex, second: complex) -> float:
    """Positive where `second` points clockwise of `first` as seen."""
    return first.real * second.imag - first.imag * second.real


@tiny
def size(vector: complex) -> float:
    return math.sqrt(dot(vector, vector))


@tiny
def times(vector: complex, factor: float) -> complex:
    return complex(vector.real * factor, vector.imag * factor)


@tiny
def unit(vector: complex) -> complex:
    return times(vector, 1 / (size(vector) + 1e-12))
