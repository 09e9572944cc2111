"""Regression done the slow and obvious way, as a reference."""

import mpmath
import numpy as np
from sklearn.base import clone


def exact_fit(X, y, degree=1, alpha=0.0, weights=None, intercept=True, penalize_intercept=False):
    """Solves the normal equations in 300 digits. Returns the coefficients and a function that predicts.

    Without a penalty a vanishing one is used, which picks the shortest of equally good solutions.
    """

    def design(X):
        rows = np.asarray(X, float).tolist()
        powers = [[mpmath.mpf(x) ** k for x in row for k in range(1, degree + 1)] for row in rows]
        return mpmath.matrix([[1] * intercept + row for row in powers])

    def predict(X):
        with mpmath.workdps(300):
            return np.array([float(value) for value in design(X) * solution])

    with mpmath.workdps(300):
        A = design(X)
        weighted = A.T if weights is None else A.T * mpmath.diag(list(map(float, weights)))
        penalties = [mpmath.mpf(alpha) or mpmath.mpf("1e-120")] * A.cols
        if intercept and not (penalize_intercept and alpha):
            penalties[0] = 0
        solution = mpmath.lu_solve(
            weighted * A + mpmath.diag(penalties), weighted * mpmath.matrix(y.tolist())
        )
    return np.array([float(value) for value in solution]), predict


def coefficients(model):
    """In the order of `exact_fit`."""
    return np.r_[model.intercept_, model.coef_] if getattr(model, "fit_intercept", True) else model.coef_


def left_out_error(fit, X, y, weights=None):
    """The weighted mean squared error of refits, where `fit(X, y, weights)` returns a predicting function."""
    weights = np.ones(len(y)) if weights is None else weights
    others = ~np.eye(len(y), dtype=bool)
    predictions = [fit(X[rest], y[rest], weights[rest])(X[~rest])[0] for rest in others]
    return np.average((y - predictions) ** 2, weights=weights)


def refitting(model):
    """A `fit` for `left_out_error`."""
    return lambda X, y, weights: clone(model).fit(X, y, weights).predict
