"""`--model linear`, `ridge` and `polynomial`."""

from typing import Any

import thalweg as tw
from thalweg.cli.fitting.family import Description, Family

_PENALTY = ("alpha", "standardized_alpha", "penalize_intercept")


def _linear(classify: bool, seed: int, no_intercept: bool = False, **penalty: Any) -> Any:
    return tw.LinearRegression(fit_intercept=not no_intercept, **penalty)


def _ridge(classify: bool, seed: int, **settings: Any) -> Any:
    search: dict[str, Any] = {} if "standardized_alpha" in settings else {"alpha": "auto"}
    return _linear(classify, seed, **search | settings)


def _polynomial(classify: bool, seed: int, **settings: Any) -> Any:
    return tw.PolynomialRegression(**settings)


def _describe(estimator: Any) -> Description:
    standardized = estimator.standardized_alpha_
    alpha = estimator.alpha if standardized is None else None
    if isinstance(estimator, tw.PolynomialRegression):
        title = f"polynomial regression of degree {estimator.degree_}"
    else:
        title = "ridge regression" if alpha or standardized else "linear regression"
    summary = estimator.summary()
    lines = [str(summary)]
    if getattr(estimator, "degree", None) == "auto":
        lines.append(f"Leave-one-out error chose --degree {estimator.degree_}")
    if estimator.alpha == "auto":
        lines.append(f"Leave-one-out error chose --standardized-alpha {standardized!r}")
    elif alpha or standardized:
        title += f", alpha {alpha:g}" if alpha else f", standardized alpha {standardized:g}"
    choices = {"degree": estimator.degree_, "alpha": alpha, "standardized_alpha": standardized}
    return Description(title, "\n".join(lines), choices | summary.to_dict())


LINEAR = Family(_linear, _describe, (*_PENALTY, "no_intercept"))
RIDGE = LINEAR._replace(build=_ridge)
POLYNOMIAL = Family(_polynomial, _describe, (*_PENALTY, "degree"))
