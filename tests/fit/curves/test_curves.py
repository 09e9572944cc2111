import math

import numba
import numpy as np
import pandas as pd
import pytest
import scipy.optimize
from hypothesis import given
from hypothesis import strategies as st
from numba.core import event
from scipy import stats
from screens import dose_response, simulate

import thalweg as tw

X = np.linspace(0, 10, 30)
DOSES = np.repeat(np.r_[0, np.geomspace(1e-9, 1e-5, 9)], 2)


def noise(size, scale=1.0, seed=0):
    return np.random.default_rng(seed).normal(0, scale, size)


def decay(x, amplitude, rate, offset):
    return amplitude * np.exp(-rate * x) + offset


Y = decay(X, 5, 0.7, 1) + noise(30, 0.1)

# For each built-in: its formula, true parameters, and each parameter's powers of the units of x and y.
BUILTINS = {
    "dose-response": (dose_response, [1, 9, 3, -2.5], [(0, 1), (0, 1), (1, 0), (0, 0)]),
    "michaelis-menten": (lambda x, v, k: v * x / (k + x), [7, 2], [(0, 1), (1, 0)]),
    "logistic": (lambda x, a, k, m: a / (1 + np.exp(-k * (x - m))), [-7, 1.5, 6], [(0, 1), (-1, 0), (1, 0)]),
    "exponential": (decay, [0.3, -0.4, -2], [(0, 1), (-1, 0), (0, 1)]),
    "biexponential": (
        lambda x, a, k, b, q, c: decay(x, a, k, 0) + decay(x, b, q, c),
        [-4, 2, 5, 0.2, 1],
        [(0, 1), (-1, 0), (0, 1), (-1, 0), (0, 1)],
    ),
    "gaussian": (
        lambda x, a, m, w, c: a * np.exp(-0.5 * ((x - m) / w) ** 2) + c,
        [-3, 7, 0.6, 2],
        [(0, 1), (1, 0), (1, 0), (0, 1)],
    ),
    "power": (lambda x, a, p: a * x**p, [2, 1.5], [(-1.5, 1), (0, 0)]),
}


@pytest.mark.parametrize("name", BUILTINS)
@given(x_power=st.integers(-15, 15), y_power=st.integers(-15, 15))
def test_builtins_start_themselves_in_any_units(name, x_power, y_power):
    function, truth, powers = BUILTINS[name]
    fit = tw.fit_curve(name, X * 10.0**x_power, function(X, *truth) * 10.0**y_power)
    assert fit.verdict == "ok"
    np.testing.assert_allclose(fit.values, truth * 10.0 ** (np.array(powers) @ [x_power, y_power]), rtol=1e-8)


@pytest.mark.parametrize(
    "model",
    [
        "exponential",
        "amplitude * exp(-rate * x) + offset",
        decay,
        numba.njit(decay),
        numba.njit(lambda x, amplitude, rate, offset: amplitude * math.exp(-rate * x) + offset),
    ],
    ids=["built-in", "formula", "python", "njit", "scalar njit"],
)
@pytest.mark.parametrize("p0", [None, [1, 1, 0], {"rate": 2}])
@pytest.mark.parametrize("absolute", [False, True])
def test_every_kind_of_model_matches_scipy(model, p0, absolute):
    sigma = 0.05 + 0.01 * X
    values, covariance = scipy.optimize.curve_fit(
        decay, X, Y, [5, 1, 1], sigma, absolute, xtol=1e-14, ftol=1e-14
    )
    fit = tw.fit_curve(model, X, Y, p0, sigma=sigma, absolute_sigma=absolute)
    assert list(fit.params) == ["amplitude", "rate", "offset"]
    np.testing.assert_allclose(fit.values, values, rtol=1e-7)
    np.testing.assert_allclose(fit.covariance, covariance, rtol=1e-5)
    np.testing.assert_allclose(fit.predict([[1.0, 2.0]]), decay(np.array([[1.0, 2.0]]), *values), rtol=1e-7)
    deviations = sigma * (1 if absolute else math.sqrt(fit.rss / 30))
    assert fit.aic == pytest.approx(
        2 * (4 - absolute) - 2 * stats.norm.logpdf(Y, fit.predict(X), deviations).sum()
    )


@pytest.mark.parametrize("unit", [1.0, 1e15, 1e-15])
@pytest.mark.parametrize("model", ["a + b*x", lambda x, a, b: a + b * x])
def test_errors_of_a_line_are_those_of_regression_even_at_zero(model, unit):
    x, y = np.arange(-3.0, 4.0), np.array([-6.1, -3.8, -2.1, 0, 2.1, 3.8, 6.1])
    fit, line = tw.fit_curve(model, x * unit, y), stats.linregress(x, y)
    assert fit.params == pytest.approx({"a": 0, "b": line.slope / unit}, rel=1e-9, abs=1e-8)
    np.testing.assert_allclose(fit.errors, [line.intercept_stderr, line.stderr / unit], rtol=1e-6)


def test_a_tiny_value_above_a_bound_of_zero():
    x = np.geomspace(1e-13, 1e-10, 12)
    for p0 in (None, [1, 1]):
        fit = tw.fit_curve("a*x/(k + x)", x, 3 * x / (5e-12 + x), p0, bounds={"k": (0, None)})
        assert (fit.verdict, fit.params["k"]) == ("ok", pytest.approx(5e-12, rel=1e-9, abs=0))


@pytest.mark.parametrize(
    ("verdict", "model", "x", "y", "options"),
    [
        ("flat", "dose-response", DOSES, 50 + noise(20), {}),
        ("flat", "dose-response", DOSES, np.full(20, 0.1), {}),
        ("flat", "a*exp(-k*x)", X, 50 + noise(30), {}),
        ("out-of-range", "dose-response", DOSES, dose_response(DOSES, 0, 100, 5e-5, 1) + noise(20, 0.1), {}),
        ("out-of-range", "michaelis-menten", X, X + noise(30, 0.01), {}),
        ("unidentifiable", "(a + b)*x", X, 2 * X + noise(30), {}),
        ("unidentifiable", lambda x, a, b, k: a * b * np.exp(-k * x), X, Y, {"p0": [1, 2, 1]}),
        ("unidentifiable", "a*x + 0*b", X, 2 * X + noise(30), {}),
        ("at-bound", "exponential", X, Y, {"bounds": {"rate": (0, 0.5)}}),
        ("at-bound", "michaelis-menten", X, X / (2 + X), {"bounds": {"km": (3, 9)}}),
        ("failed", "a * log(-1 - x^2 - b^2)", X, Y, {}),
    ],
)
def test_verdicts(verdict, model, x, y, options):
    fit = tw.fit_curve(model, x, y, **options)
    assert (fit.verdict, fit.success) == (verdict, False)
    assert fit.message in repr(fit)
    assert verdict != "unidentifiable" or math.isinf(fit.stderr["b"])


def test_fixed_parameters_are_not_counted():
    y = dose_response(DOSES, 0, 100, 1e-7, -1.5) + noise(20, 3)
    fit = tw.fit_curve("dose-response", DOSES, y, fixed={"bottom": 0, "top": 100})
    values, covariance = scipy.optimize.curve_fit(
        lambda x, e, h: dose_response(x, 0, 100, e * 1e-7, h), DOSES, y, [1, -1]
    )
    assert (fit.verdict, fit.dof) == ("ok", 18)
    np.testing.assert_allclose(fit.values, [0, 100, values[0] * 1e-7, values[1]], rtol=1e-5)
    np.testing.assert_allclose(fit.errors, [0, 0, *np.sqrt(covariance.diagonal()) * [1e-7, 1]], rtol=1e-4)


@pytest.mark.parametrize("loss", ["huber", "soft_l1", "cauchy"])
def test_robust_losses_match_scipy_and_resist_a_wild_point(loss):
    y = Y + 6 * (np.arange(30) == 4)
    reference = scipy.optimize.least_squares(
        lambda p: decay(X, *p) - y, [5, 1, 1], loss=loss, f_scale=0.2, ftol=1e-15, xtol=1e-15, gtol=1e-15
    )
    np.testing.assert_allclose(
        tw.fit_curve("exponential", X, y, loss=loss, loss_scale=0.2).values, reference.x, rtol=1e-6
    )
    result = tw.least_squares(lambda p: decay(X, *p) - y, [5, 1, 1], loss=loss, loss_scale=0.2)
    np.testing.assert_allclose([*result.x, result.fun], [*reference.x, 2 * reference.cost], rtol=1e-6)
    plain, robust = tw.fit_curve("exponential", X, y), tw.fit_curve("exponential", X, 1e-9 * y, loss=loss)
    assert plain.outliers.tolist() == robust.outliers.tolist() == [4]
    assert abs(robust.params["rate"] - 0.7) < 0.05 < abs(plain.params["rate"] - 0.7)


def test_profile_intervals_match_a_direct_search():
    x, y = np.array([1.0, 2, 4, 8, 16]), np.array([2.5, 5.6, 6.2, 8.4, 8.8])
    fit = tw.fit_curve("michaelis-menten", x, y)
    for km in fit.intervals(method="profile")["km"]:
        shape = x / (km + x)
        rss = y @ y - (shape @ y) ** 2 / (shape @ shape)
        assert rss == pytest.approx(fit.rss * (1 + stats.f.ppf(0.95, 1, 3) / 3), rel=1e-6)
    open_ended = tw.fit_curve("michaelis-menten", x, np.add(x, [0.3, -0.3, 0.4, 0.2, -0.2]))
    assert open_ended.intervals(method="profile")["km"][1] == np.inf


def test_a_frequency_is_found_and_the_starts_are_counted():
    x = np.sort(np.random.default_rng(1).uniform(0, 3e-6, 200))
    fit = tw.fit_curve("a*sin(w*x) + b*cos(w*x) + c", x, 4 * np.sin(3.1e7 * x + 1) + noise(200))
    assert fit.params["w"] ** 2 == pytest.approx(3.1e7**2, rel=0.01)
    assert 1 <= fit.agreeing <= fit.starts


def test_named_columns_and_missing_values():
    frame = pd.DataFrame({"t": X, "pH": np.cos(X), "note": "text"})
    y = decay(X, 5, 0.7, 0) + 2 * frame["pH"] + noise(30, 0.01)
    y[20] += 1
    frame.loc[3, "t"] = y[5] = np.nan
    fit = tw.fit_curve("a*exp(-k*t) + b*pH", frame, y)
    assert (fit.points, fit.outliers.tolist()) == (28, [20])
    same = tw.fit_curve(lambda x, a, k, b: a * np.exp(-k * x["t"]) + b * x["pH"], frame[["t", "pH"]], y)
    np.testing.assert_allclose(same.values, fit.values, rtol=1e-7)
    np.testing.assert_allclose(same.predict(frame), fit.predict(frame), rtol=1e-7)


def test_a_long_curve_is_fitted_on_all_its_points():
    x = np.linspace(0, 10, 50_000)
    y = decay(x, 5, 0.7, 1) + noise(x.size)
    values = scipy.optimize.curve_fit(decay, x, y, [5, 1, 1], xtol=1e-13, ftol=1e-13)[0]
    for model in ("exponential", "a*exp(-k*x) + c"):
        np.testing.assert_allclose(tw.fit_curve(model, x, y).values, values, rtol=1e-6)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("dose-responce", X, Y), {}, "did you mean 'dose-response'"),
        (("a * conk", {"conc": X}, Y), {}, "uses no column.*a, conk"),
        (("2 * x", X, Y), {}, "no parameter"),
        (("dose-response", X[:4], Y[:4]), {}, "4 usable points cannot determine"),
        (("dose-response", X - 9, Y), {}, "not their logarithms"),
        (("power", X, Y[1:]), {}, "x has 30 values"),
        (("power", X, [Y, Y]), {}, "fit_curves"),
        (("power", X, ["1"] * 30), {}, "y must hold real numbers"),
        (("power", X, Y, [1]), {}, "p0 has 1 values"),
        (("power", X, Y, {"exponant": 1}), {}, "did you mean 'exponent'"),
        (("power", X, Y), {"fixed": {"exponent": 3}, "bounds": {"exponent": (0, 1)}}, "fixed for exponent"),
        (("power", X, Y), {"bounds": ([0, 0], [1, 1])}, "zip"),
        (("power", X, Y), {"sigma": X}, "sigma must be positive"),
        (("power", X, Y), {"loss": "hubber"}, "did you mean 'huber'"),
        ((lambda x, a: x[:2], X, Y), {}, "must return 30"),
        ((lambda x, *p: x, X, Y), {}, "p0 is needed"),
        ((3, X, Y), {}, "model must be"),
    ],
)
def test_bad_input_is_refused(arguments, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        tw.fit_curve(*arguments, **options)


def test_a_models_exception_comes_out():
    def broken(x, a):
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        tw.fit_curve(broken, X, Y)


def test_a_formula_is_compiled_once():
    tw.fit_curve("u * tanh(x / v)", X, Y)
    with event.install_recorder("numba:compile") as compilations:
        tw.fit_curves("p*tanh(time/q)", {"time": X[:9]}, [Y[:9]] * 2)
    assert not compilations.buffer


@pytest.mark.parametrize("model", ["dose-response", "b + (t - b)/(1 + (e/x)^h)"])
def test_a_bad_curve_changes_no_other(model):
    doses, responses, _, _ = simulate(40, seed=5)
    before = tw.fit_curves(model, doses, responses).table
    responses[0], responses[1, 3:], responses[2], responses[3, 5] = np.nan, np.nan, 1e300, np.inf
    responses[4, ::3] = np.nan
    fits = tw.fit_curves(model, doses, responses)
    for name, column in fits.table.items():
        np.testing.assert_array_equal(column[5:], before[name][5:])
    assert fits.table["verdict"][:2].tolist() == ["failed", "failed"]
    assert fits.table["verdict"][2] != "ok"
    assert fits.table["points"][:5].tolist() == [0, 3, 24, 23, 16]
    assert fits[4].rss == pytest.approx(tw.fit_curve(model, doses, responses[4]).rss, rel=1e-8)


def test_threads_change_nothing():
    doses, responses, _, _ = simulate(5000, seed=6)
    one, two = (tw.fit_curves("dose-response", doses, responses, workers=workers) for workers in (1, 2))
    np.testing.assert_array_equal(one.values, two.values)


def test_shared_parameters_match_one_big_fit():
    truth = np.array([[5, 0.7, 1], [2, 0.7, -1], [-3, 0.7, 0]])
    responses = decay(X, *truth.T[:, :, None]) + noise((3, 30), 0.1)
    responses[1, 7] = np.nan
    is_present = ~np.isnan(responses)

    def together(_, rate, *own):
        return decay(X, np.array(own[:3])[:, None], rate, np.array(own[3:])[:, None])[is_present]

    values, covariance = scipy.optimize.curve_fit(
        together, None, responses[is_present], [1, 5, 2, -3, 1, -1, 0], xtol=1e-13, ftol=1e-13
    )
    table = tw.fit_curves("exponential", X, responses, shared=["rate"]).table
    assert table["verdict"].tolist() == ["ok"] * 3
    for suffix, expected in (("", values), ("_stderr", np.sqrt(covariance.diagonal()))):
        found = [table["rate" + suffix][2], *table["amplitude" + suffix], *table["offset" + suffix]]
        np.testing.assert_allclose(found, expected, rtol=1e-5)


def test_fits_are_saved_whole(tmp_path):
    fit = tw.fit_curve("a*exp(-k*t) + c", {"t": X}, Y)
    tw.save(fit, tmp_path / "fit")
    loaded = tw.load(tmp_path / "fit")
    assert repr(loaded) == repr(fit)
    np.testing.assert_array_equal(loaded.predict(X, "prediction"), fit.predict(X, "prediction"))
    with pytest.raises(TypeError, match="formula"):
        tw.save(tw.fit_curve(decay, X, Y, [1, 1, 1]), tmp_path / "fit")
    assert tw.load(tmp_path / "fit").params == fit.params


@pytest.mark.parametrize(("first", "step"), [(2000, 1), (1.7e9, 60)])
@pytest.mark.parametrize("rate", [-0.3, 0.3])
def test_exponentials_on_dates(first, step, rate, tmp_path):
    ticks = np.arange(21.0)
    x, y = first + step * ticks, 100 * np.exp(-rate * ticks) + noise(21)
    near_zero = tw.fit_curve("exponential", ticks * step, y)
    tw.save(tw.fit_curve("exponential", x, y), tmp_path / "fit")
    fit = tw.load(tmp_path / "fit")
    assert (fit.verdict, fit.origin, near_zero.origin) == ("ok", first, 0)
    np.testing.assert_allclose([fit.values, fit.errors], [near_zero.values, near_zero.errors], rtol=1e-8)
    np.testing.assert_allclose(fit.predict(x), near_zero.predict(ticks * step))
    assert not tw.fit_curve("a*exp(-k*x)", x, y).success


def test_a_weak_compound_is_seldom_ok():
    doses = np.repeat(1e-5 / 10 ** (np.arange(8) / 2), 3)
    responses = dose_response(doses, 0, 100, 1.5e-5, 1) + noise((2000, 24), 5)
    assert (tw.fit_curves("dose-response", doses, responses).table["verdict"] == "ok").mean() < 0.06


def test_a_jump_is_ok_only_if_refitting_places_it():
    doses = np.repeat(1e-5 / 3.0 ** np.arange(10), 2)
    fit = tw.fit_curve("dose-response", doses, 100.0 * (doses > 2e-7) + np.tile([2, -2], 10))
    assert fit.success
    assert 1.2e-7 < fit.params["ec50"] < 3.8e-7
    assert math.isfinite(fit.stderr["ec50"])
    assert not tw.fit_curve("dose-response", doses[::2], [101, 107, 92, 88, 95, 13, 48, 34, 13, 9]).success


def test_vague_fits_are_neither_ok_nor_flat():
    unsaturated = tw.fit_curve("V*x/(K+x)", 2.0 ** np.arange(6), [0.0101, 0.0195, 0.041, 0.079, 0.161, 0.321])
    sparse = tw.fit_curve("dose-response", np.geomspace(1e-9, 1e-5, 5), [1, 11, 49, 92, 98])
    assert unsaturated.verdict == sparse.verdict == "unidentifiable"


def test_a_rhythm_is_not_mistaken_for_its_alias():
    hours = np.arange(0, 48, 2.0)
    fit = tw.fit_curve(
        "m + A*cos(2*pi*(x - p)/T)", hours, 5 + 2 * np.cos(2 * np.pi * (hours - 7) / 24) + noise(24, 0.2)
    )
    assert abs(fit.params["T"]) == pytest.approx(24, rel=0.05)


def test_a_weighted_prediction_band_needs_the_new_sigma():
    fit = tw.fit_curve("exponential", X, Y, sigma=1 + X)
    with pytest.raises(ValueError, match="sigma"):
        fit.predict(X, "prediction")
    same, plain = tw.fit_curve("exponential", X, Y, sigma=7), tw.fit_curve("exponential", X, Y)
    np.testing.assert_allclose(same.predict(X, "prediction"), plain.predict(X, "prediction"), rtol=1e-7)


def test_rising_and_falling_curves_share_a_slope():
    truth = np.array([[0, 100, 1e-7, 1.5], [0, 90, 3e-8, 1.5], [0, 100, 2e-7, -1.5], [5, 80, 1e-7, -1.5]])
    responses = dose_response(DOSES, *truth.T[:, :, None]) + noise((4, 20), 2)
    table = tw.fit_curves("dose-response", DOSES, responses, shared=["hill"]).table
    assert table["verdict"].tolist() == ["ok"] * 4
    np.testing.assert_allclose([table["ec50"], table["hill"]], np.abs(truth.T[2:]), rtol=0.15)


def test_a_fit_owes_nothing_to_the_one_before():
    doses, responses, _, _ = simulate(2, seed=8, shares=(1, 0, 0))
    first = tw.fit_curve("dose-response", doses, responses[0])
    described, unchanged = repr(first), doses.copy()
    for x, y in (
        (1e3 * doses[::-1], responses[1]),
        (doses[:-1], responses[1, :-1]),
        (7 * doses, responses[1]),
    ):
        assert tw.fit_curve("dose-response", x, y).success
        assert repr(tw.fit_curve("dose-response", doses, responses[0])) == described == repr(first)
    np.testing.assert_array_equal(doses, unchanged)
