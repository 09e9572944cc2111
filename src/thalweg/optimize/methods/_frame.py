"""The box and the units in which every derivative method works."""

import math
from typing import NamedTuple

import numpy as np

from thalweg.numerics.jit import Floats, Scalars, kernel, scalars, summing_kernel
from thalweg.optimize.problem import Problem

# Parameters whose scales are closer than this share one: a start says little about small differences.
_ALIKE = 0.03

_new_scalars = scalars(measured=bool, unit=float)


class Frame(NamedTuple):
    """A method sees x / scale and f * unit, so that its constants hold in any units."""

    lower: Floats
    upper: Floats
    scale: Floats
    # Stands in for |x| in a relative step where x is near zero.
    floor: Floats
    now: Scalars


def new_frame(problem: Problem) -> Frame:
    """A frame that `set_units` must complete."""
    now = _new_scalars(measured=problem.measured is not None)
    return Frame(problem.lower, problem.upper, problem.scale.copy(), 0.1 * problem.size, now)


@kernel
def set_units(frame: Frame, gradient: Floats) -> None:
    """Settle the units from the gradient at the start.

    A parameter that starts small may be small by nature or by chance. In the second case the
    objective hardly changes over its starting size, and its scale is raised until it does.
    """
    scale = frame.scale
    largest = change = 0.0
    for i in range(scale.size):
        if frame.lower[i] < frame.upper[i]:
            largest = max(largest, scale[i])
            change = max(change, abs(gradient[i]) * scale[i])
    frame.now[0].unit = 1.0 / change if 1e-300 < change < np.inf else 1.0
    if not frame.now[0].measured and change > 0.0:
        for i in range(scale.size):
            natural = change / abs(gradient[i])
            scale[i] = min(natural if natural < _ALIKE * largest else largest, 1e6 * scale[i])


@kernel
def is_held(frame: Frame, i: int, x: float, downhill: float) -> bool:
    """Whether parameter `i` lies on a bound that stops it from moving by the sign of `downhill`."""
    return ((x <= frame.lower[i]) & (downhill <= 0.0)) | ((x >= frame.upper[i]) & (downhill >= 0.0))


@summing_kernel
def relative_distance(frame: Frame, a: Floats, b: Floats) -> float:
    """The root mean square of the change from `a` to `b`, relative to each parameter's size."""
    total = 0.0
    for i in range(a.size):
        change = (b[i] - a[i]) / (abs(a[i]) + frame.floor[i])
        total += change * change
    return math.sqrt(total / a.size)
