"""Chooses the degree and the penalty with the least leave-one-out error."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import svd

from thalweg.fit.regression.basis import ROUNDING, Basis
from thalweg.fit.regression.factor import Data, Factor, factorize
from thalweg.fit.regression.leave_one_out import NO_SLACK, mean_squared_errors
from thalweg.fit.regression.penalty import Penalty, standardized_coordinates
from thalweg.fit.regression.solve import Estimate, estimate
from thalweg.numerics.extended import extend
from thalweg.numerics.jit import Floats

HIGHEST_SEARCHED_DEGREE = 40
_FIRST_TERMS = 100
_PENALTIES_PER_DECADE, _FINE_PENALTIES = 3, 16
# Penalties this far past the squared singular values give the two limits, least squares and a constant.
_TAIL = 10.0 ** np.array([1, 2, 3, 4, 6, 8, 11, 14])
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
        self._total_weight = float(data.weights.sum())
        self._tried: list[Candidates] = []
        # Each target counts relative to its own size, so that its units do not decide for the others.
        sizes = np.square(data.targets - data.centres[:, None]) @ data.weights / self._total_weight
        self._importance = 1.0 / np.where(sizes > 0.0, sizes, np.inf)
        self._floor = _EXACT_FIT + np.square(ROUNDING * data.centres) @ self._importance

    def at_degree(self, factor: Factor) -> tuple[Factor, float]:
        """The same factor, and the best penalty for it."""
        self._tried = [self._penalties(factor)]
        return factor, self._best()[1]

    def over_degrees(self) -> tuple[Factor, float]:
        """The factor of the best degree, and its penalty. The range doubles while the best is near its end."""
        rows, columns = self._data.X.shape
        penalized = self._search_penalty or self._penalty.alpha > 0.0
        top = min(max(_FIRST_TERMS // columns, 3), 10)
        while True:
            basis = Basis.choose(self._data.X, top, intercept=True)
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
        top, parts = self._tried[-1].basis.degree, []
        for basis, alphas, coefficients, training, validation in self._tried:
            reported = basis.to_reported.apply(extend(coefficients.reshape(-1, basis.size)))[0]
            intercept, slopes = basis.arrange(reported.reshape(coefficients.shape), top)
            degrees = np.full(len(alphas), basis.degree)
            parts.append((degrees, alphas, intercept + self._data.centres, slopes, training, validation))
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
        model = estimate(factor, self._penalty, self._total_weight)
        errors = mean_squared_errors(self._data, factor.basis, model, np.zeros((model.root.shape[1], 1)))
        coefficients = (model.root @ model.projections).T[None]
        return Candidates(factor.basis, np.array([self._penalty.alpha]), coefficients, *errors)

    def _nested(self, factor: Factor) -> list[Candidates]:
        """All degrees without a penalty: each keeps the leading columns of the same Q."""
        factors = [factor.truncated(degree) for degree in range(factor.basis.degree + 1)]
        kept = np.arange(factor.rank)[:, None] < [lower.rank for lower in factors]
        root = np.zeros((factor.basis.size, factor.rank))
        root[factor.independent] = factor.inverse

        def without_slack(row: Floats) -> Floats:
            # Without this row its last term depends on earlier ones, and a refit would drop that term.
            last = np.flatnonzero(np.square(row) >= NO_SLACK / factor.rank)[-1]
            coefficients = (factor.inverse[last] * kept.T) @ factor.projections
            return coefficients / (factor.inverse[last, last] * row[last])

        fullest = Estimate(root, factor.projections, np.zeros((0, factor.rank)), None)
        errors = mean_squared_errors(self._data, factor.basis, fullest, 1.0 - kept, without_slack)
        models = (estimate(lower, self._penalty, self._total_weight) for lower in factors)
        return [
            Candidates(
                lower.basis, np.zeros(1), (model.root @ model.projections).T[None], *errors[:, [degree]]
            )
            for degree, (lower, model) in enumerate(zip(factors, models, strict=True))
        ]

    def _spectrum(self, factor: Factor) -> tuple[Estimate, Floats]:
        """Least squares along the singular vectors of the standardized columns, and their squared values."""
        free = int(self._penalty.spares_intercept)
        coordinates = standardized_coordinates(factor, self._total_weight)
        left, values, right = svd(coordinates.divide(factor.R)[free:, free:].T, full_matrices=False)
        directions = np.zeros((factor.basis.size, factor.rank))
        directions[:free, :free] = 1.0 / factor.R[:free, :free]
        directions[free:, free:] = left / values
        projections = np.concatenate([factor.projections[:free], right @ factor.projections[free:]])
        fullest = Estimate(coordinates.solve(directions), projections, np.zeros((0, factor.rank)), None)
        return fullest, np.concatenate([np.full(free, np.inf), np.square(values)])

    def _penalties(self, factor: Factor) -> Candidates:
        """A grid over all penalties that make a difference, and a finer one around the best."""
        fullest, spectrum = self._spectrum(factor)

        def errors_at(alphas: Floats) -> Floats:
            return mean_squared_errors(
                self._data, factor.basis, fullest, alphas / (spectrum[:, None] + alphas)
            )

        penalized = spectrum[spectrum < np.inf]
        alphas = _grid(penalized[-1], penalized[0]) if penalized.size else np.zeros(1)
        errors = errors_at(alphas)
        best = self._first_best(errors[1])
        if 0 < best < len(alphas) - 1:
            fine = np.geomspace(alphas[best - 1], alphas[best + 1], _FINE_PENALTIES + 2)[1:-1]
            alphas, order = np.unique(np.concatenate([alphas, fine]), return_index=True)
            errors = np.concatenate([errors, errors_at(fine)], axis=1)[:, order]
        kept = 1.0 / (1.0 + alphas[:, None, None] / spectrum)
        return Candidates(factor.basis, alphas, (kept * fullest.projections.T) @ fullest.root.T, *errors)


def _grid(least: float, most: float) -> Floats:
    """Penalties around and far beyond the squared singular values, at the same places in any units."""
    low, high = np.rint(_PENALTIES_PER_DECADE * np.log10([least, most]))
    middle = 10.0 ** (np.arange(low - 4, high + 5) / _PENALTIES_PER_DECADE)
    return np.concatenate([middle[0] / _TAIL[::-1], middle, middle[-1] * _TAIL])
