"""Certified and published answers, and the long-run behaviour of intervals and verdicts."""

import json

import numpy as np
import polars as pl
import pytest
from screens import CLEAN, FLAT, WILD, dose_response, simulate

import thalweg as tw

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:.*test_reference")


@pytest.fixture(scope="module")
def nist(shared_data):
    problems = json.loads((shared_data / "nist" / "nonlinear.json").read_text())
    for problem in problems.values():
        problem["x"] = dict(zip(problem["variables"], map(np.array, problem["x"]), strict=True))
        problem["y"] = np.log(problem["y"]) if problem["log_y"] else np.array(problem["y"])
    return problems


def as_function(problem):
    names = {name: getattr(np, name) for name in ("exp", "sin", "cos", "arctan", "pi")}
    inner = f"lambda {', '.join(problem['x'])}: {problem['formula']}"
    return np.errstate(all="ignore")(
        eval(f"lambda X, {', '.join(problem['parameters'])}: ({inner})(**X)", names)
    )


def digits(values, certified):
    return min(11.0, -np.log10(np.abs(np.array(list(values)) / certified - 1).max() + 1e-20))


def by_formula(problem, start):
    fit = tw.fit_curve(problem["formula"], problem["x"], problem["y"], start)
    return fit.params.values(), fit.stderr.values(), fit.success


def by_function(problem, start):
    fit = tw.fit_curve(as_function(problem), problem["x"], problem["y"], start)
    return fit.params.values(), fit.stderr.values(), fit.success


def by_residuals(problem, start):
    function = as_function(problem)
    result = tw.least_squares(lambda b: function(problem["x"], *b) - problem["y"], start)
    return result.x, result.stderr, result.success


@pytest.mark.parametrize("solve", [by_formula, by_function, by_residuals])
def test_nist_from_both_starts(nist, solve):
    correct = []
    for name, problem in nist.items():
        for start in ("start1", "start2"):
            values, errors, success = solve(problem, problem[start])
            correct.append(digits(values, problem["certified"]))
            assert success and correct[-1] >= 6, (name, start)
            assert name == "Lanczos1" or digits(errors, problem["certified_sd"]) >= 4, (name, start)
    assert len(correct) == 54
    assert np.mean(correct) >= 9.5


@pytest.mark.parametrize("unit", [1.0, 1e-7, 3e4])
def test_nist_with_no_start(nist, unit):
    reached = 0
    for name, problem in nist.items():
        # The form of these two fixes the units of y.
        factor = 1.0 if name in ("Nelson", "Roszman1") else unit
        fit = tw.fit_curve(problem["formula"], problem["x"], factor * problem["y"])
        reached += fit.rss / factor**2 < problem["rss"] * (1 + 1e-6) + 1e-22
    assert reached >= 24


def test_published_fits(shared_data):
    def check(fit, values, errors):
        assert fit.verdict == "ok"
        np.testing.assert_allclose(list(fit.params.values()), values, rtol=1e-6)
        np.testing.assert_allclose(list(fit.stderr.values()), errors, rtol=2e-4)

    table = pl.read_csv(shared_data / "curves" / "puromycin.csv").filter(state="treated")
    for model, x in (("Vm*conc/(K + conc)", table), ("michaelis-menten", table["conc"])):
        check(tw.fit_curve(model, x, table["rate"]), [212.68374, 0.06412128], [6.947, 0.008281])
    table = pl.read_csv(shared_data / "curves" / "dnase.csv").filter(Run=1)
    fit = tw.fit_curve("Asym/(1 + exp((xmid - log(conc))/scal))", table, table["density"])
    check(fit, [2.3451793, 1.4830893, 1.0414547], [0.07815, 0.08135, 0.03227])
    table = pl.read_csv(shared_data / "curves" / "ryegrass.csv")
    fit = tw.fit_curve("dose-response", table["conc"], table["rootl"])
    check(fit, [0.4814099, 7.7929623, 3.0579552, -2.9822286], [0.20951, 0.18973, 0.18583, 0.45843])
    fit = tw.fit_curve("c + (d - c)/(1 + (conc/e)**b)", table, table["rootl"])
    check(fit, [0.4814099, 7.7929623, 3.0579552, 2.9822286], [0.20951, 0.18973, 0.18583, 0.45843])


@pytest.mark.parametrize("doses", [None, np.repeat(np.r_[0, np.geomspace(1e-9, 1e-5, 7)], 3)])
def test_a_screen_gets_the_right_verdicts(doses):
    doses, responses, kinds, truth = simulate(10_000, seed=3, doses=doses)
    table = tw.fit_curves("dose-response", doses, responses).table
    is_ok = table["verdict"] == "ok"
    is_off = (np.abs(np.log(table["ec50"] / truth[:, 2])) > np.log(3)) | (kinds == FLAT)
    assert is_ok[kinds == CLEAN].mean() >= 0.98
    assert is_ok[kinds == FLAT].mean() <= 0.02
    assert is_off[is_ok].mean() <= 0.005
    assert (table["outliers"] > 0)[kinds == WILD].mean() > 0.9
    assert (table["outliers"] > 0)[kinds == CLEAN].mean() < 0.02


@pytest.mark.parametrize("loss", ["squared", "huber"])
def test_intervals_and_bands_cover(loss):
    generator, truth = np.random.default_rng(4), np.array([5.0, 100.0, 3e-7, 1.2])
    doses, new = np.repeat(np.geomspace(1e-9, 1e-4, 12), 2), np.array([2e-7])
    responses = dose_response(doses, *truth) + generator.normal(0, 5, (3000, 24))
    covered = []
    for fit in tw.fit_curves("dose-response", doses, responses, loss=loss):
        limits = [
            *fit.intervals().values(),
            *(np.ravel(fit.predict(new, kind)[1:]) for kind in ("confidence", "prediction")),
        ]
        mean = dose_response(new, *truth)[0]
        values = [*truth, mean, mean + generator.normal(0, 5)]
        covered.append([low <= value <= high for (low, high), value in zip(limits, values, strict=True)])
    np.testing.assert_allclose(np.mean(covered, axis=0), 0.95, atol=0.02)
