"""The coordinates whose squares a penalty sums: the coefficients as reported, or standardized ones."""

from typing import NamedTuple

import numpy as np

from thalweg.fit.regression.factor import Factor, lengths
from thalweg.numerics.jit import Floats
from thalweg.numerics.triangle import Triangle


class Penalty(NamedTuple):
    """`alpha` times the sum of squared coefficients."""

    alpha: float
    standardized: bool
    spares_intercept: bool

    @property
    def settles_all_powers(self) -> bool:
        """Whether it decides on the powers that the data leave open. They cannot be standardized."""
        return self.alpha > 0.0 and not self.standardized


def _centred(factor: Factor, coordinates: Triangle) -> Triangle:
    """The same coordinates, with the mean prediction in place of the intercept."""
    return coordinates.with_first_row(factor.R[0] / factor.R[0, 0])


def standardized_coordinates(factor: Factor) -> Triangle:
    """Coefficients of the powers of the centred columns, each power scaled to unit standard deviation.

    Without an intercept nothing is centred, and the root mean square stands in for the deviation.
    """
    basis, first = factor.basis, factor.basis.intercept
    if basis.degree == 0:
        return basis.to_reported
    units = 1.0 / basis.scales[:, 0]
    if first:
        means = basis.nodes[:, 0] + units * factor.R[0, 1 : len(units) + 1] / factor.R[0, 0]
        coordinates = _centred(factor, basis.to_powers(means, units))
    else:
        coordinates = basis.to_powers(basis.nodes[:, 0].copy(), units)
    deviations: Floats = lengths(coordinates.divide(factor.R)[first:]) / np.sqrt(factor.total_weight)
    deviations[deviations == 0.0] = 1.0
    return coordinates._replace(values=coordinates.values * deviations[coordinates.rows])


def penalized_coordinates(factor: Factor, penalty: Penalty) -> Triangle:
    """What `penalty` applies to. Without a penalty, they decide between models that fit equally well."""
    if penalty.standardized or (penalty.alpha == 0.0 and factor.basis.degree > 1):
        return standardized_coordinates(factor)
    reported = factor.basis.to_reported
    if not np.isfinite(reported.values).all():
        raise ValueError('the powers of x overflow in these units: rescale x, or use alpha="auto"')
    return _centred(factor, reported) if penalty.spares_intercept else reported
