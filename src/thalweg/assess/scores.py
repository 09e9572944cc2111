"""The error of predictions, beside that of the best guess that ignores the predictors."""

import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import confusion_matrix


@dataclass(frozen=True)
class RegressionScore:
    """`standard_error` is that of `mse`, from the spread of the rows' squared errors."""

    rows: int
    mse: float
    standard_error: float
    baseline_mse: float

    @property
    def is_useless(self) -> bool:
        """Whether the baseline does as well. One whose squares underflow or overflow tells nothing."""
        return self.mse >= self.baseline_mse and 0.0 < self.baseline_mse < math.inf


@dataclass(frozen=True)
class ClassificationScore:
    """`confusion[i, j]` counts the rows of class i that were predicted as class j."""

    rows: int
    accuracy: float
    standard_error: float
    baseline_accuracy: float
    classes: list[Any]
    confusion: NDArray[np.int64]

    @property
    def is_useless(self) -> bool:
        """Whether the baseline does as well."""
        return self.accuracy <= self.baseline_accuracy


Score: TypeAlias = RegressionScore | ClassificationScore


def trivial_guess(y: NDArray[Any], classify: bool) -> Any:
    """The commonest class, or the mean."""
    if not classify:
        return y.mean()
    classes, counts = np.unique(y, return_counts=True)
    return classes[counts.argmax()]


@np.errstate(over="ignore", invalid="ignore")
def score(truth: NDArray[Any], predicted: NDArray[Any], baseline: NDArray[Any], classify: bool) -> Score:
    """Compare two sets of predictions with the truth."""
    if not classify:
        errors = (predicted - truth) ** 2
        return RegressionScore(len(truth), *_mean_and_error(errors), float(np.mean((baseline - truth) ** 2)))
    # scikit-learn takes labels such as 0.5 for measurements, so it is given their positions.
    classes, codes = np.unique(np.stack([truth, predicted]), return_inverse=True)
    return ClassificationScore(
        len(truth),
        *_mean_and_error(predicted == truth),
        float(np.mean(baseline == truth)),
        classes.tolist(),
        confusion_matrix(*codes, labels=range(len(classes))),
    )


def _mean_and_error(values: NDArray[Any]) -> tuple[float, float]:
    mean = float(values.mean())
    if len(values) < 2:
        return mean, math.nan
    # Relative to the mean, because the squares of squared errors overflow in large units.
    spread = mean * float(np.std(values / (mean or 1.0), ddof=1))
    return mean, spread / math.sqrt(len(values))
