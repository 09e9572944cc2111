"""A formula as compiled functions of a parameter vector."""

import functools
import math
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from thalweg.formula.parse import Expression, Operand, Program
from thalweg.numerics.cache import digest
from thalweg.numerics.jit import generated

_CONSTANTS = {"pi": math.pi, "π": math.pi, "e": math.e}


class Formula:
    """Arithmetic on named parameters.

    `pi` and `e` are constants unless they are among `given`: the names that the caller has values
    for or, if the values have no names, their number.
    """

    def __init__(self, text: str, given: Collection[str] | int = ()) -> None:
        expression = Expression(text)
        if isinstance(given, int):
            without_pi = [name for name in expression.names if name == "e" or name not in _CONSTANTS]
            given = without_pi if len(without_pi) == given else ()
        self.names = tuple(name for name in expression.names if name in given or name not in _CONSTANTS)
        meanings: dict[str, Operand] = _CONSTANTS | {name: f"p{i}" for i, name in enumerate(self.names)}
        self._program = expression.program(meanings, len(self.names))
        if not self.names:
            raise ValueError(f"formula {text!r:.80} has no parameter to vary")

    def compiled(self, order: int) -> Callable[..., Any]:
        """The value (order 0), gradient or Hessian, as an njit function of a vector ordered like `names`."""
        return _compile(self._program, order)


@functools.cache
def _compile(program: Program, order: int) -> Callable[..., Any]:
    def write() -> Any:
        # Importing SymPy takes longer than all the rest of a run whose code is in the cache.
        from thalweg.formula.source import write_source

        namespace = {"__name__": __name__, "math": math, "np": np}
        exec(
            write_source(program, order), namespace
        )  # built from `program`, which holds no text of the user's
        return namespace["evaluate"]

    steps = [(step.operation.code, step.operands) for step in program.steps]
    return generated(f"formula_{digest(program.parameters, steps, program.result, order)}", write)
