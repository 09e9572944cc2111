"""One run, seen from Python: it sets the driver to work on a method or on a list of points."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from thalweg.numerics.jit import Floats
from thalweg.numerics.native import new_closure
from thalweg.optimize import driver
from thalweg.optimize.differences import supply_derivatives
from thalweg.optimize.problem import Problem
from thalweg.optimize.protocol import Batch, Method, Report, Task, new_batch
from thalweg.optimize.result import History, Status
from thalweg.optimize.space import Space

_LARGEST = np.finfo(np.float64).max
UNLIMITED = 2**62
# How many times its starting size a parameter may grow before it counts as infinite.
_HORIZON = 1e50


@dataclass(frozen=True)
class Limits:
    """When a run must end. `target` is in the caller's terms, before any change of sign."""

    max_evals: int
    max_time: float
    target: float | None


@dataclass(frozen=True)
class Supply:
    """What the objective gives besides its value."""

    # The highest derivative, and whether the first comes together with the value.
    order: int = 0
    paired: bool = False
    # If not zero, the value is the sum of this many squares. The residuals then take the place of the
    # first derivative, and their Jacobian that of the second.
    residuals: int = 0


class Ended(Exception):
    """Ends a run from any depth, with the reason for its result's message."""

    def __init__(self, status: Status, reason: str) -> None:
        super().__init__(reason)
        self.status = status
        self.reason = reason


class Escaped(Exception):
    """A method or a probe asked for a point at infinity, which was not evaluated."""


class Run:
    """The state that outlasts any one method: budgets, the best point and the history.

    Its tasks yield while the driver awaits an evaluation; whoever iterates over them supplies it.
    Here the objective is always minimized: for `maximize`, `sign` is -1 and values are negated.
    """

    def __init__(
        self, space: Space, problem: Problem, limits: Limits, *, sign: float, supply: Supply
    ) -> None:
        self.space = space
        self.limits = limits
        self.sign = sign
        self.supply = supply
        # The highest derivative of the value that needs no finite differences.
        self.exact_order = 0 if supply.residuals else supply.order
        self.details: dict[str, Any] = {}
        # Makes the problem in the units that the last check measured.
        self.remeasured: Callable[[], Problem] | None = None
        x0 = problem.x0
        self.horizon = _HORIZON * max(float(problem.size.max()), 1.0)
        if problem.has_bounds:
            edges = np.abs(np.concatenate((space.lower, space.upper)))
            self.horizon = max(self.horizon, 2.0 * float(edges.max(where=edges < np.inf, initial=0.0)))
        target = -np.inf if limits.target is None else min(sign * limits.target, _LARGEST)
        self.ledger = driver.new_ledger(
            x0,
            space.lower,
            space.upper,
            supply.residuals or x0.size,
            sign=sign,
            paired=supply.paired,
            target=target,
            horizon=self.horizon,
        )
        self.books = self.ledger.now[0]
        self.batch: Batch
        self.handle: int
        self.deadline = limits.max_time
        self._driver_closure = new_closure()
        self._method_closure = new_closure()
        self._started = time.perf_counter()

    @property
    def nfev(self) -> int:
        return int(self.books["nfev"])

    @property
    def nit(self) -> int:
        return int(self.books["nit"])

    @property
    def best(self) -> float:
        """The lowest value so far, +inf if none was valid."""
        return float(self.books["best"])

    @property
    def best_x(self) -> Floats:
        return self.ledger.best_x.copy()

    @property
    def elapsed(self) -> float:
        """Seconds since the start, less those spent compiling."""
        return time.perf_counter() - self._started

    def off_the_clock(self, function: Any, *arguments: Any) -> Any:
        """Call a function that may have to be compiled first, which `max_time` should not pay for."""
        before = time.perf_counter()
        result = function(*arguments)
        self._started += time.perf_counter() - before
        return result

    def pause_within(self, seconds: float) -> None:
        """Make the driver hand control back after `seconds`, or sooner if time runs out."""
        self.books["pause_at"] = time.perf_counter_ns() + int(
            1e9 * min(seconds, self.deadline - self.elapsed)
        )

    def awaited_points(self) -> Floats:
        """The rest of the current batch, as far as the budget goes."""
        row = int(self.books["row"])
        return self.batch.points[row : self.batch.request["count"][0]][: self.books["budget"] - self.nfev]

    def take_values(self, values: Sequence[float]) -> None:
        """Hand in the values of all `awaited_points`. Those after one that hits the target count too."""
        for value in values:
            if not self.books["awaiting"]:
                self.books["awaiting"], self.books["row"] = driver.VALUE, self.books["row"] + 1
            driver.resume(self.handle, value)

    def values(self, points: Floats) -> Task[Floats]:
        """Evaluate the rows of `points`, after moving them into the bounds in place."""
        return (yield from self.evaluate(points, order=0)).values

    def evaluate(self, points: Floats, order: int, width: int | None = None) -> Task[Batch]:
        """Like `values`, with exact derivatives up to `order` wherever the value is finite."""
        batch = new_batch(np.ascontiguousarray(points), order, width)
        if len(points):
            yield from self._work(batch, 0, self.limits.max_evals, self.limits.max_time)
        return batch

    def follow(
        self, method: Method, problem: Problem, budget: int = UNLIMITED, seconds: float = math.inf
    ) -> Task[Report]:
        """Run `method` until it finishes, or the run has used `budget` evaluations or `seconds`."""
        state, batch = method.start(problem)
        supplied = self.supply.order if method.takes_residuals else self.exact_order
        outermost, batch = supply_derivatives(state, batch, problem, supplied)
        handle = self.off_the_clock(driver.bind_method, self._method_closure, outermost, batch)
        try:
            yield from self._work(
                batch, handle, min(budget, self.limits.max_evals), min(seconds, self.limits.max_time)
            )
        finally:
            report = method.report(state)
            self.details.update(report.details)
        if report.final:
            self.prefer(*report.final)
        return report

    def prefer(self, x: Floats, value: float, within: float = 0.0) -> None:
        """Make an evaluated point the answer if its value ties with the best, `within` a share of it."""
        if value <= self.best + within * abs(self.best) < np.inf:
            self.ledger.best_x[:] = x
            self.books["best"], self.books["best_as_given"] = value, self.sign * value

    def _work(self, batch: Batch, method_handle: int, budget: int, deadline: float) -> Task[None]:
        books = self.books
        books["method"], books["budget"], books["awaiting"] = method_handle, budget, driver.START
        self.batch, self.deadline = batch, deadline
        self.handle = self.off_the_clock(driver.bind_driver, self._driver_closure, self.ledger, batch)
        driver.resume(self.handle, 0.0)
        while books["awaiting"]:
            if self.elapsed >= deadline:
                if deadline < self.limits.max_time:
                    return
                raise Ended(Status.MAX_TIME, f"used the {deadline:g} s allowed before an answer was verified")
            yield
        ending = books["ending"]
        if ending == driver.ESCAPED:
            raise Escaped
        if ending == driver.AT_TARGET:
            raise self._reached_target()
        if ending == driver.OUT_OF_BUDGET and budget == self.limits.max_evals:
            raise Ended(
                Status.MAX_EVALS, f"used the {budget} evaluations allowed before an answer was verified"
            )

    def _reached_target(self) -> Ended:
        value = self.sign * self.best
        if self.best == -np.inf:
            return Ended(Status.UNBOUNDED, f"the objective reached {value}")
        return Ended(
            Status.TARGET, f"{value:.10g} {'<=' if self.sign > 0 else '>='} {self.limits.target:.10g}"
        )

    def explain_escape(self) -> Ended:
        """Why a point at infinity was asked for: the objective led there, or the method blew up."""
        x = self.ledger.best_x
        i = int(np.abs(x).argmax())
        if abs(x[i]) < 1e-10 * self.horizon:
            return Ended(
                Status.DIVERGED, "the steps grew without limit; with a fixed rate, try a smaller one"
            )
        trend = "falling" if self.sign > 0 else "rising"
        return Ended(
            Status.UNBOUNDED, f"the objective is still {trend} at {self.space.label(i)} = {x[i]:.3g}"
        )

    def history(self) -> History:
        """The recorded improvements, ending with the best point."""
        ledger, books = self.ledger, self.books
        last = int(books["history_rows"])
        if last and ledger.history_nfev[last - 1] == books["best_nfev"]:
            last -= 1
        ledger.history_nfev[last], ledger.history_fun[last] = books["best_nfev"], books["best_as_given"]
        ledger.history_x[last] = ledger.best_x[: ledger.history_x.shape[1]]
        rows = slice(last + (self.nfev > 0))
        points = ledger.history_x[rows].copy() if ledger.history_x.size else None
        return History(ledger.history_nfev[rows].copy(), ledger.history_fun[rows].copy(), points)
