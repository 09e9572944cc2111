"""The order of work in a run: find a valid start, search, converge, check, and go on if the check fails."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from thalweg.optimize.check import check
from thalweg.optimize.check.gradient import check_gradient
from thalweg.optimize.check.near_zero import look_near_zero
from thalweg.optimize.check.site import Finding, Verdict
from thalweg.optimize.check.valleys import probe_valleys
from thalweg.optimize.methods import BFGS, LBFGS, NelderMead
from thalweg.optimize.problem import Problem
from thalweg.optimize.protocol import Method, StochasticMethod, Task
from thalweg.optimize.result import Status
from thalweg.optimize.run import UNLIMITED, Ended, Run

# Carries out a whole run, which it ends by raising `Ended`.
Plan = Callable[[Run, Problem, Method], Task[None]]

_MOST_ROUNDS = 30
_CRAWLING_ROUNDS = 4
# The most parameters for which `auto` starts with a dense matrix, and turns to one if L-BFGS fails.
_DENSE_FIRST_LIMIT, _DENSE_LIMIT = 100, 2_000
# The most for which it falls back on a simplex, and for which a simplex's word alone is enough.
_SIMPLEX_LIMIT, _TRUSTED_SIMPLEX_LIMIT = 40, 6
# The relative sizes of the simplexes that must all come back empty-handed from a rough point.
_SIMPLEX_STEPS = (0.1, 1.0, 0.01)
_SEARCH_SHARE_OF_TIME = 0.8
_EXPLORATION_SPANS = (0.1, 0.5, 1.0, 2.0, 4.0, 10.0, 30.0, 1e2, 1e3)
_DOUBTS = {
    Finding.EDGE: "the best point is at a jump, a cusp, a pole or an invalid region; give limits as bounds",
    Finding.UNCERTAIN: "no probe was better, but the objective is too rough here to be sure",
}


@dataclass(frozen=True, kw_only=True)
class Auto(Method):
    """Quasi-Newton descent, with Nelder-Mead wherever the check finds the objective rough."""

    name: ClassVar[str] = "auto"
    order: ClassVar[int] = 1


def solve(run: Run, problem: Problem, method: Method, *, trust_gradient: bool = False) -> Task[None]:
    """The plan of `minimize`."""
    problem = yield from valid_start(run, problem)
    if run.exact_order and not trust_gradient:
        yield from check_gradient(run, problem)
    prelude = ""
    if isinstance(method, StochasticMethod):
        prelude = yield from search(run, problem, method)
        problem, method = around_best(run, problem), Auto()
    yield from converge(run, problem, method, prelude, is_auto=isinstance(method, Auto))


def follow_once(run: Run, problem: Problem, method: Method) -> Task[None]:
    """The plan that runs one method until it stops, and checks nothing."""
    if isinstance(method, StochasticMethod):
        problem = yield from valid_start(run, problem)
        yield from search(run, problem, dataclasses.replace(method, polish=False))
    report = yield from run.follow(method, problem)
    raise Ended(Status.MAX_ITERATIONS if report.exhausted else Status.UNVERIFIED, report.reason)


def valid_start(run: Run, problem: Problem) -> Task[Problem]:
    yield from run.values(problem.x0[None].copy())
    if run.best == np.inf:
        if not (yield from _explore(run, problem)):
            raise Ended(Status.INVALID, f"the objective was NaN or infinite at all {run.nfev} points tried")
        problem = around_best(run, problem)
    if not problem.free.size:
        raise Ended(Status.CONVERGED, "the bounds fix every parameter")
    return problem


def _explore(run: Run, problem: Problem) -> Task[bool]:
    """Look ever further out for a value clearly below the best, to leave a plateau or an invalid region."""
    goal = run.best - 1e-14 * abs(run.best) if run.best < np.inf else np.inf
    count = max(2, min(20 + 10 * problem.free.size, 100, 2**22 // problem.x0.size))
    reach = np.maximum(problem.size, np.abs(problem.x0))
    widest = np.maximum(problem.span, 2.0 * np.maximum(reach, 1.0))
    for span in (*(2.0 * factor * reach for factor in _EXPLORATION_SPANS), widest, widest, 10.0 * widest):
        yield from run.values(problem.scatter(count, span))
        if run.best < goal:
            return True
    return False


def search(run: Run, problem: Problem, method: StochasticMethod) -> Task[str]:
    """Run a stochastic method, keeping back what the polish and the check will need."""
    count, budget, seconds = problem.free.size, run.limits.max_evals, run.limits.max_time
    if method.polish:
        gradient_cost = 1 if run.exact_order else count + 1
        wanted = (100 + 10 * min(count, 100)) * gradient_cost + 3 * min(count, 100) * (gradient_cost + 8)
        budget -= min(wanted, budget // 2) if budget < UNLIMITED else 0
        seconds *= _SEARCH_SHARE_OF_TIME

    def remaining() -> int | None:
        return None if budget == UNLIMITED else max(budget - run.nfev, 1)

    method = yield from method.tuned(run, dataclasses.replace(problem, budget=remaining()))
    report = yield from run.follow(method, dataclasses.replace(problem, budget=remaining()), budget, seconds)
    if not method.polish:
        raise Ended(Status.UNVERIFIED, f"{report.reason}; with polish=False the best point is not checked")
    return f"{report.reason}, then polished: "


def around_best(run: Run, problem: Problem) -> Problem:
    """After a wide search, a parameter's size is where it ended up rather than where it began."""
    x = run.best_x
    return dataclasses.replace(
        problem, x0=x, size=np.maximum(np.minimum(np.abs(x), problem.span), 0.01 * problem.size)
    )


def converge(run: Run, problem: Problem, method: Method, prelude: str, *, is_auto: bool) -> Task[None]:
    """Alternate a local method with the check until that has an answer. If `is_auto`, others may help."""
    first, count = problem, problem.x0.size
    current = usual = method
    if isinstance(method, Auto):
        current, usual = _quasi_newton(count, is_first=True), _quasi_newton(count, is_first=False)
    simplex = method if isinstance(method, NelderMead) else None
    if is_auto and count <= _SIMPLEX_LIMIT:
        simplex = NelderMead(x_tolerance=1e-12, max_iterations=1_000 * count)
    fruitless = 0
    for attempt in range(1, _MOST_ROUNDS + 1):
        before = run.best
        report = yield from run.follow(current, problem)
        if report.exhausted and not is_auto:
            raise Ended(Status.MAX_ITERATIONS, report.reason)
        if report.scale is not None and not problem.measured:
            problem = dataclasses.replace(problem, suggested_scale=report.scale)
        unchecked = run.nfev
        verdict = yield from check(run, problem)
        run.remeasured = verdict.restart
        was_simplex = isinstance(current, NelderMead)
        fruitless = 0 if before - run.best > verdict.tolerance else fruitless + was_simplex
        finding, culprit = _weigh(verdict, fruitless if simplex else None, count), verdict.culprit
        if finding != Finding.LOWER and (
            resized := (yield from look_near_zero(run, problem, verdict.tolerance))
        ):
            problem, current = resized, usual
            continue
        if finding == Finding.MINIMUM:
            finding, culprit = yield from probe_valleys(
                run, first, verdict, current if not was_simplex else usual, attempt >= _CRAWLING_ROUNDS
            )
            if finding == Finding.FLAT:
                raise _flat(run, culprit)
        if finding == Finding.MINIMUM:
            better, probes = "lower" if run.sign > 0 else "higher", run.nfev - unchecked
            raise Ended(
                Status.CONVERGED, f"{prelude}{report.reason}; no {better} point among {probes} probes"
            )

        problem, current = verdict.restart(), usual
        if finding == Finding.FLAT:
            if not (yield from _explore(run, problem)):
                raise _flat(run, culprit)
            problem = around_best(run, dataclasses.replace(problem, measured=None))
        elif finding != Finding.LOWER:
            if simplex is None or fruitless >= len(_SIMPLEX_STEPS):
                raise Ended(Status.UNVERIFIED, _DOUBTS[finding])
            current = dataclasses.replace(simplex, step=_SIMPLEX_STEPS[fruitless])
        elif simplex and not was_simplex and attempt >= (_CRAWLING_ROUNDS if verdict.is_smooth else 2):
            current = simplex
    hint = "; is the gradient right everywhere?" if run.exact_order else ""
    raise Ended(Status.UNVERIFIED, f"the check still found better points after {_MOST_ROUNDS} restarts{hint}")


def _weigh(verdict: Verdict, fruitless_simplexes: int | None, count: int) -> Finding:
    """Where the objective is rough, probes prove little, and fresh simplexes that find nothing prove more."""
    if fruitless_simplexes is None or verdict.is_smooth:
        return verdict.finding
    is_thorough = fruitless_simplexes >= len(_SIMPLEX_STEPS)
    if verdict.finding == Finding.MINIMUM and not is_thorough:
        return Finding.UNCERTAIN
    if verdict.finding == Finding.UNCERTAIN and is_thorough and count <= _TRUSTED_SIMPLEX_LIMIT:
        return Finding.MINIMUM
    return verdict.finding


def _quasi_newton(count: int, *, is_first: bool) -> Method:
    """What `auto` descends with. A long round is cut short, so that the check can find better units."""
    if count <= (_DENSE_FIRST_LIMIT if is_first else _DENSE_LIMIT):
        return BFGS(max_iterations=2_000 + 20 * count)
    return LBFGS(max_iterations=500 + 10 * count)


def _flat(run: Run, parameter: int) -> Ended:
    name = run.space.label(parameter)
    return Ended(
        Status.FLAT,
        f"the objective stays level as {name} moves away: a plateau, an asymptote or an unused parameter",
    )
