"""How far to go along a direction: a search for a step that meets the Wolfe conditions.

Only numbers are handled here, one trial at a time. See Nocedal and Wright, Numerical
Optimization, section 3.5, and Hager and Zhang (2005) for the test by slope alone.
"""

from typing import Any

import numpy as np

from thalweg.numerics.dense import clip
from thalweg.numerics.jit import Scalars, kernel, scalars

# Verdicts on a trial. ADVANCE marks the best step so far, to fall back on.
ACCEPT, ADVANCE, RETREAT = 0, 1, 2

_SUFFICIENT_DECREASE = 1e-4
# Values closer than this, relatively, may differ by rounding alone; slopes then decide.
_ROUNDING = 1e-14

_new_scalars = scalars(
    undershoot=float,
    overshoot=float,
    step=float,
    trials=int,
    start_value=float,
    start_slope=float,
    near=float,
    near_value=float,
    near_slope=float,
    far=float,
    far_value=float,
    far_slope=float,
)


def new_line_search(undershoot: float, overshoot: float) -> Scalars:
    """A step is accepted where the slope, over its starting size, is in [-undershoot, overshoot]."""
    return _new_scalars(undershoot=undershoot, overshoot=overshoot)


@kernel
def begin(search: Any, value: float, slope: float, step: float) -> None:
    """Start from `value` and a negative `slope`, with `step` as the first trial."""
    search.start_value = search.near_value = value
    search.start_slope = search.near_slope = slope
    search.near, search.far = 0.0, np.inf
    search.step = step
    search.trials = 0


@kernel
def ceiling(search: Any, predicted_change: float) -> float:
    """The value that a trial must stay below for its slope to be worth computing."""
    sufficient = search.start_value + _SUFFICIENT_DECREASE * min(predicted_change, 0.0)
    return min(sufficient, search.near_value) + _ROUNDING * abs(search.start_value)


@kernel
def judge(search: Any, value: float, slope: float, is_bent: bool) -> int:
    """Judge a trial, and choose the next step unless it is accepted.

    `slope` is NaN for a trial above the ceiling. `is_bent` says that a bound turned the path,
    so that there may be no point on it where the slope is small.
    """
    steepness = -search.start_slope
    overshoot = np.inf if is_bent else search.overshoot
    if not value < search.start_value - _ROUNDING * abs(search.start_value):
        overshoot = min(overshoot, 0.8)
    if -search.undershoot * steepness <= slope <= overshoot * steepness and slope < np.inf:
        return ACCEPT

    verdict = ADVANCE if -np.inf < slope < 0.0 else RETREAT
    if verdict == ADVANCE:
        search.near, search.near_value, search.near_slope = search.step, value, slope
    else:
        search.far, search.far_value, search.far_slope = search.step, value, slope
    search.trials += 1
    width = search.far - search.near
    if search.far == np.inf:
        reach = 4.0 if search.trials < 4 else 16.0
        to_flat = steepness / (slope + steepness) if slope > -steepness else reach
        search.step *= clip(to_flat, 1.1, reach)
    elif 0.0 < search.far_slope < np.inf:
        to_flat = search.near_slope / (search.near_slope - search.far_slope)
        search.step = search.near + width * clip(to_flat, 0.05, 0.95)
    else:
        linear_drop = -search.near_slope * width
        to_vertex = 0.5 * linear_drop / (search.far_value - search.near_value + linear_drop)
        search.step = search.near + width * (clip(to_vertex, 0.1, 0.5) if to_vertex > 0.0 else 0.3)
    return verdict
