"""Sums of squares: the layer that turns residuals into normal equations, and the plan of a solve."""

import dataclasses
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from thalweg.numerics.dense import copy, dot
from thalweg.numerics.jit import Floats
from thalweg.optimize import plan
from thalweg.optimize.check.site import Site
from thalweg.optimize.methods import Annealing, LevenbergMarquardt
from thalweg.optimize.problem import Measured, Problem
from thalweg.optimize.protocol import Batch, Method, Report, Task, ask, new_batch, tell
from thalweg.optimize.result import Status
from thalweg.optimize.run import Ended, Run

_CENTRAL_STEP = 6e-6


class GaussNewton(NamedTuple):
    inner: Any
    inner_batch: Batch
    # At the point that the inner method last accepted.
    residuals: Floats


@dataclass(frozen=True, kw_only=True)
class OnResiduals(LevenbergMarquardt):
    """Levenberg-Marquardt on an objective that gives `count` residuals."""

    takes_residuals: ClassVar[bool] = True
    count: int

    def start(self, problem: Problem) -> tuple[Any, Batch]:
        state = GaussNewton(*super().start(problem), np.full(self.count, np.nan))
        return state, new_batch(np.empty((1, problem.x0.size)), order=2, width=self.count)

    def report(self, state: Any) -> Report:
        details = {"residuals": state.residuals, "gram": 0.5 * state.inner.hessian}
        return dataclasses.replace(super().report(state.inner), details=details)


@ask.register(GaussNewton)
def _ask(state: GaussNewton, batch: Batch) -> None:
    ask(state.inner, state.inner_batch)
    copy(batch.points[0], state.inner_batch.points[0])
    batch.request[0].ceiling = state.inner_batch.request[0].ceiling


@tell.register(GaussNewton)
def _tell(state: GaussNewton, batch: Batch) -> int:
    inner, residuals, jacobian = state.inner_batch, batch.gradients[0], batch.hessian
    inner.values[0] = batch.values[0]
    if batch.values[0] < batch.request[0].ceiling:
        copy(state.residuals, residuals)
        for j in range(jacobian.shape[0]):
            inner.gradients[0, j] = 2.0 * dot(jacobian[j], residuals)
            for k in range(j + 1):
                inner.hessian[j, k] = inner.hessian[k, j] = 2.0 * dot(jacobian[j], jacobian[k])
    return tell(state.inner, inner)


def _check_jacobian(run: Run, problem: Problem, count: int) -> Task[None]:
    """Compare the caller's Jacobian with differences along one direction, and then by columns."""
    site = Site(run, problem)
    widest = np.minimum(site.steps, (problem.upper - problem.lower) / 10.0)
    direction = site.inward(2.0 * widest * problem.generator.uniform(0.5, 1.0, widest.size)) / 2.0
    centre = site.x + direction
    middle = yield from run.evaluate(centre[None].copy(), order=2, width=count)

    def is_wrong(step: Floats) -> Task[bool]:
        ends = yield from run.evaluate(centre + np.array((step, -step)), order=1, width=count)
        ahead, behind = ends.gradients
        change, bend = 0.5 * (ahead - behind), ahead + behind - 2.0 * middle.gradients[0]
        allowed = 0.02 * np.linalg.norm(change) + 10.0 * np.linalg.norm(bend) + 1e-6 * np.linalg.norm(ahead)
        is_valid = max(*ends.values, *middle.values) < np.inf
        return bool(is_valid and np.linalg.norm(step @ middle.hessian - change) > allowed)

    if (yield from is_wrong(direction)):
        for j in problem.free:
            if (yield from is_wrong(direction * (np.arange(direction.size) == j))):
                raise ValueError(f"jac does not match the residuals in column {j} (for {run.space.label(j)})")


def solve_residuals(run: Run, problem: Problem, method: Method, *, has_start: bool) -> Task[None]:
    """Converge and check as `minimize` does, then refine by derivatives, which see more digits."""
    assert isinstance(method, OnResiduals)
    problem = yield from plan.valid_start(run, problem)
    if run.supply.order > 1:
        yield from _check_jacobian(run, problem, method.count)
    prelude = ""
    if not has_start:
        prelude = yield from plan.search(run, problem, Annealing())
        problem = plan.around_best(run, problem)
    try:
        yield from plan.converge(run, problem, method, prelude, is_auto=True)
    except Ended as ending:
        if ending.status not in (Status.CONVERGED, Status.FLAT, Status.UNVERIFIED):
            raise
        verdict = ending
    x, curvatures = run.best_x, run.details["gram"].diagonal()
    # Near zero, a parameter's size is the change in it that would double the sum of squares.
    size = np.maximum(np.abs(x), np.fmin(np.sqrt(run.best / curvatures), problem.size))
    steps = _CENTRAL_STEP * np.where(size > 1e-9 * problem.size, size, 1e-3 * problem.size)
    if run.remeasured and (measured := run.remeasured().measured):
        # A parameter such as a date changes the residuals over far less than its own size.
        steps = np.minimum(steps, 30.0 * measured.difference_steps)
    refined = dataclasses.replace(problem, x0=x, measured=Measured(problem.size, steps))
    try:
        report = yield from run.follow(
            dataclasses.replace(method, x_tolerance=1e-12, max_iterations=30), refined
        )
    except Ended:
        raise verdict from None
    assert report.final is not None
    run.prefer(*report.final, within=1e-9)
    run.details["is_refined"] = True
    raise verdict
