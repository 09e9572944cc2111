"""Certified and textbook answers."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import thalweg as tw

NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley", *(f"Wampler{i}" for i in range(1, 6))]


@pytest.mark.parametrize("name", NIST)
def test_nist(name, shared_data):
    problem = json.loads((shared_data / "nist" / "linear.json").read_text())[name]
    form = problem["model"]
    if form["kind"] == "polynomial" and form["degree"] > 1:
        model = tw.PolynomialRegression(form["degree"])
    else:
        model = tw.LinearRegression(fit_intercept=form["intercept"])
    summary = model.fit(np.array(problem["x"], float).T, problem["y"]).summary()

    assert_allclose(summary.estimates, problem["certified"], rtol=1e-13)
    # Wampler2's data are exact only as decimals.
    zero = 1e-14 if problem["rss"] == 0 else 0
    assert_allclose(summary.stderr, problem["certified_sd"], rtol=1e-12, atol=zero)
    assert_allclose(summary.residual_sd, problem["residual_sd"], rtol=1e-12, atol=zero)
    assert_allclose(summary.r_squared, problem["r_squared"], rtol=1e-11)
    assert summary.dof == problem["dof"]


@pytest.fixture
def prostate(shared_data):
    table = pd.read_csv(shared_data / "prostate.tsv", sep="\t")
    X, train = table.iloc[:, 1:9], table["train"] == "T"
    X = (X - X.mean()) / X.std()
    return X[train], table["lpsa"][train], X[~train], table["lpsa"][~train]


def test_prostate_least_squares(prostate):
    X, y, X_test, y_test = prostate
    model = tw.LinearRegression().fit(X, y)
    summary = model.summary()
    assert summary.names == ["intercept", *X.columns]
    estimates = [2.4649, 0.6795, 0.2631, -0.1415, 0.2101, 0.3052, -0.2885, -0.0213, 0.2670]
    errors = [0.0893, 0.1266, 0.0956, 0.1013, 0.1022, 0.1236, 0.1545, 0.1452, 0.1536]
    assert_allclose([summary.estimates, summary.stderr], [estimates, errors], atol=5e-5)
    assert_allclose(summary.t, [27.598, 5.366, 2.751, -1.396, 2.056, 2.469, -1.867, -0.147, 1.738], atol=5e-4)
    assert summary.rss == pytest.approx(29.42638, abs=5e-6)
    assert np.mean((model.predict(X_test) - y_test) ** 2) == pytest.approx(0.52127, abs=5e-6)


def test_prostate_ridge(prostate):
    X, y, X_test, y_test = prostate
    model = tw.LinearRegression(23.9989).fit(X, y)
    expected = [2.4642, 0.4210, 0.2388, -0.0480, 0.1623, 0.2271, -0.0001, 0.0411, 0.1324]
    assert_allclose(model.summary().estimates, expected, atol=5e-5)
    assert model.summary().dof == pytest.approx(67 - 1 - 5, abs=1e-4)
    assert np.mean((model.predict(X_test) - y_test) ** 2) == pytest.approx(0.49036, abs=5e-6)

    book = tw.LinearRegression(24.1764, fit_intercept=False).fit(X, y - y.mean())
    assert_allclose(book.coef_, [0.4196, 0.2384, -0.0464, 0.1617, 0.2271, 0.0001, 0.0402, 0.1333], atol=5e-5)
    assert np.mean((book.predict(X_test) + y.mean() - y_test) ** 2) == pytest.approx(0.49242, abs=5e-6)


ORDER_9 = """0.349486 232.366705 -5321.791915 48568.003055 -231637.922191 640038.662912 -1061794.802148
1042394.728932 -557680.132388 125200.799053"""
LIGHT_PENALTY = "0.3490 5.7684 -14.9653 29.8572 -95.6202 35.1719 168.7130 -18.0353 -273.1754 162.1930"


@pytest.mark.parametrize(
    ("degree", "alpha", "penalize_intercept", "printed"),
    [
        (0, 0, False, "0.186300"),
        (1, 0, False, "0.820212 -1.267826"),
        (3, 0, False, "0.313703 7.985371 -25.426102 17.374077"),
        (9, 0, False, ORDER_9),
        (9, np.exp(-18), True, LIGHT_PENALTY),
        (9, 1.0374e-7, True, "0.35 4.74 -0.77 -31.97 -3.89 55.28 41.32 -45.95 -91.53 72.68"),
        (9, 1, True, "0.4597 -0.3449 -0.3655 -0.2449 -0.1230 -0.0235 0.0538 0.1135 0.1598 0.1962"),
        (9, 1, False, "0.5670 -0.4474 -0.4011 -0.2565 -0.1243 -0.0198 0.0602 0.1212 0.1683 0.2051"),
        (9, 10, True, "0.127 -0.046 -0.058 -0.046 -0.032 -0.020 -0.010 -0.003 0.003 0.008"),
    ],
    ids=lambda value: str(value)[:8],
)
def test_ten_point_curve(degree, alpha, penalize_intercept, printed, shared_data):
    x, t = np.loadtxt(shared_data / "curvefit10.tsv", skiprows=1).T
    model = tw.PolynomialRegression(degree, alpha, penalize_intercept).fit(x[:, None], t)
    figures = printed.split()
    last_digit = 10.0 ** -len(figures[0].partition(".")[2])
    assert_allclose(np.r_[model.intercept_, model.coef_], np.array(figures, float), 0, 0.6 * last_digit)
