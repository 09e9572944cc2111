"""Estimates the coefficients from the factor alone, with or without a penalty."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack, lu

from thalweg.fit.regression.factor import Factor, invert, lengths, pivoted_qr
from thalweg.fit.regression.penalty import Penalty, penalized_coordinates
from thalweg.numerics.jit import Floats
from thalweg.numerics.triangle import Triangle

_MOST_CANCELLATION = 1e9
_MOST_DUAL_CONDITION = 1e9  # refinement then gains at least six digits a step


class Estimate(NamedTuple):
    """A solution. `root @ root.T` inverts the objective's Hessian."""

    root: Floats
    projections: Floats
    penalty_rows: Floats  # the penalty as rows of data, times `root`
    coordinates: Triangle | None = None  # what the penalty applies to; None without one

    @property
    def coefficients(self) -> Floats:
        """A row for each target."""
        return (self.root @ self.projections).T


def basic_solution(factor: Factor) -> Estimate:
    """Least squares on the independent terms alone."""
    root = np.zeros((factor.basis.size, factor.rank))
    root[factor.independent] = factor.inverse
    return Estimate(root, factor.projections, np.zeros((0, factor.rank)))


def _solve_in_row_space(factor: Factor, coordinates: Triangle, free: int, alpha: float) -> Estimate:
    """Solve along the directions that the data can see, made orthonormal in `coordinates`.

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
        spanning = coordinates.divide(equations).T[free:, free:]
        places, lower, _ = lu(spanning, p_indices=True, check_finite=False)
        directions[free:, free:] = np.linalg.qr(lower)[0][places]
    coordinates.solve(directions)
    penalty_rows = np.sqrt(alpha) * np.eye(rank)[free if alpha else rank :]
    model = _solve_stacked(factor, factor.R @ directions, penalty_rows)
    return model._replace(root=directions @ model.root)


def _solve_dual(factor: Factor, coordinates: Triangle, free: int, alpha: float) -> Estimate | None:
    """The fast way for more terms than rows, by the inner products of rows. None if those lose digits."""
    rows = coordinates.divide(factor.R)[free:, free:]
    products = rows @ rows.T
    upper, failed = lapack.dpotrf(products)
    inverse = invert(upper)
    if failed or not products.diagonal().max() * lengths(inverse.T).max() ** 2 < _MOST_DUAL_CONDITION:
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
    return Estimate(coordinates.solve(directions), projections, penalty_rows)


def _solve_stacked(factor: Factor, R: Floats, penalty_rows: Floats) -> Estimate:
    """Sorted rows and pivoted columns keep the factorization accurate when their sizes differ widely."""
    stacked = np.concatenate([R, penalty_rows])
    targets = np.zeros((len(stacked), factor.projections.shape[1]))
    targets[: len(R)] = factor.projections
    by_size = np.argsort(-np.abs(stacked).max(axis=1))
    triangle, order, rotated = pivoted_qr(stacked[by_size], targets[by_size])
    root = np.empty(triangle.shape)
    root[order] = invert(triangle)
    return Estimate(root, rotated[: len(root)], penalty_rows @ root)


def estimate(factor: Factor, penalty: Penalty) -> Estimate:
    """Solve the small problem that the factor poses. Of equally good answers, take the shortest."""
    size, rank, free = factor.basis.size, factor.rank, int(penalty.spares_intercept)
    if rank == 0 or (rank == size and penalty.alpha == 0.0):
        return basic_solution(factor)

    coordinates = penalized_coordinates(factor, penalty)
    if rank == size:
        model = _solve_stacked(factor, factor.R, np.sqrt(penalty.alpha) * coordinates.dense()[free:])
    else:
        dual = _solve_dual(factor, coordinates, free, penalty.alpha) if rank == factor.rows > 1 else None
        model = dual or _solve_in_row_space(factor, coordinates, free, penalty.alpha)
    if rank < size and factor.basis.degree > 1 and penalty.alpha > 0.0 and not penalty.standardized:
        # Raw powers make huge opposing coefficients cheap, and those would fit rounding errors.
        cancelled = np.abs(model.coefficients) @ lengths(factor.R)
        if not (cancelled <= _MOST_CANCELLATION * lengths(factor.projections)).all():
            raise ValueError(
                "a penalty on these powers cannot be computed, as the columns are collinear and far from "
                'zero: centre them, drop those that repeat others, or use alpha="auto"'
            )
    return model._replace(coordinates=coordinates if penalty.alpha else None)
