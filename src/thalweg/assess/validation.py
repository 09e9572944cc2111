"""Scoring a model on rows that took no part in its fit."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.base import clone, is_classifier

from thalweg.assess.scores import Score, score, trivial_guess
from thalweg.assess.splits import Fold
from thalweg.assess.table_model import TableModel


class Assessment(NamedTuple):
    """`skipped` rows had a level that their training rows lacked. If all had, there is no `score`."""

    score: Score | None
    skipped: int


def fit_fold(estimator: Any, rows: pl.DataFrame, target: str, fold: Fold) -> TableModel:
    """A fresh copy of `estimator`. All that it learns, levels included, comes from the training rows."""
    return TableModel.fit(clone(estimator), rows[fold.training], target)


def training_score(model: TableModel, rows: pl.DataFrame) -> Score:
    """The score on the very `rows` that the model was fitted to, which flatters it."""
    y, classify = rows[model.target].to_numpy(), is_classifier(model.estimator)
    predicted = model.estimator.predict(model.encoding.apply(rows).terms)
    return score(y, predicted, np.full(len(y), trivial_guess(y, classify)), classify)


def assess(rows: pl.DataFrame, fits: Iterable[tuple[TableModel, Fold]]) -> Assessment:
    """Pool each model's predictions for the unseen rows of its fold."""
    parts, skipped = [], 0
    for model, fold in fits:
        y, classify = rows[model.target].to_numpy(), is_classifier(model.estimator)
        encoded = model.encoding.apply(rows[fold.unseen])
        truth = y[fold.unseen][encoded.usable]
        skipped += len(fold.unseen) - len(truth)
        if len(truth):
            baseline = np.full(len(truth), trivial_guess(y[fold.training], classify))
            parts.append((truth, model.estimator.predict(encoded.terms), baseline))
    if not parts:
        return Assessment(None, skipped)
    truth, predicted, baseline = map(np.concatenate, zip(*parts, strict=True))
    return Assessment(score(truth, predicted, baseline, classify), skipped)
