"""How a walk steps from one point to the next.

A move is a named tuple with the two kernels below, so a problem with its own kind of step (atoms,
torsions, permutations) supplies a move and keeps every walking method. Points are always vectors
of floats. A move that is used for sampling must be symmetric.
"""

from typing import Any, NamedTuple

import numpy as np

from thalweg.numerics.jit import Floats, Generic, Ints, Scalars, kernel, scalars
from thalweg.numerics.random import Stream, integer_below, uniform
from thalweg.optimize.problem import Problem

# These balance at an acceptance rate of 0.44, the best for one coordinate (Gelman et al., 1996).
_GROW, _SHRINK = 1.143, 0.9

_new_scalars = scalars(coordinate=int, jumped=bool, jump_share=float)


@Generic
def propose(move: Any, stream: Stream, candidate: Floats) -> None:
    """Change `candidate`, which arrives as a copy of the current point."""


@Generic
def adapt(move: Any, accepted: bool, rise: float) -> None:
    """Learn from the last proposal, which changed the value by `rise`."""


class CoordinateMove(NamedTuple):
    """A uniform step along one coordinate, reflected at the bounds, and now and then a long jump."""

    steps: Floats
    # Only a step that went downhill may grow past this, or a walk on a plain would run away.
    usual_limits: Floats
    spans: Floats
    lower: Floats
    upper: Floats
    free: Ints
    now: Scalars


def new_coordinate_move(problem: Problem, step: Any, *, jump_share: float, reach: float) -> CoordinateMove:
    """Steps start at `step`, or a tenth of the span, and may usually grow to `reach` spans."""
    spans = problem.span
    steps = 0.1 * spans if step is None else np.broadcast_to(step, spans.shape).astype(np.float64)
    limits = np.minimum(reach * spans, problem.upper - problem.lower)
    now = _new_scalars(jump_share=jump_share)
    return CoordinateMove(steps, limits, spans, problem.lower, problem.upper, problem.free, now)


@kernel
def reflect(value: float, low: float, high: float) -> float:
    """`value` folded back into [low, high]. Unlike clipping, this keeps a proposal symmetric."""
    if low <= value <= high:
        return value
    excess, width = max(low - value, value - high), high - low
    if excess > width:
        excess = width - abs(excess % (2.0 * width) - width)
    return low + excess if value < low else high - excess


@propose.register(CoordinateMove)
def _propose(move: CoordinateMove, stream: Stream, candidate: Floats) -> None:
    now = move.now[0]
    i = now.coordinate = move.free[integer_below(stream, move.free.size)]
    now.jumped = uniform(stream) < now.jump_share
    shift = 2.0 * uniform(stream) - 1.0
    shift *= move.spans[i] * abs(shift) if now.jumped else move.steps[i]
    candidate[i] = reflect(candidate[i] + shift, move.lower[i], move.upper[i])


@adapt.register(CoordinateMove)
def _adapt(move: CoordinateMove, accepted: bool, rise: float) -> None:
    now = move.now[0]
    if not now.jumped:
        i = now.coordinate
        step = move.steps[i] * (_GROW if accepted | (rise == 0.0) else _SHRINK)
        move.steps[i] = min(step, move.upper[i] - move.lower[i] if rise < 0.0 else move.usual_limits[i])
