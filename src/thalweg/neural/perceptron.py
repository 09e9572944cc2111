"""`Perceptron`: one linear unit for two classes, or one for each class."""

import math
import warnings
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import column_or_1d

from thalweg.neural.estimator import (
    ScaledEstimator,
    class_numbers,
    read_classes,
    read_random_state,
    weigh_classes,
)
from thalweg.neural.examples import canonical_rows, read_sample_weight
from thalweg.neural.linear_unit import Lesson, new_rule, teach
from thalweg.neural.progress import TrainingBar
from thalweg.neural.scaling import Scaling
from thalweg.numerics.arguments import flag, one_of, positive_number, real_number, whole_number
from thalweg.numerics.jit import Floats, Scalars
from thalweg.numerics.random import new_stream

# The threshold rule can go on for long without a visible gain, so it gives up after this many examples.
_PATIENCE_EXAMPLES = 1_000_000


class Perceptron(ClassifierMixin, ScaledEstimator):  # type: ignore[misc]
    """A linear classifier, trained by Δw = η (t - o) x with targets t of -1 and 1.

    If it does not separate the classes, it warns and sets `separated_` to False.

    Parameters
    ----------
    rule
        "threshold": o is the sign of the unit's sum, and training stops once the classes are separated.
        If they never are, the mean of all the weights visited is kept, which predicts better than the last.
        "delta": o is the sum itself, and the weights approach the least-squares fit.
    eta0
        The rate η. "auto" is 0.5 for the threshold rule, and a rate that is sure to be stable for the other.
    batch_size
        The examples whose changes are summed into one update: 1, any other number, or "full".
    skip_within
        Under the delta rule, an example with |t - o| below this is close enough, and changes nothing.
    max_iter
        The most epochs.
    tol, n_iter_no_change
        Stop after that many epochs in which the errors did not fall by the share `tol`. "auto" waits for a
        million examples under the threshold rule, and for 10 epochs under the delta rule.
    fit_intercept, shuffle, class_weight, warm_start, random_state
        As in scikit-learn.
    scale
        Whether to train on centred and scaled inputs. `coef_` is always for the unscaled ones.

    Attributes
    ----------
    coef_, intercept_
        One row and one number for each unit.
    separated_
        Whether every training example is classified rightly.
    loss_curve_
        In each epoch, the number of mistakes (threshold rule) or half the sum of squared errors.

    Examples
    --------
    >>> import thalweg as tw
    >>> gate = tw.Perceptron().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [-1, -1, -1, 1])
    >>> gate.separated_, gate.predict([[1, 1]]).tolist()
    (True, [1])
    """

    classes_: Any
    loss_curve_: list[float]
    _stored_attributes: ClassVar[tuple[str, ...]] = (
        "unit_weights_",
        "stream_",
        "input_moments_",
        "classes_",
        "n_features_in_",
        "feature_names_in_",
        "n_iter_",
        "separated_",
        "loss_curve_",
    )

    def __init__(
        self,
        *,
        rule: str = "threshold",
        eta0: float | str = "auto",
        batch_size: int | str = 1,
        skip_within: float = 0.0,
        max_iter: int = 10_000,
        tol: float | None = 1e-9,
        n_iter_no_change: int | str = "auto",
        fit_intercept: bool = True,
        shuffle: bool = True,
        class_weight: Any = None,
        warm_start: bool = False,
        random_state: Any = 0,
        scale: bool = True,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train until the classes are separated, or the errors stop falling."""
        with self._undone_on_error():
            self._fit(X, y, sample_weight, None, is_partial=False)
        if not self.separated_:
            warnings.warn(
                f"the perceptron did not separate the classes in {self.n_iter_:,} epochs. They may not be "
                "linearly separable, as in XOR; MLPClassifier can learn a curved boundary",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Train for one epoch on these rows. The first call needs all `classes`."""
        with self._undone_on_error():
            self._fit(X, y, sample_weight, classes, is_partial=True)
        return self

    def decision_function(self, X: Any) -> Floats:
        """Each unit's sum. With two classes it is a vector, positive for `classes_[1]`."""
        sums = self._map_rows(X, np.float64, self._sums)
        return sums[:, 0] if sums.shape[1] == 1 else sums

    def predict(self, X: Any) -> Any:
        """The class of each row."""
        return self._map_rows(X, np.float64, lambda scaled: self.classes_.take(self._decide(scaled)))

    @property
    def coef_(self) -> Floats:
        return self.unit_weights_[:, :-1] * self._input_scaling.factor

    @property
    def intercept_(self) -> Floats:
        return self.unit_weights_[:, -1] - self.coef_ @ self._input_scaling.centre

    def _sums(self, scaled: Floats) -> Floats:
        return scaled @ self.unit_weights_[:, :-1].T + self.unit_weights_[:, -1]

    def _decide(self, scaled: Floats) -> Any:
        sums = self._sums(scaled)
        return sums[:, 0] > 0.0 if sums.shape[1] == 1 else sums.argmax(axis=1)

    def _fit(self, X: Any, y: Any, sample_weight: Any, classes: Any, is_partial: bool) -> None:
        may_continue = flag("warm_start", self.warm_start) or is_partial
        continues = may_continue and self.__sklearn_is_fitted__()
        inputs, y = self._read_inputs(X, y, reset=not continues), column_or_1d(y, warn=True)
        self.classes_ = read_classes(y, self.classes_ if continues else None, classes, is_partial)
        if len(self.classes_) < 2:
            raise ValueError(f"y has only one class, {self.classes_[0]}; a perceptron needs at least two")
        numbers, weights = class_numbers(y, self.classes_), read_sample_weight(sample_weight, len(inputs))
        if flag("shuffle", self.shuffle) and (canonical := canonical_rows(inputs, numbers, weights)):
            chosen, weights = canonical
            inputs, numbers = inputs[chosen], numbers[chosen]
        if flag("fit_intercept", self.fit_intercept) or continues or not self.scale:
            self._input_scaling = self._scaling_for(inputs, weights, continues)
        else:  # centring would bring in an intercept
            largest = np.abs(inputs).max(axis=0).astype(np.float64)
            self._input_scaling = Scaling.fixed(np.where(largest > 0.0, largest, 1.0))
        scaled = np.empty(inputs.shape)
        self._input_scaling.apply(inputs, scaled)
        importance = weights * weigh_classes(self.class_weight, self.classes_, numbers, weights)
        rows = np.flatnonzero(importance)
        if not continues:
            units = 1 if len(self.classes_) == 2 else len(self.classes_)
            self.unit_weights_, self.loss_curve_ = np.zeros((units, inputs.shape[1] + 1)), []
            self.stream_ = new_stream(np.random.default_rng(read_random_state(self.random_state)))
        self.unit_weights_, self.stream_ = self.unit_weights_.copy(), self.stream_.copy()
        rule = self._read_rule(scaled, importance, is_partial, averages=not may_continue)
        with TrainingBar() as bar:
            lesson = Lesson(scaled, numbers, importance, rows)
            losses = teach(self.unit_weights_, lesson, rule, self.stream_, bar)
        self.n_iter_, self.loss_curve_ = len(losses), self.loss_curve_ + losses
        self.separated_ = bool((self._decide(scaled) == numbers)[rows].all())

    def _read_rule(self, scaled: Floats, importance: Floats, is_partial: bool, averages: bool) -> Scalars:
        one_of("rule", self.rule, ("threshold", "delta"))
        is_threshold, count = self.rule == "threshold", int(np.count_nonzero(importance))
        batch_size = (
            count if self.batch_size == "full" else min(whole_number("batch_size", self.batch_size, 1), count)
        )
        if self.eta0 != "auto":
            rate = positive_number("eta0", self.eta0)
        elif is_threshold:
            rate = 0.5
        else:
            # No batch curves more than the sum of its rows' squared lengths, so no step overshoots.
            curvatures = importance * (np.einsum("ij,ij->i", scaled, scaled) + self.fit_intercept)
            steepest = np.partition(curvatures, -batch_size)[-batch_size:].sum()
            # Small batches jitter around the answer in proportion to the rate.
            rate = (1.0 if batch_size == count else 0.1) / (steepest or 1.0)
        patience = max(_PATIENCE_EXAMPLES // count, 5) if is_threshold else 10
        if self.n_iter_no_change != "auto":
            patience = whole_number("n_iter_no_change", self.n_iter_no_change, 1)
        return new_rule(
            threshold=is_threshold,
            averages=is_threshold and averages,
            shuffle=self.shuffle,
            bias_input=float(self.fit_intercept),
            rate=rate,
            batch_size=batch_size,
            skip_within=real_number("skip_within", self.skip_within, 0.0),
            epochs=1 if is_partial else min(whole_number("max_iter", self.max_iter, 1), 2**62),
            tolerance=-math.inf if self.tol is None else real_number("tol", self.tol, 0.0, 1.0),
            patience=patience,
        )

    def _validate_stored(self) -> None:
        units, columns = 1 if len(self.classes_) == 2 else len(self.classes_), self.n_features_in_
        shapes = self.unit_weights_.shape, self.input_moments_.shape, self.stream_.shape
        if shapes != ((units, columns + 1), (5, columns), (4,)) or self.stream_.dtype != np.uint64:
            raise ValueError("the perceptron's weights do not fit its inputs and classes")
