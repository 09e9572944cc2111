"""Levenberg-Marquardt: Newton steps, damped in proportion to each parameter's curvature.

For a sum of squares the "Hessian" that it is given is the Gauss-Newton one, 2 J'J. The damping
follows Nielsen (1999), and the scaling Moré (1978).
"""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from thalweg.numerics.dense import cholesky, clip, copy, dot, solve_cholesky
from thalweg.numerics.jit import Floats, Scalars, kernel, scalars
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

# The first damping for a start that is known to be good, and for a guess, from which a full step may leap
# onto a plateau.
BOLD, CAUTIOUS = 1e-3, 1e2
_LEAST_DAMPING, _MOST_DAMPING = 1e-13, 1e20
# A promised drop below this share of the value cannot be confirmed by it, and is taken on trust.
_UNSEEN = 1e-10
_MOST_STALLS = 3

_new_scalars = scalars(
    value=float,
    damping=float,
    growth=float,
    promised=float,
    stalls=int,
    iterations=int,
    limit=int,
    tolerance=float,
    gain_tolerance=float,  # finish when the promised drop is below this share of the value,
    least_gain=float,  # or below this
    last_step=float,
)


class Damped(NamedTuple):
    lower: Floats
    upper: Floats
    x: Floats
    trial: Floats
    gradient: Floats
    # The root of each parameter's largest recent curvature, and its inverse (zero while it is held).
    stiffness: Floats
    weights: Floats
    step: Floats
    hessian: Floats
    scaled: Floats
    factor: Floats
    now: Scalars


def new_damped(lower: Floats, upper: Floats, **settings: float) -> tuple[Damped, Batch]:
    """A state that `restart` must give a point. `settings` are among its scalars."""
    size = lower.size
    state = Damped(
        lower,
        upper,
        *np.empty((6, size)),
        *np.empty((3, size, size)),
        _new_scalars(value=np.inf, last_step=np.inf, **settings),
    )  # type: ignore[call-arg]
    return state, new_batch(np.empty((1, size)), order=2)


@kernel
def restart(state: Damped, x: Floats, damping: float) -> None:
    """Forget everything, and start from `x`."""
    state.now[0].value, state.now[0].damping = np.inf, damping
    for i in range(x.size):
        state.trial[i] = clip(x[i], state.lower[i], state.upper[i])


@dataclass(frozen=True, kw_only=True)
class LevenbergMarquardt(LocalMethod):
    """The method of `least_squares` and `fit_curve`. In `minimize` it is a damped Newton method.

    Parameters
    ----------
    x_tolerance
        Stop once no parameter would change by more than this, relatively.
    max_iterations
        Stop, without success, after this many steps.
    """

    name: ClassVar[str] = "levenberg-marquardt"
    order: ClassVar[int] = 2

    def check_fits(self, problem: Problem) -> None:
        self._refuse_dense_matrix(problem)

    def start(self, problem: Problem) -> tuple[Any, Batch]:
        limit = self.iteration_limit(problem)
        state, batch = new_damped(
            problem.lower,
            problem.upper,
            limit=limit,
            tolerance=self.x_tolerance,
            gain_tolerance=1e-26,
            damping=BOLD if problem.measured else CAUTIOUS,
        )
        state.x[:] = state.trial[:] = problem.x0
        return state, batch

    def report(self, state: Any) -> Report:
        return self._report_step(state.x, state.now[0])


@kernel
def _adopt(state: Damped, batch: Batch) -> None:
    """Move to the trial point, and scale its model so that no curvature exceeds 1."""
    x, weights = state.x, state.weights
    state.now[0].value = batch.values[0]
    copy(x, state.trial)
    copy(state.gradient, batch.gradients[0])
    for i in range(x.size):
        # A fading memory keeps a parameter from running off as soon as the fit stops responding to it.
        state.stiffness[i] = max(0.9 * state.stiffness[i], math.sqrt(abs(batch.hessian[i, i])))
        slope = state.gradient[i]
        held = (x[i] <= state.lower[i] and slope >= 0.0) or (x[i] >= state.upper[i] and slope <= 0.0)
        weights[i] = 1.0 / state.stiffness[i] if state.stiffness[i] > 0.0 and not held else 0.0
    for i in range(x.size):
        for j in range(x.size):
            state.hessian[i, j] = batch.hessian[i, j]
            weight = weights[i] * weights[j]
            state.scaled[i, j] = weight * batch.hessian[i, j] if weight else np.float64(i == j)


@kernel
def _propose(state: Damped) -> None:
    """Set the trial point, raising the damping until the model promises a drop inside the bounds."""
    now, step, x = state.now[0], state.step, state.x
    while now.damping < _MOST_DAMPING:
        if cholesky(state.factor, state.scaled, now.damping):
            for i in range(x.size):
                step[i] = -state.gradient[i] * state.weights[i] if state.weights[i] else 0.0
            solve_cholesky(state.factor, step)
            change = now.last_step = 0.0
            for i in range(x.size):
                state.trial[i] = clip(x[i] + step[i] * state.weights[i], state.lower[i], state.upper[i])
                moved = state.trial[i] - x[i]
                step[i] = moved / state.weights[i] if moved else 0.0
                now.last_step = max(now.last_step, abs(moved / x[i]) if moved else 0.0)
                change += state.gradient[i] * moved if moved else 0.0
            for i in range(x.size):
                change += 0.5 * step[i] * dot(state.scaled[i], step)
            now.promised = -change
            if 0.0 <= now.promised < np.inf:
                return
        now.damping = 10.0 * max(now.damping, 1e-10)
    now.promised = 0.0


@ask.register(Damped)
def _ask(state: Damped, batch: Batch) -> None:
    now = state.now[0]
    copy(batch.points[0], state.trial)
    unseen = _UNSEEN * abs(now.value)
    batch.request[0].ceiling = now.value + (unseen if now.promised <= unseen else -1e-4 * now.promised)


@tell.register(Damped)
def _tell(state: Damped, batch: Batch) -> int:
    now = state.now[0]
    is_first, promised = now.value == np.inf, now.promised
    accepted = batch.values[0] < batch.request[0].ceiling
    is_unseen = not is_first and promised <= _UNSEEN * abs(now.value)
    if is_first:
        now.stalls = now.iterations = 0
        for i in range(state.x.size):
            state.stiffness[i] = 0.0
    if accepted:
        if not is_first:
            agreement = (now.value - batch.values[0]) / promised
            factor = 0.0 if is_unseen else max(0.1, 1.0 - (2.0 * agreement - 1.0) ** 3)
            now.damping = max(factor * now.damping, _LEAST_DAMPING)
            now.iterations += 1
        now.growth = 2.0
        _adopt(state, batch)
    elif is_first:
        return FINISHED
    else:
        now.growth *= 2.0
        now.damping *= now.growth

    while True:
        _propose(state)
        if (
            now.promised > now.gain_tolerance * abs(now.value) + now.least_gain
            and now.last_step > now.tolerance
        ):
            break
        # A step may be short only because it is damped, so the undamped one has the last word.
        if not accepted or not _LEAST_DAMPING < now.damping < _MOST_DAMPING:
            return FINISHED
        now.damping, accepted = _LEAST_DAMPING, False
    now.stalls += is_unseen and now.promised >= promised
    if now.stalls >= _MOST_STALLS or now.iterations >= now.limit:
        return FINISHED
    return ITERATED if batch.values[0] == now.value and not is_first else CONTINUE
