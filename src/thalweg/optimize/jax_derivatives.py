"""Exact derivatives of an objective written with `jax.numpy`."""

from collections.abc import Callable
from typing import Any

import numpy as np

try:
    import jax
except ImportError:
    raise ImportError("jac='jax' needs JAX: pip install jax") from None


def differentiate(fun: Callable[..., Any], args: tuple[Any, ...]) -> list[Callable[[Any], Any]]:
    """The value, gradient and Hessian of `fun` as functions of `x` alone, in double precision."""

    def evaluating(transform: Callable[..., Any]) -> Callable[[Any], Any]:
        names: list[str] = []

        def scalar(vector: Any) -> Any:
            x = dict(zip(names, vector, strict=True)) if names else vector
            return jax.numpy.reshape(fun(x, *args), ())

        versions = [transform(scalar), jax.jit(transform(scalar))]

        def evaluate(x: Any) -> Any:
            if isinstance(x, dict):
                names[:], x = x, np.fromiter(x.values(), float)
            with jax.enable_x64(True):
                try:
                    return np.asarray(versions[-1](x))
                except jax.errors.ConcretizationTypeError:
                    # Python branches on x can be differentiated, but not compiled.
                    del versions[1:]
                    return np.asarray(versions[0](x))

        return evaluate

    return [evaluating(transform) for transform in (lambda function: function, jax.grad, jax.hessian)]
