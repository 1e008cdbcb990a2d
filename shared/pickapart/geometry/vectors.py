"""Arithmetic for the kernels that place parts.

Points are complex numbers, x + iy with y down, so that a pose is `zoom * point + shift`.
"""

import math
from typing import Any

import numpy as np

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


@tiny
def solve(matrix: np.ndarray, unknowns: int) -> float:
    """Solve normal equations in place: the column after the first `unknowns` goes in as their right side.

    It comes out as the solution. Nothing below the diagonal is read. Returns by how much the sum of squares falls.
    """
    gain = 0.0
    for row in range(unknowns):
        for column in range(row):
            matrix[row, column] = matrix[column, row]
    for pivot in range(unknowns):
        gain += matrix[pivot, unknowns] ** 2 / matrix[pivot, pivot]
        for row in range(unknowns):
            if row != pivot:
                factor = matrix[row, pivot] / matrix[pivot, pivot]
                for column in range(pivot, unknowns + 1):
                    matrix[row, column] -= factor * matrix[pivot, column]
    for row in range(unknowns):
        matrix[row, unknowns] /= matrix[row, row]
    return gain
