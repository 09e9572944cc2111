"""A run together with its plan: the part that `minimize` and `Optimizer` have in common."""

import math
import secrets
from collections.abc import Mapping
from typing import Any

import numpy as np

from thalweg.numerics.arguments import one_of, real_number, whole_number
from thalweg.optimize.methods import Annealing
from thalweg.optimize.plan import Auto, Plan, solve
from thalweg.optimize.problem import Problem
from thalweg.optimize.protocol import Method, StochasticMethod
from thalweg.optimize.result import Result, Status
from thalweg.optimize.run import UNLIMITED, Ended, Escaped, Limits, Run, Supply
from thalweg.optimize.space import Space

_SCIPY_SPELLINGS = {"l-bfgs-b": "l-bfgs"}


def read_method(method: Any, options: Any, space: Space) -> Method:
    """The method object that a name or an object, with `options`, stands for."""
    if isinstance(method, str):
        name = _SCIPY_SPELLINGS.get(method.lower(), method.lower())
        one_of("method", name, Method.registry)
        method = Method.registry[name]()
    if not isinstance(method, Method):
        raise TypeError(f"method must be a name or an object such as thalweg.methods.LBFGS(), not {method!r}")
    if isinstance(method, Auto) and space.x0 is None:
        method = Annealing()
    if options is None:
        return method
    if not isinstance(options, Mapping):
        raise TypeError(f"options must be a dict, not {options!r:.80}")
    return method.with_options(options)


def read_limits(max_evals: Any, max_time: Any, target: Any) -> Limits:
    """Check the three ways to end a run early."""
    return Limits(
        UNLIMITED
        if max_evals in (None, math.inf)
        else min(whole_number("max_evals", max_evals, 0), UNLIMITED),
        math.inf if max_time is None else real_number("max_time", max_time, 0.0),
        None if target is None else real_number("target", target),
    )


def read_seed(seed: Any, method: Method, space: Space) -> int:
    """A seed that the result can report. A local search from a given start is repeatable without one."""
    if isinstance(seed, np.random.Generator):
        return int(seed.integers(2**32))
    if seed is None:
        return secrets.randbits(32) if isinstance(method, StochasticMethod) or space.x0 is None else 0
    return whole_number("seed", seed, 0)


class Search:
    """Call `advance`; while it returns True, the driver of `run` awaits evaluations."""

    def __init__(
        self,
        space: Space,
        method: Method,
        limits: Limits,
        seed: int,
        *,
        sign: float,
        supply: Supply,
        plan: Plan = solve,
    ) -> None:
        generator = np.random.Generator(np.random.SFC64(seed))
        x0 = generator.uniform(space.lower, space.upper) if space.x0 is None else space.x0
        problem = Problem.guess(x0, space.lower, space.upper, generator)
        method.check_fits(problem)
        self.method = method
        self.seed = seed
        self.run = Run(space, problem, limits, sign=sign, supply=supply)
        self.ending: Ended | None = None
        self._plan = plan(self.run, problem, method)

    def advance(self) -> bool:
        """Let the plan work until it needs evaluations; False once the run has ended."""
        if self.ending is None:
            try:
                # Infinite values are ordinary here. The objective runs outside, under the caller's settings.
                with np.errstate(all="ignore"):
                    next(self._plan)
            except Ended as ending:
                self.ending = ending.with_traceback(None)
            except Escaped:
                self.ending = self.run.explain_escape()
        return self.ending is None

    def end(self, status: Status, reason: str) -> None:
        """End the run from outside; the current method still hands in its details."""
        self.ending = Ended(status, reason)
        self._plan.close()

    def result(self) -> Result:
        """The result so far."""
        run, books = self.run, self.run.books
        ending = self.ending or Ended(Status.RUNNING, "not finished")
        return Result(
            x=run.space.present(run.ledger.best_x),
            fun=float(books["best_as_given"]),
            status=ending.status,
            message=f"{ending.status}: {ending.reason}",
            nfev=run.nfev,
            njev=int(books["njev"]),
            nhev=int(books["nhev"]),
            nit=run.nit,
            history=run.history(),
            seed=self.seed,
            method=self.method.name,
            names=run.space.names,
            details=dict(run.details),
        )
