"""`minimize` and `maximize`."""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from thalweg.formula import Formula
from thalweg.numerics.arguments import flag
from thalweg.numerics.progress import QUIET_SECONDS, ProgressBar
from thalweg.optimize.evaluators import Evaluator, make_evaluator
from thalweg.optimize.objective import Objective, read_objective
from thalweg.optimize.plan import Plan, follow_once, solve
from thalweg.optimize.protocol import Method, StochasticMethod
from thalweg.optimize.result import Interrupted, Result, Status
from thalweg.optimize.run import UNLIMITED, Supply
from thalweg.optimize.search import Search, read_limits, read_method, read_seed
from thalweg.optimize.space import given_parameters, read_space

# How long the evaluator works before Python gets to look at Ctrl-C, the clock and the progress bar.
_SLICE_SECONDS = 0.04

Callback = Callable[[Result], object]


def minimize(
    fun: Callable[..., Any] | str,
    x0: Any = None,
    *,
    bounds: Any = None,
    method: str | Method = "auto",
    args: Any = (),
    jac: Callable[..., Any] | bool | str | None = None,
    hess: Callable[..., Any] | None = None,
    max_evals: float | None = None,
    max_time: float | None = None,
    target: float | None = None,
    seed: int | np.random.Generator | None = None,
    options: Mapping[str, Any] | None = None,
    callback: Callback | None = None,
    progress: bool | None = None,
) -> Result:
    """Find a minimum of `fun`, and check it.

    Parameters
    ----------
    fun
        A function `fun(x, *args)`, which runs in a compiled loop if it was made by `numba.njit`,
        or a formula such as "(x - 1)^2 + y^2". NaN and +inf rank below every number.
    x0
        The start: a sequence, or a dict by name, in which case a Python `fun` gets a dict.
    bounds
        One (low, high) pair for each parameter, with None for an open side; a dict of pairs by
        name; or a `scipy.optimize.Bounds`. Nothing is evaluated outside them.
    method
        A name, or an object from `thalweg.methods`. "auto" descends from `x0` or, without one,
        anneals inside the bounds first.
    args
        Further arguments of `fun`, `jac` and `hess`.
    jac
        The gradient as a function; True if `fun` returns (value, gradient); or "jax". Without it,
        finite differences are used. It is compared with `fun` once, at the start.
    hess
        The Hessian as a function, for "newton".
    max_evals, max_time
        Limits on the calls of `fun` and on the seconds taken, compilation excluded.
    target
        Stop, with success, at a value this low.
    seed
        Makes a stochastic run repeatable. The result reports the one that was used.
    options
        The method's options, by name.
    callback
        Called with the result so far after each iteration. Return True or raise StopIteration to stop.
    progress
        Whether a run of more than a second shows a bar. By default it does on a terminal.

    Raises
    ------
    Interrupted
        On Ctrl-C. It is a KeyboardInterrupt whose `result` holds the best point so far.

    Examples
    --------
    >>> import thalweg as tw
    >>> result = tw.minimize("(1 - x)^2 + 100*(y - x^2)^2", {"x": -1.2, "y": 1})
    >>> result.success, round(result.x["x"], 9)
    (True, 1.0)
    """
    return _optimize(1.0, **locals())


def maximize(
    fun: Callable[..., Any] | str,
    x0: Any = None,
    *,
    bounds: Any = None,
    method: str | Method = "auto",
    args: Any = (),
    jac: Callable[..., Any] | bool | str | None = None,
    hess: Callable[..., Any] | None = None,
    max_evals: float | None = None,
    max_time: float | None = None,
    target: float | None = None,
    seed: int | np.random.Generator | None = None,
    options: Mapping[str, Any] | None = None,
    callback: Callback | None = None,
    progress: bool | None = None,
) -> Result:
    """Find a maximum of `fun`. Like `minimize`; values, derivatives and `target` keep their own sign.

    Examples
    --------
    >>> import thalweg as tw
    >>> round(tw.maximize("x * exp(-x)", [3.0]).fun, 9)
    0.367879441
    """
    return _optimize(-1.0, **locals())


def run_method(
    fun: Callable[..., Any],
    x0: Any,
    method: Method,
    *,
    bounds: Any = None,
    args: Any = (),
    jac: Callable[..., Any] | bool | None = None,
    hess: Callable[..., Any] | None = None,
    seed: int | None = None,
    max_evals: int | None = None,
    callback: Callback | None = None,
) -> Result:
    """Run one method once, with no check of the gradient or the answer: for training, not minimizing."""
    return _optimize(1.0, **locals(), progress=False, plan=follow_once)


def _optimize(sign: float, fun: Any, x0: Any, plan: Plan = solve, **arguments: Any) -> Result:
    given = arguments.get
    formula = Formula(fun, given_parameters(x0, given("bounds"))) if isinstance(fun, str) else None
    space = read_space(x0, given("bounds"), formula.names if formula else None)
    method = read_method(given("method"), given("options"), space)
    limits = read_limits(given("max_evals"), given("max_time"), given("target"))
    seed = read_seed(given("seed"), method, space)
    order = int(method.polish) if isinstance(method, StochasticMethod) else method.order
    objective = read_objective(formula or fun, given("jac"), given("hess"), given("args"), order)
    if formula or given("jac") == "jax":
        plan = functools.partial(solve, trust_gradient=True)
    supply = Supply(min(objective.order, order), objective.paired)
    search = Search(space, method, limits, seed, sign=sign, supply=supply, plan=plan)
    return drive(search, objective, given("callback"), given("progress"))


def drive(search: Search, objective: Objective, callback: Any, progress: Any) -> Result:
    """Evaluate `objective` for `search` until that ends."""
    if not (callback is None or callable(callback)):
        raise TypeError(f"callback must be a function, not {callback!r:.80}")
    wants_bar = None if progress is None else flag("progress", progress)
    try:
        evaluate = search.run.off_the_clock(make_evaluator, objective, search.run)
        with ProgressBar(wants_bar) as bar:
            _serve(search, evaluate, callback, bar)
    except KeyboardInterrupt:
        search.end(Status.INTERRUPTED, "stopped by Ctrl-C")
        raise Interrupted(search.result()) from None
    return search.result()


def _serve(search: Search, evaluate: Evaluator, callback: Callback | None, bar: ProgressBar) -> None:
    run, limits, reported = search.run, search.run.limits, 0
    run.books["watched"] = callback is not None
    while search.advance():
        run.pause_within(_SLICE_SECONDS)
        evaluate()
        if callback and run.nit > reported:
            reported = run.nit
            if _asks_to_stop(callback, search.result()):
                search.end(Status.STOPPED, "the callback asked to stop")
        # By the run's own clock, so that compiling does not bring up a bar.
        if bar.is_due and run.elapsed > QUIET_SECONDS:
            share = max(run.nfev / limits.max_evals, run.elapsed / limits.max_time)
            total = 1.0 if limits.max_evals < UNLIMITED or limits.max_time < math.inf else None
            bar.show(f"best {run.sign * run.best:.8g} after {run.nfev:,} evaluations", share, total)


def _asks_to_stop(callback: Callback, result: Result) -> bool:
    try:
        answer = callback(result)
    except StopIteration:
        return True
    return answer is True or answer is np.True_
