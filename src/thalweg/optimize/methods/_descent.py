"""Descent along a line, inside bounds. Which way to go is left to a direction rule.

Parameters that the gradient pushes against a bound are held there. The others follow the rule's
direction, on a path that bends along any bound it meets.
"""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from thalweg.numerics.dense import clip, copy
from thalweg.numerics.jit import Floats, Generic, Scalars, kernel, scalars, summing_kernel
from thalweg.optimize.methods._frame import Frame, is_held, new_frame, relative_distance, set_units
from thalweg.optimize.methods._line_search import ACCEPT, ADVANCE, begin, ceiling, judge, new_line_search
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

# The longest move, in scaled units, along a direction that has no natural length.
_FIRST_STEP = 0.25
_MOST_TRIALS = 40
# Iterations in a row that may follow the slope without any gain showing in the value.
_MOST_LEVEL_ITERATIONS = 5

_new_scalars = scalars(
    value=float,
    started=bool,
    fresh=bool,  # the rule has been told to forget what it learned
    iterations=int,
    limit=int,
    level_iterations=int,
    tolerance=float,
    last_step=float,
)


@Generic
def choose_direction(
    rule: Any, direction: Floats, gradient: Floats, step: Floats, change: Floats, fresh: bool
) -> None:
    """Learn from the last `step` and the `change` in the gradient, or forget everything if `fresh`.

    Then fill `direction`, and return whether its length is a fair first trial. All vectors are in
    scaled units, and are zero for parameters held on a bound.
    """


class Descent(NamedTuple):
    rule: Any
    frame: Frame
    search: Scalars
    x: Floats
    gradient: Floats
    near_x: Floats
    near_gradient: Floats
    direction: Floats
    free_gradient: Floats
    step: Floats
    change: Floats
    now: Scalars


@dataclass(frozen=True, kw_only=True)
class LineSearchMethod(LocalMethod):
    """A direction rule on the shared line search."""

    order: ClassVar[int] = 1
    # The slopes at which a step is accepted; see `new_line_search`.
    slopes: ClassVar[tuple[float, float]] = (0.9, np.inf)

    def new_rule(self, size: int) -> Any:
        """The state for `choose_direction`."""
        raise NotImplementedError

    def start(self, problem: Problem) -> tuple[Any, Batch]:
        size = problem.x0.size
        now = _new_scalars(
            value=np.inf, last_step=np.inf, limit=self.iteration_limit(problem), tolerance=self.x_tolerance
        )
        frame, search = new_frame(problem), new_line_search(*self.slopes)
        state = Descent(self.new_rule(size), frame, search, problem.x0.copy(), *np.zeros((7, size)), now)  # type: ignore[call-arg]
        return state, new_batch(problem.x0[None].copy(), order=1)

    def report(self, state: Any) -> Report:
        return self._report_step(state.x, state.now[0], scale=state.frame.scale)


@ask.register(Descent)
def _ask(state: Descent, batch: Batch) -> None:
    if state.now[0].started:
        search = state.search[0]
        predicted_change = _place(state, batch.points[0], search.step)
        batch.request[0].ceiling = ceiling(search, predicted_change)


@summing_kernel
def _place(state: Descent, trial: Floats, step: float) -> float:
    """Put `trial` on the path, and return the change in value that the gradient predicts there."""
    predicted_change = 0.0
    for i in range(trial.size):
        moved = clip(state.x[i] + step * state.direction[i], state.frame.lower[i], state.frame.upper[i])
        trial[i] = moved
        predicted_change += state.gradient[i] * (moved - state.x[i])
    return predicted_change


@summing_kernel
def _slope_along_path(state: Descent, x: Floats, gradient: Floats) -> tuple[float, bool]:
    slope, blocked = 0.0, 0
    for i in range(x.size):
        heading = state.direction[i]
        held = is_held(state.frame, i, x[i], heading)
        slope += 0.0 if held else gradient[i] * heading
        blocked += held & (heading != 0.0)
    return slope, blocked > 0


@kernel
def _move_to(state: Descent, x: Floats, gradient: Floats) -> None:
    frame = state.frame
    unit = frame.now[0].unit
    for i in range(x.size):
        held = is_held(frame, i, x[i], -gradient[i])
        scale, moved = frame.scale[i], x[i] - state.x[i]
        state.step[i] = moved / scale
        state.change[i] = 0.0 if held & (moved == 0.0) else (gradient[i] - state.gradient[i]) * scale * unit
        state.free_gradient[i] = 0.0 if held else gradient[i] * scale * unit
    copy(state.x, x)
    copy(state.gradient, gradient)


@summing_kernel
def _unscale_direction(state: Descent) -> float:
    """Turn the rule's direction into a feasible one in the caller's units, and return its slope."""
    frame = state.frame
    slope = 0.0
    for i in range(state.x.size):
        x, heading = state.x[i], state.direction[i] * frame.scale[i]
        held = is_held(frame, i, x, -state.gradient[i]) | is_held(frame, i, x, heading)
        state.direction[i] = 0.0 if held else heading
        slope += 0.0 if held else heading * state.gradient[i]
    return slope


@kernel
def _aim(state: Descent) -> bool:
    """Begin a line search, along the gradient if the rule's direction is not downhill."""
    now = state.now[0]
    while True:
        step = 1.0
        if not choose_direction(
            state.rule, state.direction, state.free_gradient, state.step, state.change, now.fresh
        ):
            longest = 0.0
            for i in range(state.x.size):
                longest = max(longest, abs(state.direction[i]))
            step = _FIRST_STEP / longest
        slope = _unscale_direction(state)
        if -np.inf < slope * step < 0.0:
            begin(state.search[0], now.value, slope, step)
            return True
        if now.fresh:
            return False
        now.fresh = True


@tell.register(Descent)
def _tell(state: Descent, batch: Batch) -> int:
    now, search = state.now[0], state.search[0]
    x, value, gradient = batch.points[0], batch.values[0], batch.gradients[0]
    has_gradient = value < batch.request[0].ceiling
    distance = relative_distance(state.frame, state.x, x)
    outcome = ITERATED
    if not now.started:
        if not has_gradient:
            return FINISHED
        set_units(state.frame, gradient)
        outcome = CONTINUE
    else:
        slope, is_bent = _slope_along_path(state, x, gradient)
        verdict = judge(search, value, slope if has_gradient else np.nan, is_bent)
        if verdict == ADVANCE:
            copy(state.near_x, x)
            copy(state.near_gradient, gradient)
        if verdict != ACCEPT:
            if search.far == np.inf or (search.trials < _MOST_TRIALS and distance > now.tolerance):
                return CONTINUE
            if search.near > 0.0:
                x, value, gradient = state.near_x, search.near_value, state.near_gradient
            elif now.fresh or search.trials == 1:
                now.last_step = distance
                return FINISHED
            else:
                x, value, gradient = state.x, now.value, state.gradient
                outcome = CONTINUE

    now.fresh = outcome == CONTINUE
    now.level_iterations = 0 if value < now.value else now.level_iterations + 1
    now.started, now.value = True, value
    _move_to(state, x, gradient)
    if outcome == ITERATED:
        now.iterations += 1
        now.last_step = distance
        if distance <= now.tolerance or now.iterations >= now.limit:
            return FINISHED
    return outcome if now.level_iterations < _MOST_LEVEL_ITERATIONS and _aim(state) else FINISHED
