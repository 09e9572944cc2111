"""`MLPClassifier` and `MLPRegressor`."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import kl_div
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import is_multilabel
from sklearn.utils.validation import check_array, column_or_1d

from thalweg.neural.estimator import as_array, class_numbers, read_classes, weigh_classes
from thalweg.neural.examples import refuse_non_finite
from thalweg.neural.layered import LayeredEstimator, has_minibatch_solver
from thalweg.neural.scaling import Scaling
from thalweg.numerics.arguments import one_of
from thalweg.numerics.jit import Floats
from thalweg.numerics.simd import Reals


class MLPClassifier(ClassifierMixin, LayeredEstimator):  # type: ignore[misc]
    """A multi-layer perceptron for two classes, many classes, or many labels at once.

    Parameters
    ----------
    hidden_layer_sizes, activation
        The units in each hidden layer, and their function: "relu", "tanh", "logistic" or "identity".
    class_weight
        "balanced", or a dict of weights by class. They multiply `sample_weight`.
    scale
        Whether the model centres and scales its inputs (and a regressor its targets).
        A named solver takes inputs that are already standardized as they are.
    warm_start
        Whether `fit` goes on from the last one, with its momentum and its random stream.
    random_state
        Makes the fit repeatable.
    solver
        "auto" lets held-out rows choose the penalty and the number of epochs. With "adam", "sgd",
        "lbfgs", or any name or object from `thalweg.methods`, every other "auto" is scikit-learn's default.
    max_iter
        The most epochs or iterations. For "adam" and "sgd" the default is 200.
    batch_size, shuffle
        The rows in each update (1 for per-example descent, or "full"), and whether epochs reorder them.
    learning_rate, learning_rate_init, power_t
        The schedule ("constant", "cosine" or, for "sgd", "invscaling" and "adaptive") and the first rate.
    momentum, nesterovs_momentum, beta_1, beta_2, epsilon
        The constants of "sgd" and of "adam".
    alpha, weight_decay, dropout
        The L2 penalty; the share of each weight removed at each update, times the rate; and the
        chance that a hidden unit is silenced for an example.
    tol, n_iter_no_change, target_loss
        Stop after that many epochs without a gain of `tol`, or once the training loss is that low.
    early_stopping, validation_fraction
        Whether to watch held-out rows and keep the best epoch's weights. "auto": if `fit` gets `X_val`.
    n_restarts
        Further fits from new random weights, of which the one with the lowest loss is kept.
    max_fun
        The most evaluations of the loss by a method from `thalweg.methods`.
    verbose
        Whether to print each epoch's loss.

    Examples
    --------
    >>> import thalweg as tw
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], ["same", "other", "other", "same"]
    >>> tw.MLPClassifier(random_state=0).fit(X, y).predict([[1, 0]]).tolist()
    ['other']
    """

    _stored_attributes: ClassVar[tuple[str, ...]] = (
        *LayeredEstimator._stored_attributes,
        "classes_",
        "multilabel_",
    )

    def __init__(
        self,
        hidden_layer_sizes: Any = (100,),
        activation: str = "relu",
        *,
        class_weight: Any = None,
        scale: bool = True,
        warm_start: bool = False,
        random_state: Any = None,
        solver: Any = "auto",
        max_iter: int | None = None,
        batch_size: int | str = "auto",
        shuffle: bool = True,
        learning_rate: str = "auto",
        learning_rate_init: float | str = "auto",
        power_t: float = 0.5,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        alpha: float | str = "auto",
        weight_decay: float = 0.0,
        dropout: float = 0.0,
        tol: float = 1e-4,
        n_iter_no_change: float = 10,
        target_loss: float | None = None,
        early_stopping: bool | str = "auto",
        validation_fraction: float = 0.1,
        n_restarts: int | str = "auto",
        max_fun: int = 15_000,
        verbose: bool | int = False,
    ) -> None:
        self._keep_parameters(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    @available_if(has_minibatch_solver)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Self:
        """Train for one epoch on these rows. The first call needs all `classes`."""
        return self._fit_or_undo(X, y, sample_weight, (None, None), is_partial=True, classes=classes)

    def predict(self, X: Any) -> Any:
        """The likeliest class of each row; for many labels, a 0/1 matrix."""
        return self._map_outputs(X, self._decide)

    def predict_proba(self, X: Any) -> Reals:
        """The probability of each class or label, in the order of `classes_`."""
        return self._map_outputs(X, lambda p: np.hstack((1 - p, p)) if self._is_binary() else p)

    def predict_log_proba(self, X: Any) -> Reals:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def _is_binary(self) -> bool:
        return len(self.classes_) == 2 and not self.multilabel_

    def _decide(self, outputs: Reals) -> Any:
        if self.multilabel_:
            return (outputs > 0.5).astype(np.int64)
        return self.classes_.take(outputs[:, 0] > 0.5 if self._is_binary() else outputs.argmax(axis=1))

    def _output(self) -> tuple[str, str]:
        return "logistic" if self.multilabel_ or self._is_binary() else "softmax", "cross_entropy"

    def _read_targets(self, y: Any, weights: Floats, continues: bool, **labels: Any) -> tuple[Reals, Floats]:
        if not continues:
            self.multilabel_ = bool(is_multilabel(y))
        if self.multilabel_:
            if self.class_weight is not None:
                raise ValueError(
                    "class_weight needs one class for each row; for many labels, use sample_weight"
                )
            if not continues:
                self.classes_ = np.arange(np.shape(y)[1])
            return self._encode(y), np.ones(len(weights))
        y, known = column_or_1d(y, warn=True), self.classes_ if continues else None
        self.classes_ = read_classes(y, known, labels.get("classes"), labels["is_partial"])
        return self._encode(y), weigh_classes(
            self.class_weight, self.classes_, class_numbers(y, self.classes_), weights
        )

    def _encode(self, y: Any) -> Reals:
        count = len(self.classes_)
        if self.multilabel_:
            marks = as_array(y)
            if marks.shape[1:] != (count,) or not np.isin(marks, (0, 1)).all():
                raise ValueError(
                    f"y must be a matrix of 0 and 1 with a column for each of the {count} labels"
                )
            return marks == 1
        numbers = class_numbers(column_or_1d(y), self.classes_)
        return numbers[:, None] == (np.arange(1, 2) if self._is_binary() else np.arange(count))

    def _scores(self, targets: Reals, importance: Reals) -> list[float]:
        return self.network_.history.validation_accuracy[-self.n_iter_ :]

    def _validate_stored(self) -> None:
        super()._validate_stored()
        if self.n_outputs_ != (1 if self._is_binary() else len(self.classes_)):
            raise ValueError("the network does not fit the model's classes")


class MLPRegressor(RegressorMixin, LayeredEstimator):  # type: ignore[misc]
    """A multi-layer perceptron for one or several numeric targets.

    It takes the parameters of `MLPClassifier`, with `loss` in place of `class_weight`.

    Parameters
    ----------
    loss
        "squared_error", or "poisson" for counts.

    Examples
    --------
    >>> import numpy as np
    >>> import thalweg as tw
    >>> X = np.linspace(0, 6000, 200)[:, None]
    >>> y = 50 * np.sin(X[:, 0] / 1000)
    >>> tw.MLPRegressor(random_state=0).fit(X, y).score(X, y) > 0.999
    True
    """

    _stored_attributes: ClassVar[tuple[str, ...]] = (*LayeredEstimator._stored_attributes, "target_moments_")

    def __init__(
        self,
        hidden_layer_sizes: Any = (100,),
        activation: str = "relu",
        *,
        loss: str = "squared_error",
        scale: bool = True,
        warm_start: bool = False,
        random_state: Any = None,
        solver: Any = "auto",
        max_iter: int | None = None,
        batch_size: int | str = "auto",
        shuffle: bool = True,
        learning_rate: str = "auto",
        learning_rate_init: float | str = "auto",
        power_t: float = 0.5,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        alpha: float | str = "auto",
        weight_decay: float = 0.0,
        dropout: float = 0.0,
        tol: float = 1e-4,
        n_iter_no_change: float = 10,
        target_loss: float | None = None,
        early_stopping: bool | str = "auto",
        validation_fraction: float = 0.1,
        n_restarts: int | str = "auto",
        max_fun: int = 15_000,
        verbose: bool | int = False,
    ) -> None:
        self._keep_parameters(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    @available_if(has_minibatch_solver)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train for one epoch on these rows."""
        return self._fit_or_undo(X, y, sample_weight, (None, None), is_partial=True)

    def predict(self, X: Any) -> Floats:
        """The predicted targets, in the units of y: a vector for one target, and else a matrix."""
        predicted = self._map_outputs(
            X, lambda z: z * self._target_scaling.unit + self._target_scaling.centre
        )
        return predicted[:, 0] if predicted.shape[1] == 1 else predicted

    @property
    def target_moments_(self) -> Floats:
        """As `input_moments_`, for the columns of y."""
        return self._target_scaling.moments

    @target_moments_.setter
    def target_moments_(self, moments: Floats) -> None:
        self._target_scaling = Scaling(np.array(moments, np.float64, order="C"))

    def _output(self) -> tuple[str, str]:
        one_of("loss", self.loss, ("squared_error", "poisson"))
        return "exp" if self.loss == "poisson" else "identity", self.loss

    def _output_units(self) -> tuple[Floats, Floats]:
        unit, centre = self._target_scaling.unit, self._target_scaling.centre
        return (np.ones_like(unit), np.log(unit)) if self.out_activation_ == "exp" else (unit, centre)

    def _columns(self, y: Any, is_known: bool) -> Floats:
        table = check_array(y, dtype=np.float64, ensure_2d=False, ensure_all_finite=False, input_name="y")
        table = np.require(table.reshape(len(table), -1), requirements=["C", "A", "W"])
        refuse_non_finite("y", table, getattr(y, "columns", None))
        if is_known and table.shape[1] != len(self._target_scaling.unit):
            raise ValueError(
                f"y has {table.shape[1]} column(s), but the model has {len(self._target_scaling.unit)}"
            )
        if self.loss == "poisson" and table.min() < 0.0:
            raise ValueError("with loss='poisson', y must not be negative")
        return table

    def _read_targets(self, y: Any, weights: Floats, continues: bool, **labels: Any) -> tuple[Reals, Floats]:
        return self._columns(y, continues), np.ones(len(weights))

    def _scale_targets(self, targets: Reals, weights: Floats, continues: bool) -> Reals:
        if continues:
            self._target_scaling = self._target_scaling.including(targets, weights)
        elif not self.scale:
            self._target_scaling = Scaling.fixed(np.ones(targets.shape[1]))
        elif self.loss == "poisson":
            mean = weights @ targets / weights.sum()
            self._target_scaling = Scaling.fixed(np.where(mean > 0.0, mean, 1.0))
        else:
            self._target_scaling = Scaling.of(targets, weights)
        return self._encode(targets)

    def _encode(self, y: Any) -> Reals:
        return (self._columns(y, True) - self._target_scaling.centre) * self._target_scaling.factor

    def _scores(self, targets: Reals, importance: Reals) -> list[float]:
        # The share of the loss of a constant prediction that the model removes: R², or D² for counts.
        mean = np.average(targets, axis=0, weights=importance)
        losses = kl_div(targets, mean) if self.loss == "poisson" else 0.5 * (targets - mean) ** 2
        baseline = float(np.average(losses.sum(axis=1), weights=importance)) or 1.0
        return [1.0 - loss / baseline for loss in self.validation_loss_curve_[-self.n_iter_ :]]

    def _validate_stored(self) -> None:
        super()._validate_stored()
        if self.target_moments_.shape != (5, self.n_outputs_):
            raise ValueError("the network does not fit the model's targets")
