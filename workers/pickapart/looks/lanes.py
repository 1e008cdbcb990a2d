"""The sweep's inner loop: the sum of many short runs of bytes, held in one vector register.

numba would store the sum after each run, since it cannot know that the arrays do not overlap.
"""

import functools
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pickapart.looks.directions import LANES
from pickapart.looks.views import SWEPT

RUNS = SWEPT // 2


def _add_runs(_: Any, source: Any, start: Any, offsets: Any, least: Any, sums: Any, is_more: Any) -> Any:
    """Set `sums` to the total of the `LANES` bytes of the uint8 `source` at `start` plus each of `RUNS` `offsets`.

    If this `is_more`, it is added to them. Returns a bit for each sum that is `least` or more.
    No bounds are checked, and no sum may pass 255.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source, offsets, sums = (context.make_array(signature.args[n])(context, builder, values[n]) for n in (0, 2, 4))
        vector = ir.VectorType(ir.IntType(8), LANES)
        first, runs = builder.gep(source.data, [values[1]]), []
        for number in range(RUNS):
            run = builder.gep(first, [builder.load(cgutils.gep(builder, offsets.data, number))])
            runs.append(builder.load(builder.bitcast(run, vector.as_pointer()), align=1))
        kept = builder.bitcast(sums.data, vector.as_pointer())
        total = functools.reduce(
            builder.add, runs, builder.select(values[5], builder.load(kept, align=1), vector(None))
        )
        builder.store(total, kept, align=1)
        bar = builder.insert_element(vector(None), values[3], ir.IntType(32)(0))
        bar = builder.shuffle_vector(bar, bar, ir.VectorType(ir.IntType(32), LANES)(None))
        return builder.bitcast(builder.icmp_unsigned(">=", total, bar), ir.IntType(LANES))

    return types.uint32(source, types.intp, offsets, types.uint8, sums, types.boolean), emit


add_runs: Any = intrinsic(_add_runs)
