"""Kernels that allocate nothing, and so can run without numba's reference counts.

In a loop over points, counting the references to each array that is passed costs more than the arithmetic.
`_nrt` is not a public option of numba: if it goes, these decorators fail at once, and `kernel` can take their place.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.cpython.unsafe import numbers
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from pickapart.kernels import Function, kernel

_OPTIONS = {"_nrt": False, "fastmath": {"nsz", "arcp", "contract", "reassoc"}}

trailing_zeros: Any = numbers.trailing_zeros
"""The place of a number's lowest set bit, in one instruction."""


def entry(function: Function) -> Function:
    """A kernel that Python calls."""
    return kernel(**_OPTIONS)(function)


def inner(function: Function) -> Function:
    """A kernel that only other kernels may call. It compiles faster."""
    return kernel(**_OPTIONS, no_cpython_wrapper=True)(function)


def tiny(function: Function) -> Function:
    """An inner kernel that is always inlined."""
    return kernel(**_OPTIONS, no_cpython_wrapper=True, forceinline=True)(function)


def _on_stack(_: Any, rows: Any, columns: Any) -> Any:
    if not (isinstance(rows, types.IntegerLiteral) and isinstance(columns, types.IntegerLiteral)):
        return None
    kind, shape = types.Array(types.float64, 2, "C"), (rows.literal_value, columns.literal_value)

    def emit(context: Any, builder: Any, *_: Any) -> Any:
        data = cgutils.alloca_once(builder, context.get_data_type(kind.dtype), shape[0] * shape[1])
        cgutils.memset(builder, data, context.get_constant(types.intp, 8 * shape[0] * shape[1]), 0)
        array, sides = context.make_array(kind)(context, builder), (*shape, 8 * shape[1], 8)
        sizes = [context.get_constant(types.intp, each) for each in sides]
        populate_array(array, data, sizes[:2], sizes[2:], 8, None)
        return array._getvalue()

    return kind(rows, columns), emit


on_stack: Any = intrinsic(prefer_literal=True)(_on_stack)
"""`on_stack(rows, columns)`, of two constants: float zeros that last until the kernel returns.

Nothing else can point into them, so sums that are kept there stay in registers.
"""
