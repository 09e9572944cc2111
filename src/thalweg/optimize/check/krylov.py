"""The check for many parameters, in time and memory proportional to their number.

Conjugate gradients run twice: from a random vector, which finds the direction of least curvature,
and from the gradient, which gives a Newton step. Probes of the value along both then decide.
"""

import dataclasses

import numpy as np

from thalweg.numerics.jit import Bools, Floats
from thalweg.optimize.check.conjugation import conjugate_solve
from thalweg.optimize.check.lines import Shape, survey
from thalweg.optimize.check.site import NEGLIGIBLE, SETTLED, Finding, Site, Verdict
from thalweg.optimize.problem import Measured, Problem
from thalweg.optimize.protocol import Task
from thalweg.optimize.run import Run

_MOST_IDLE_PARAMETERS_TRIED = 5
# Only a parameter that moves the gradient this many times less than the others gets a scale of its own.
_ALIKE = 1e4


def _as_steps(site: Site, directions: list[Floats]) -> Floats:
    """Those of `directions` that are not zero, each as long as a first step."""
    rows = np.array(directions)
    lengths = (np.abs(rows) / site.steps).max(axis=1)
    return (rows / lengths[:, None])[lengths > 0.0]


def _rescaled(scale: Floats, response: Floats) -> Floats:
    """`scale`, raised for the parameters to which the gradient hardly responds."""
    typical = response.sum() / max(np.count_nonzero(response), 1)
    is_unlike = (response > 0.0) & (response * _ALIKE < typical)
    return np.where(is_unlike, scale * np.sqrt(typical / response), scale) if is_unlike.any() else scale


def _probe_near_bounds(site: Site, is_near: Bools, gradient: Floats) -> Task[None]:
    """Parameters on or beside a bound are not in the model, and may want to leave it or to reach it."""
    downhill = site.problem.clip(site.x - np.sign(gradient) * site.steps * is_near) - site.x
    for step in 10.0 ** -np.arange(8 if downhill.any() else 0):
        yield from site.rises(step * downhill[None])


def _find_idle(site: Site, suspects: Bools) -> Task[int | None]:
    """A parameter among `suspects` that the objective ignores for ever, on one side at least."""
    for i in suspects.nonzero()[0][:_MOST_IDLE_PARAMETERS_TRIED]:
        line = yield from survey(site, site.steps * (np.arange(site.x.size) == i)[None], far=True)
        if line.shapes[0] in (Shape.LEVEL, Shape.OPEN):
            return int(i)
    return None


def _is_short(site: Site, step: Floats) -> bool:
    return bool((np.abs(step) <= SETTLED * site.steps).all())


def check_by_krylov(run: Run, problem: Problem) -> Task[Verdict]:
    """Probe around the best point along a few directions that the Hessian singles out."""
    site = Site(run, problem, np.maximum(problem.size, problem.scale))
    is_inner = site.room > 2.0 * site.steps
    random = problem.generator.uniform(-1.0, 1.0, site.x.size) * is_inner
    any_line = yield from survey(site, _as_steps(site, [random * site.steps]), far=False)
    rise = np.abs(any_line.derivatives[:, 1] / any_line.steps**2).sum() / site.x.size
    # A clean parabola at the first step shows that exact gradients have little noise to contend with.
    is_quiet = run.exact_order > 0 and any_line.steps.tolist() == [1.0] and not any_line.shapes.any()
    if is_quiet:
        differences, kicks, differenced = 0.01 * site.steps, 0.01 * site.steps, problem
    else:
        yield from site.measure_noise(site.steps * any_line.steps.max(initial=1.0))
        kicks = site.steps * min(np.fmax(np.sqrt(1e3 * site.noise / rise), 1.0), 100.0)
        differences = kicks * np.fmax(site.difference_share(rise), 1e-4)
        differenced = dataclasses.replace(problem, measured=Measured(problem.scale, differences))
    is_coarse = site.is_coarse_beside(rise)

    probe = yield from conjugate_solve(site, differenced, problem.scale * is_inner, kicks, random)
    now, scale = probe.now[0], _rescaled(problem.scale, probe.response)
    weakest = probe.weakest * problem.scale
    # The step that the least curvature would allow is a bound, and often makes the real one needless.
    newton = -probe.gradient * probe.scale**2 / abs(now["least_curvature"])
    is_settled = now["products"] < now["limit"] and scale is problem.scale and _is_short(site, newton)
    if not is_settled:
        newton = (
            yield from conjugate_solve(site, differenced, scale * is_inner, kicks, None)
        ).solution * scale
        is_settled = _is_short(site, newton)
        yield from site.rises(newton[None])
    promised = -0.5 * float(newton @ probe.gradient)
    lines = yield from survey(
        site, _as_steps(site, [weakest] if is_settled else [weakest, newton]), far=False
    )
    if not is_inner.all():
        yield from _probe_near_bounds(site, ~is_inner, probe.gradient)
    idle = None if probe.response.all() else (yield from _find_idle(site, is_inner & (probe.response == 0.0)))
    if is_quiet and (site.drop > site.noise or not is_settled):
        yield from site.measure_noise(site.steps)

    tolerance = max(site.noise, NEGLIGIBLE * rise)
    shapes = any_line.shapes.tolist() + lines.shapes.tolist()
    is_smooth = max(shapes, default=0) < Shape.ROUGH and not is_coarse
    if Shape.OPEN in lines.shapes.tolist():
        idle = site.main_parameter(lines.directions[lines.shapes == Shape.OPEN][0])
    if site.drop > tolerance + 2.0 * promised * is_settled:
        finding = Finding.LOWER
    elif idle is not None:
        finding = Finding.FLAT
    elif is_smooth and (is_settled or promised <= 10.0 * tolerance):
        finding = Finding.MINIMUM
    else:
        finding = Finding.UNCERTAIN

    def restart() -> Problem:
        return dataclasses.replace(problem, x0=run.best_x, measured=Measured(scale, differences))

    is_weak = now["least_curvature"] < 1e-6 * now["most_curvature"] and weakest.any()
    is_loose = ~is_inner & (problem.lower < problem.upper) & (np.abs(probe.gradient) * site.steps <= rise)
    weak, loose = weakest if is_weak else None, is_loose if is_loose.any() else None
    return Verdict(finding, restart, tolerance, site.noise, is_smooth, idle or 0, weak, loose)
