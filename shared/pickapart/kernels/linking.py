"""Each kernel keeps to its own copies of the kernels that it calls.

numba links a copy of each callee into its caller, and optimises it again, so with `fastmath` the copies round
differently. They all have one name, and the first that a process loads serves every caller. The last digits of a
result would then depend on whether the process compiled its kernels, and on which it happened to load first.
"""

from typing import Any

from llvmlite.binding import Linkage
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Library(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal
        super()._optimize_final_module()


class PrivateCopies(Compiler):
    """A `pipeline_class`."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)
