"""Everything that a formula may do."""

import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Operation(NamedTuple):
    """One operation three ways: as source on operands {0} and {1}, as a function, and by SymPy's name."""

    code: str
    compute: Callable[..., Any]
    symbolic: str | None

    @property
    def arity(self) -> int:
        return 2 if "{1}" in self.code else 1


def _numpy(name: str, symbolic: str) -> Operation:
    function = getattr(np, name)
    return Operation(f"np.{name}({'{0}' if function.nin == 1 else '{0}, {1}'})", function, symbolic)


# By the names of Python's syntax nodes. These functions also work on SymPy's expressions.
OPERATORS = {
    "Add": Operation("{0} + {1}", operator.add, None),
    "Sub": Operation("{0} - {1}", operator.sub, None),
    "Mult": Operation("{0} * {1}", operator.mul, None),
    "Div": Operation("{0} / {1}", operator.truediv, None),
    "Pow": Operation("{0} ** {1}", operator.pow, None),
    "USub": Operation("-{0}", operator.neg, None),
    "UAdd": Operation("+{0}", operator.pos, None),
}

_CIRCULAR = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
FUNCTIONS = {
    **{
        name: _numpy(name, name)
        for name in ("exp", "expm1", "log", "log10", "log1p", "log2", "sqrt", *_CIRCULAR)
    },
    **{
        prefix + name: _numpy(f"arc{name}", f"a{name}")
        for name in (*_CIRCULAR, "tan2")
        for prefix in ("a", "arc")
    },
    "ln": _numpy("log", "log"),
    "abs": _numpy("abs", "Abs"),
    "min": _numpy("minimum", "Min"),
    "max": _numpy("maximum", "Max"),
    "erf": Operation("math.erf({0})", np.vectorize(math.erf), "erf"),
    "erfc": Operation("math.erfc({0})", np.vectorize(math.erfc), "erfc"),
}
