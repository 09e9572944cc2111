"""A Numba pipeline for kernels that only ever run inlined in another.

Numba optimizes every function and turns it into machine code, then does both again for each caller
that it is linked into. Leaving that to the outermost caller halves the time of a first run.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _LinkOnlyLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Holds LLVM code for callers to link. It stands in for its own code generator, which has no work."""

    @property
    def codegen(self) -> "_LinkOnlyLibrary":
        return self

    def set_env(self, name: str, environment: Any) -> None:
        pass

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class InlinedCompiler(Compiler):  # type: ignore[misc]
    """Pass as `pipeline_class`."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _LinkOnlyLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)
