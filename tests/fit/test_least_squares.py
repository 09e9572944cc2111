import numba
import numpy as np
import pytest
import scipy.optimize

import thalweg as tw

from awkward import Recorder

X = np.linspace(0, 10, 30)
Y = 5 * np.exp(-0.7 * X) + np.random.default_rng(0).normal(0, 0.1, 30)
VALUES, COVARIANCE = scipy.optimize.curve_fit(
    lambda x, a, k: a * np.exp(-k * x), X, Y, [5, 1], xtol=1e-14, ftol=1e-14
)


def residuals(p, x, y):
    return p[0] * np.exp(-p[1] * x) - y


def jacobian(p, x, y):
    return np.column_stack((np.exp(-p[1] * x), -p[0] * x * np.exp(-p[1] * x)))


@pytest.mark.parametrize("prepare", [lambda function: function, numba.njit], ids=["python", "njit"])
@pytest.mark.parametrize("jac", [None, jacobian])
def test_estimates_and_errors_match_scipy(prepare, jac):
    result = tw.least_squares(prepare(residuals), [1, 3], args=(X, Y), jac=jac and prepare(jac))
    assert result.success
    assert result.fun == pytest.approx(np.sum(residuals(result.x, X, Y) ** 2), rel=1e-14)
    np.testing.assert_allclose(result.x, VALUES, rtol=1e-7)
    np.testing.assert_allclose(result.covariance, COVARIANCE, rtol=1e-5)
    np.testing.assert_allclose(result.stderr, np.sqrt(COVARIANCE.diagonal()), rtol=1e-5)


def test_names_and_only_bounds():
    result = tw.least_squares(
        lambda p: p["a"] * np.exp(-p["k"] * X) - Y, bounds={"a": (0, 50), "k": (0, 50)}, seed=0
    )
    assert result.x == pytest.approx(dict(zip("ak", VALUES, strict=True)))
    assert result.stderr["k"] == pytest.approx(COVARIANCE[1, 1] ** 0.5, rel=1e-5)


@pytest.mark.parametrize("budget", [0, 1, 2, 7, 40, 400])
def test_budget_and_bounds_hold(budget):
    recorder = Recorder(lambda p: residuals(p, X, Y))
    result = tw.least_squares(recorder, [1, 0.5], bounds=[(1, 9), (0, 0.5)], max_evals=budget)
    assert result.nfev == len(recorder.points) <= budget
    assert all(1 <= a <= 9 and 0 <= k <= 0.5 for a, k in recorder.points)
    assert result.success == (budget == 400) == np.isfinite(result.stderr).all()


def test_a_maximum_with_a_regular_jacobian_is_left():
    result = tw.least_squares(lambda p: [p[0] ** 2 - 1, 0.1 * p[0]], [0.0])
    assert result.success
    assert result.x[0] ** 2 == pytest.approx(0.995)


def test_redundant_parameters_have_infinite_errors():
    result = tw.least_squares(lambda p: (p[0] + p[1]) * X + p[2] - Y, [1, 2, 0])
    assert np.isinf(result.stderr).tolist() == [True, True, False]


def test_malformed_functions_are_named():
    with pytest.raises(ValueError, match="column 1"):
        tw.least_squares(residuals, [1, 3], args=(X, Y), jac=lambda *given: jacobian(*given) * [1, -1])
    with pytest.raises(ValueError, match="shape"):
        tw.least_squares(residuals, [1, 3], args=(X, Y), jac=lambda *given: jacobian(*given).T)
    with pytest.raises(ValueError, match="always as many"):
        tw.least_squares(lambda p: X[: 3 + (p[0] != 1)] - p[0], [1])


@pytest.mark.filterwarnings("ignore:overflow")
def test_errors_do_not_depend_on_a_parameters_offset():
    ticks = 60 * np.arange(40.0)
    y = 50 / (1 + np.exp(-0.005 * (ticks - 1200))) + np.random.default_rng(1).normal(0, 1, 40)

    def errors(first):
        return tw.least_squares(
            lambda p: p[0] / (1 + np.exp(-p[1] * (ticks + first - p[2]))) - y, [40, 0.004, first + 1000]
        ).stderr

    np.testing.assert_allclose(errors(1.7e9), errors(0), rtol=1e-3)
