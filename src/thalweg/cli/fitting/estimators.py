"""`thalweg fit` for the models that predict one column from the others: fit, assess, save, print."""

import warnings
from typing import Any

import polars as pl

from thalweg.assess.splits import Fold, shuffled_folds
from thalweg.assess.table_model import TableModel
from thalweg.assess.validation import Assessment, assess, fit_fold, training_score
from thalweg.cli.fitting.choice import FAMILIES, choose_model
from thalweg.cli.fitting.dataset import read_dataset
from thalweg.cli.fitting.printing import Outcome, print_outcome
from thalweg.cli.fitting.request import Request
from thalweg.cli.fitting.saving import save_if_asked
from thalweg.cli.output import notify
from thalweg.tables.spelling import listed, plural, quoted


def fit_estimator(request: Request) -> None:
    """With a split of the user's own, the model never sees the test rows. Without, it is fitted to all."""
    rows, target, held_out = read_dataset(request)
    name, classify = choose_model(request, rows[target])
    if classify:
        rows = rows.with_columns(_as_classes(rows[target]))
    folds = None
    if held_out is None and (rows.height > 2 or request.folds is not None):
        folds = shuffled_folds(rows[target].to_numpy(), request.folds, request.seed, stratify=classify)

    training = rows if held_out is None else rows[held_out.training]
    with warnings.catch_warnings(record=True) as caught:
        estimator = FAMILIES[name].build(classify, request.seed, **request.settings)
        model = TableModel.fit(estimator, training, target)
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        notify(message)
    _announce_categories(model)

    if held_out is not None:
        assessment = assess(rows, [(model, held_out)])
    else:
        assessment = _cross_validate(estimator, rows, target, folds)
    if assessment.skipped:
        notify(
            f"not scored: {plural(assessment.skipped, 'unseen row')} with a level that no training row has"
        )
    save_if_asked(request, model)
    outcome = Outcome(
        name=name,
        model=model,
        description=FAMILIES[name].describe(model.estimator),
        training=training_score(model, training),
        folds=None if folds is None else len(folds),
        seed=request.seed,
        unseen=assessment.score,
    )
    print_outcome(outcome, request.as_json)


def _as_classes(y: pl.Series) -> pl.Series:
    """scikit-learn takes whole numbers and text for classes, but not fractions."""
    if y.dtype == pl.String:
        return y
    whole = y.cast(pl.Int64, strict=False)
    return whole if whole.eq_missing(y).all() else y.cast(pl.String)


def _announce_categories(model: TableModel) -> None:
    for name, levels in model.encoding.levels.items():
        if len(levels) == 1:
            notify(f"{quoted(name)} is always {quoted(levels[0])}, so it has no coefficient")
        else:
            notify(f"{quoted(name)} is a category: {listed(levels[1:])}, against {quoted(levels[0])}")


def _cross_validate(estimator: Any, rows: pl.DataFrame, target: str, folds: list[Fold] | None) -> Assessment:
    """A table can be large enough to fit and too small to spare a fold. The fit still stands."""
    if folds is None:
        notify("too few rows to measure the error on unseen ones")
        return Assessment(None, 0)
    try:
        # The fit to all rows has said whatever these would.
        with warnings.catch_warnings(action="ignore"):
            return assess(rows, ((fit_fold(estimator, rows, target, fold), fold) for fold in folds))
    except ValueError as error:
        notify(f"the error on unseen rows is unknown, because one fold could not be fitted: {error}")
        return Assessment(None, 0)
