"""The searches for a degree and a penalty, against refitting without each row."""

import numpy as np
import pytest
from exact_regression import exact_fit, left_out_error, refitting
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import RidgeCV

import thalweg as tw


def sine(rows, seed=0, noise=0.3):
    rng = np.random.default_rng(seed)
    x = rng.uniform(size=rows)
    return x[:, None], np.sin(2 * np.pi * x) + noise * rng.normal(size=rows), rng.uniform(0.2, 5, rows)


def table(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1))
    return X, X @ rng.normal(size=columns) + 2 * rng.normal(size=rows), rng.uniform(0.2, 5, rows)


def standardize(X, weights):
    centred = X - np.average(X, 0, weights)
    return centred / np.sqrt(np.average(centred**2, 0, weights))


@pytest.mark.parametrize("alpha", [0.0, 1e-12, 0.01])
def test_path_of_degrees(alpha):
    X, y, weights = sine(14)
    model = tw.PolynomialRegression(alpha=alpha).fit(X, y, weights)
    path = model.path_
    assert model.degree_ == path["degree"][np.argmin(path["validation_error"])]
    for degree in range(11):
        fixed = tw.PolynomialRegression(degree, alpha).fit(X, y, weights)
        expected = left_out_error(refitting(fixed), X, y, weights)
        assert path["validation_error"][degree] == pytest.approx(expected, rel=1e-7)
        assert path["training_error"][degree] == pytest.approx(fixed.summary().rss / weights.sum())
        assert_allclose(path["coef"][degree, :degree], fixed.coef_, rtol=1e-7)
        assert_allclose(path["intercept"][degree], fixed.intercept_, rtol=1e-7)


@pytest.mark.parametrize("far", [30.0, 1e3, 1e6, 1e12])
def test_leverage_near_one(far):
    X, y, weights = sine(12)
    X[0] = far
    errors = tw.PolynomialRegression().fit(X, y, weights).path_["validation_error"]
    for degree in range(5):
        expected = left_out_error(lambda X, y, w, d=degree: exact_fit(X, y, d, weights=w)[1], X, y, weights)
        assert errors[degree] == pytest.approx(expected, rel=1e-7)


def test_rare_values_do_not_veto_a_degree():
    X, y, weights = sine(40, noise=0.1)
    rare = np.zeros((40, 2))
    rare[0, 0], rare[1:10, 1], rare[10, 1] = 1, 1, 2
    X = np.column_stack([rare, X])
    model = tw.PolynomialRegression().fit(X, y, weights)
    assert model.degree_ >= 3
    for degree in range(5):
        expected = left_out_error(refitting(tw.PolynomialRegression(degree)), X, y, weights)
        assert model.path_["validation_error"][degree] == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("case", ["tall", "wide", "repeated rows", "collinear", "category of one", "outlier"])
def test_path_of_penalties(case):
    X, y, weights = table(12, 50 if case in ("wide", "repeated rows") else 4)
    if case == "repeated rows":
        X[1] = X[0]
    elif case == "collinear":
        X[:, 0] = X[:, 1] - X[:, 2]
    elif case == "category of one":
        X[:, 0] = np.arange(12) == 3
    elif case == "outlier":
        X[0, 0] = 1e6
    path = tw.LinearRegression("auto").fit(X, y, weights).path_
    assert (np.diff(path["standardized_alpha"]) > 0).all()
    for i in range(0, len(path["degree"]), 5):
        alpha = path["standardized_alpha"][i]
        expected = left_out_error(refitting(tw.LinearRegression(alpha)), standardize(X, weights), y, weights)
        assert path["validation_error"][i] == pytest.approx(expected, rel=1e-6)
        fixed = tw.LinearRegression(standardized_alpha=alpha).fit(X, y, weights)
        assert_allclose(X @ path["coef"][i] + path["intercept"][i], fixed.predict(X), atol=1e-8)


@pytest.mark.parametrize("noise", [1e-5, 1e-2, 1.0, 10.0])
def test_penalty_is_as_good_as_any_of_a_fine_grid(noise):
    X = standardize(table(60, 8)[0], None)
    y = X.sum(axis=1) + noise * np.random.default_rng(1).normal(size=60)
    model = tw.LinearRegression("auto").fit(X, y)
    peer = RidgeCV(np.logspace(-13, 5, 500)).fit(X, y)
    assert model.path_["validation_error"].min() <= -peer.best_score_ * (1 + 1e-3)
    if noise > 1e-3:
        assert model.standardized_alpha_ == pytest.approx(peer.alpha_, rel=0.2)


def test_penalty_reaches_both_limits():
    X, noise = table(50, 3)[0], np.random.default_rng(2).normal(size=50)
    assert_allclose(tw.LinearRegression("auto").fit(X, X @ [1, 2, 3]).coef_, [1, 2, 3], rtol=1e-11)
    unrelated = noise - tw.LinearRegression().fit(X, noise).predict(X) + 1e-3 * X[:, 0]
    model = tw.LinearRegression("auto").fit(X, unrelated)
    assert np.abs(model.coef_).max() < 1e-9
    assert model.standardized_alpha_ < model.path_["standardized_alpha"][-1]


SEARCHES = [
    tw.LinearRegression("auto"),
    tw.LinearRegression("auto", fit_intercept=False),
    tw.LinearRegression("auto", penalize_intercept=True),
    tw.PolynomialRegression(),
    tw.PolynomialRegression(4, "auto"),
    tw.PolynomialRegression("auto", "auto"),
]


@pytest.mark.parametrize("model", SEARCHES, ids=repr)
@pytest.mark.parametrize("columns", [3, 60])
def test_units_do_not_matter(model, columns):
    X, y, weights = table(40, columns)
    y += X[:, 0] ** 2
    new = table(5, columns, seed=1)[0]
    units = np.logspace(-9, 9, columns)
    origin = 300 * getattr(model, "fit_intercept", True)
    if columns > len(X) and model.alpha == 0.0:
        new = X  # the shortest of the exact fits depends on units
    expected = clone(model).fit(X, y, weights).predict(new)
    converted = clone(model).fit((X + origin) * units, y * 1e-7, weights)
    assert_allclose(converted.predict((new + origin) * units) * 1e7, expected, rtol=1e-8)


@pytest.mark.parametrize("model", SEARCHES, ids=repr)
def test_passing_the_choice_back_gives_the_same_model(model):
    X, y, weights = sine(30)
    chosen = clone(model).fit(X, y, weights)
    again = clone(model).set_params(alpha=0.0, standardized_alpha=chosen.standardized_alpha_)
    if hasattr(model, "degree"):
        again.set_params(degree=chosen.degree_)
    assert_allclose(again.fit(X, y, weights).coef_, chosen.coef_, rtol=1e-12)
    assert again.path_ is None


@pytest.mark.parametrize("degree", [0, 1, 2, 5, 13])
def test_exact_data_get_their_own_degree(degree):
    x = np.linspace(-1, 1, 80)
    y = x**degree + 0.1
    assert tw.PolynomialRegression().fit(2000 + 10 * x[:, None], y).degree_ == degree


def test_one_target_in_large_units_does_not_choose_for_the_others():
    X, y, _ = sine(60, noise=0.05)
    line = X[:, 0] + 0.05 * np.random.default_rng(3).normal(size=60)
    models = [tw.PolynomialRegression().fit(X, np.column_stack([y, unit * line])) for unit in (1, 1e9)]
    assert models[0].degree_ == models[1].degree_ >= 3
    assert_array_equal(models[0].path_["validation_error"].shape, [len(models[0].path_["degree"]), 2])
