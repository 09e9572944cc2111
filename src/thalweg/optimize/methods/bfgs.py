"""BFGS, with a dense estimate of the inverse Hessian."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from thalweg.numerics.dense import dot
from thalweg.numerics.jit import Floats, Scalars, scalars
from thalweg.optimize.methods._descent import LineSearchMethod, choose_direction
from thalweg.optimize.problem import Problem

_new_scalars = scalars(learned=bool)


class InverseHessian(NamedTuple):
    matrix: Floats
    image: Floats
    now: Scalars


@dataclass(frozen=True, kw_only=True)
class BFGS(LineSearchMethod):
    """Quasi-Newton descent: the first choice for smooth problems of up to about 100 parameters.

    Parameters
    ----------
    x_tolerance
        Stop once a step changes the parameters by less than this, relatively.
    max_iterations
        Stop, without success, after this many steps.
    """

    name: ClassVar[str] = "bfgs"

    def check_fits(self, problem: Problem) -> None:
        self._refuse_dense_matrix(problem)

    def new_rule(self, size: int) -> InverseHessian:
        return InverseHessian(np.empty((size, size)), np.empty(size), _new_scalars())


@choose_direction.register(InverseHessian)
def _choose(
    rule: InverseHessian, direction: Floats, gradient: Floats, step: Floats, change: Floats, fresh: bool
) -> bool:
    now, matrix, image, size = rule.now[0], rule.matrix, rule.image, direction.size
    curvature = dot(step, change)
    if fresh:
        now.learned = False
        for i in range(size):
            for j in range(size):
                matrix[i, j] = 1.0 if i == j else 0.0
    elif curvature > 0.0:
        for i in range(size):
            image[i] = dot(matrix[i], change)
        expected = dot(image, change)
        # BFGS soon corrects an estimate that is too large, but is slow to grow one that is too
        # small. So the whole matrix is rescaled at first, and later only upwards (Al-Baali, 1998).
        stretch = curvature / expected
        if now.learned and not stretch > 1.0:
            stretch = 1.0
        now.learned = True
        # Nocedal and Wright, Numerical Optimization, equation 6.17.
        weight = (1.0 + stretch * expected / curvature) / curvature
        for i in range(size):
            along_step = weight * step[i] - stretch * image[i] / curvature
            along_image = stretch * step[i] / curvature
            for j in range(size):
                matrix[i, j] = stretch * matrix[i, j] + along_step * step[j] - along_image * image[j]
    for i in range(size):
        direction[i] = -dot(matrix[i], gradient)
    return now.learned
