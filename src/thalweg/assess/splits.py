"""Which rows a model learns from, and which are kept from it."""

import re
import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import KFold, StratifiedKFold

from thalweg.numerics.arguments import whole_number

_YES, _NO = ("t", "true", "y", "yes", "1"), ("f", "false", "n", "no", "0")
_TRAINING = re.compile(r"train(ing)?|learn(ing)?|calibration")
_UNSEEN = re.compile(r"test(ing)?|val(id(ation|ate)?)?|(hold|held).?out")
# Below this many rows, a fifth of them is too much to take from each fit.
_FEW_ROWS = 200


class Fold(NamedTuple):
    training: NDArray[np.intp]
    unseen: NDArray[np.intp]


def marks_training(column: str, value: str) -> bool | None:
    """Whether `value` in `column` marks a training row; None if it says neither.

    Yes and no answer the column's name, so true is a training row under "train" and not under "is_test".
    """
    word = value.strip().lower()
    if word in _YES + _NO:
        words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column).lower())
        names_unseen = any(map(_UNSEEN.fullmatch, ["".join(words[-2:]), *words]))
        return (word in _YES) != (names_unseen and not any(map(_TRAINING.fullmatch, words)))
    if _TRAINING.fullmatch(word):
        return True
    return False if _UNSEEN.fullmatch(word) else None


def shuffled_folds(y: NDArray[Any], count: int | None, seed: int, stratify: bool) -> list[Fold]:
    """Folds in which every row is unseen once. With `stratify`, each has its share of every class in `y`."""
    if count is None:
        count = max(2, min(len(y), 10 if len(y) < _FEW_ROWS else 5))
    if whole_number("the number of folds", count, 2) > len(y):
        raise ValueError(f"{count} folds need at least as many rows, and there are {len(y)}")
    classes = np.unique(y, return_inverse=True)[1] if stratify else None
    # scikit-learn stratifies only if some class reaches every fold.
    splitter = StratifiedKFold if classes is not None and np.bincount(classes).max() >= count else KFold
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class|The number of unique classes")
        return [Fold(*rows) for rows in splitter(count, shuffle=True, random_state=seed).split(y, classes)]
