"""How this package's kernels are compiled, and the arithmetic that they share.

Points are complex numbers, x + iy with y down, so that a pose is `zoom * point + shift`. Python allocates and kernels
only fill, which lets them run without numba's reference counts: those would cost more than the arithmetic.
"""

import math
from typing import Any

from pickapart.kernels import Function, kernel

Record = Any
"""One element of a structured array. Within a kernel its fields are attributes."""

_FLAGS = {"nsz", "arcp", "contract", "reassoc"}


def entry(function: Function) -> Function:
    """A kernel that Python calls."""
    return kernel(_nrt=False, fastmath=_FLAGS, no_cfunc_wrapper=True)(function)


def inner(function: Function) -> Function:
    """A kernel that only other kernels may call. It compiles faster."""
    return kernel(_nrt=False, fastmath=_FLAGS, no_cfunc_wrapper=True, no_cpython_wrapper=True)(function)


def tiny(function: Function) -> Function:
    """An inner kernel that is always inlined."""
    options = {"no_cfunc_wrapper": True, "no_cpython_wrapper": True, "forceinline": True}
    return kernel(_nrt=False, fastmath=_FLAGS, **options)(function)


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
