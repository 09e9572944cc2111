"""The only place that sets Numba's options.

`kernel` is for code that other kernels call, `entry` for code that Python calls. Neither may
allocate: with reference counting compiled out, passing tuples of arrays around costs nothing.
"""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numba
import numpy as np
from numba.extending import overload, register_jitable
from numpy.typing import NDArray

from thalweg.numerics.cache import KernelCache
from thalweg.numerics.inlining import InlinedCompiler

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]
Scalars: TypeAlias = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True, "fastmath": False}
_INLINED = _OPTIONS | {"forceinline": True, "pipeline_class": InlinedCompiler}


def kernel(function: Function) -> Function:
    """Let kernels call `function`. Called from Python, it is not compiled."""
    return register_jitable(**_INLINED)(function)


def summing_kernel(function: Function) -> Function:
    """A `kernel` whose sums may be reordered, so that they vectorize. NaN and infinity still propagate."""
    return register_jitable(**_INLINED | {"fastmath": {"reassoc", "contract"}})(function)


def cached(function: Function, *, announce: bool = True, **options: Any) -> Function:
    """Compile `function` on first use, without the GIL, and keep the result on disk."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS | options)(function)
    dispatcher._cache = KernelCache(f"{function.__module__}.{function.__qualname__}", announce)
    return dispatcher


def entry(function: Function) -> Function:
    """Let Python call `function` compiled."""
    return cached(function)


def allocating_entry(function: Function) -> Function:
    """An `entry` that counts references, which it must if it makes, returns or is returned an array."""
    return cached(function, _nrt=True)


def generated(name: str, write: Callable[[], Callable[..., Any]]) -> Callable[..., Any]:
    """Compile the function that `write` returns. `name` must identify it, as a cache hit skips `write`."""

    def body(*arguments: Any) -> None: ...

    overload(body, jit_options=_INLINED | {"_nrt": True}, strict=False)(lambda *arguments: write())

    def function(x: Any) -> Any:
        return body(x)

    function.__qualname__ = name
    return cached(function, announce=False, _nrt=True)


class Generic:
    """A kernel with one implementation for each named-tuple class of its first argument.

    The choice is made at compile time, so one state can hold another and forward to it for free.
    """

    def __init__(self, declaration: Callable[..., Any]) -> None:
        self._implementations: dict[type, Callable[..., Any]] = {}
        self.__doc__ = declaration.__doc__

        def choose(state: Any, *others: Any) -> Any:
            return self._implementations.get(state.instance_class)

        self.__name__ = declaration.__name__
        overload(self, jit_options=_INLINED, strict=False)(choose)

    def register(self, state_class: type) -> Callable[[Function], Function]:
        """Declare the decorated function as the implementation for `state_class`."""

        def remember(function: Function) -> Function:
            self._implementations[state_class] = function
            return function

        return remember

    def __call__(self, state: Any, *others: Any) -> Any:
        return self._implementations[type(state)](state, *others)


def scalars(**fields: type) -> Callable[..., Scalars]:
    """Declare a kernel's mutable scalars. The result allocates them, as zeros unless given by name.

    They live in a one-element record array: a kernel takes `now = state.now[0]` and sets `now.step`.
    """
    dtype = np.dtype(list(fields.items()), align=True)

    zeros = dict.fromkeys(fields, 0)

    def allocate(**values: float) -> Scalars:
        return np.array([tuple((zeros | values).values())], dtype)

    return allocate
