"""`least_squares`."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from thalweg.fit.curves.losses import SQUARED, loss_terms, read_loss
from thalweg.numerics.arguments import positive_number
from thalweg.numerics.dense import dot, invert_gram
from thalweg.numerics.jit import Floats, entry
from thalweg.optimize.api import Callback, drive
from thalweg.optimize.evaluators import is_compiled
from thalweg.optimize.objective import Objective
from thalweg.optimize.residuals import OnResiduals, solve_residuals
from thalweg.optimize.result import Result
from thalweg.optimize.run import Supply
from thalweg.optimize.search import Search, read_limits, read_seed
from thalweg.optimize.space import read_space


def least_squares(
    residuals: Callable[..., Any],
    x0: Any = None,
    *,
    bounds: Any = None,
    args: Any = (),
    jac: Callable[..., Any] | None = None,
    loss: str = "squared",
    loss_scale: float = 1.0,
    max_evals: float | None = None,
    max_time: float | None = None,
    target: float | None = None,
    seed: int | np.random.Generator | None = None,
    callback: Callback | None = None,
    progress: bool | None = None,
) -> Result:
    """Minimize the sum of squares of `residuals(x, *args)`, a Python or njit function that returns a vector.

    The arguments and the check of the answer are those of `minimize`, and:

    Parameters
    ----------
    jac
        Returns a matrix with a row for each residual. Without it, finite differences are used.
    loss, loss_scale
        "squared", or the robust "huber", "soft_l1" or "cauchy", which set in at a residual of `loss_scale`.

    Returns
    -------
    Result
        `fun` is the sum of squares, or the robust loss. `stderr` and `covariance` are NaN if the run was
        cut short, and infinite for a parameter that the residuals do not determine.

    Examples
    --------
    >>> import thalweg as tw
    >>> result = tw.least_squares(lambda p: [p[0] - 1, p[0] - 2, p[0] - 3], [0])
    >>> result.x.round(9), result.stderr.round(3)
    (array([2.]), array([0.577]))
    """
    if not callable(residuals) or not (jac is None or callable(jac)):
        raise TypeError("residuals must be a function, and jac a function or None")
    code, scale = read_loss(loss), positive_number("loss_scale", loss_scale)
    args = args if isinstance(args, tuple) else (args,)
    space, limits = read_space(x0, bounds), read_limits(max_evals, max_time, target)
    seed, has_start = read_seed(seed, OnResiduals(count=1), space), space.x0 is not None
    start = np.random.default_rng(seed).uniform(space.lower, space.upper) if space.x0 is None else space.x0
    space = dataclasses.replace(space, x0=start)
    if code == SQUARED and is_compiled(residuals) and (jac is None or is_compiled(jac)):
        fun, transposed = _compiled_pair(residuals), jac and _compiled_transpose(jac)
    else:
        softened = _Softened(residuals, jac, code, scale, unpacks=is_compiled(residuals) and space.by_name)
        fun, transposed = softened.pair, jac and softened.transposed
    # The first evaluation tells how many residuals to make room for, and is then handed to the run.
    first = (
        fun(start.copy() if is_compiled(fun) else space.present(start), *args)
        if limits.max_evals
        else (0.0, [0.0])
    )
    count = len(first[1])
    if not count:
        raise ValueError("residuals returned no numbers")
    supply = Supply(order=2 if jac else 1, paired=True, residuals=count)
    plan = functools.partial(solve_residuals, has_start=has_start)
    method = OnResiduals(count=count, max_iterations=5_000)
    search = Search(space, method, limits, seed, sign=1.0, supply=supply, plan=plan)
    if search.advance():
        search.run.take_values([first[0]])
    result = drive(search, Objective(fun, None, transposed, args, paired=True), callback, progress)

    is_free = space.lower < space.upper
    covariance = np.full((is_free.size, is_free.size), np.nan)
    if "is_refined" in result.details and count > is_free.sum():
        inverse = inverse_gram(result.details["gram"] * is_free * is_free[:, None], is_free)
        covariance = np.multiply(
            inverse, result.fun / (count - is_free.sum()), out=inverse, where=inverse < np.inf
        )
    details = {"stderr": space.present(np.sqrt(covariance.diagonal())), "covariance": covariance}
    return dataclasses.replace(result, details=details)


_invert_gram = entry(invert_gram)


def inverse_gram(gram: Floats, is_free: Any = True) -> Floats:
    """(J'J)^-1 over the free parameters, infinite on the diagonal for those that are not determined."""
    inverse = np.empty(gram.shape)
    _invert_gram(inverse, np.empty(gram.shape), np.ascontiguousarray(gram), np.ones(len(gram)) * is_free)
    return inverse


@functools.lru_cache(maxsize=256)
def _compiled_pair(residuals: Any) -> Any:
    def pair(x: Floats, *args: Any) -> tuple[float, Floats]:
        values = np.asarray(residuals(x, *args)).astype(np.float64).ravel()
        return dot(values, values), values

    return numba.njit(pair)


@functools.lru_cache(maxsize=256)
def _compiled_transpose(jac: Any) -> Any:
    return numba.njit(lambda x, *args: np.asarray(jac(x, *args)).T)


@entry
def _soften(values: Floats, slopes: Floats, loss: int, scale: float) -> float:
    """Replace each residual by the signed root of its loss, note that root's slope, and return the total."""
    if loss != SQUARED:
        for i in range(values.size):
            term, weight, _ = loss_terms(loss, (values[i] / scale) ** 2)
            root = math.copysign(scale * math.sqrt(term), values[i])
            values[i], slopes[i] = root, weight * values[i] / root if root else 1.0
    return dot(values, values)


class _Softened:
    """Python residuals and their Jacobian, in the form that the engine takes."""

    def __init__(self, residuals: Any, jac: Any, loss: int, scale: float, unpacks: bool) -> None:
        self._residuals, self._jac, self._loss, self._scale = residuals, jac, loss, scale
        self._unpacks = unpacks
        self._slopes = np.empty(0)

    def _as_argument(self, x: Any) -> Any:
        """A compiled function takes a vector even where the parameters have names."""
        return np.fromiter(x.values(), float) if self._unpacks else x

    def pair(self, x: Any, *args: Any) -> tuple[float, Floats]:
        answer = np.asarray(self._residuals(self._as_argument(x), *args))
        if answer.dtype.kind not in "iuf" or self._slopes.size not in (0, answer.size):
            raise ValueError(f"residuals must return real numbers, and always as many, not {answer!r:.80}")
        values = answer.astype(np.float64).reshape(-1)
        self._slopes = self._slopes if self._slopes.size else np.ones(values.size)
        return _soften(values, self._slopes, self._loss, self._scale), values

    def transposed(self, x: Any, *args: Any) -> Floats:
        matrix = np.asarray(self._jac(self._as_argument(x), *args))
        if matrix.shape != (self._slopes.size, len(x)):
            raise ValueError(
                f"jac must return a matrix of shape {self._slopes.size, len(x)}, not {matrix.shape}"
            )
        return matrix.T * self._slopes
