"""Newton's method in a trust region, after Moré and Sorensen (1983)."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from thalweg.numerics.dense import (
    add_multiple,
    cholesky,
    clip,
    copy,
    dot,
    multiply,
    solve_cholesky,
    solve_lower,
)
from thalweg.numerics.jit import Floats, Scalars, kernel, scalars
from thalweg.optimize.methods._frame import Frame, is_held, new_frame, relative_distance, set_units
from thalweg.optimize.problem import Problem
from thalweg.optimize.protocol import (
    CONTINUE,
    FINISHED,
    ITERATED,
    Batch,
    LocalMethod,
    Report,
    ask,
    new_batch,
    tell,
)

_FIRST_RADIUS = 0.5
_MOST_SHIFTS = 60
_ROUNDING = 1e-14
# Sound derivatives converge too fast to gain so little so many times in a row.
_LEVEL, _MOST_LEVEL_ITERATIONS = 1e-11, 3
# A model that keeps mispredicting more than a third of its trials is built on noise.
_MOST_SURPRISES = 20

_new_scalars = scalars(
    value=float,
    radius=float,
    length=float,
    predicted_drop=float,
    iterations=int,
    level_iterations=int,
    surprises=int,
    limit=int,
    tolerance=float,
    last_step=float,
)


class TrustRegion(NamedTuple):
    """A quadratic model around `x`, in scaled units, from which held parameters are cut loose."""

    frame: Frame
    x: Floats
    gradient: Floats
    step: Floats
    scratch: Floats
    hessian: Floats
    factor: Floats
    now: Scalars


@dataclass(frozen=True, kw_only=True)
class Newton(LocalMethod):
    """Second-derivative steps inside a region where they can be trusted. It moves off saddle points.

    Parameters
    ----------
    x_tolerance
        Stop once a step changes the parameters by less than this, relatively.
    max_iterations
        Stop, without success, after this many steps.
    """

    name: ClassVar[str] = "newton"
    order: ClassVar[int] = 2

    def check_fits(self, problem: Problem) -> None:
        self._refuse_dense_matrix(problem)

    def start(self, problem: Problem) -> tuple[Any, Batch]:
        size = problem.x0.size
        now = _new_scalars(
            value=np.inf,
            radius=_FIRST_RADIUS,
            limit=self.iteration_limit(problem),
            tolerance=self.x_tolerance,
            last_step=np.inf,
        )
        vectors, matrices = np.zeros((3, size)), np.empty((2, size, size))
        state = TrustRegion(new_frame(problem), problem.x0.copy(), *vectors, *matrices, now)  # type: ignore[call-arg]
        return state, new_batch(problem.x0[None].copy(), order=2)

    def report(self, state: Any) -> Report:
        return self._report_step(state.x, state.now[0], scale=state.frame.scale)


@kernel
def _build_model(state: TrustRegion, gradient: Floats, hessian: Floats) -> bool:
    """Scale the derivatives into the model; False if they are not finite."""
    frame, weights = state.frame, state.scratch
    unit = frame.now[0].unit
    for i in range(weights.size):
        # A zero gradient holds nothing: the curvature may still lead away from the bound.
        held = is_held(frame, i, state.x[i], -gradient[i]) and (
            gradient[i] != 0.0 or frame.lower[i] == frame.upper[i]
        )
        weights[i] = 0.0 if held else frame.scale[i]
        state.gradient[i] = 0.0 if held else gradient[i] * weights[i] * unit
    total = 0.0
    for i in range(weights.size):
        for j in range(weights.size):
            weight = 0.5 * unit * weights[i] * weights[j]
            state.hessian[i, j] = weight * (hessian[i, j] + hessian[j, i]) if weight else np.float64(i == j)
            total += state.hessian[i, j]
        total += state.gradient[i]
    return abs(total) < np.inf


@kernel
def _follow_negative_curvature(state: TrustRegion) -> None:
    """Extend the step to the edge of the region, along the lowest eigenvector (the "hard case")."""
    step, lowest = state.step, state.scratch
    for i in range(lowest.size):
        lowest[i] = math.sin(1.0 + i)
    for _ in range(3):
        solve_cholesky(state.factor, lowest)
        multiply(lowest, 1.0 / math.sqrt(dot(lowest, lowest)))
    overlap = dot(step, lowest)
    reach = math.sqrt(overlap**2 + state.now[0].radius ** 2 - dot(step, step))
    add_multiple(step, math.copysign(reach, overlap) - overlap, lowest)


@kernel
def _minimize_model(state: TrustRegion) -> None:
    """Solve (H + shift I) step = -g for the least shift that is definite and stays inside the region."""
    step, radius = state.step, state.now[0].radius
    norm = 0.0
    for i in range(step.size):
        norm += dot(state.hessian[i], state.hessian[i])
    norm = math.sqrt(norm)
    low, high = 0.0, math.sqrt(dot(state.gradient, state.gradient)) / radius + 2.0 * norm
    shift, indefinite_up_to = 0.0, 0.0
    multiply(step, 0.0)
    for _ in range(_MOST_SHIFTS):
        if cholesky(state.factor, state.hessian, shift):
            for i in range(step.size):
                step[i] = -state.gradient[i]
            solve_cholesky(state.factor, step)
            length = math.sqrt(dot(step, step))
            if length <= 1.1 * radius and (shift == 0.0 or length >= 0.9 * radius):
                return
            if length > radius:
                low = shift
            else:
                high = shift
                if indefinite_up_to > 0.98 * shift:
                    _follow_negative_curvature(state)
                    return
                if shift < 1e-12 * norm:
                    return
            # Newton's iteration on 1/length: Nocedal and Wright, Numerical Optimization, algorithm 4.3.
            copy(state.scratch, step)
            solve_lower(state.factor, state.scratch)
            shift += length**2 / dot(state.scratch, state.scratch) * (length - radius) / radius
        else:
            low = indefinite_up_to = shift
        if not low < shift < high:
            shift = high if low > 0.99 * high else max(math.sqrt(low * high), 1e-2 * high)


@ask.register(TrustRegion)
def _ask(state: TrustRegion, batch: Batch) -> None:
    now, frame, step, trial = state.now[0], state.frame, state.step, batch.points[0]
    if now.value == np.inf:
        return
    _minimize_model(state)
    now.length = math.sqrt(dot(step, step))
    for i in range(step.size):
        trial[i] = clip(state.x[i] + step[i] * frame.scale[i], frame.lower[i], frame.upper[i])
        step[i] = (trial[i] - state.x[i]) / frame.scale[i]
    change = 0.0
    for i in range(step.size):
        change += step[i] * (state.gradient[i] + 0.5 * dot(state.hessian[i], step))
    now.predicted_drop = -change / frame.now[0].unit
    batch.request[0].ceiling = now.value - 1e-4 * abs(now.predicted_drop) + _ROUNDING * abs(now.value)


@tell.register(TrustRegion)
def _tell(state: TrustRegion, batch: Batch) -> int:
    now, x, value = state.now[0], batch.points[0], batch.values[0]
    accepted = value < batch.request[0].ceiling
    outcome = CONTINUE
    if now.value == np.inf:
        set_units(state.frame, batch.gradients[0])
    else:
        now.last_step = relative_distance(state.frame, state.x, x)
        noise = _ROUNDING * abs(now.value)
        agreement = (now.value - value + noise) / (now.predicted_drop + noise)
        now.surprises = max(now.surprises - 1, 0) if 0.25 <= agreement <= 1.75 else now.surprises + 2
        if not accepted or agreement < 0.25:
            now.radius = 0.25 * now.length
        elif agreement > 0.75:
            now.radius = max(now.radius, 3.0 * now.length)
        now.iterations += accepted
        outcome = ITERATED if accepted else CONTINUE
    if accepted:
        now.level_iterations = 0 if value + _LEVEL * abs(value) < now.value else now.level_iterations + 1
        now.value = value
        copy(state.x, x)
        if not _build_model(state, batch.gradients[0], batch.hessian):
            return FINISHED
    stalled = now.value == np.inf or now.level_iterations >= _MOST_LEVEL_ITERATIONS
    stalled |= now.surprises >= _MOST_SURPRISES
    return FINISHED if stalled or now.last_step <= now.tolerance or now.iterations >= now.limit else outcome
