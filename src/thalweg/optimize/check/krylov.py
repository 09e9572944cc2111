"""The check for many parameters, in time and memory proportional to their number.

Conjugate gradients, on Hessian products from differences of gradients, run twice: from a random
vector, which finds the direction of least curvature, and from the gradient, which gives a Newton
step. Probes of the value along both then decide.
"""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from thalweg.numerics.dense import add_multiple, copy, dot
from thalweg.numerics.jit import Floats, Scalars, scalars, summing_kernel
from thalweg.optimize.check.lines import Shape, survey
from thalweg.optimize.check.site import FIRST_STEP, Finding, Site, Verdict
from thalweg.optimize.problem import Measured, Problem
from thalweg.optimize.protocol import CONTINUE, FINISHED, Batch, Method, Report, Task, ask, new_batch, tell
from thalweg.optimize.run import Run

_FEWEST_PRODUCTS, _MOST_PRODUCTS = 30, 200
_MOST_DEAD_PARAMETERS_TRIED = 5
# A Newton step below this share of the probes' steps ends the check.
_SETTLED = 1e-3
# Only a parameter whose curvature is this far from the others' gets a scale of its own.
_ALIKE = 1e4
_NEGLIGIBLE = 1e-18

_new_scalars = scalars(
    products=int,
    limit=int,
    from_gradient=bool,
    tolerance=float,
    residual=float,
    goal=float,
    kick=float,
    least_curvature=float,
    most_curvature=float,
)


class Conjugation(NamedTuple):
    """Solves H z = residual in units of `scale`, which is zero for parameters that must stay put."""

    x: Floats
    scale: Floats
    steps: Floats
    residual: Floats
    direction: Floats
    product: Floats
    gradient: Floats
    solution: Floats
    weakest: Floats
    # The largest change of each gradient component in any product.
    response: Floats
    now: Scalars


@dataclass(frozen=True, kw_only=True)
class _ConjugateSolve(Method):
    order: ClassVar[int] = 1
    state: Conjugation

    def start(self, problem: Problem) -> tuple[Any, Batch]:
        return self.state, new_batch(self.state.x[None].copy(), order=1)

    def report(self, state: Any) -> Report:
        return Report("")


@summing_kernel
def _length_in_steps(state: Conjugation) -> float:
    total = 0.0
    for i in range(state.x.size):
        total += (state.direction[i] * state.scale[i] / state.steps[i]) ** 2
    return math.sqrt(total)


@ask.register(Conjugation)
def _ask(state: Conjugation, batch: Batch) -> None:
    now = state.now[0]
    if now.products >= 0:
        now.kick = 1.0 / _length_in_steps(state)
        for i in range(state.x.size):
            batch.points[0, i] = state.x[i] + now.kick * state.direction[i] * state.scale[i]


@tell.register(Conjugation)
def _tell(state: Conjugation, batch: Batch) -> int:
    now, gradient = state.now[0], batch.gradients[0]
    if batch.values[0] == np.inf:
        return FINISHED
    now.products += 1
    if now.products == 0:
        copy(state.gradient, gradient)
        if now.from_gradient:
            for i in range(gradient.size):
                state.residual[i] = -gradient[i] * state.scale[i]
    else:
        length = math.sqrt(dot(state.direction, state.direction))
        for i in range(gradient.size):
            state.product[i] = (gradient[i] - state.gradient[i]) * state.scale[i] / now.kick
            state.response[i] = max(state.response[i], abs(state.product[i]) / length)
        bend = dot(state.product, state.direction)
        curvature = bend / length**2
        now.most_curvature = max(now.most_curvature, curvature)
        if curvature < now.least_curvature:
            now.least_curvature = curvature
            copy(state.weakest, state.direction)
        if not curvature > 1e-12 * now.most_curvature:
            return FINISHED
        add_multiple(state.solution, now.residual / bend, state.direction)
        add_multiple(state.residual, -now.residual / bend, state.product)
    residual = dot(state.residual, state.residual)
    if now.products == 0:
        now.goal = now.tolerance**2 * residual
    if not now.goal < residual < np.inf or now.products >= now.limit:
        return FINISHED
    weight = residual / now.residual
    for i in range(gradient.size):
        state.direction[i] = state.residual[i] + weight * state.direction[i]
    now.residual = residual
    return CONTINUE


def _solve(
    site: Site, problem: Problem, scale: Floats, steps: Floats, start: Floats | None
) -> Task[Conjugation]:
    """Run conjugate gradients from the vector `start`, or from the gradient."""
    size = site.x.size
    # The residual cannot fall below a random vector's share of one eigenvector without meeting it.
    now = _new_scalars(
        products=-1,
        limit=min(max(site.run.nit // 4, _FEWEST_PRODUCTS), _MOST_PRODUCTS),
        from_gradient=start is None,
        tolerance=1e-4 if start is None else 0.03 / math.sqrt(size),
        residual=np.inf,
        least_curvature=np.inf,
    )
    residual = np.empty(size) if start is None else start * (scale > 0.0)
    state = Conjugation(site.x, scale, steps, residual, *np.zeros((6, size)), now)  # type: ignore[call-arg]
    yield from site.run.follow(_ConjugateSolve(state=state), problem)
    return state


def _in_steps(site: Site, direction: Floats) -> float:
    return float(np.max(np.abs(direction) / site.steps))


def check_by_krylov(run: Run, problem: Problem) -> Task[Verdict]:
    """Probe around the best point along a few directions that the Hessian singles out."""
    site = Site(run, dataclasses.replace(problem, size=np.maximum(problem.size, problem.scale)))
    is_free = problem.upper > problem.lower
    is_inner = np.minimum(site.room_below, site.room_above) > 2.0 * site.steps
    random = problem.generator.uniform(-1.0, 1.0, site.x.size)
    any_line = yield from survey(
        site, (random * site.steps * is_inner)[None][: int(is_inner.any())], far=False
    )
    yield from site.measure_noise(site.steps * is_free)
    rise = float(any_line.first_rises.max(initial=0.0)) / site.x.size
    noisiness = min(site.noise / rise, 1e3) if rise else 0.0
    difference_steps = site.steps * min(max(10.0 * math.cbrt(noisiness), 1e-4), 100.0)
    differenced = dataclasses.replace(problem, measured=Measured(problem.scale, difference_steps))
    kicks = site.steps * (0.01 if run.exact_order and noisiness < 1e-4 else 1.0)

    scale = problem.scale * is_inner
    probe = yield from _solve(site, differenced, scale, kicks, random)
    typical = float(probe.response.sum()) / max(int(is_inner.sum()), 1)
    is_unlike = (probe.response > 0.0) & (probe.response * _ALIKE < typical)
    new_scale = problem.scale.copy()
    if is_unlike.any():
        new_scale[is_unlike] *= np.sqrt(typical / probe.response[is_unlike])
    solved = yield from _solve(site, differenced, new_scale * is_inner, kicks, None)
    newton = solved.solution * solved.scale
    predicted_drop = -0.5 * float(newton @ probe.gradient)
    is_settled = _in_steps(site, newton) <= _SETTLED

    offsets = [newton]
    if not is_inner.all():
        # Parameters on or beside a bound are not in the model, and may want to leave it or reach it.
        escape = problem.clip(site.x - np.sign(probe.gradient) * site.steps * ~is_inner) - site.x
        offsets += [10.0**-k * escape for k in range(7) if escape.any()]
    yield from site.rises(np.array(offsets))

    directions = [probe.weakest * scale] + ([] if is_settled else [newton])
    directions = [direction / _in_steps(site, direction) for direction in directions if direction.any()]
    dead = (is_inner & (probe.response == 0.0)).nonzero()[0][:_MOST_DEAD_PARAMETERS_TRIED]
    lines = yield from survey(site, np.array(directions).reshape(-1, site.x.size), far=False)
    axes = (
        yield from survey(site, site.steps * (np.arange(site.x.size) == dead[:, None]), far=True)
        if dead.size
        else lines
    )

    tolerance = max(site.noise, _NEGLIGIBLE * rise)
    shapes = np.concatenate((any_line.shapes, lines.shapes, axes.shapes))
    is_smooth = not (shapes >= Shape.ROUGH).any() and (noisiness < 1.0 or site.noise == site.rounding)
    is_flat = (axes.shapes == Shape.LEVEL) & bool(dead.size) | (axes.shapes == Shape.OPEN)
    culprit = 0
    if site.drop > tolerance + (2.0 * predicted_drop if is_settled else 0.0):
        finding = Finding.LOWER
    elif is_flat.any() or (lines.shapes == Shape.OPEN).any():
        finding = Finding.FLAT
        culprit = (
            dead[is_flat.argmax()]
            if dead.size and is_flat.any()
            else np.argmax(np.abs(directions[-1]) / site.steps)
        )
    elif is_smooth and (is_settled or predicted_drop <= 10.0 * tolerance):
        finding = Finding.MINIMUM
    else:
        finding = Finding.EDGE if (shapes == Shape.EDGE).any() else Finding.UNCERTAIN
    is_weak = probe.now["least_curvature"][0] < 1e-6 * probe.now["most_curvature"][0]
    restart = dataclasses.replace(problem, x0=run.best_x, measured=Measured(new_scale, difference_steps))
    return Verdict(finding, restart, tolerance, is_smooth, int(culprit), directions[0] if is_weak else None)
