"""The compiled loop over curves: choose starts, run Levenberg-Marquardt, and judge the best fit."""

import math
from typing import Any, NamedTuple

import numpy as np

from thalweg.fit.curves.curve import Curve, evaluate
from thalweg.fit.curves.judge import (
    FAILED,
    FEW_POINTS,
    NOT_FINITE,
    OK,
    OUTCOME,
    Judge,
    pass_judgement,
    spread,
)
from thalweg.fit.curves.pool import Pool, fill_bases, pop_best, score
from thalweg.numerics.dense import copy
from thalweg.numerics.jit import Bools, Floats, Ints, Scalars, entry, kernel, scalars
from thalweg.optimize.methods.levenberg_marquardt import BOLD, Damped, restart
from thalweg.optimize.protocol import FINISHED, Batch, ask, tell

# Fits whose losses differ by less than this share count as the same fit.
AGREEMENT = 1e-6

new_scalars = scalars(
    tries=int,  # how many of the pool's best candidates to descend from
    flat_patience=int,  # iterations after which a fit that is still no better than a constant is left
    is_filled=bool,
    held=int,
    damping=float,  # for the given starts
)


class Fitter(NamedTuple):
    curve: Curve
    pool: Pool
    judge: Judge
    method: Damped
    batch: Batch
    start: Floats
    best: Floats
    now: Scalars


class Fits(NamedTuple):
    """One row for each fit. The last three may have no rows, and are then not filled in."""

    coordinates: Floats
    errors: Floats
    outcomes: Any
    outliers: Bools
    covariances: Floats
    gradients: Floats
    hessians: Floats
    residuals: Floats


def new_fits(count: int, size: int, points: int, *, in_detail: bool) -> Fits:
    """Room for `count` fits of `size` parameters."""
    rows = count if in_detail else 0
    return Fits(
        np.empty((count, size)),
        np.empty((count, size)),
        np.zeros(count, OUTCOME),
        np.zeros((count, points), np.bool_),
        np.empty((count, size, size)),
        np.empty((rows, size)),
        np.empty((rows, size, size)),
        np.empty((rows, points)),
    )


@kernel
def _load(curve: Curve, y: Floats, sigma: Floats) -> int:
    """Take a curve's data, and return how many of its points are present."""
    points = 0
    for i in range(y.size):
        weight = 1.0 / sigma[i]
        is_present = (abs(y[i]) < np.inf) & (weight > 0.0)
        curve.y[i] = y[i] if is_present else 0.0
        curve.weights[i] = weight if is_present else 0.0
        points += is_present
    return points


@kernel
def _descend(fitter: Fitter, flat_value: float, damping: float, is_final: bool) -> float:
    """Run the method from `start` and return its loss; if `is_final`, only evaluate there."""
    method, batch = fitter.method, fitter.batch
    now = method.now[0]
    restart(method, fitter.start, damping)
    while True:
        ask(method, batch)
        evaluate(fitter.curve, batch)
        if is_final:
            return batch.values[0]
        if tell(method, batch) == FINISHED or (
            now.iterations >= fitter.now[0].flat_patience and now.value > flat_value
        ):
            return now.value


@kernel
def _fit_curve(fitter: Fitter, given: Floats, outcome: Any) -> bool:
    """Leave the best fit evaluated in the batch; False if no start had a finite loss."""
    curve, pool, tries = fitter.curve, fitter.pool, fitter.now[0].tries
    energy = 0.0
    for i in range(curve.y.size):
        energy += (curve.weights[i] * curve.y[i]) ** 2
    # Residuals cannot be smaller than the rounding of the data.
    least_gain = fitter.method.now[0].least_gain = 1e-32 * energy
    flat_value = fitter.judge.limits[outcome.points, 0] * spread(curve.y, curve.weights)
    if tries:
        score(pool, curve)
    best, is_in_batch = np.inf, False
    # The given start, then the pool's, and last the winner: one call site keeps the compiled code small.
    for attempt in range(-1, tries + 1):
        if attempt == -1 and given.size:
            copy(fitter.start, given)
        elif attempt == tries and best < np.inf and not is_in_batch:
            copy(fitter.start, fitter.best)
        elif not (0 <= attempt < tries and pop_best(pool, fitter.start)):
            continue
        value = _descend(fitter, flat_value, fitter.now[0].damping if attempt < 0 else BOLD, attempt == tries)
        is_in_batch = False
        if attempt < tries and value < np.inf:
            outcome.starts += 1
            margin = AGREEMENT * value + 1e8 * least_gain
            if value < best - margin:
                best, outcome.agreeing = value, 1
                copy(fitter.best, fitter.method.x)
                is_in_batch = fitter.batch.values[0] < fitter.batch.request[0].ceiling
            elif value <= best + margin:
                outcome.agreeing += 1
    return best < np.inf


@entry
def fit_rows(
    fitter: Fitter,
    y: Floats,
    sigma: Floats,
    rows: Ints,
    starts: Floats,
    scales: Floats,
    fits: Fits,
    first: int,
) -> int:
    """Fit y[rows[k]] into row k of `fits`, from starts[k] and from the pool.

    `sigma` has one row or one for each of y. `starts` may have no columns, and `scales` (those of a
    robust loss) no entries. Begins at k = `first`, and returns how far it got: it stops at a curve whose
    number of points has no `limits` yet.
    """
    curve, batch, covariance = fitter.curve, fitter.batch, fitter.judge.covariance
    if not fitter.now[0].is_filled:
        fill_bases(fitter.pool, curve, fitter.start)
        fitter.now[0].is_filled = True
    held = fitter.now[0].held
    for k in range(first, rows.size):
        outcome = fits.outcomes[k]
        outcome.verdict, outcome.starts, outcome.agreeing = OK, 0, 0
        outcome.points = _load(curve, y[rows[k]], sigma[rows[k] if sigma.shape[0] > 1 else 0])
        if not fitter.judge.limits[outcome.points, 1]:
            return k
        if scales.size:
            curve.now[0].loss_scale = scales[k]
        if held >= 0:
            fitter.method.lower[held] = starts[k, held]
            fitter.method.upper[held] = starts[k, held]
        has_points = outcome.points > fitter.judge.now[0].free
        is_fitted = has_points and _fit_curve(fitter, starts[k], outcome)
        if is_fitted:
            pass_judgement(fitter.judge, curve, batch, outcome, fits.outliers[k])
        else:
            outcome.verdict, outcome.cause = FAILED, NOT_FINITE if has_points else FEW_POINTS
            outcome.value = outcome.rss = outcome.tss = outcome.variance = np.nan
        for j in range(fitter.best.size):
            fits.coordinates[k, j] = fitter.best[j] if is_fitted else np.nan
            fits.errors[k, j] = math.sqrt(covariance[j, j]) if is_fitted else np.nan
            if fits.gradients.shape[0]:
                fits.gradients[k, j] = batch.gradients[0, j] if is_fitted else np.nan
            for i in range(fitter.best.size):
                fits.covariances[k, j, i] = covariance[j, i] if is_fitted else np.nan
                if fits.gradients.shape[0]:
                    fits.hessians[k, j, i] = batch.hessian[j, i] if is_fitted else np.nan
        if fits.gradients.shape[0]:
            for i in range(curve.y.size):
                is_known = is_fitted and curve.weights[i] > 0.0
                fits.residuals[k, i] = (
                    curve.weights[i] * (curve.y[i] - curve.predicted[i]) if is_known else np.nan
                )
    return rows.size
