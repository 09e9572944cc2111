"""The two loops that serve the driver's requests: one in Python, one compiled."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.core import types
from numba.core.registry import CPUDispatcher
from numba.extending import register_jitable

from thalweg.numerics.dense import copy
from thalweg.numerics.jit import Floats, allocating_entry
from thalweg.numerics.native import address_of, call_address, call_bound
from thalweg.optimize.driver import GRADIENT, VALUE, resume
from thalweg.optimize.objective import Objective
from thalweg.optimize.run import Run

# Computes what the driver awaits until it pauses or stops.
Evaluator = Callable[[], None]

_VECTOR, _MATRIX = types.float64[::1], types.float64[:, ::1]
_PAIR = types.Tuple((types.float64, _VECTOR))


def is_compiled(function: object) -> bool:
    """Whether `function` was made by `numba.njit`."""
    return isinstance(function, CPUDispatcher) and not function.targetoptions.get("forceobj")


def make_evaluator(objective: Objective, run: Run) -> Evaluator:
    """The compiled loop if every function of the objective is compiled, and else the Python one."""
    functions = (objective.fun, objective.jac, objective.hess)
    if all(function is None or is_compiled(function) for function in functions):
        return _compiled_evaluator(objective, run)
    return _python_evaluator(objective, run)


def as_value(answer: Any, source: str = "fun must return") -> float:
    """An objective's answer as a float; an array of one number is accepted."""
    array = np.asarray(answer)
    try:
        if array.size == 1 and array.dtype.kind in "biufO":
            return np.nan if np.ma.is_masked(answer) else float(array.item())
    except TypeError:
        pass
    raise TypeError(f"{source} one real number, not {answer!r:.80}")


def _store(name: str, buffer: Floats, answer: Any, names: tuple[str, ...] | None) -> None:
    if isinstance(answer, dict) and names:
        answer = [answer[parameter] for parameter in names]
    array = np.asarray(answer)
    if array.size != buffer.size or array.dtype.kind not in "iuf":
        raise ValueError(f"{name} must return real numbers of shape {buffer.shape}, not {answer!r:.80}")
    buffer[...] = array.reshape(buffer.shape)


@functools.cache
def _bare_resume() -> Callable[[int, float], int]:
    """`resume` without Numba's dispatch on the types of its arguments."""
    return resume.compile((types.intp, types.float64))  # type: ignore[attr-defined]


def _python_evaluator(objective: Objective, run: Run) -> Evaluator:
    x, gradient, names = run.ledger.x, run.ledger.gradient, run.space.names
    # Each call gets its own copy, which it may edit or keep.
    named = run.space.by_name and not is_compiled(objective.fun)
    point = functools.partial(run.space.present, x) if named else x.copy
    fun, jac, hess, args, paired = (
        objective.fun,
        objective.jac,
        objective.hess,
        objective.args,
        objective.paired,
    )
    proceed = _bare_resume()

    def serve() -> None:
        handle, request = run.handle, int(run.books["awaiting"])
        while request:
            if request == VALUE:
                value = fun(point(), *args) if args else fun(point())
                if paired:
                    if not isinstance(value, tuple | list) or len(value) != 2:
                        raise TypeError(
                            f"with jac=True, fun must return (value, gradient), not {value!r:.80}"
                        )
                    _store("with jac=True, the gradient from fun", gradient, value[1], names)
                    value = value[0]
                request = proceed(handle, value if isinstance(value, float) else as_value(value))
                continue
            if request == GRADIENT:
                _store("jac", gradient, jac(point(), *args), names)
            else:
                _store("hess", run.batch.hessian, hess(point(), *args), None)
            request = proceed(handle, 0.0)

    return serve


@allocating_entry
def _serve_compiled(
    handle: int,
    request: int,
    addresses: tuple[int, int, int],
    paired: bool,
    x: Floats,
    gradient: Floats,
    hessian: Floats,
    args: tuple[Any, ...],
) -> None:
    fun, jac, hess = addresses
    arguments = (x, *args)
    while request:
        value = 0.0
        if request == VALUE and not paired:
            value = call_address(fun, value, arguments)
        elif request <= GRADIENT:
            if paired:
                value, slopes = call_address(fun, (value, x), arguments)
            else:
                slopes = call_address(jac, x, arguments)
            if slopes.size != gradient.size:
                raise ValueError(
                    "jac must return one number for each parameter, and residuals always as many"
                )
            copy(gradient, slopes)
        else:
            matrix = call_address(hess, hessian, arguments)
            if matrix.shape != hessian.shape:
                raise ValueError("hess, or the jac of residuals, returned a matrix of the wrong shape")
            for row in range(x.size):
                copy(hessian[row], matrix[row])
        request = call_bound(handle, value)


@register_jitable
def _lone_number(answer: Any) -> Any:
    array = np.asarray(answer)
    if array.size != 1:
        raise TypeError("fun must return one real number, not an array")
    return np.float64(array.item())


def _converting(function: Any, returns: types.Type) -> Any:
    """`function` behind a wrapper that fills in default arguments and converts the result."""

    def value(x: Floats, args: tuple[Any, ...]) -> Any:
        return _lone_number(function(x, *args))

    def pair(x: Floats, args: tuple[Any, ...]) -> Any:
        value, gradient = function(x, *args)
        return _lone_number(value), np.asarray(gradient).astype(np.float64).ravel()

    def vector(x: Floats, args: tuple[Any, ...]) -> Any:
        return np.asarray(function(x, *args)).astype(np.float64).ravel()

    def matrix(x: Floats, args: tuple[Any, ...]) -> Any:
        return np.ascontiguousarray(np.atleast_2d(np.asarray(function(x, *args)).astype(np.float64)))

    return numba.njit({types.float64: value, _PAIR: pair, _VECTOR: vector, _MATRIX: matrix}[returns])


@functools.lru_cache(maxsize=256)
def _specialize(
    name: str, function: Any, returns: types.Type, args: tuple[types.Type, ...]
) -> tuple[int, Any]:
    """The address of `function(x, *args) -> returns`, and the object that keeps its code alive."""
    signature = (_VECTOR, *args)
    parameters = inspect.signature(function.py_func).parameters.values()
    takes_exactly = len(parameters) == len(signature) and all(p.kind != p.VAR_POSITIONAL for p in parameters)
    if takes_exactly and function._can_compile:
        function.compile(signature)
    compiled = function.overloads.get(signature)
    if compiled is None or compiled.signature.return_type != returns:
        # Numba passes a tuple as its members, so the wrapper is called exactly as `function` would be.
        wrapper, signature = _converting(function, returns), (_VECTOR, types.Tuple(args))
        try:
            wrapper.compile(returns(*signature))
        except numba.TypingError as error:
            raise TypeError(f"{name} cannot be compiled as {returns}(x, *args): {error}") from None
        compiled = wrapper.overloads[signature]
    return address_of(compiled), compiled


def _compiled_evaluator(objective: Objective, run: Run) -> Evaluator:
    try:
        kinds = tuple(numba.typeof(argument) for argument in objective.args)
    except ValueError as error:
        raise TypeError(f"args cannot be passed to a compiled function: {error}") from None
    roles = (
        ("fun", objective.fun, _PAIR if objective.paired else types.float64),
        ("jac", objective.jac, _VECTOR),
        ("hess", objective.hess, _MATRIX),
    )
    compiled = [_specialize(*role, kinds) if role[1] else (0, None) for role in roles]
    fixed = objective.paired, run.ledger.x, run.ledger.gradient

    def serve_from(handle: int, request: int, hessian: Floats) -> None:
        addresses = compiled[0][0], compiled[1][0], compiled[2][0]
        _serve_compiled(handle, request, addresses, *fixed, hessian, objective.args)

    serve_from(0, 0, np.empty((0, 0)))  # compiles now, before the run's clock starts
    return lambda: serve_from(run.handle, int(run.books["awaiting"]), run.batch.hessian)
