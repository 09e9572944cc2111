"""Profile-likelihood intervals, which hold where the sum of squares is far from a parabola."""

import dataclasses

import numpy as np

from thalweg.fit.curves.design import Design, Effort
from thalweg.numerics.jit import Floats

_EFFORT = Effort(500, 1e-14, 500)
_MOST_DOUBLINGS = 30
_FARTHEST_LOG = 100.0


def profile_limit(design: Design, best: Floats, j: int, step: float, threshold: float) -> float:
    """Where, going from `best` by signed multiples of `step`, the refitted loss first reaches `threshold`.

    All is in the loop's coordinates. The answer is the parameter's bound if the loss never gets there.
    """
    from scipy.optimize import brentq

    lower, upper = design.coordinates(np.array((design.lower, design.upper)))[:, j]
    start = best.copy()

    def excess(value: float) -> float:
        nonlocal start
        point = np.where(np.arange(best.size) == j, value, start)
        low, high = design.lower.copy(), design.upper.copy()
        low[j] = high[j] = design.parameters(point)[j]
        fits = dataclasses.replace(design, lower=low, upper=high).fit(_EFFORT, point[None])
        loss = float(fits.outcomes["value"][0])
        start = fits.coordinates[0] if loss <= threshold else start
        # Where the model has no value, the parameter is ruled out.
        return threshold if np.isnan(loss) else loss - threshold

    inside = float(best[j])
    for doubling in range(_MOST_DOUBLINGS):
        outside = float(np.clip(best[j] + step * 2.0 ** (doubling - 1), lower, upper))
        if design.model.is_log[j] and abs(outside - best[j]) > _FARTHEST_LOG:
            break
        if excess(outside) > 0.0:
            return brentq(excess, inside, outside, xtol=1e-8 * abs(step))
        inside = outside
    return upper if step > 0.0 else lower
