"""Limited-memory BFGS."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from thalweg.numerics.arguments import whole_number
from thalweg.numerics.dense import add_multiple, copy, dot, multiply
from thalweg.numerics.jit import Floats, Scalars, scalars
from thalweg.optimize.methods._descent import LineSearchMethod, choose_direction

_new_scalars = scalars(stored=int, stretch=float)


class RecentSteps(NamedTuple):
    steps: Floats
    changes: Floats
    inverse_curvatures: Floats
    weights: Floats
    now: Scalars


@dataclass(frozen=True, kw_only=True)
class LBFGS(LineSearchMethod):
    """Quasi-Newton descent in time and memory proportional to the number of parameters.

    Parameters
    ----------
    memory
        How many recent steps shape the direction. Each takes two vectors.
    x_tolerance
        Stop once a step changes the parameters by less than this, relatively.
    max_iterations
        Stop, without success, after this many steps.
    """

    name: ClassVar[str] = "l-bfgs"
    memory: int = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "memory", whole_number("memory", self.memory, 1))

    def new_rule(self, size: int) -> RecentSteps:
        shape = self.memory, size
        return RecentSteps(
            np.empty(shape), np.empty(shape), np.empty(self.memory), np.empty(self.memory), _new_scalars()
        )


@choose_direction.register(RecentSteps)
def _choose(
    rule: RecentSteps, direction: Floats, gradient: Floats, step: Floats, change: Floats, fresh: bool
) -> bool:
    now, memory = rule.now[0], rule.weights.size
    curvature = dot(step, change)
    if fresh:
        now.stored, now.stretch = 0, 1.0
    elif curvature > 0.0:
        slot = now.stored % memory
        copy(rule.steps[slot], step)
        copy(rule.changes[slot], change)
        rule.inverse_curvatures[slot] = 1.0 / curvature
        now.stretch = curvature / dot(change, change)
        now.stored += 1

    # The two-loop recursion: Nocedal and Wright, Numerical Optimization, algorithm 7.4.
    oldest = max(now.stored - memory, 0)
    for i in range(direction.size):
        direction[i] = -gradient[i]
    for age in range(now.stored - 1, oldest - 1, -1):
        slot = age % memory
        rule.weights[slot] = rule.inverse_curvatures[slot] * dot(rule.steps[slot], direction)
        add_multiple(direction, -rule.weights[slot], rule.changes[slot])
    multiply(direction, now.stretch)
    for age in range(oldest, now.stored):
        slot = age % memory
        excess = rule.inverse_curvatures[slot] * dot(rule.changes[slot], direction)
        add_multiple(direction, rule.weights[slot] - excess, rule.steps[slot])
    return now.stored > 0
