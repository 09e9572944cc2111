"""A formula as compiled functions of a parameter vector."""

import functools
import math
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from thalweg.formula.parse import Expression, Operand, Program
from thalweg.numerics.cache import digest
from thalweg.numerics.jit import generated
from thalweg.numerics.native import zero_if_nan

CONSTANTS = {"pi": math.pi, "π": math.pi, "e": math.e}


class Formula:
    """Arithmetic on named parameters.

    `pi` and `e` are constants unless they are among `given`: the names that the caller has values
    for or, if the values have no names, their number.
    """

    def __init__(self, text: str, given: Collection[str] | int = ()) -> None:
        expression = Expression(text)
        if isinstance(given, int):
            without_pi = [name for name in expression.names if name == "e" or name not in CONSTANTS]
            given = without_pi if len(without_pi) == given else ()
        self.names = tuple(name for name in expression.names if name in given or name not in CONSTANTS)
        meanings: dict[str, Operand] = CONSTANTS | {name: f"p{i}" for i, name in enumerate(self.names)}
        self._program = expression.program(meanings, len(self.names))
        if not self.names:
            raise ValueError(f"formula {text!r:.80} has no parameter to vary")

    def compiled(self, order: int) -> Callable[..., Any]:
        """The value (order 0), gradient or Hessian, as an njit function of a vector ordered like `names`."""
        return compile_program(self._program, order)


@functools.cache
def compile_program(program: Program, order: int | None) -> Any:
    """An njit function for a derivative of this order or, for None, for a model of columns of data."""

    def write() -> Any:
        # Importing SymPy takes longer than all the rest of a run whose code is in the cache.
        from thalweg.formula.source import write_model_source, write_source

        namespace = {"__name__": __name__, "math": math, "np": np, "zero_if_nan": zero_if_nan}
        # The source is built from `program`, which holds no text of the user's.
        exec(write_model_source(program) if order is None else write_source(program, order), namespace)
        return namespace["evaluate"]

    steps = [(step.operation.code, step.operands) for step in program.steps]
    return generated(f"formula_{digest(program.parameters, steps, program.result, order)}", write)
