"""Linear and ridge regression."""

from typing import Literal

from thalweg.fit.regression.estimator import Regression
from thalweg.numerics.arguments import flag


class LinearRegression(Regression):
    """Minimizes ½·RSS + ½·alpha·|w|², with coefficients that are correct to the last digit or two.

    Where several sets of coefficients fit equally well (collinear columns, or more columns than rows),
    the one with the least |w| is returned.

    Parameters
    ----------
    alpha : float or "auto"
        The penalty on the coefficients as reported. "auto" penalizes those of the standardized columns
        instead, as strongly as gives the least leave-one-out error, so units do not matter.
    fit_intercept : bool
        Whether the model has a constant term.
    penalize_intercept : bool
        Whether the intercept counts in |w|².
    standardized_alpha : float, optional
        A penalty on the standardized columns. Passing `standardized_alpha_` gives the same model again.

    Attributes
    ----------
    coef_ : array of shape (columns,) or (targets, columns)
    intercept_ : float or array of shape (targets,)
    standardized_alpha_ : float or None
        The penalty on the standardized columns, if there is one.
    path_ : dict of arrays, or None if there was no search
        For each model tried: "degree", "standardized_alpha", "intercept", "coef", and the mean squared
        "training_error" and leave-one-out "validation_error".

    Examples
    --------
    >>> import thalweg as tw
    >>> model = tw.LinearRegression().fit([[2020], [2021], [2022], [2023]], [1.0, 3.5, 5.5, 8.0])
    >>> model.coef_, model.intercept_
    (array([2.3]), -4644.95)
    >>> model.predict([[2024]])
    array([10.25])
    """

    def __init__(
        self,
        alpha: float | Literal["auto"] = 0.0,
        fit_intercept: bool = True,
        penalize_intercept: bool = False,
        standardized_alpha: float | None = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.penalize_intercept = penalize_intercept
        self.standardized_alpha = standardized_alpha

    def _form(self) -> tuple[int, bool]:
        return 1, flag("fit_intercept", self.fit_intercept)
