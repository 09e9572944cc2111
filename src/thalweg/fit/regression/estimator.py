"""The scikit-learn estimator that linear and polynomial regression both are."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from thalweg.fit.regression.basis import Basis
from thalweg.fit.regression.factor import Data, factorize
from thalweg.fit.regression.inference import Statistics
from thalweg.fit.regression.penalty import Penalty
from thalweg.fit.regression.refine import refine, reported
from thalweg.fit.regression.selection import Search
from thalweg.fit.regression.solve import estimate
from thalweg.fit.summary import Summary
from thalweg.numerics.arguments import flag, one_of, real_number, whole_number
from thalweg.numerics.jit import Floats
from thalweg.storage.estimators import StoredEstimator

# These are converted a block at a time; anything else becomes a copy in the first.
_READ_IN_PLACE = [
    np.float64,
    np.float32,
    np.int64,
    np.int32,
    np.int16,
    np.int8,
    np.uint16,
    np.uint8,
    np.bool_,
]
_LARGEST = float(np.finfo(np.float64).max)


def _is_plain(array: Any, *dimensions: int) -> bool:
    """Whether scikit-learn's validation, which takes longer than a small fit, would change nothing."""
    if type(array) is not np.ndarray or array.dtype != np.float64 or array.ndim not in dimensions:
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        return array.size > 0 and math.isfinite(array.sum())


def _refuse_masked(**arrays: Any) -> None:
    """scikit-learn's validation drops a mask, and so would use the very values that it hides."""
    for name, array in arrays.items():
        if isinstance(array, np.ma.MaskedArray) and np.ma.is_masked(array):
            raise ValueError(f"{name} has masked values; leave out those rows first")


def is_auto(name: str, value: object) -> bool:
    """Whether `value` asks for a search. Any other text is refused."""
    if isinstance(value, str) and value != "auto":
        raise ValueError(f'{name} must be a number or "auto", not {value!r}')
    return isinstance(value, str)


class Regression(StoredEstimator, MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Least squares on the powers of each column. A subclass says which powers, in `_form`."""

    alpha: float | Literal["auto"]
    standardized_alpha: float | None
    penalize_intercept: bool
    feature_names_in_: NDArray[Any]

    _stored_attributes: ClassVar[tuple[str, ...]] = (
        *("n_features_in_", "feature_names_in_", "coef_", "intercept_", "degree_", "standardized_alpha_"),
        *("path_", "basis_", "basis_coef_", "statistics_"),
    )

    def _form(self) -> tuple[int | None, bool]:
        """The degree, or None to search for it, and whether there is an intercept."""
        raise NotImplementedError

    def _penalty(self, intercept: bool) -> tuple[Penalty, bool]:
        """The penalty, and whether its strength is still to be chosen."""
        search = is_auto("alpha", self.alpha)
        alpha = 0.0 if search else real_number("alpha", self.alpha, 0.0, _LARGEST)
        standardized = search or self.standardized_alpha is not None
        if self.standardized_alpha is not None:
            if alpha:
                raise ValueError("give alpha or standardized_alpha, not both")
            alpha, search = real_number("standardized_alpha", self.standardized_alpha, 0.0, _LARGEST), False
        reaches_intercept = flag("penalize_intercept", self.penalize_intercept) and (search or alpha > 0.0)
        return Penalty(alpha, standardized, intercept and not reaches_intercept), search

    def _training_rows(self, X: Any, y: Any, sample_weight: Any) -> tuple[NDArray[Any], Floats, Floats]:
        _refuse_masked(X=X, y=y, sample_weight=sample_weight)
        if _is_plain(X, 2) and _is_plain(y, 1, 2) and len(X) == len(y):
            self.n_features_in_ = X.shape[1]
            if hasattr(self, "feature_names_in_"):
                del self.feature_names_in_
        else:
            for_y = {"dtype": np.float64, "ensure_2d": False}
            X, y = validate_data(self, X, y, validate_separately=({"dtype": _READ_IN_PLACE}, for_y))
            if len(X) != len(y):
                raise ValueError(f"X and y have inconsistent numbers of samples: {len(X)} and {len(y)}")
        if sample_weight is None:
            return X, y, np.ones(len(X))
        weights = np.array(_check_sample_weight(sample_weight, X, dtype=np.float64, ensure_non_negative=True))
        used = weights > 0.0
        if not used.any():
            raise ValueError("every sample weight is zero")
        return (X, y, weights) if used.all() else (X[used], y[used], weights[used])

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array or data frame of shape (rows, columns)
        y : array of shape (rows,) or (rows, targets)
        sample_weight : array of shape (rows,), optional
            Multiplies each squared residual: one over the row's variance, up to a common factor.
            Rows of weight zero are ignored.
        """
        degree, intercept = self._form()
        penalty, search_penalty = self._penalty(intercept)
        X, y, weights = self._training_rows(X, y, sample_weight)
        data = Data.prepare(X, y, weights, centre=penalty.spares_intercept)
        each_target = 0 if y.ndim == 1 else slice(None)

        if degree is not None:
            factor = factorize(data, Basis.choose(X, degree, intercept, penalty.settles_all_powers))
        self.path_ = None
        if degree is None or search_penalty:
            search = Search(data, penalty, search_penalty)
            factor, alpha = search.over_degrees() if degree is None else search.at_degree(factor)
            penalty = penalty._replace(alpha=alpha)
            self.path_ = {
                key: part[:, each_target] if part.ndim > 1 else part for key, part in search.path().items()
            }

        basis = factor.basis
        model = estimate(factor, penalty)
        coefficients, rss = refine(data, factor, penalty, model)
        intercepts, slopes = basis.arrange(
            reported(factor, coefficients, rss) * data.units[:, None], basis.degree
        )
        self.intercept_ = float(intercepts[0]) if y.ndim == 1 else intercepts
        self.coef_ = slopes[each_target]
        self.degree_ = basis.degree
        self.standardized_alpha_ = penalty.alpha if penalty.standardized else None
        self.basis_: dict[str, Any] = {"nodes": basis.nodes, "scales": basis.scales, "intercept": intercept}
        self.basis_coef_ = coefficients[0] * data.units[:, None]
        self.statistics_ = Statistics.gather(data, factor, model, rss)._asdict()
        return self

    def predict(
        self, X: ArrayLike, interval: Literal["confidence", "prediction"] | None = None, level: float = 0.95
    ) -> Any:
        """Predict the target for each row of X.

        Parameters
        ----------
        X : array or data frame of shape (rows, columns)
        interval : {"confidence", "prediction"}, optional
            Also return a band: for the mean, or for a new observation of weight 1. A penalized model
            has none.
        level : float
            The probability that the band covers.

        Returns
        -------
        The predictions, or with `interval` the tuple (predictions, lower, upper).
        """
        if not hasattr(self, "coef_"):
            check_is_fitted(self, "coef_")
        rows: Any = X
        if (
            not _is_plain(rows, 2)
            or rows.shape[1] != self.n_features_in_
            or hasattr(self, "feature_names_in_")
        ):
            _refuse_masked(X=X)
            rows = validate_data(self, X, reset=False, dtype=_READ_IN_PLACE)
        basis = Basis(**self.basis_)
        predictions = basis.evaluate(rows, self.basis_coef_)
        each_target = 0 if self.coef_.ndim == 1 else slice(None)
        if interval is None:
            return predictions[:, each_target]
        one_of("interval", interval, ("confidence", "prediction"))
        half = Statistics(**self.statistics_).half_widths(basis, rows, interval == "prediction", level)
        return tuple(part[:, each_target] for part in (predictions, predictions - half, predictions + half))

    def summary(
        self, names: Sequence[str] | None = None, *, level: float = 0.95, target: int | None = None
    ) -> Summary:
        """The coefficient table, with standard errors, t, p and intervals wherever they are valid.

        Parameters
        ----------
        names : sequence of str, optional
            One for each column of X. By default those of the data frame, or x0, x1, ...
        level : float
            The probability that an interval covers.
        target : int, optional
            Which column of y, if there were several.
        """
        check_is_fitted(self, "coef_")
        if names is None:
            names = getattr(self, "feature_names_in_", [f"x{j}" for j in range(self.n_features_in_)])
        if isinstance(names, str) or len(names) != self.n_features_in_:
            raise ValueError(f"names must list one name for each of the {self.n_features_in_} columns of X")
        last = len(self.basis_coef_) - 1
        if target is None and last == 0:
            target = 0
        if target is None or (target := whole_number("target", target, 0)) > last:
            raise ValueError(f"say which column of y to summarize, with a target from 0 to {last}")

        basis = Basis(**self.basis_)
        slopes = np.atleast_2d(self.coef_)[target, basis.columns * basis.degree + basis.powers]
        coefficients = np.concatenate([np.atleast_1d(self.intercept_)[[target] * basis.intercept], slopes])
        statistics, notes = Statistics(**self.statistics_), []
        if self.path_ is not None and np.ptp(self.path_["degree"]) and not statistics.obstacle:
            notes.append(
                "The degree was chosen from these rows, which the p-values and intervals do not allow for."
            )
        return statistics.summarize(basis, list(map(str, names)), coefficients, target, level, notes)

    def _validate_stored(self) -> None:
        try:
            basis, statistics = Basis(**self.basis_), Statistics(**self.statistics_)
            targets, columns = len(self.basis_coef_), self.n_features_in_
            consistent = (
                basis.nodes.shape == basis.scales.shape == (columns, self.degree_)
                and self.basis_coef_.shape == (targets, basis.size)
                and np.atleast_2d(self.coef_).shape == (targets, columns * self.degree_)
                and np.atleast_1d(self.intercept_).shape
                == statistics.residual_norm.shape
                == statistics.total_norm.shape
                == (targets,)
                and statistics.covariance_root.shape[:-1] == (basis.size,)
                and statistics.constant.shape == statistics.collinear.shape == (basis.size,)
                and not ((basis.scales[:, :-1] == 0.0) & (basis.scales[:, 1:] != 0.0)).any()
            )
        except (AttributeError, IndexError, TypeError):
            consistent = False
        if not consistent:
            raise ValueError(f"the parts of the stored {type(self).__name__} do not fit together")
