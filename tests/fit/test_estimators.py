"""scikit-learn's contract, kinds of input, and storage."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

import thalweg as tw

MODELS = [
    tw.LinearRegression(),
    tw.LinearRegression(0.5, fit_intercept=False),
    tw.LinearRegression("auto"),
    tw.PolynomialRegression(),
    tw.PolynomialRegression(2, 0.1, penalize_intercept=True),
    tw.PolynomialRegression(alpha="auto"),
]
each_model = pytest.mark.parametrize("model", MODELS, ids=repr)


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 100, (40, 3))
    return X, X[:, 0] ** 2 // 50 - X[:, 1] + rng.integers(0, 9, 40)


@each_model
def test_scikit_learn_contract(model):
    reason = "leave-one-out removes a weighted row whole, but only one copy of a repeated row"
    excused = {"check_sample_weight_equivalence_on_dense_data": reason} if model.alpha == "auto" else None
    check_estimator(model, expected_failed_checks=excused, on_skip=None)
    check_dataframe_column_names_consistency(type(model).__name__, model)


def test_pipeline_and_grid_search(data):
    pipeline = make_pipeline(StandardScaler(), tw.PolynomialRegression())
    grid = {"polynomialregression__degree": [1, 2], "polynomialregression__alpha": [0.0, 1e4]}
    search = GridSearchCV(pipeline, grid, cv=KFold(4, shuffle=True, random_state=0)).fit(*data)
    assert search.best_params_ == {"polynomialregression__degree": 2, "polynomialregression__alpha": 0.0}


@each_model
def test_any_type_and_layout_gives_the_float64_answer(model, data):
    X, y = data
    expected = clone(model).fit(X.astype(float), y.astype(float)).predict(X.astype(float))
    frozen = X.astype(float)
    frozen.flags.writeable = False
    strided = np.repeat(frozen, 2, axis=1)[:, ::2]
    for kind in (X, X.astype(np.float32), X.astype(np.uint8), X.tolist(), pd.DataFrame(X), frozen, strided):
        assert_array_equal(clone(model).fit(kind, y.astype(np.float32)).predict(kind), expected)


@each_model
def test_rows_of_weight_zero_are_ignored(model, data):
    X, y = data
    weighted = clone(model).fit(np.r_[X, [[1e30] * 3]], np.r_[y, 1e30], np.r_[np.ones(40), 0])
    assert weighted.summary().to_dict() == clone(model).fit(X, y).summary().to_dict()


def test_several_targets_are_fitted_as_if_alone(data):
    X, y = data
    Y = np.column_stack([y, 1e-20 * y[::-1], np.zeros(40)])
    together = tw.PolynomialRegression(2).fit(X, Y)
    for target in range(3):
        alone = tw.PolynomialRegression(2).fit(X, Y[:, target])
        assert_allclose(together.coef_[target], alone.coef_, rtol=1e-15)
        assert_allclose(
            np.array(together.predict(X, "prediction"))[..., target], alone.predict(X, "prediction")
        )


@settings(max_examples=300)
@given(
    st.sampled_from(MODELS), st.integers(1, 6), st.integers(1, 25), st.integers(1, 3), st.integers(0, 2**32)
)
def test_degenerate_tables_fit_no_worse_than_zero(model, rows, columns, values, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, values, (rows, columns if seed % 2 else 2)), rng.integers(0, 3, rows)
    fitted = clone(model).fit(X, y)
    rss = np.sum((fitted.predict(X) - y) ** 2)
    assert rss <= y @ y + 1e-12
    assert fitted.summary().rss == pytest.approx(rss, abs=1e-12)
    assert str(fitted.summary())


@pytest.mark.parametrize(
    ("model", "error", "message"),
    [
        (tw.LinearRegression(-1), ValueError, "alpha"),
        (tw.LinearRegression(np.nan), ValueError, "alpha"),
        (tw.LinearRegression(np.inf), ValueError, "alpha"),
        (tw.LinearRegression("best"), ValueError, 'a number or "auto"'),
        (tw.LinearRegression([1, 2]), TypeError, "alpha"),
        (tw.LinearRegression(1.0, standardized_alpha=1.0), ValueError, "not both"),
        (tw.LinearRegression(fit_intercept="no"), TypeError, "fit_intercept"),
        (tw.PolynomialRegression(2.5), ValueError, "degree"),
        (tw.PolynomialRegression(-1), ValueError, "degree"),
        (tw.PolynomialRegression(10**9), ValueError, "at most 100"),
    ],
)
def test_bad_parameters(model, error, message, data):
    with pytest.raises(error, match=message):
        model.fit(*data)


def test_bad_data(data):
    X, y = (part.astype(float) for part in data)
    for arguments, message in [
        ((X, y[1:]), "40 and 39"),
        ((X * [1, np.nan, 1], y), "X contains NaN"),
        ((X, np.r_[y[1:], np.inf]), "y contains infinity"),
        ((X, y, -np.ones(40)), "Negative"),
        ((X, y, np.zeros(40)), "zero"),
    ]:
        with pytest.raises(ValueError, match=message):
            tw.LinearRegression().fit(*arguments)
    with pytest.raises(ValueError, match="rescale x"):
        tw.PolynomialRegression(9, 1.0).fit(X * 1e-60, y)
    with pytest.raises(ValueError, match="collinear and far from zero"):
        tw.PolynomialRegression(8, 1.0).fit(X[:, [0, 0]] + 1e4, y)


@each_model
def test_identical_after_loading(model, data, tmp_path):
    X, y = pd.DataFrame(data[0], columns=list("abc")), data[1]
    fitted = clone(model).fit(X, y)
    tw.save(fitted, tmp_path / "model")
    loaded = tw.load(tmp_path / "model")
    interval = "prediction" if model.alpha == 0 else None
    assert_array_equal(loaded.predict(X + 0.5, interval), fitted.predict(X + 0.5, interval))
    assert loaded.summary().to_dict() == fitted.summary().to_dict()
    np.testing.assert_equal(loaded.path_, fitted.path_)


def test_a_model_from_the_first_release_still_opens():
    model = tw.load(Path(__file__).with_name("polynomial_v1.model"))
    x, y = np.arange(8.0), np.array([1.1, 1.9, 5.2, 9.8, 17.1, 26.2, 36.7, 50.1])
    expected, covariance = np.polyfit(x, y, 2, cov=True)
    assert_allclose(model.predict([[9.0]]), np.polyval(expected, 9.0))
    assert_allclose(model.summary().stderr, np.sqrt(np.diag(covariance))[::-1])


@pytest.mark.parametrize(
    "damage",
    [
        lambda fitted: fitted["basis_"].update(nodes=np.zeros((3, 1))),
        lambda fitted: fitted["basis_"]["scales"].put(0, 0.0),
        lambda fitted: fitted["statistics_"].update(covariance_root=np.zeros((2, 2))),
        lambda fitted: fitted["statistics_"].pop("rows"),
        lambda fitted: fitted.update(basis_coef_=np.zeros((1, 2))),
        lambda fitted: fitted.pop("coef_"),
    ],
)
def test_inconsistent_stored_parts_are_refused(damage, data):
    stored = tw.PolynomialRegression(2).fit(*data)._stored()
    damage(stored["fitted"])
    with pytest.raises(ValueError, match="do not fit together"):
        tw.PolynomialRegression._from_stored(stored)


def test_masked_values_are_never_used():
    x, hidden = np.arange(4.0), np.ma.masked_equal([1.0, 2.0, -999.0, 4.0], -999.0)
    for arguments in ((hidden[:, None], x), (x[:, None], hidden), (x[:, None], x, abs(hidden))):
        with pytest.raises(ValueError, match="masked values"):
            tw.LinearRegression().fit(*arguments)
    model = tw.LinearRegression().fit(np.ma.array(x[:, None]), x)
    with pytest.raises(ValueError, match="X has masked values"):
        model.predict(hidden[:, None])
