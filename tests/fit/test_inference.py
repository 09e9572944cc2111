"""Coefficient tables and bands."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import thalweg as tw


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(30, 3)) + 2, rng.uniform(0.5, 3, 30)
    return X, X @ [1, 0, -2] + rng.normal(size=30) / np.sqrt(weights), weights


@pytest.mark.parametrize("degree", [1, 2])
def test_against_the_textbook_formulas(data, degree):
    X, y, weights = data
    A = np.column_stack([np.ones(30), *(x**k for x in X.T for k in range(1, degree + 1))])
    inverse, dof = np.linalg.inv(A.T * weights @ A), 30 - A.shape[1]
    beta = inverse @ (A.T * weights) @ y
    variance = weights @ (y - A @ beta) ** 2 / dof
    errors, t = np.sqrt(variance * np.diag(inverse)), stats.t(dof).ppf(0.95)

    model = tw.PolynomialRegression(degree).fit(X, y, weights)
    summary = model.summary(level=0.9)
    assert_allclose(summary.stderr, errors)
    assert_allclose(summary.p, 2 * stats.t(dof).sf(np.abs(beta / errors)))
    assert_allclose([summary.lower, summary.upper], [beta - t * errors, beta + t * errors])
    assert_allclose(summary.r_squared, model.score(X, y, weights))
    for interval, own in (("confidence", 0), ("prediction", 1)):
        half = t * np.sqrt(variance * (own + np.diag(A @ inverse @ A.T)))
        assert_allclose(model.predict(X, interval, 0.9), [A @ beta, A @ beta - half, A @ beta + half])


def test_bands_cover_as_often_as_they_say():
    rng = np.random.default_rng(1)
    years, truth = np.arange(1990.0, 2006.0)[:, None], lambda x: ((x - 2000) / 5) ** 3
    model = tw.PolynomialRegression(8).fit(years, truth(years) + rng.normal(size=(16, 3000)))
    for interval, value in (
        ("confidence", truth(2001.5)),
        ("prediction", truth(2001.5) + rng.normal(size=3000)),
    ):
        _, lower, upper = model.predict([[2001.5]], interval)
        assert np.mean((lower < value) & (value < upper)) == pytest.approx(0.95, abs=0.015)


@pytest.mark.parametrize(
    ("extra", "named"),
    [
        (lambda X: X[:, 0] * 1e-9, ["a", "d"]),
        (lambda X: X[:, 0] - X[:, 2], ["a", "c", "d"]),
        (lambda X: X[:, 1] + 273.15, ["intercept", "b", "d"]),
        (lambda X: X[:, 1] + 1e9, ["intercept", "b", "d"]),
    ],
)
def test_collinear_columns_are_named_and_the_rest_stay_valid(data, extra, named):
    X, y, _ = data
    wider = np.column_stack([X, extra(X)])
    model, without = tw.LinearRegression().fit(wider, y), tw.LinearRegression().fit(X, y)
    summary = model.summary(list("abcd"))
    assert summary.collinear == named
    assert ", ".join(named) in str(summary)
    valid = ~np.isin(summary.names, named)
    assert_array_equal(np.isfinite(summary.stderr), valid)
    assert_allclose(summary.stderr[valid], without.summary().stderr[valid[:4]], rtol=1e-6)
    assert_allclose(model.predict(wider, "confidence"), without.predict(X, "confidence"), atol=1e-6)


def test_a_full_set_of_indicators_is_collinear_with_the_intercept(data):
    X, y, _ = data
    model = tw.PolynomialRegression(2).fit(np.column_stack([X[:, 0], np.eye(3)[np.arange(30) % 3]]), y)
    assert model.summary(list("xabc")).collinear == ["intercept", "a", "b", "c"]


def test_a_constant_column_is_named(data):
    X, y, _ = data
    X[:, 1] = 5
    summary = tw.LinearRegression().fit(X, y).summary()
    assert "Constant, so without an effect of their own: x1." in str(summary)
    assert_allclose(summary.stderr[[0, 1, 3]], tw.LinearRegression().fit(X[:, ::2], y).summary().stderr)


@pytest.mark.parametrize(
    ("alpha", "rows", "cause"), [(1.0, 30, "penalty"), ("auto", 30, "penalty"), (0.0, 4, "rows")]
)
def test_only_what_is_valid_is_given(data, alpha, rows, cause):
    X, y, _ = data
    model = tw.LinearRegression(alpha).fit(X[:rows], y[:rows])
    assert str(model.summary()).splitlines()[0].split() == ["estimate"]
    table = json.loads(json.dumps(model.summary().to_dict(), allow_nan=False))
    assert {row[key] for row in table["coefficients"] for key in ("stderr", "t", "p", "lower", "upper")} == {
        None
    }
    assert cause in table["notes"][0]
    with pytest.raises(ValueError, match=cause):
        model.predict(X, "prediction")


def test_printed_table():
    summary = tw.LinearRegression().fit([[1], [2], [3], [4]], [2, 4, 5, 8]).summary(["dose"])
    assert [line.split() for line in str(summary).splitlines()[1:3]] == [
        ["intercept", "0", "0.7246", "0", "1", "-3.11757", "3.11757"],
        ["dose", "1.9", "0.2646", "7.181", "0.0188", "0.761625", "3.03837"],
    ]
    assert str(summary).endswith("4 rows, R² 0.962667, residual error 0.5916 on 2 degrees of freedom")


def test_bad_requests(data):
    X, y, _ = data
    model = tw.LinearRegression().fit(X, np.column_stack([y, -y]))
    assert_allclose(model.summary(target=1).estimates, -model.summary(target=0).estimates)
    for request, message in [
        (lambda: model.summary(), "target from 0 to 1"),
        (lambda: model.summary(target=2), "target from 0 to 1"),
        (lambda: model.summary(["a"], target=0), "3 columns"),
        (lambda: model.summary(target=0, level=95), "between 0 and 1"),
        (lambda: model.predict(X, "confidence", 1.0), "between 0 and 1"),
        (lambda: model.predict(X, "confidense"), "did you mean 'confidence'"),
    ]:
        with pytest.raises(ValueError, match=message):
            request()


def test_no_band_where_a_constant_column_takes_another_value(data):
    X, y, _ = data
    model = tw.LinearRegression().fit(np.column_stack([X, np.full(30, 0.3)]), y)
    _, lower, upper = model.predict([[2, 2, 2, 0.1 + 0.2], [2, 2, 2, 5]], interval="confidence")
    assert_allclose(lower[:1], tw.LinearRegression().fit(X, y).predict([[2, 2, 2]], "confidence")[1])
    assert np.isnan([lower[1], upper[1]]).all()
