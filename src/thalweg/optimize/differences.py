"""Finite differences, as a method that holds another and supplies the derivative it lacks.

One layer differences values into a gradient; the same code, as another layer, differences
gradients into a Hessian.
"""

from typing import Any, NamedTuple

import numpy as np

from thalweg.numerics.dense import clip, copy, multiply
from thalweg.numerics.jit import Floats, Ints, Scalars, kernel, scalars
from thalweg.optimize.problem import Problem
from thalweg.optimize.protocol import CONTINUE, Batch, ask, new_batch, tell

_EPSILON = float(np.finfo(np.float64).eps)
# A stencil with more numbers than this is evaluated in pieces.
_STENCIL_NUMBERS = 1 << 17
_AT_CENTRE = -1

_new_scalars = scalars(probe=int, sides=int, usual_sides=int, relative_step=float)


class Differenced(NamedTuple):
    inner: Any
    inner_batch: Batch
    # Views into the two batches: what is differenced, its value at the centre, and the result.
    outputs: Floats
    centre: Floats
    derivative: Floats
    least_steps: Floats
    spans: Floats
    lower: Floats
    upper: Floats
    free: Ints
    now: Scalars


def supply_derivatives(state: Any, batch: Batch, problem: Problem, exact_order: int) -> tuple[Any, Batch]:
    """Wrap a method's state and batch until they ask for no derivative above `exact_order`."""
    wanted = int(batch.request["order"][0])
    for order in range(wanted, exact_order, -1):
        # A gradient that will be differenced again must be central to leave any digits.
        sides = 2 if order == exact_order + 1 and (order < wanted or problem.measured) else 1
        if problem.measured:
            relative_step, least_steps = (
                8.0 * _EPSILON,
                problem.measured.difference_steps * 10.0 ** (order - 1 - exact_order),
            )
        else:
            relative_step = _EPSILON ** (1 / 2 if wanted - exact_order == 1 else 1 / 3)
            least_steps = 0.1 * relative_step * problem.size
        size, width = problem.x0.size, batch.gradients.shape[1]
        # A layer serves one point at a time, so only the outermost may ask for many.
        rows = max(1, min(2 * size, _STENCIL_NUMBERS // max(size, width))) if order == exact_order + 1 else 1
        outer = new_batch(np.empty((rows, size)), order - 1, width)
        if order == 1:
            views = outer.values.reshape(-1, 1), batch.values[:1], batch.gradients.reshape(-1, 1)
        else:
            views = outer.gradients, batch.gradients[0], batch.hessian
        now = _new_scalars(probe=_AT_CENTRE, usual_sides=sides, relative_step=relative_step)
        box = problem.lower, problem.upper, problem.free
        state, batch = Differenced(state, batch, *views, least_steps, np.empty(size), *box, now), outer
    return state, batch


@ask.register(Differenced)
def _ask(state: Differenced, batch: Batch) -> None:
    now, request = state.now[0], batch.request[0]
    x = state.inner_batch.points[0]
    if now.probe == _AT_CENTRE:
        ask(state.inner, state.inner_batch)
        copy(batch.points[0], x)
        request.count = 1
        request.ceiling = state.inner_batch.request[0].ceiling
        return
    request.count = min(batch.values.size, now.sides * state.free.size - now.probe)
    request.ceiling = np.inf
    for row in range(request.count):
        probe = now.probe + row
        i = state.free[probe // now.sides]
        step = max(now.relative_step * abs(x[i]), state.least_steps[i])
        backwards = (
            probe % 2 == 1 if now.sides == 2 else state.upper[i] - x[i] < min(step, x[i] - state.lower[i])
        )
        copy(batch.points[row], x)
        batch.points[row, i] = clip(x[i] - step if backwards else x[i] + step, state.lower[i], state.upper[i])


@kernel
def _begin_stencil(state: Differenced, sides: int) -> None:
    state.now[0].probe = 0
    state.now[0].sides = sides
    for i in range(state.spans.size):
        state.spans[i] = 0.0
        for j in range(state.centre.size):
            state.derivative[i, j] = 0.0


@kernel
def _gather(state: Differenced, batch: Batch) -> bool:
    """Add the valid probes of a batch to their differences; False if one was not valid."""
    now = state.now[0]
    all_valid = True
    for row in range(batch.request[0].count):
        i = state.free[now.probe // now.sides]
        now.probe += 1
        step = batch.points[row, i] - state.inner_batch.points[0, i]
        if batch.values[row] == np.inf:
            all_valid = False
        elif step != 0.0:
            state.spans[i] += abs(step)
            for j in range(state.centre.size):
                change = state.outputs[row, j] - state.centre[j]
                state.derivative[i, j] += change if step > 0.0 else -change
    return all_valid


@tell.register(Differenced)
def _tell(state: Differenced, batch: Batch) -> int:
    now = state.now[0]
    sides = 0
    if now.probe == _AT_CENTRE:
        state.inner_batch.values[0] = batch.values[0]
        if batch.values[0] < state.inner_batch.request[0].ceiling:
            copy(state.centre, state.outputs[0])
            sides = now.usual_sides
    elif not _gather(state, batch) and now.sides == 1:
        sides = 2
    elif now.probe < now.sides * state.free.size:
        return CONTINUE
    else:
        for i in range(state.spans.size):
            if state.spans[i] > 0.0:
                multiply(state.derivative[i], 1.0 / state.spans[i])
    if sides:
        _begin_stencil(state, sides)
        return CONTINUE
    now.probe = _AT_CENTRE
    return tell(state.inner, state.inner_batch)
