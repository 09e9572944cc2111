"""Polynomial regression."""

from typing import Literal

from thalweg.fit.regression.estimator import Regression, is_auto
from thalweg.numerics.arguments import whole_number

HIGHEST_DEGREE = 100


class PolynomialRegression(Regression):
    """Fits the powers of each column, without cross terms, by minimizing ½·RSS + ½·alpha·|w|².

    It computes and predicts in a stable basis, so high powers of years or timestamps are safe. A 0/1
    column gets only the first power. Without an explicit `alpha`, no column gets higher powers than its
    distinct values support. The others have a coefficient of zero.

    Parameters
    ----------
    degree : int or "auto"
        The highest power, at most 100. "auto" takes the one with the least leave-one-out error.
    alpha : float or "auto"
        The penalty on the coefficients as reported. "auto" penalizes those of the standardized powers
        of the centred columns instead, as strongly as gives the least leave-one-out error.
    penalize_intercept : bool
        Whether the intercept counts in |w|².
    standardized_alpha : float, optional
        A penalty on the standardized powers. Passing `standardized_alpha_` and `degree_` gives the same
        model again.

    Attributes
    ----------
    coef_ : array of shape (columns * degree_,) or (targets, columns * degree_)
        The coefficients of x, x², ... for the first column, then those of the next.
    intercept_ : float or array of shape (targets,)
    degree_ : int
    standardized_alpha_ : float or None
        The penalty on the standardized powers, if there is one.
    path_ : dict of arrays, or None if there was no search
        For each model tried: "degree", "alpha" or "standardized_alpha", "intercept", "coef", and the
        mean squared "training_error" and leave-one-out "validation_error".

    Examples
    --------
    >>> import numpy as np
    >>> import thalweg as tw
    >>> x = np.arange(8.0)
    >>> model = tw.PolynomialRegression().fit(x[:, None], 1 + 2 * x - 3 * x**2)
    >>> model.degree_, model.intercept_, model.coef_
    (2, 1.0, array([ 2., -3.]))
    """

    def __init__(
        self,
        degree: int | Literal["auto"] = "auto",
        alpha: float | Literal["auto"] = 0.0,
        penalize_intercept: bool = False,
        standardized_alpha: float | None = None,
    ) -> None:
        self.degree = degree
        self.alpha = alpha
        self.penalize_intercept = penalize_intercept
        self.standardized_alpha = standardized_alpha

    def _form(self) -> tuple[int | None, bool]:
        if is_auto("degree", self.degree):
            return None, True
        degree = whole_number("degree", self.degree, 0)
        if degree > HIGHEST_DEGREE:
            raise ValueError(f"degree must be at most {HIGHEST_DEGREE}, not {degree}")
        return degree, True
