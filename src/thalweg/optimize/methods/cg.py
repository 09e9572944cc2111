"""Nonlinear conjugate gradients."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from thalweg.numerics.dense import dot
from thalweg.numerics.jit import Floats
from thalweg.optimize.methods._descent import LineSearchMethod, choose_direction


class Conjugate(NamedTuple):
    """The last step is all that this rule needs, and it is handed that."""


@dataclass(frozen=True, kw_only=True)
class ConjugateGradient(LineSearchMethod):
    """Conjugate gradients: less memory than L-BFGS, for about twice the evaluations.

    Parameters
    ----------
    x_tolerance
        Stop once a step changes the parameters by less than this, relatively.
    max_iterations
        Stop, without success, after this many steps.
    """

    name: ClassVar[str] = "cg"
    # Directions stay conjugate only if each line is searched closely.
    slopes: ClassVar[tuple[float, float]] = (0.1, 0.1)

    def new_rule(self, size: int) -> Conjugate:
        return Conjugate()


@choose_direction.register(Conjugate)
def _choose(
    rule: Conjugate, direction: Floats, gradient: Floats, step: Floats, change: Floats, fresh: bool
) -> bool:
    curvature = dot(step, change)
    is_curved = not fresh and curvature > 0.0
    # Hestenes and Stiefel's weight, restarting when negative; the last curvature sets the length.
    weight = max(dot(gradient, change) / curvature, 0.0) if is_curved else 0.0
    for i in range(direction.size):
        direction[i] = weight * step[i] - gradient[i]
    if is_curved:
        length = -dot(gradient, direction) / dot(direction, direction) * dot(step, step) / curvature
        for i in range(direction.size):
            direction[i] *= abs(length)
    return is_curved
