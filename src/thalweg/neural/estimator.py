"""What the scikit-learn estimators here share: reading X and y, scaling, and class weights."""

import contextlib
import numbers
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, validate_data

from thalweg.neural.examples import refuse_masked, refuse_non_finite
from thalweg.neural.scaling import WIDEST_SPAN, Scaling
from thalweg.numerics.arguments import flag, whole_number
from thalweg.numerics.jit import Floats, Ints
from thalweg.numerics.simd import Reals
from thalweg.storage.estimators import StoredEstimator

_PIECE_NUMBERS = 2**18


def as_array(table: Any) -> Any:
    """A sparse matrix, or anything else that holds a table, as an array."""
    is_sparse: bool = sparse.issparse(table)
    return table.toarray() if is_sparse else np.asarray(table)


def _dense(table: Any) -> Reals:
    table = as_array(table)
    return np.require(table, np.float32 if table.dtype == np.float32 else np.float64, ["C", "A", "W"])


class LiveList(list[Any]):
    """The list that a property has computed. Setting an item assigns the whole list back to the property."""

    def __init__(self, items: list[Any], owner: object, name: str) -> None:
        super().__init__(items)
        self._owner, self._name = owner, name

    def __setitem__(self, index: Any, value: Any) -> None:
        current = list(getattr(self._owner, self._name))
        current[index] = value
        setattr(self._owner, self._name, current)
        super().__setitem__(index, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)  # a copy belongs to no model


class ScaledEstimator(StoredEstimator, BaseEstimator):  # type: ignore[misc]
    """An estimator that scales its own inputs, unless its parameter `scale` is False."""

    scale: bool
    _input_scaling: Scaling

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        """Keep the arguments of `__init__` as they are, as scikit-learn requires."""
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_iter_")

    def _require_fit(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit first")

    @contextlib.contextmanager
    def _undone_on_error(self, keeps_interrupted: Callable[[], bool] = bool) -> Iterator[None]:
        """Put back all attributes if a fit fails, or if Ctrl-C ends it and `keeps_interrupted()` is false."""
        before = self.__dict__.copy()
        try:
            yield
        except BaseException as error:
            if not (isinstance(error, KeyboardInterrupt) and keeps_interrupted()):
                self.__dict__.clear()
                self.__dict__.update(before)
            raise

    @property
    def input_moments_(self) -> Floats:
        """For each column of X: the rows seen, the mean, the standard deviation, the least and the most."""
        return self._input_scaling.moments

    @input_moments_.setter
    def input_moments_(self, moments: Floats) -> None:
        self._input_scaling = Scaling(np.array(moments, np.float64, order="C"), WIDEST_SPAN)

    def _check_table(self, X: Any, reset: bool) -> Any:
        refuse_masked(X=X)
        # scikit-learn's checks take far longer than the prediction of one row.
        is_plain = type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "fiu"
        if (
            is_plain
            and not reset
            and X.shape[1] == self.n_features_in_
            and not hasattr(self, "feature_names_in_")
        ):
            return X
        return validate_data(self, X, reset=reset, accept_sparse="csr", ensure_all_finite=False)

    def _read_inputs(self, X: Any, y: Any, reset: bool, name: str = "X") -> Reals:
        """X as a dense, finite table with as many rows as y."""
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        refuse_masked(y=y)
        table = _dense(self._check_table(X, reset))
        refuse_non_finite(name, table, getattr(self, "feature_names_in_", None))
        check_consistent_length(table, y)
        return table

    def _scaling_for(self, inputs: Reals, weights: Floats, continues: bool) -> Scaling:
        if continues:
            return self._input_scaling.including(inputs, weights)
        if flag("scale", self.scale):
            return Scaling.of(inputs, weights, WIDEST_SPAN)
        return Scaling.fixed(np.ones(inputs.shape[1]))

    def _map_rows(self, X: Any, dtype: Any, function: Callable[[Reals], Any]) -> Any:
        """`function` of the scaled rows of X, a piece at a time, so that only the result takes memory."""
        self._require_fit()
        table = self._check_table(X, reset=False)
        rows, step = table.shape[0], max(_PIECE_NUMBERS // max(table.shape[1], 16), 256)
        for first in range(0, rows, step):
            piece = _dense(table[first : first + step])
            scaled = np.empty(piece.shape, dtype)
            if not self._input_scaling.apply(piece, scaled):
                refuse_non_finite("X", piece, getattr(self, "feature_names_in_", None), first)
                raise ValueError(
                    "X holds values that are too large beside those that the model was fitted on"
                )
            answer = function(scaled)
            if rows <= step:
                return answer
            if not first:
                result = np.empty((rows, *answer.shape[1:]), answer.dtype)
            result[first : first + step] = answer
        return result


def read_random_state(random_state: Any) -> int | None:
    """A seed from any of the forms that `random_state` takes. None leaves the global generator alone."""
    if random_state is None or isinstance(random_state, numbers.Integral):
        return None if random_state is None else whole_number("random_state", random_state, 0)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**32))
    return int(check_random_state(random_state).randint(2**31))


def read_classes(y: Any, known: Any, given: Any, must_be_given: bool) -> Any:
    """The sorted classes of a fit, from those `known` from an earlier one, those `given`, or else y."""
    check_classification_targets(y)
    if given is None and known is None and must_be_given:
        raise ValueError("classes must be passed on the first call to partial_fit.")
    if given is not None and known is not None and not np.array_equal(np.unique(given), known):
        raise ValueError(f"classes={given!r} is not the same as on the last call to partial_fit: {known!r}")
    return known if known is not None else np.unique(y if given is None else given)


def class_numbers(y: Any, classes: Any) -> Ints:
    """The place of each label among the sorted `classes`."""
    unknown = ~np.isin(y, classes)
    if unknown.any():
        raise ValueError(
            f"y has classes that the model does not know: {np.unique(y[unknown])}; it knows {classes}"
        )
    return np.searchsorted(classes, y)


def weigh_classes(class_weight: Any, classes: Any, numbers: Ints, weights: Floats) -> Floats:
    """The weight of each row's class, given the rows' own `weights`."""
    if class_weight is None:
        return np.ones(len(numbers))
    if isinstance(class_weight, dict):
        if unknown := [label for label in class_weight if label not in classes.tolist()]:
            raise ValueError(f"class_weight names {unknown[0]!r}, which is not among the classes {classes}")
        by_class = np.array([class_weight.get(label, 1.0) for label in classes.tolist()], np.float64)
    elif class_weight == "balanced":
        totals = np.bincount(numbers, weights, len(classes))
        by_class = np.divide(totals[totals > 0].mean(), totals, out=np.ones(len(classes)), where=totals > 0)
    else:
        raise ValueError(f"class_weight must be None, 'balanced' or a dict by class, not {class_weight!r}")
    if not (np.isfinite(by_class).all() and by_class.min() >= 0.0 and weights @ by_class[numbers] > 0.0):
        raise ValueError(
            f"class_weight must be finite, not negative and not all zero, but is {class_weight!r}"
        )
    return by_class[numbers]
