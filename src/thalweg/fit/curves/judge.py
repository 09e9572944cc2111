"""What a finished fit is worth: its standard errors, its outliers, and the verdict."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import fdtri, stdtrit

from thalweg.fit.curves.curve import Curve
from thalweg.fit.curves.losses import SQUARED, loss_terms
from thalweg.numerics.dense import dot, invert_gram, multiply
from thalweg.numerics.jit import Bools, Floats, Scalars, kernel, scalars
from thalweg.optimize.protocol import Batch

VERDICTS = ("ok", "flat", "out-of-range", "unidentifiable", "at-bound", "failed")
OK, FLAT, OUT_OF_RANGE, UNIDENTIFIABLE, AT_BOUND, FAILED = range(6)
# Why, where the verdict alone does not say.
NO_CAUSE, FEW_POINTS, NOT_FINITE, NOT_CONVERGED, REDUNDANT, IMPRECISE, OUTLIER, STEEP, OVERFLOW, UNTESTED = (
    range(10)
)

# The chances that pure noise beats a constant, and that a clean curve has a point flagged.
_FLAT_LEVEL, _OUTLIER_LEVEL = 0.01, 0.01
# A fit that leaves less than this share of the variance is not called flat for want of points.
_CLOSE_FIT = 0.05
# A location, such as an EC50, is identified if its 95% interval stays within this factor.
PRECISE_FACTOR = 3.0
# An outlier decides a parameter if dropping it shifts that by this share, and by this many standard errors.
# A location, which is what a screen is after, is held to the stricter test.
_LOCATION_SHARE, _LOCATION_ERRORS = 0.3, 1.5
_OTHER_SHARE, _OTHER_ERRORS = 1.0, 3.0

OUTCOME = np.dtype(
    [
        *((name, float) for name in ("value", "rss", "tss", "variance")),
        *((name, np.int32) for name in ("points", "starts", "agreeing")),
        *((name, np.int16) for name in ("verdict", "cause", "culprit")),
    ],
    align=True,
)

new_scalars = scalars(
    free=int,
    location=int,  # the parameter that must lie among the x values, or -1
    sigma_is_absolute=bool,
)


class Judge(NamedTuple):
    # For each number of points: the thresholds from `thresholds`.
    limits: Floats
    # The x of each point in the location's coordinate; not finite where it says nothing of the range.
    positions: Floats
    # (2 J'J)^-1 at first, and the covariance of the loop's coordinates in the end.
    covariance: Floats
    factor: Floats
    scratch: Floats
    leverages: Floats
    now: Scalars


@functools.lru_cache(maxsize=1024)
def thresholds(points: int, free: int) -> tuple[float, float, float]:
    """The share of the variance that a real curve leaves, an outlier's squared t, and an interval's t."""
    dof, gained = points - free, max(free - 1, 1)
    if dof < 1:
        return 0.0, np.inf, np.inf
    flat = 1.0 / (1.0 + float(fdtri(gained, dof, 1.0 - _FLAT_LEVEL)) * gained / dof)
    outlier = float(stdtrit(dof - 1, 0.5 * _OUTLIER_LEVEL / points)) ** 2 if dof > 1 else np.inf
    return flat, outlier, -float(stdtrit(dof, 0.025))


@kernel
def spread(y: Floats, weights: Floats) -> float:
    """The weighted sum of squares that a constant leaves."""
    total = mass = first = 0.0
    for i in range(y.size):
        # Measured from one of the values, so that equal values leave exactly nothing.
        first = y[i] if mass == 0.0 else first
        mass += weights[i] ** 2
        total += weights[i] ** 2 * (y[i] - first)
    mean, squares = first + total / mass, 0.0
    for i in range(y.size):
        squares += (weights[i] * (y[i] - mean)) ** 2
    return squares


@kernel
def _variance(curve: Curve, outcome: Any, dof: int) -> float:
    """Set the plain sum of squares, and return the variance that scales (J'J)^-1."""
    now = curve.now[0]
    outcome.rss = outcome.value
    if now.loss == SQUARED:
        return outcome.value / dof
    squares = pulls = weights = slopes = 0.0
    for i in range(curve.y.size):
        if curve.weights[i] > 0.0:
            square = (curve.weights[i] * (curve.y[i] - curve.predicted[i])) ** 2
            _, weight, slope = loss_terms(now.loss, square / now.loss_scale**2)
            squares += square
            pulls += weight * weight * square
            weights += weight
            slopes += slope
    outcome.rss = squares
    # Huber (1981), section 7.6; J'J already carries the weights.
    return pulls / dof * weights * outcome.points / slopes**2


@kernel
def _set_leverages(judge: Judge, curve: Curve, is_regular: bool) -> None:
    leverages = judge.leverages
    for i in range(leverages.size):
        leverages[i] = 0.0
    for j in range(curve.parameters.size if is_regular else 0):
        for k in range(j + 1):
            weight = (2.0 if j == k else 4.0) * judge.covariance[j, k]
            for i in range(leverages.size):
                leverages[i] += weight * curve.jacobian[j, i] * curve.jacobian[k, i]


@kernel
def _flag_outliers(
    judge: Judge, curve: Curve, outcome: Any, coordinates: Floats, flags: Bools, is_regular: bool
) -> int:
    """Flag points by their externally studentized residuals; return a parameter that one decides, or -1."""
    now, inverse, leverages = judge.now[0], judge.covariance, judge.leverages
    size, dof, limit = coordinates.size, outcome.points - now.free, judge.limits[outcome.points, 1]
    _set_leverages(judge, curve, is_regular)
    decided = -1
    for i in range(leverages.size):
        residual = curve.weights[i] * (curve.y[i] - curve.predicted[i]) if curve.weights[i] > 0.0 else 0.0
        removed = residual**2 / (1.0 - leverages[i])
        others = (outcome.rss - removed) / (dof - 1) if curve.now[0].loss == SQUARED else outcome.variance
        flags[i] = removed > limit * others and removed > 1e-20 * outcome.tss and leverages[i] < 0.999
        for j in range(size if flags[i] else 0):
            shift = 0.0
            for k in range(size):
                shift += (
                    2.0 * inverse[j, k] * curve.jacobian[k, i] * curve.residuals[i] / (1.0 - leverages[i])
                )
            unit = _LOCATION_ERRORS**2 * others if j == now.location else _OTHER_ERRORS**2 * outcome.variance
            share = _LOCATION_SHARE if j == now.location else _OTHER_SHARE
            is_small = abs(shift) <= share * (1.0 if curve.is_log[j] else abs(coordinates[j]))
            if now.location in (j, -1) and not (
                is_regular and (is_small or shift**2 <= 2.0 * unit * inverse[j, j])
            ):
                decided = j
    return decided


@kernel
def _is_out_of_range(judge: Judge, curve: Curve, location: float) -> bool:
    is_below = is_above = False
    for i in range(curve.y.size):
        if curve.weights[i] > 0.0 and abs(judge.positions[i]) < np.inf:
            is_below |= judge.positions[i] <= location
            is_above |= judge.positions[i] >= location
    return not (is_below and is_above)


@kernel
def _decide(outcome: Any, verdict: int, cause: int, culprit: int) -> None:
    """The first verdict that applies stands."""
    if outcome.verdict == OK:
        outcome.verdict, outcome.cause, outcome.culprit = verdict, cause, culprit


@kernel
def pass_judgement(judge: Judge, curve: Curve, batch: Batch, outcome: Any, flags: Bools) -> None:
    """Fill in `outcome`, `flags` and the covariance, once `evaluate` has answered `batch` at the fit."""
    now, coordinates, gradient = judge.now[0], batch.points[0], batch.gradients[0]
    size, inverse = coordinates.size, judge.covariance
    outcome.value = batch.values[0]
    outcome.tss = spread(curve.y, curve.weights)
    outcome.variance = _variance(curve, outcome, outcome.points - now.free)
    for j in range(size):
        judge.scratch[j] = curve.lower[j] < curve.upper[j]
    invert_gram(inverse, judge.factor, batch.hessian, judge.scratch)

    for j in range(size):
        if curve.lower[j] < curve.upper[j] and not (
            1e-290 < batch.hessian[j, j] < 1e290 or batch.hessian[j, j] == 0.0
        ):
            _decide(outcome, FAILED, OVERFLOW, j)
    flat_share, _, interval_t = judge.limits[outcome.points]
    unexplained = dot(curve.residuals, curve.residuals) / spread(curve.y, curve.final_weights)
    if flat_share <= unexplained < _CLOSE_FIT:
        _decide(outcome, UNIDENTIFIABLE, UNTESTED, 0)
    elif not unexplained < flat_share:
        _decide(outcome, FLAT, NO_CAUSE, 0)
    promised = 0.0
    for j in range(size):
        value, low, high = curve.parameters[j], curve.lower[j], curve.upper[j]
        slack = 1e-14 * abs(value)
        if low < high and (value <= low + slack or value >= high - slack):
            _decide(outcome, AT_BOUND, NO_CAUSE, j)
        promised += 0.5 * gradient[j] * dot(inverse[j], gradient) if low < high else 0.0
    if now.location >= 0 and _is_out_of_range(judge, curve, coordinates[now.location]):
        _decide(outcome, OUT_OF_RANGE, NO_CAUSE, now.location)
    is_regular = True
    for j in range(size):
        if inverse[j, j] == np.inf:
            is_regular = False
            _decide(outcome, UNIDENTIFIABLE, REDUNDANT, j)
    decided = _flag_outliers(judge, curve, outcome, coordinates, flags, is_regular)

    variance = 1.0 if now.sigma_is_absolute else outcome.variance
    for j in range(size):
        is_lost = inverse[j, j] == np.inf
        multiply(inverse[j], 2.0 * variance)
        inverse[j, j] = np.inf if is_lost else inverse[j, j]
    location = now.location
    if location >= 0 and curve.is_log[location]:  # noqa: SIM102
        if interval_t * math.sqrt(inverse[location, location]) > math.log(PRECISE_FACTOR):
            _decide(outcome, UNIDENTIFIABLE, IMPRECISE, location)
    if decided >= 0:
        _decide(outcome, UNIDENTIFIABLE, OUTLIER, decided)
    # Bates and Watts's relative offset: a full Gauss-Newton step must have next to nothing to gain.
    rounding = 0.0
    for i in range(curve.y.size):
        rounding += (1e-14 * curve.weights[i] * curve.y[i]) ** 2
    if not promised <= 1e-8 * outcome.value + rounding:
        _decide(outcome, FAILED, NOT_CONVERGED, 0)
