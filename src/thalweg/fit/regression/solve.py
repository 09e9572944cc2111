"""The coefficients: estimated from the factor, then refined against the data in extended precision."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack, lu

from thalweg.fit.regression.basis import EPSILON
from thalweg.fit.regression.factor import Data, Factor, invert, lengths, pivoted_qr
from thalweg.fit.regression.penalty import Penalty, penalized_coordinates
from thalweg.numerics.extended import accumulate, exact_sum, extend, fold, plus, times
from thalweg.numerics.jit import Floats, entry
from thalweg.numerics.triangle import Triangle

_MOST_REFINEMENTS = 10
# Reported coefficients are differences of those of the basis, so these need more digits than a double has.
_TOLERANCE = 1e-25
_MOST_STACKED_TERMS = 500
# Past this condition number, a matrix of inner products has lost too many digits.
MOST_CONDITION = 1e6


class Estimate(NamedTuple):
    """A solution. `root @ root.T` inverts the objective's Hessian."""

    root: Floats
    projections: Floats
    penalty_rows: Floats  # the penalty as rows of data, times `root`
    coordinates: Triangle | None  # what the penalty applies to; None without one

    @property
    def coefficients(self) -> Floats:
        """A row for each target."""
        return (self.root @ self.projections).T


def basic_solution(factor: Factor) -> Estimate:
    """Least squares on the independent terms alone."""
    root = np.zeros((factor.basis.size, factor.rank))
    root[factor.independent] = factor.inverse
    return Estimate(root, factor.projections, np.zeros((0, factor.rank)), None)


def _row_space(factor: Factor, coordinates: Triangle, free: int) -> Floats:
    """Columns that span the coefficients which the data can see, and are orthonormal in `coordinates`.

    Any other direction would add to the penalty and not to the fit. The first `free` terms stay apart.
    """
    size, rank = factor.basis.size, factor.rank
    directions = np.zeros((size, rank))
    directions[:free, :free] = 1.0
    if rank > free:
        dependent, multiples = factor.relations()
        equations = np.zeros((rank, size))
        equations[np.arange(rank), factor.independent], equations[:, dependent] = 1.0, multiples
        # Elimination first, because it keeps zeros: unrelated columns must not mix their units.
        places, lower, _ = lu(
            coordinates.divide(equations).T[free:, free:], p_indices=True, check_finite=False
        )
        directions[free:, free:] = np.linalg.qr(lower)[0][places]
    return coordinates.solve(directions)


def _solve_dual(factor: Factor, coordinates: Triangle, free: int, alpha: float) -> Estimate | None:
    """The fast way for more terms than rows, by the inner products of rows. None if those lose digits."""
    rows = coordinates.divide(factor.R)[free:, free:]
    products = rows @ rows.T
    upper, failed = lapack.dpotrf(products)
    inverse = invert(upper)
    if failed or not products.diagonal().max() * lengths(inverse.T).max() ** 2 < MOST_CONDITION:
        return None
    # The columns of rows.T @ inverse are orthonormal, and in those directions the data are upper.T.
    hessian = upper @ upper.T
    hessian.flat[:: len(hessian) + 1] += alpha
    root = invert(lapack.dpotrf(hessian, overwrite_a=1)[0])
    directions, projections = np.zeros((factor.basis.size, factor.rank)), factor.projections.copy()
    directions[:free, :free] = 1.0 / factor.R[:free, :free]
    np.matmul(rows.T, inverse @ root, out=directions[free:, free:])
    projections[free:] = root.T @ (upper @ projections[free:])
    penalty_rows = np.zeros((len(root) if alpha else 0, factor.rank))
    penalty_rows[:, free:] = np.sqrt(alpha) * root[: len(penalty_rows)]
    return Estimate(coordinates.solve(directions), projections, penalty_rows, coordinates if alpha else None)


def _solve_stacked(factor: Factor, R: Floats, penalty_rows: Floats) -> tuple[Floats, Floats]:
    """Sorted rows and pivoted columns keep the factorization accurate when their sizes differ widely."""
    stacked = np.concatenate([R, penalty_rows])
    targets = np.zeros((len(stacked), factor.projections.shape[1]))
    targets[: len(R)] = factor.projections
    by_size = np.argsort(-np.abs(stacked).max(axis=1))
    triangle, order, rotated = pivoted_qr(stacked[by_size], targets[by_size])
    root = np.empty(triangle.shape)
    root[order] = invert(triangle)
    return root, rotated[: len(root)]


def estimate(factor: Factor, penalty: Penalty) -> Estimate:
    """Solve the small problem that the factor poses. Of equally good answers, take the shortest."""
    size, rank, free = factor.basis.size, factor.rank, int(penalty.spares_intercept)
    if rank == 0 or (rank == size and penalty.alpha == 0.0):
        return basic_solution(factor)

    coordinates = penalized_coordinates(factor, penalty)
    strength = np.sqrt(penalty.alpha)
    # The row space is found through the inverse of the coordinates, which raw powers do not survive.
    raw_powers = factor.basis.degree > 1 and penalty.alpha > 0.0 and not penalty.standardized
    if rank == size or (raw_powers and size <= max(2 * rank, _MOST_STACKED_TERMS)):
        rows = strength * coordinates.dense()[free:]
        root, projections = _solve_stacked(factor, factor.R, rows)
        return Estimate(root, projections, rows @ root, coordinates)

    if rank == factor.rows > 1 and (dual := _solve_dual(factor, coordinates, free, penalty.alpha)):
        return dual
    directions = _row_space(factor, coordinates, free)
    rows = strength * np.eye(rank)[free if penalty.alpha else rank :]
    root, projections = _solve_stacked(factor, factor.R @ directions, rows)
    return Estimate(directions @ root, projections, rows @ root, coordinates if penalty.alpha else None)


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
        sizes += np.sqrt(penalty.alpha) * np.bincount(
            start.coordinates.columns, np.abs(start.coordinates.values[0])
        )
    contraction = min(1.0, 8 * EPSILON * float(np.square(sizes * lengths(start.root.T)).sum()))
    goal = _TOLERANCE * lengths(start.projections)

    best, last_error = (coefficients, np.full(len(goal), np.inf)), np.inf
    for _ in range(_MOST_REFINEMENTS):
        descent, squares = _descent(data, factor, coefficients)
        of_data = descent[0].copy()
        if start.coordinates is not None:
            start.coordinates.add_transposed(descent, strengths, start.coordinates.apply(coefficients))
        rotated = descent[0] @ start.root
        errors = lengths(rotated.T)
        error = (errors / np.where(goal > 0.0, goal, 1.0)).max()
        if not error < last_error / 2:
            break
        best, last_error = (coefficients.copy(), squares), error
        step = rotated @ start.root.T
        accumulate(coefficients, step)
        if (contraction * errors <= goal).all():
            change = lengths(factor.R @ step.T) ** 2 - 2 * (step * of_data).sum(axis=1)
            return coefficients, np.maximum(squares + change, 0.0)
    return best
