import numpy as np
import polars as pl
import pytest
from assays import assay
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import thalweg as tw
from thalweg.assess.scores import score
from thalweg.assess.splits import shuffled_folds
from thalweg.assess.validation import assess, fit_fold


def cross_validate(estimator, rows, folds):
    return assess(rows, ((fit_fold(estimator, rows, "growth", fold), fold) for fold in folds))


def test_cross_validation_agrees_with_a_scikit_learn_pipeline():
    rows = assay()
    X, y = rows.drop("growth"), rows["growth"].to_numpy()
    folds = shuffled_folds(y, 4, 0, False)
    encoder = make_column_transformer((OneHotEncoder(drop="first"), ["strain"]), remainder="passthrough")
    errors = (cross_val_predict(make_pipeline(encoder, Ridge(2.0)), X, y, cv=folds) - y) ** 2
    found, skipped = cross_validate(tw.LinearRegression(2.0), rows, folds)
    assert (found.rows, skipped) == (60, 0)
    assert found.mse == pytest.approx(errors.mean())
    assert found.standard_error == pytest.approx(errors.std(ddof=1) / 60**0.5)
    baseline = cross_val_predict(DummyRegressor(), X, y, cv=folds)
    assert found.baseline_mse == pytest.approx(np.mean((baseline - y) ** 2))


def test_a_level_that_only_the_unseen_rows_have_is_counted_and_not_guessed():
    rows = pl.concat([assay(), assay(1).with_columns(strain=pl.lit("novel"))])
    found, skipped = cross_validate(tw.LinearRegression(), rows, shuffled_folds(np.zeros(61), 4, 0, False))
    assert (found.rows, skipped) == (60, 1)


def test_the_score_of_classes():
    truth, predicted = np.array(list("aaabbc"), object), np.array(list("aabbbb"), object)
    found = score(truth, predicted, np.full(6, "a"), classify=True)
    assert (found.accuracy, found.baseline_accuracy, found.classes) == (4 / 6, 0.5, ["a", "b", "c"])
    assert found.confusion.tolist() == [[2, 1, 0], [0, 2, 0], [0, 1, 0]]


@pytest.mark.parametrize("unit", [1e-100, 1.0, 1e100])
def test_the_standard_error_holds_in_any_units(unit):
    found = score(np.zeros(2), np.array([1.0, 3.0]) * unit, np.zeros(2), classify=False)
    assert (found.mse / unit**2, found.standard_error / unit**2) == pytest.approx((5, 4))
