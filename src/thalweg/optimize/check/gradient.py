"""Whether a gradient that the caller wrote matches the objective."""

import numpy as np

from thalweg.numerics.jit import Floats
from thalweg.optimize.check.lines import DERIVATIVES, STENCIL
from thalweg.optimize.check.site import Site
from thalweg.optimize.problem import Problem
from thalweg.optimize.protocol import Task
from thalweg.optimize.run import Run

_STENCIL_AND_CENTRE = np.append(STENCIL, 0.0)
_RELATIVE_TOLERANCE = 1e-3
# Multiples of the usual step. Longer ones see through noise, shorter ones past sharp curves.
_RUNGS = (0.1, 10.0, 1e-3, 1e-5)


def _measured_slope(run: Run, centre: Floats, direction: Floats, gradient: Floats) -> Task[float | None]:
    """The slope along `direction` if it contradicts `gradient`; None if it agrees or is unclear."""
    claimed, size = float(gradient @ direction), float(np.linalg.norm(gradient * direction))
    contradictions: list[float] = []
    for rung in _RUNGS:
        values = yield from run.values(centre + np.multiply.outer(rung * _STENCIL_AND_CENTRE, direction))
        slope, curvature, third, fourth = ((values[:4] - values[4]) @ DERIVATIVES / rung).tolist()
        error = 2.0 * (abs(third) + abs(fourth)) + 1e-3 * abs(curvature) + 1e-14 * abs(values[4]) / rung
        if abs(slope - claimed) <= _RELATIVE_TOLERANCE * size:
            return None
        if abs(slope - claimed) > 10.0 * error:
            # One measurement can be fooled by rounding. Two that agree with each other cannot.
            if any(abs(slope - other) < 0.05 * abs(slope - claimed) for other in contradictions):
                return slope
            contradictions.append(slope)
    return None


def check_gradient(run: Run, problem: Problem) -> Task[None]:
    """Compare along one direction; on a mismatch, raise an error that names a wrong component."""
    site = Site(run, problem)
    signs = problem.generator.uniform(-0.5, 0.5, site.x.size)
    widest = np.minimum(site.steps, (problem.upper - problem.lower) / 100.0)
    direction = site.inward(41.0 * widest * (signs + np.copysign(0.5, signs))) / 41.0
    # Beside the start, which is often a kink, a corner, or a point where terms vanish.
    centre = site.x + 20.5 * direction
    batch = yield from run.evaluate(centre[None].copy(), order=1)
    gradient = batch.gradients[0]
    if batch.values[0] == np.inf or (yield from _measured_slope(run, centre, direction, gradient)) is None:
        return
    suspects = problem.free
    while True:
        half = suspects[: (suspects.size + 1) // 2]
        part = np.zeros(direction.size)
        part[half] = direction[half]
        slope = yield from _measured_slope(run, centre, part, gradient)
        if suspects.size == 1:
            break
        suspects = suspects[half.size :] if slope is None else half
    if slope is not None:
        i = int(suspects[0])
        claimed, measured = run.sign * gradient[i], run.sign * slope / part[i] + 0.0
        raise ValueError(
            f"jac does not match fun: next to the start, component {i} (for {run.space.label(i)}) is "
            f"{claimed:.6g}, but differences of fun give {measured:.6g}"
        )
