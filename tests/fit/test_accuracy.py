"""Coefficients and predictions against arithmetic in 300 digits."""

import numpy as np
import pytest
from exact_regression import coefficients, exact_fit
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import thalweg as tw

seeds = st.integers(0, 2**32)


@given(seeds, st.sampled_from([0.0, 1e-6, 1.0, 1e6]), st.booleans(), st.booleans(), st.booleans())
def test_linear_in_any_units(seed, alpha, weighted, intercept, penalize_intercept):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(20, 4)) + 10.0 ** rng.integers(0, 6, 4)) * 10.0 ** rng.integers(-12, 12, 4)
    y, weights = rng.normal(size=20), 10 ** rng.uniform(-4, 4, 20) if weighted else None
    model = tw.LinearRegression(alpha, intercept, penalize_intercept).fit(X, y, weights)
    expected, _ = exact_fit(X, y, 1, alpha, weights, intercept, penalize_intercept)
    assert_allclose(coefficients(model), expected, rtol=1e-14)


@pytest.mark.parametrize("gap", [1e-1, 1e-3, 1e-7, 1e-11])
def test_nearly_collinear(gap):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(30, 1)) + gap * rng.normal(size=(30, 4)), rng.normal(size=30)
    assert_allclose(coefficients(tw.LinearRegression().fit(X, y)), exact_fit(X, y)[0], rtol=1e-14)


SPREADS = {
    "years": np.arange(1990.0, 2021.0),
    "Unix time": 1.7e9 + 86400.0 * np.arange(31),
    "doses": np.geomspace(1e-9, 1e-3, 31),
    "an outlier": np.r_[np.linspace(0, 1, 30), 1e3],
    "two clusters": np.r_[np.linspace(0, 1, 15), np.linspace(100, 101, 16)],
}


@pytest.mark.parametrize("spread", SPREADS)
@pytest.mark.parametrize(
    ("alpha", "penalize_intercept"), [(0.0, False), (1e-9, False), (1.0, False), (1.0, True)]
)
def test_order_8(spread, alpha, penalize_intercept):
    X, y = SPREADS[spread][:, None], np.random.default_rng(1).normal(size=31)
    model = tw.PolynomialRegression(8, alpha, penalize_intercept).fit(X, y)
    expected, predict = exact_fit(X, y, 8, alpha, penalize_intercept=penalize_intercept)
    between = np.r_[X, (X[1:] + X[:-1]) / 2]
    assert_allclose(model.predict(between), predict(between), rtol=1e-10, atol=1e-11)
    if spread != "Unix time" or alpha < 1:  # there the penalty spans more digits than refinement recovers
        assert_allclose(coefficients(model), expected, rtol=1e-13)


@given(seeds, st.integers(0, 4), st.sampled_from([0.0, 0.1]))
def test_powers_of_several_columns(seed, degree, alpha):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(25, 3)) * [1, 100, 0.01] + [0, 2000, 5], rng.normal(size=25)
    model = tw.PolynomialRegression(degree, alpha).fit(X, y)
    assert_allclose(coefficients(model), exact_fit(X, y, degree, alpha)[0], rtol=1e-13)


@pytest.mark.parametrize("shape", [(6, 6), (6, 9), (6, 30), (2, 12)])
@pytest.mark.parametrize("alpha", [0.0, 1e-3, 50.0])
@pytest.mark.parametrize("options", [(True, False), (False, False), (True, True)])
@pytest.mark.parametrize("decades", [0, 6])
def test_more_columns_than_rows(shape, alpha, options, decades):
    rng = np.random.default_rng(2)
    X = (rng.normal(size=shape) + 3) * np.logspace(-decades, decades, shape[1])
    y, weights = rng.normal(size=len(X)), rng.uniform(0.5, 2, len(X))
    model = tw.LinearRegression(alpha, *options).fit(X, y, weights)
    expected, predict = exact_fit(X, y, 1, alpha, weights, *options)
    assert_allclose(model.predict(X), predict(X), atol=1e-13)
    assert_allclose(model.predict(X * 1.5), predict(X * 1.5), rtol=1e-8)
    assert_allclose(coefficients(model), expected, rtol=1e-9, atol=1e-14 + 1e-11 * np.abs(expected).max())


@pytest.mark.parametrize("alpha", [0.0, 1e-20, 1.0])
@pytest.mark.parametrize("unit", [1.0, 2.0**-70, 2.0**70])
def test_collinear_columns_share_the_shortest_answer(alpha, unit):
    rng = np.random.default_rng(3)
    a, b, c = rng.integers(-50, 50, (3, 24))
    X = np.column_stack([a, b, a + 2 * b, c * unit, np.eye(3)[np.arange(24) % 3], np.full(24, 7)])
    y = rng.normal(size=24)
    expected, _ = exact_fit(X, y, alpha=alpha)
    assert_allclose(coefficients(tw.LinearRegression(alpha).fit(X, y)), expected, rtol=1e-12, atol=1e-100)


def test_penalized_powers_of_years_with_fewer_rows_than_terms():
    rng = np.random.default_rng(8)
    X, y = 2000 + 10 * rng.normal(size=(12, 4)), rng.normal(size=9)
    model = tw.PolynomialRegression(8, 1.0).fit(X[:9], y)
    assert_allclose(model.predict(X), exact_fit(X[:9], y, 8, 1.0)[1](X), rtol=1e-10)


def test_a_penalty_allows_a_degree_past_the_rows():
    X, y = np.linspace(0.1, 1, 5)[:, None], np.array([0.3, 1.0, 0.1, -0.8, 0.2])
    assert_allclose(
        coefficients(tw.PolynomialRegression(9, 1e-3).fit(X, y)), exact_fit(X, y, 9, 1e-3)[0], rtol=1e-11
    )
    assert_allclose(
        coefficients(tw.PolynomialRegression(9).fit(X, y)), [*exact_fit(X, y, 4)[0], *[0] * 5], rtol=1e-13
    )


@pytest.mark.parametrize("alpha", [0.0, 1.0, "auto"])
def test_no_higher_powers_than_distinct_values_support(alpha):
    rng = np.random.default_rng(4)
    levels = rng.choice([0.1, 0.3, 0.1 + 0.2, 0.9], 60)
    X = np.column_stack([rng.normal(size=60), rng.integers(0, 2, 60), levels, np.full(60, 2.5)])
    model = tw.PolynomialRegression(4, alpha).fit(X, X[:, 0] ** 3 + X[:, 1] + rng.normal(size=60))
    of_c = ["c", "c^2", "c^3", "c^4"] if alpha == 1 else ["c", "c^2"]  # an explicit penalty settles them all
    assert_array_equal(np.count_nonzero(model.coef_.reshape(4, 4), axis=1), [4, 1, len(of_c), 0])
    assert model.summary(list("abcd")).names == ["intercept", "a", "a^2", "a^3", "a^4", "b", *of_c, "d"]


@pytest.mark.parametrize("alpha", [0.0, "auto"])
def test_rounding_errors_are_not_a_predictor(alpha):
    rng = np.random.default_rng(5)
    x = rng.normal(size=40)
    X, y = np.column_stack([x, rng.choice([0.3, 0.1 + 0.2], 40)]), x + rng.normal(size=40)
    alone = tw.LinearRegression(alpha).fit(X[:, :1], y)
    assert_allclose(tw.LinearRegression(alpha).fit(X, y).coef_, [alone.coef_[0], 0.0], rtol=1e-12)


@pytest.mark.parametrize("origin", [2000, 1e8, 1.7e9, 1e15])
def test_exact_data_far_from_the_origin(origin):
    steps = np.arange(50.0)
    X, y = np.column_stack([origin + steps, steps % 2]), 3 + 0.25 * steps + 2 * (steps % 2)
    model = tw.LinearRegression().fit(X, y)
    assert_array_equal(model.coef_, [0.25, 2.0])
    assert_array_equal(model.predict(X), y)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_units_whose_squares_overflow(unit):
    rng = np.random.default_rng(6)
    X, y = rng.normal(size=(30, 2)), rng.normal(size=30)
    usual, scaled = (tw.LinearRegression().fit(X * factor, y).summary() for factor in (1, unit))
    assert_allclose(scaled.estimates[1:] * unit, usual.estimates[1:], rtol=1e-13)
    assert_allclose(scaled.p, usual.p, rtol=1e-12)
    y = y + 9 * X[:, 0] ** 2
    usual, scaled = (tw.PolynomialRegression().fit(X, y * factor).summary() for factor in (1, unit))
    assert_allclose(scaled.lower / unit, usual.lower, rtol=1e-12)


def test_an_exact_fit_shows_no_rounding_errors():
    x = np.arange(1.0, 12.0)
    summary = tw.PolynomialRegression(4).fit(x[:, None], 3 * x**2).summary()
    assert_array_equal(summary.estimates, [0, 0, 3, 0, 0])
    assert (summary.rss, summary.r_squared) == (0, 1)


@pytest.mark.parametrize("collinear", [False, True])
def test_many_blocks_of_rows(collinear):
    """Each row comes twice, with opposite errors, so the answer is known exactly."""
    rng = np.random.default_rng(7)
    X, truth = rng.integers(-1000, 1000, (6001, 20)) + 10**6, rng.integers(1, 100, 20)
    if collinear:
        X[:, 1], truth[1] = X[:, 0], truth[0]
    errors = rng.integers(-(10**6), 10**6, 6001)
    model = tw.LinearRegression().fit(np.r_[X, X], np.r_[X @ truth + errors, X @ truth - errors] + 5)
    assert_allclose(coefficients(model), [5, *truth], rtol=1e-14)
    assert model.summary().rss == pytest.approx(2.0 * errors @ errors, rel=1e-13)


def test_ridge_on_replicated_doses_is_the_textbook_one():
    x, y = np.repeat([0.5, 1.0, 1.5, 2.5], 3)[:, None], np.random.default_rng(5).normal(size=12)
    powers = x ** np.arange(1, 7)
    centred = powers - powers.mean(axis=0)
    expected = np.linalg.solve(centred.T @ centred + np.eye(6), centred.T @ y)
    np.testing.assert_allclose(tw.PolynomialRegression(6, alpha=1.0).fit(x, y).coef_, expected, rtol=1e-9)
    path = tw.PolynomialRegression(alpha=1.0).fit(x, y).path_
    np.testing.assert_allclose(path["coef"][6, :6], expected, rtol=1e-9)
