import numpy as np
import pandas as pd
import polars as pl
import pytest
from assays import assay, predicted

import thalweg as tw
from thalweg.assess.encoding import Encoding
from thalweg.assess.table_model import TableModel

NEW = assay(5, seed=1)


@pytest.fixture(scope="module")
def model():
    return TableModel.fit(tw.LinearRegression(), assay(), "growth")


@pytest.mark.parametrize(
    "X",
    [
        NEW.select(reversed(NEW.columns)),
        NEW.with_columns(pl.col("strain").cast(pl.Categorical)),
        NEW.with_columns(pl.col("strain").str.to_uppercase()),
        NEW.to_dict(as_series=False),
        pd.DataFrame(NEW.to_dict(as_series=False), index=[9, 7, 5, 3, 1]),
        pd.DataFrame(NEW.to_dict(as_series=False)).astype({"strain": "category"}),
        NEW.drop("growth").rows(),
    ],
)
def test_any_kind_of_table_is_read_by_name(model, X):
    assert model.predict(X) == pytest.approx(predicted(assay(), NEW))


@pytest.mark.parametrize(
    "kind", [dict, pl.DataFrame, pd.DataFrame, lambda X: pd.DataFrame(X).convert_dtypes()]
)
def test_missing_values_leave_gaps(model, kind):
    X = {"dose": [None, 1.5, 1.5], "strain": ["wild", "wild", None], "heat": [30, 30, 30]}
    for part in model.predict(kind(X), interval="confidence"):
        assert np.isnan(part).tolist() == [True, False, True]


def test_an_unseen_level_leaves_a_gap_and_warns(model):
    with pytest.warns(UserWarning, match="'strain' has a level unseen in training, such as 'novel'"):
        assert np.isnan(model.predict({"dose": [1], "strain": ["novel"], "heat": [30]})).tolist() == [True]


def test_no_rows_give_no_predictions(model):
    assert model.predict(NEW.clear()).shape == (0,)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (NEW.drop("heat"), "no column 'heat'"),
        (NEW.with_columns(heat=pl.lit("warm")), "'heat' must hold numbers"),
        (np.ones((4, 2)), r"its shape is \(4, 2\)"),
        ({"dose": [1, 2], "strain": ["wild"], "heat": [1, 2]}, "differ in length"),
    ],
)
def test_bad_input_is_named(model, X, message):
    with pytest.raises(ValueError, match=message):
        model.predict(X)


def test_levels_that_differ_only_in_case_stay_apart():
    rows = pl.DataFrame({"unit": ["mg", "Mg", "g"]})
    terms = Encoding.learn(rows).apply(rows).terms
    assert terms.to_dict(as_series=False) == {"unit[g]": [0, 0, 1], "unit[mg]": [1, 0, 0]}


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"note": [f"n{i}" for i in range(1001)]}, "1,001 different texts"),
        ({"lab": ["one", "one"]}, "no predictor varies"),
        ({"a": ["x", "y"], "a[y]": [1.0, 2.0]}, "rename the column"),
        ({"note": [f"n{i}" for i in range(1000)] * 1100}, "more than 8 GiB"),
    ],
)
def test_what_cannot_be_encoded_is_refused(columns, message):
    with pytest.raises(ValueError, match=message):
        Encoding.learn(pl.DataFrame(columns))
