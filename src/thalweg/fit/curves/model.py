"""A built-in's name, a formula or a function, as the one kind of thing that the compiled loop calls."""

import copy
import functools
import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any

import numba
import numpy as np
from numba.core import types

from thalweg.fit.curves.builtins import BUILTINS, Builtin, builtin_name
from thalweg.fit.curves.curve import Curve, new_scalars
from thalweg.fit.curves.losses import SQUARED
from thalweg.formula.model import ModelFormula
from thalweg.numerics.arguments import one_of
from thalweg.numerics.jit import Bools, Floats, Ints
from thalweg.numerics.native import address_of
from thalweg.optimize.evaluators import is_compiled

Data = dict[str, Floats]
# The name under which x is held when it has none of its own.
UNNAMED = "x"

_VECTOR, _MATRIX = types.float64[::1], types.float64[:, ::1]
_BUFFERS = (types.Tuple((_VECTOR, _MATRIX, _VECTOR, _MATRIX)),)


def _address(function: Any) -> int:
    function.compile(_BUFFERS)
    return address_of(function.overloads[_BUFFERS])


class Model:
    """`parameters` and `variables` are names; `text` is None for a function, which cannot be saved."""

    parameters: tuple[str, ...]
    variables: tuple[str, ...]
    text: str | None = None
    rule: Builtin | None = None
    origin = 0.0
    # The parameters that enter linearly, once a search for a start has found them.
    linear: list[int] | None = None

    @functools.cached_property
    def spare_fitter(self) -> dict[Any, Any]:
        """The buffers of the last small fit, under a key that says what they suit."""
        return {}

    @functools.cached_property
    def is_log(self) -> Bools:
        return np.array([bool(self.rule and name in self.rule.positive) for name in self.parameters])

    @functools.cached_property
    def logs(self) -> list[int]:
        return self.is_log.nonzero()[0].tolist()

    def measured_from(self, origin: float) -> "Model":
        """This built-in as a function of x - origin."""
        moved = copy.copy(self) if origin else self
        moved.origin = origin
        return moved

    def index_of(self, role: str) -> int:
        """Which parameter a built-in names as its "location" or "slope"; -1 if there is none."""
        name = getattr(self.rule, role, None)
        return self.parameters.index(name) if name else -1

    @functools.cached_property
    def ordered(self) -> Ints:
        return np.array(
            [self.parameters.index(name) for name in (self.rule.ordered if self.rule else ())], np.int64
        )

    def new_curve(
        self, data: Data, lower: Floats, upper: Floats, *, loss: int = SQUARED, forgiving: bool = False
    ) -> tuple[Curve, Any]:
        """Buffers for this x, and an object that must be kept for as long as they are used.

        If `forgiving`, an arithmetic error in a Python function marks those parameters as invalid.
        """
        columns, size = self.columns(data), len(self.parameters)
        points = columns.shape[1]
        y, weights, final_weights, residuals, centre, predicted = np.empty((6, points))
        buffers = np.empty(size), columns, predicted, np.empty((size, points))
        keep, settings = self._connect(data, *buffers[::2], forgiving)
        now = new_scalars(loss=loss, **settings)
        return Curve(
            *buffers, self.is_log, lower, upper, y, weights, final_weights, residuals, centre, now
        ), keep

    def columns(self, data: Data) -> Floats:
        """What the model reads, with a row for each input."""
        return np.array([data[name] for name in self.variables])

    def _connect(
        self, data: Data, parameters: Floats, predicted: Floats, forgiving: bool
    ) -> tuple[Any, dict[str, Any]]:
        raise NotImplementedError


class _FormulaModel(Model):
    def __init__(self, text: str, columns: tuple[str, ...], is_named: bool) -> None:
        self.text, self.rule = text, BUILTINS.get(text)
        if self.rule:
            if len(columns) != 1:
                raise ValueError(f"the model {text!r} takes one x, not {len(columns)}")
            self._formula = ModelFormula(self.rule.formula, [UNNAMED], self.rule.parameters)
            self.variables = columns
        else:
            self._formula = ModelFormula(text, columns)
            self.variables = self._formula.variables
        self.parameters = self._formula.parameters
        self._address = functools.cache(lambda: _address(self._formula.compiled()))
        if not self.variables:
            if re.fullmatch(r"[^\W\d][\w\s-]*", text):
                one_of("model", text, BUILTINS)
            known = (
                f"the columns are {', '.join(columns[:20])}"
                if is_named
                else "x is called x, unless it is a dict"
            )
            raise ValueError(
                f"the formula uses no column, so {', '.join(self.parameters)} would be parameters; {known}"
            )
        if not self.parameters:
            raise ValueError("the formula has no parameter to fit: every name in it is a column")

    def columns(self, data: Data) -> Floats:
        return self._formula.prepare({UNNAMED: data[self.variables[0]] - self.origin} if self.rule else data)

    def _connect(self, *_: Any) -> tuple[Any, dict[str, Any]]:
        return None, {"address": self._address(), "has_jacobian": True}


class _FunctionModel(Model):
    """`function(x, *parameters)`. Its x is an array, a matrix with a row for each variable, or a dict."""

    def __init__(self, function: Any, columns: tuple[str, ...], is_named: bool, count: int | None) -> None:
        self._function, self._is_named, self.variables = function, is_named, columns
        arguments = list(inspect.signature(function).parameters.values())[1:]
        names = [
            item.name for item in arguments if item.kind in (item.POSITIONAL_ONLY, item.POSITIONAL_OR_KEYWORD)
        ]
        if any(item.kind == item.VAR_POSITIONAL for item in arguments):
            if count is None:
                raise ValueError("p0 is needed to tell how many parameters a function with *args takes")
            names += [f"p{i}" for i in range(len(names), count)]
        elif (
            count is not None
            and count < len(names)
            and arguments[count].default is not arguments[count].empty
        ):
            del names[count:]
        if not names:
            raise ValueError(
                "the model must take x and then one argument for each parameter, as in f(x, a, b)"
            )
        self.parameters = tuple(names)

    @functools.cached_property
    def _compiled(self) -> tuple[Any, int]:
        """The function in a compiled wrapper, which calls it on all of x or else point by point."""
        x = "columns[0]" if len(self.variables) == 1 else "columns"
        parameters = ", ".join(f"p[{j}]" for j in range(len(self.parameters)))
        bodies = (
            f"values[:] = function({x}.copy(), {parameters})",
            f"for i in range(values.size): values[i] = function({x}[..., i].item(), {parameters})",
        )
        # A division by zero must give a value that ranks worst, and not end the search.
        function, errors = numba.njit(self._function.py_func, error_model="numpy"), []
        for body in bodies:
            namespace = {"function": function}
            exec(f"def wrapper(buffers):\n p, columns, values, _ = buffers\n {body}\n return 0", namespace)
            wrapper = numba.njit(namespace["wrapper"])
            try:
                return wrapper, _address(wrapper)
            except numba.TypingError as error:
                errors.append(error)
        raise TypeError(f"the model cannot be compiled as f(x, *parameters): {errors[0]}")

    def _connect(
        self, data: Data, parameters: Floats, predicted: Floats, forgiving: bool
    ) -> tuple[Any, dict[str, Any]]:
        if is_compiled(self._function):
            return None, {"address": self._compiled[1]}
        columns = self.columns(data)
        columns.flags.writeable = False
        x: Any = columns[0] if len(columns) == 1 else columns
        if self._is_named:
            x = dict(zip(self.variables, columns, strict=True))
        function: Callable[..., Any] = self._function

        def call() -> None:
            try:
                answer = np.asarray(function(x, *parameters))
            except ArithmeticError:
                if not forgiving:
                    raise
                answer = np.full(1, np.nan)
            if answer.size not in (1, predicted.size) or answer.dtype.kind not in "biuf":
                raise ValueError(f"the model must return {predicted.size} real numbers, not {answer!r:.80}")
            predicted[:] = answer.reshape(-1)

        return call, {"address": id(call), "is_python": True}


@functools.lru_cache(maxsize=256)
def _cached_model(model: Any, columns: tuple[str, ...], is_named: bool, count: int | None) -> Model:
    if isinstance(model, str):
        return _FormulaModel(model, columns, is_named)
    return _FunctionModel(model, columns, is_named, count)


def read_model(model: Any, columns: tuple[str, ...], is_named: bool, p0: Any = None) -> Model:
    """The model for data with these columns. What has been compiled is kept, and not compiled again."""
    if isinstance(model, str):
        return _cached_model(builtin_name(model) or model, columns, is_named, None)
    if not callable(model):
        raise TypeError(f"model must be a built-in's name, a formula or a function, not {model!r:.80}")
    count = None if p0 is None or isinstance(p0, Mapping) else int(np.size(p0))
    return (_cached_model if is_compiled(model) else _FunctionModel)(model, columns, is_named, count)
