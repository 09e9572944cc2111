"""An estimator together with the columns that it reads: what `thalweg fit --save` writes."""

import warnings
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from thalweg.assess.encoding import Encoded, Encoding


@dataclass(frozen=True)
class TableModel:
    """A fitted model that takes a table's own columns, text included.

    Attributes
    ----------
    estimator
        The fitted estimator. Its inputs are `encoding.terms`.
    encoding : Encoding
        The `columns` that are read, and the `levels` of those that hold text.
    target : str
        The name of the column that is predicted.
    units : dict
        For a column whose cells were written like "5 mg", that unit.
    """

    estimator: Any
    encoding: Encoding
    target: str
    units: dict[str, str] = field(default_factory=dict)

    @classmethod
    def fit(cls, estimator: Any, rows: pl.DataFrame, target: str) -> Self:
        """Fit `estimator` to predict `target` from all the other columns of `rows`."""
        # `drop` would take a name such as * for a pattern.
        encoding = Encoding.learn(rows[[name for name in rows.columns if name != target]])
        return cls(estimator.fit(encoding.apply(rows).terms, rows[target].to_numpy()), encoding, target)

    def predict(self, X: Any, **options: Any) -> Any:
        """One prediction for each row of `X`.

        A row with a missing value, or with a level unseen in training, gets NaN (None for a class).

        Parameters
        ----------
        X : data frame, dict of columns, or 2-D array
            Columns are found by name, and others are ignored. An array holds `encoding.columns`, in order.
        **options
            Passed to the estimator's `predict`, such as `interval="prediction"`.
        """
        return self.answer("predict", self._encode(X), **options)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The probability of each of `estimator.classes_`, for each row of `X`."""
        return self.answer("predict_proba", self._encode(X))

    def answer(self, method: str, encoded: Encoded, **options: Any) -> Any:
        """Call the estimator's `method` on the usable rows, and leave gaps for the others."""
        # With no usable row, a stand-in still shows what shape the answer has.
        terms = encoded.terms if encoded.terms.height else encoded.terms.clear(1).fill_null(1.0)
        named = getattr(self.estimator, "feature_names_in_", None) is not None
        answer = getattr(self.estimator, method)(terms if named else terms.to_numpy(), **options)
        if encoded.usable.all() and encoded.terms.height:
            return answer
        classes = method == "predict" and hasattr(self.estimator, "classes_")

        def with_gaps(values: NDArray[Any]) -> NDArray[Any]:
            whole = np.full((len(encoded.usable), *values.shape[1:]), None if classes else np.nan)
            whole[encoded.usable] = values[: encoded.terms.height]
            return whole

        return tuple(map(with_gaps, answer)) if isinstance(answer, tuple) else with_gaps(answer)

    def _encode(self, X: Any) -> Encoded:
        columns = self.encoding.columns
        if not (hasattr(X, "columns") or hasattr(X, "keys")):
            matrix = np.asarray(X, object if self.encoding.levels else float)
            if matrix.shape[1:] != (len(columns),):
                raise ValueError(f"X must have one column for each of {columns}; its shape is {matrix.shape}")
            X = dict(zip(columns, matrix.T, strict=True))
        if absent := [name for name in columns if name not in X]:
            raise ValueError(f"X has no column {absent[0]!r}; the model reads {columns}")
        series = [_series(name, X[name], text=name in self.encoding.levels) for name in columns]
        if len(set(map(len, series))) > 1:
            raise ValueError("the columns of X differ in length")
        encoded = self.encoding.apply(pl.DataFrame(series))
        for cells in encoded.unknown:
            message = (
                f"no prediction where {cells.name!r} has a level unseen in training, such as {cells[0]!r}"
            )
            warnings.warn(message, stacklevel=3)
        return encoded

    def _stored(self) -> dict[str, Any]:
        return {
            "estimator": self.estimator,
            "columns": self.encoding.columns,
            "levels": self.encoding.levels,
            "is_coded": self.encoding.is_coded,
            "target": self.target,
            "units": self.units,
        }

    @classmethod
    def _from_stored(cls, stored: dict[str, Any]) -> Self:
        encoding = Encoding(stored["columns"], stored["levels"], stored.get("is_coded", False))
        if encoding.terms != list(stored["estimator"].feature_names_in_):
            raise ValueError("its columns are not those of its estimator")
        return cls(stored["estimator"], encoding, stored["target"], stored.get("units", {}))


def _series(name: str, values: Any, *, text: bool) -> pl.Series:
    """A column of Polars, pandas, NumPy or Python, as text or floats with null for what is missing."""
    if hasattr(values, "isna"):
        values = values.astype(object).to_numpy(na_value=None) if values.hasnans else values.to_numpy()
    if text:
        if not isinstance(values, pl.Series):
            values = [None if cell is None or cell != cell else str(cell) for cell in np.ravel(values)]
        return pl.Series(name, values).cast(pl.String)
    try:
        return pl.Series(name, np.ravel(np.asarray(values, float)), nan_to_null=True)
    except ValueError as error:
        raise ValueError(f"the column {name!r} must hold numbers: {error}") from None
