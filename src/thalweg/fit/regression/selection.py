"""Chooses the degree and the penalty with the least leave-one-out error."""

from typing import NamedTuple

import numpy as np

from thalweg.fit.regression.basis import ROUNDING, Basis
from thalweg.fit.regression.factor import Data, Factor, factorize
from thalweg.fit.regression.leave_one_out import LEAST_SLACK, mean_squared_errors
from thalweg.fit.regression.penalty import Penalty, standardized_coordinates
from thalweg.fit.regression.solve import Estimate, basic_solution, estimate
from thalweg.numerics.extended import extend
from thalweg.numerics.jit import Floats

HIGHEST_SEARCHED_DEGREE = 40
_FIRST_TERMS = 100
_PENALTIES_PER_DECADE, _FINE_PENALTIES = 3, 16
# Penalties this far from the squared singular values approach the limits: least squares, and a constant.
_NEAR, _FAR = 10.0 ** np.array([1, 2, 3, 4, 6]), 10.0 ** np.array([2, 4, 6, 8, 10])
_MOST_CONDITION = 1e6  # past this, squaring a matrix to find its singular values loses too many digits
_TIED, _EXACT_FIT = 1e-11, 1e-24


class Candidates(NamedTuple):
    """Models of one degree, along the first axis."""

    basis: Basis
    alphas: Floats
    coefficients: Floats  # [model, target, term], for the centred targets
    training: Floats  # [model, target]
    validation: Floats


class Search:
    """The models tried on one set of rows. With `search_penalty`, `penalty.alpha` is chosen, not given."""

    def __init__(self, data: Data, penalty: Penalty, search_penalty: bool) -> None:
        self._data, self._penalty, self._search_penalty = data, penalty, search_penalty
        self._tried: list[Candidates] = []
        # Each target counts relative to its own size, so that its units do not decide for the others.
        sizes = np.square(data.targets - data.centres[:, None]) @ data.weights / data.weights.sum()
        self._importance = 1.0 / np.where(sizes > 0.0, sizes, np.inf)
        self._floor = _EXACT_FIT + np.square(ROUNDING * data.centres) @ self._importance

    def at_degree(self, factor: Factor) -> tuple[Factor, float]:
        """The same factor, and the best penalty for it."""
        self._tried = [self._penalties(factor)]
        return factor, self._best()[1]

    def over_degrees(self) -> tuple[Factor, float]:
        """The factor of the best degree, and its penalty. The range grows while the best is at its end."""
        rows, columns = self._data.X.shape
        penalized = self._search_penalty or self._penalty.alpha > 0.0
        top = min(max(_FIRST_TERMS // columns, 3), 10)
        while True:
            basis = Basis.choose(self._data.X, top, True, self._penalty.settles_all_powers)
            degrees = range(int(basis.powers[-1]) + 2)
            if not penalized:
                degrees = range(max(2, sum(basis.size_at(degree) < rows for degree in degrees)))
            factor = factorize(self._data, basis.truncated(degrees[-1]))
            if penalized:
                family = self._penalties if self._search_penalty else self._one_model
                self._tried = [family(factor.truncated(degree)) for degree in degrees]
            else:
                self._tried = self._nested(factor)
            degree, alpha = self._best()
            if not penalized and basis.size_at(1) >= rows:
                degree = 1  # it passes through every row, so nothing is left to judge by
            # Symmetric data gain only at every second degree.
            is_inside = degree < top - 1 or degrees[-1] < top
            if is_inside or top == HIGHEST_SEARCHED_DEGREE or basis.size >= rows:
                return factor.truncated(degree), alpha
            top = min(2 * top, HIGHEST_SEARCHED_DEGREE)

    def path(self) -> dict[str, Floats]:
        """Every model that was tried, as reported to the user."""
        top, units, parts = self._tried[-1].basis.degree, self._data.units, []
        for basis, alphas, coefficients, training, validation in self._tried:
            reported = basis.to_reported.apply(extend(coefficients.reshape(-1, basis.size)))[0]
            intercept, slopes = basis.arrange(reported.reshape(coefficients.shape) * units[:, None], top)
            intercept += self._data.centres * units
            with np.errstate(over="ignore"):
                errors = training * units * units, validation * units * units
            parts.append((np.full(len(alphas), basis.degree), alphas, intercept, slopes, *errors))
        alpha = "standardized_alpha" if self._penalty.standardized else "alpha"
        names = ("degree", alpha, "intercept", "coef", "training_error", "validation_error")
        return dict(zip(names, map(np.concatenate, zip(*parts, strict=True)), strict=True))

    def _first_best(self, validation: Floats) -> int:
        """The first model whose error is the least, to within rounding."""
        scores = np.where(self._importance > 0.0, validation, 0.0) @ self._importance
        return int(np.argmax(scores <= scores.min() * (1.0 + _TIED) + self._floor))

    def _best(self) -> tuple[int, float]:
        models = [(family.basis.degree, float(alpha)) for family in self._tried for alpha in family.alphas]
        return models[self._first_best(np.concatenate([family.validation for family in self._tried]))]

    def _one_model(self, factor: Factor) -> Candidates:
        model = estimate(factor, self._penalty)
        errors = mean_squared_errors(self._data, factor.basis, model, np.zeros((model.root.shape[1], 1)))
        return Candidates(factor.basis, np.array([self._penalty.alpha]), model.coefficients[None], *errors)

    def _unpenalized(self, factor: Factor) -> list[tuple[Basis, Floats]]:
        """The basis and the coefficients of each degree."""
        factors = [factor.truncated(degree) for degree in range(factor.basis.degree + 1)]
        return [(lower.basis, estimate(lower, self._penalty).coefficients) for lower in factors]

    def _refit_without(self, row: int, degree: int) -> Floats:
        """The weighted residuals of a row, at each degree, from a fit to all the others."""
        others = self._data.subset(np.arange(len(self._data.X)) != row)
        X, targets, weights, centres, _ = self._data.subset(slice(row, row + 1))
        models = self._unpenalized(factorize(others, Basis.choose(others.X, degree, intercept=True)))
        predictions = np.concatenate([basis.evaluate(X, coefficients) for basis, coefficients in models])
        return np.sqrt(weights) * (targets.T - centres - predictions)

    def _nested(self, factor: Factor) -> list[Candidates]:
        """All degrees without a penalty: each keeps the leading columns of the same Q."""
        basis, models = factor.basis, self._unpenalized(factor)
        kept = factor.independent[:, None] < [lower.size for lower, _ in models]
        fullest = basic_solution(factor)
        degrees = np.count_nonzero(basis.scales, axis=1)

        def without_slack(row: int, U: Floats) -> Floats:
            if factor.rows == 1:
                return np.full((len(models), 1), np.inf)
            last = np.flatnonzero(np.square(U) >= LEAST_SLACK / factor.rank)[-1]
            term = factor.independent[last] - 1
            if term >= 0 and basis.powers[term] + 1 == degrees[basis.columns[term]] < max(basis.degree, 2):
                # A rare value, such as a category of one row: a refit would only drop the term for it.
                coefficients = (factor.inverse[last] * kept.T) @ factor.projections
                return coefficients / (factor.inverse[last, last] * U[last])
            return self._refit_without(row, basis.degree)

        errors = mean_squared_errors(self._data, basis, fullest, np.where(kept, 0.0, 1.0), without_slack)
        return [
            Candidates(lower, np.zeros(1), coefficients[None], *errors[:, [lower.degree]])
            for lower, coefficients in models
        ]

    def _penalties(self, factor: Factor) -> Candidates:
        """A grid over all penalties that make a difference, and a finer one around the best."""
        fullest, spectrum = _spectrum(factor, int(self._penalty.spares_intercept))
        alphas, errors = np.zeros(0), np.zeros((2, 0, len(self._data.targets)))

        def best_with(more: Floats) -> int:
            nonlocal alphas, errors
            found = mean_squared_errors(self._data, factor.basis, fullest, more / (spectrum[:, None] + more))
            alphas, order = np.unique(np.concatenate([alphas, more]), return_index=True)
            errors = np.concatenate([errors, found], axis=1)[:, order]
            return self._first_best(errors[1])

        penalized = spectrum[spectrum < np.inf]
        best = best_with(_grid(penalized.min(), penalized.max()) if penalized.size else np.zeros(1))
        if best == 0 and penalized.size:
            best = best_with(alphas[0] / _FAR)
        if 0 < best < len(alphas) - 1:
            best_with(np.geomspace(alphas[best - 1], alphas[best + 1], _FINE_PENALTIES + 2)[1:-1])
        shrunk = fullest.projections.T / (1.0 + alphas[:, None, None] / spectrum)
        coefficients = shrunk.reshape(len(alphas) * shrunk.shape[1], factor.rank) @ fullest.root.T
        return Candidates(factor.basis, alphas, coefficients.reshape(*shrunk.shape[:2], -1), *errors)


def _spectrum(factor: Factor, free: int) -> tuple[Estimate, Floats]:
    """Least squares along the singular vectors of the standardized columns, and their squared values."""
    coordinates = standardized_coordinates(factor)
    columns = coordinates.divide(factor.R)[free:, free:]
    directions = np.zeros((factor.basis.size, factor.rank))
    directions[:free, :free] = 1.0 / factor.R[:free, :free]
    squares, left = np.linalg.eigh(columns @ columns.T)
    if squares.size == 0 or squares[-1] < _MOST_CONDITION * squares[0]:
        np.matmul(columns.T, left / squares, out=directions[free:, free:])
    else:
        left, values, right = np.linalg.svd(columns, full_matrices=False)
        squares, directions[free:, free:] = np.square(values), right.T / values
    projections = np.concatenate([factor.projections[:free], left.T @ factor.projections[free:]])
    fullest = Estimate(coordinates.solve(directions), projections, np.zeros((0, factor.rank)))
    return fullest, np.concatenate([np.full(free, np.inf), squares])


def _grid(least: float, most: float) -> Floats:
    """Penalties around and far beyond the squared singular values, at the same places in any units."""
    low, high = np.rint(_PENALTIES_PER_DECADE * np.log10([least, most]))
    middle = 10.0 ** (np.arange(low - 4, high + 5) / _PENALTIES_PER_DECADE)
    above = middle[-1] * _NEAR
    return np.concatenate([middle[0] / _NEAR, middle, above, above[-1] * _FAR])
