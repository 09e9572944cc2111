"""Conjugate gradients on the Hessian at a site, with products from differences of gradients."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from thalweg.numerics.dense import add_multiple, copy, dot
from thalweg.numerics.jit import Floats, Scalars, scalars, summing_kernel
from thalweg.optimize.check.site import Site
from thalweg.optimize.problem import Problem
from thalweg.optimize.protocol import CONTINUE, FINISHED, Batch, Method, Report, Task, ask, new_batch, tell

_FEWEST_PRODUCTS, _MOST_PRODUCTS = 30, 200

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


def conjugate_solve(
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
