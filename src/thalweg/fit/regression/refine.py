"""Refines an estimate against the data in extended precision, until every digit of a double is right."""

import numpy as np

from thalweg.fit.regression.basis import EPSILON
from thalweg.fit.regression.factor import Data, Factor, lengths
from thalweg.fit.regression.penalty import Penalty
from thalweg.fit.regression.solve import Estimate
from thalweg.numerics.extended import accumulate, exact_sum, extend, fold, plus, times
from thalweg.numerics.jit import Floats, entry

_MOST_REFINEMENTS = 10
# Reported coefficients are differences of those of the basis, so these need more digits than a double has.
_TOLERANCE = 1e-25
# Residuals and coefficients below these, relative to the fit, are the rounding errors of extended precision.
_EXACT, _VANISHED = 1e-20, 1e-28


@entry
def _add_descent(
    terms: Floats,
    y: Floats,
    weights: Floats,
    coefficients: Floats,
    target: int,
    work: Floats,
    descent: Floats,
) -> float:
    """Add Z'W(y - Zc) for one block and target to `descent`, and return the weighted sum of squares."""
    high, low, product_high, product_low = work[0], work[1], work[2], work[3]
    for i in range(y.size):
        high[i], low[i] = y[i], 0.0
    for j in range(terms.shape[1]):
        term_high, term_low = terms[0, j], terms[1, j]
        negated = -coefficients[0, target, j], -coefficients[1, target, j]
        for i in range(y.size):
            high[i], low[i] = plus((high[i], low[i]), times((term_high[i], term_low[i]), negated))
    squares = 0.0
    for i in range(y.size):
        residual = exact_sum(high[i], low[i])
        high[i], low[i] = times(residual, (weights[i], 0.0))
        squares += high[i] * residual[0]
    for j in range(terms.shape[1]):
        term_high, term_low = terms[0, j], terms[1, j]
        for i in range(y.size):
            product_high[i], product_low[i] = times((term_high[i], term_low[i]), (high[i], low[i]))
        total = plus((descent[0, target, j], descent[1, target, j]), fold(product_high, product_low))
        descent[0, target, j], descent[1, target, j] = exact_sum(total[0], total[1])
    return squares


def _descent(data: Data, factor: Factor, coefficients: Floats) -> tuple[Floats, Floats]:
    """Minus the gradient of half the residual sum of squares, extended, and that sum, for each target."""
    descent, squares = np.zeros(coefficients.shape), np.zeros(len(data.targets))
    for rows, terms in factor.basis.blocks(data.X):
        work, weights = np.empty((4, terms.shape[2])), data.weights[rows]
        for target, y in enumerate(data.targets):
            squares[target] += _add_descent(terms, y[rows], weights, coefficients, target, work, descent)
    return descent, squares


def refine(data: Data, factor: Factor, penalty: Penalty, start: Estimate) -> tuple[Floats, Floats]:
    """The extended coefficients of the basis, a row for each target, and the residual sums of squares.

    Each step is Newton's, with an exact gradient, so the factor's errors only slow the convergence.
    """
    coefficients = extend(start.coefficients)
    coefficients[0, :, 0] += data.centres
    sizes = lengths(factor.R)
    if start.coordinates is not None:
        strengths = extend(np.full(factor.basis.size, -penalty.alpha))
        strengths[0, : int(penalty.spares_intercept)] = 0.0
        entries = np.abs(start.coordinates.values[0])
        sizes += np.sqrt(penalty.alpha) * np.bincount(start.coordinates.columns, entries)
    # A bound on the share of the error that survives a step, which spares a pass to confirm the last one.
    contraction = min(1.0, 8 * EPSILON * float(np.square(sizes * lengths(start.root.T)).sum()))
    fitted = np.maximum(lengths(start.projections), EPSILON * np.sqrt(factor.total_weight))

    best, last_error = (coefficients, np.full(len(fitted), np.inf)), np.inf
    for _ in range(_MOST_REFINEMENTS):
        descent, squares = _descent(data, factor, coefficients)
        of_data = descent[0].copy()
        if start.coordinates is not None:
            start.coordinates.add_transposed(descent, strengths, start.coordinates.apply(coefficients))
        rotated = descent[0] @ start.root
        error = (lengths(rotated.T) / fitted).max()
        if not error < last_error / 2:
            break
        best, last_error = (coefficients.copy(), squares), error
        step = rotated @ start.root.T
        accumulate(coefficients, step)
        # The first error is itself a measure of the factor's quality.
        contraction = max(contraction, error)
        if contraction * error <= _TOLERANCE:
            change = lengths(factor.R @ step.T) ** 2 - 2 * (step * of_data).sum(axis=1)
            best = coefficients, squares + change
            break
    coefficients, squares = best
    return coefficients, np.where(squares > np.square(_EXACT * fitted), squares, 0.0)


def reported(factor: Factor, coefficients: Floats, rss: Floats) -> Floats:
    """The coefficients of the powers of x. In an exact fit, one that is only rounding error becomes zero."""
    change = factor.basis.to_reported
    values = change.apply(coefficients)[0]
    if factor.rank == factor.basis.size and not rss.all():
        noise = np.where(rss == 0.0, _VANISHED * np.abs(coefficients[0]).max(axis=1), 0.0)
        values[np.abs(values) < np.outer(noise, np.bincount(change.rows, np.abs(change.values[0])))] = 0.0
    return values
