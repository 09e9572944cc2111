"""`success` is never claimed for a wrong answer, and is claimed for the right ones that can be verified."""

import json
import runpy
from pathlib import Path

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import thalweg as tw

from awkward import CASES, Recorder, hashed_noise, rosenbrock, rosenbrock_gradient, rotation

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:awkward")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_auto_on_awkward_problems(case):
    result = tw.minimize(case.fun, case.x0, bounds=case.bounds)
    assert not result.success or case.is_solved(result.x), result
    assert result.success or case.answer is None or not case.must_succeed, result


@pytest.mark.parametrize("method", ["l-bfgs", "cg", "newton", "nelder-mead", "annealing"])
def test_no_method_claims_a_wrong_answer(method):
    wrong = []
    for case in (case for case in CASES if len(case.x0) <= 6):
        result = tw.minimize(case.fun, case.x0, bounds=case.bounds, method=method, max_evals=8000, seed=0)
        wrong += [case.name] if result.success and not case.is_solved(result.x) else []
    assert not wrong


@given(seed=st.integers(0, 10**6), size=st.integers(1, 8), decades=st.integers(0, 10), exact=st.booleans())
def test_any_convex_bowl_in_any_units(seed, size, decades, exact):
    generator = np.random.default_rng(seed)
    units = 10.0 ** generator.uniform(-12, 12, size)
    axes = rotation(size, seed) * np.sqrt(10.0 ** generator.uniform(0, decades, (size, 1)))
    factor = 10.0 ** generator.uniform(-20, 20)

    def objective(x):
        return factor * np.sum((axes @ (x / units - 1)) ** 2)

    def gradient(x):
        return 2 * factor * axes.T @ (axes @ (x / units - 1)) / units

    result = tw.minimize(objective, units * generator.normal(0, 3, size), jac=gradient if exact else None)
    assert result.success, result
    np.testing.assert_allclose(result.x, units, rtol=1e-5)


@pytest.mark.parametrize("size", [35, 300])
def test_many_parameters_with_a_gradient(size):
    """One direction of negative curvature, hidden among many and not along any parameter."""
    hidden = rotation(size, 0)[0]
    result = tw.minimize(
        lambda x: x @ x - 1.2 * (hidden @ x) ** 2 + (hidden @ x) ** 4,
        np.zeros(size),
        jac=lambda x: 2 * x + (4 * (hidden @ x) ** 3 - 2.4 * (hidden @ x)) * hidden,
    )
    assert result.success
    assert result.fun == pytest.approx(-0.01)


@pytest.mark.parametrize("size", [30, 31, 150])
def test_a_maximum_on_a_bound_is_left(size):
    result = tw.minimize(
        lambda x: np.cos(x).sum(), np.zeros(size), jac=lambda x: -np.sin(x), bounds=[(0, 4)] * size
    )
    assert result.success
    assert result.fun == pytest.approx(-size)


def test_random_noise_in_ten_dimensions_is_no_false_success():
    for seed in range(6, 10):
        noise = np.random.default_rng(seed)
        result = tw.minimize(lambda x: rosenbrock(x) + 1e-3 * noise.normal(), np.zeros(10), max_evals=30_000)  # noqa: B023
        assert not result.success or rosenbrock(result.x) < 0.02


def test_a_masked_value_ranks_worst():
    result = tw.minimize(lambda x: np.ma.sum((np.ma.log(x) - 1) ** 2) + 1, [-2.0])
    assert result.x[0] == pytest.approx(np.e)


@pytest.mark.parametrize("size", [2, 9, 500])
@pytest.mark.parametrize("fault", ["sign", "term"])
def test_a_wrong_gradient_is_named(size, fault):
    wrong = size // 2

    def gradient(x):
        slopes = 2 * (x - 1) + np.cos(x)
        slopes[wrong] = -slopes[wrong] if fault == "sign" else slopes[wrong] - np.cos(x[wrong])
        return slopes

    with pytest.raises(ValueError, match=rf"jac does not match.*component {wrong} "):
        tw.minimize(lambda x: np.sum((x - 1) ** 2 + np.sin(x)), np.zeros(size), jac=gradient)


@pytest.mark.parametrize(
    "objective",
    [
        lambda x: rosenbrock(x) + 1e-7 * hashed_noise(x),
        lambda x: rosenbrock(x) + 1e-3 * hashed_noise(x),
        lambda x: rosenbrock(x) + 1e-7 * np.sin(1e9 * x).sum(),
        lambda x: rosenbrock(x.astype(np.float32)),
        lambda x: rosenbrock(x) + 1e12,
    ],
)
@pytest.mark.parametrize("start", [[-1.2, 1.0], [1.0, 1.0], [0.0, 0.0], [1e-13, 2.0]])
def test_a_right_gradient_is_not_blamed_for_noise(objective, start):
    for seed in range(5):
        result = tw.minimize(objective, start, jac=rosenbrock_gradient, seed=seed)
        np.testing.assert_allclose(result.x, 1.0, atol=0.1)


def test_a_gradient_that_goes_wrong_later_is_no_success():
    def gradient(x):
        return rosenbrock_gradient(x) + (0.5 if x[0] > 0 else 0.0)

    result = tw.minimize(rosenbrock, [-1.2, 1.0], jac=gradient)
    assert not result.success or result.fun < 1e-12


def test_probes_stay_near_an_ordinary_minimum():
    objective = Recorder(lambda x: (np.log(x[0]) - 1) ** 2 + (np.sqrt(x[1]) - 2) ** 2 + 1)
    assert tw.minimize(objective, [2.0, 3.0]).success
    assert np.min(objective.points) > 1


@pytest.fixture(scope="module")
def nist(shared_data):
    return json.loads((shared_data / "nist" / "nonlinear.json").read_text())


def sum_of_squares(problem):
    """The problem's sum of squares as a function of the parameters, from NIST's own formula."""
    names = {name: getattr(np, name) for name in ("exp", "sin", "cos", "arctan", "pi")}
    arguments = ", ".join(problem["variables"] + problem["parameters"])
    model = eval(f"lambda {arguments}: {problem['formula']}", names)
    return model, np.array(problem["x"]), np.log(problem["y"]) if problem["log_y"] else np.array(problem["y"])


def test_nist_lower_difficulty_on_the_compiled_path(nist):
    lower = {name: problem for name, problem in nist.items() if problem["difficulty"] == "lower"}
    assert len(lower) == 8
    for name, problem in lower.items():
        model, (x,), y = sum_of_squares(problem)
        arguments = ", ".join(f"b[{i}]" for i in range(len(problem["parameters"])))
        source = f"def rss(b, x, y):\n total = 0.0\n for i in range(x.size): total += (y[i] - model(x[i], {arguments})) ** 2\n return total"  # noqa: E501
        exec(source, namespace := {"model": numba.njit(model, error_model="numpy")})
        objective = numba.njit(namespace["rss"])
        for start in ("start1", "start2"):
            result = tw.minimize(objective, problem[start], args=(x, y))
            assert result.success, (name, start)
            assert result.fun == pytest.approx(problem["rss"], rel=1e-9), (name, start)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_all_of_nist_from_both_starts(nist):
    for name, problem in nist.items():
        model, x, y = sum_of_squares(problem)
        for start in ("start1", "start2"):
            result = tw.minimize(lambda b: np.sum((y - model(*x, *b)) ** 2), problem[start])  # noqa: B023
            assert result.success, (name, start)
            assert result.fun == pytest.approx(problem["rss"], rel=1e-8, abs=1e-20), (name, start)


def test_thirteen_atoms_reach_the_published_minimum(shared_data):
    published = dict(np.loadtxt(shared_data / "lj_minima.tsv", skiprows=1))[13]
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "lennard_jones_13.py"))
    for seed in (1, 2, 3):
        _, relaxed = example["lowest_structure"](seed)
        assert relaxed.success
        assert relaxed.fun == pytest.approx(published, abs=1e-6)
