"""Gradient descent: by line search, at a fixed rate, or with momentum."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from thalweg.numerics.arguments import positive_number, real_number
from thalweg.numerics.dense import clip, copy, dot, multiply
from thalweg.numerics.jit import Floats, Scalars, kernel, scalars
from thalweg.optimize.methods._descent import LineSearchMethod, choose_direction
from thalweg.optimize.methods._frame import Frame, new_frame, relative_distance, set_units
from thalweg.optimize.problem import Problem
from thalweg.optimize.protocol import CONTINUE, FINISHED, ITERATED, Batch, ask, new_batch, tell

_new_scalars = scalars(
    value=float,
    rate=float,
    automatic=bool,
    momentum=float,
    iterations=int,
    limit=int,
    tolerance=float,
    last_step=float,
)


class Steepest(NamedTuple):
    """The rule that always follows the gradient."""


class HeavyBall(NamedTuple):
    frame: Frame
    x: Floats
    gradient: Floats
    velocity: Floats
    now: Scalars


@dataclass(frozen=True, kw_only=True)
class GradientDescent(LineSearchMethod):
    """Steps down the gradient. With neither `rate` nor `momentum`, a line search sets each step.

    Parameters
    ----------
    rate
        The textbook rule in your own units: v = momentum * v - rate * gradient, then x += v.
    momentum
        The share of the last step that carries over, in [0, 1). Without a `rate`, the rate follows
        the curvature seen along the way.
    x_tolerance
        Stop once a step changes the parameters by less than this, relatively.
    max_iterations
        Stop, without success, after this many steps.
    """

    name: ClassVar[str] = "gradient-descent"
    rate: float | None = None
    momentum: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.rate is not None:
            positive_number("rate", self.rate)
        if real_number("momentum", self.momentum, 0.0, 1.0) == 1.0:
            raise ValueError("momentum must be below 1")

    def new_rule(self, size: int) -> Steepest:
        return Steepest()

    def start(self, problem: Problem) -> tuple[Any, Batch]:
        if self.rate is None and not self.momentum:
            return super().start(problem)
        now = _new_scalars(
            value=np.inf,
            rate=self.rate or 0.0,
            automatic=self.rate is None,
            momentum=self.momentum,
            limit=self.iteration_limit(problem),
            tolerance=self.x_tolerance,
            last_step=np.inf,
        )
        x0 = problem.x0
        state = HeavyBall(new_frame(problem), x0.copy(), np.zeros(x0.size), np.zeros(x0.size), now)
        return state, new_batch(np.empty((1, x0.size)), order=1)


@choose_direction.register(Steepest)
def _choose(
    rule: Steepest, direction: Floats, gradient: Floats, step: Floats, change: Floats, fresh: bool
) -> bool:
    curvature = dot(step, change)
    is_curved = not fresh and curvature > 0.0
    # Barzilai and Borwein's step length, which avoids the zigzag of exact line searches.
    length = curvature / dot(change, change) if is_curved else 1.0
    for i in range(direction.size):
        direction[i] = -length * gradient[i]
    return is_curved


@ask.register(HeavyBall)
def _ask(state: HeavyBall, batch: Batch) -> None:
    for i in range(state.x.size):
        batch.points[0, i] = state.x[i] + state.velocity[i]


@kernel
def _follow_curvature(state: HeavyBall, x: Floats, gradient: Floats) -> None:
    """Set the rate from the local Lipschitz constant (Malitsky and Mishchenko, 2020)."""
    now, frame = state.now[0], state.frame
    if now.value == np.inf:
        set_units(frame, gradient)
        now.rate = 1e-3 * frame.now[0].unit
        return
    moved = changed = 0.0
    for i in range(x.size):
        moved += ((x[i] - state.x[i]) / frame.scale[i]) ** 2
        changed += ((gradient[i] - state.gradient[i]) * frame.scale[i]) ** 2
    now.rate = min(1.2 * now.rate, 0.5 * math.sqrt(moved / changed)) if changed > 0.0 else 1.2 * now.rate


@tell.register(HeavyBall)
def _tell(state: HeavyBall, batch: Batch) -> int:
    now, frame = state.now[0], state.frame
    x, value, gradient = batch.points[0], batch.values[0], batch.gradients[0]
    distance = relative_distance(frame, state.x, x)
    if not (value < np.inf and abs(dot(gradient, gradient)) >= 0.0):
        multiply(state.velocity, 0.5)
        return CONTINUE if distance > now.tolerance else FINISHED
    outcome = CONTINUE
    if now.value < np.inf:
        now.iterations += 1
        now.last_step = distance
        outcome = FINISHED if distance <= now.tolerance or now.iterations >= now.limit else ITERATED
    momentum = now.momentum
    if now.automatic:
        _follow_curvature(state, x, gradient)
        momentum = 0.0 if value > now.value else momentum
    for i in range(x.size):
        rate = now.rate * frame.scale[i] ** 2 if now.automatic else now.rate
        velocity = momentum * state.velocity[i] - rate * gradient[i]
        state.velocity[i] = clip(velocity, frame.lower[i] - x[i], frame.upper[i] - x[i])
    now.value = value
    copy(state.x, x)
    copy(state.gradient, gradient)
    return outcome
