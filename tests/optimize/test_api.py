"""The calls that `minimize` accepts and refuses, and how a run can be watched and ended."""

import pickle
import signal
import subprocess
import sys
import time

import numba
import numpy as np
import pytest
import scipy.optimize
from numba.core import event

import thalweg as tw

from awkward import Recorder, bowl, rosenbrock


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"x0": None}, "x0"),
        ({"x0": []}, "x0"),
        ({"x0": [[1, 2]]}, "x0.*shape"),
        ({"x0": [1, np.nan]}, r"x0 for x\[1\].*not finite"),
        ({"x0": ["1", "2"]}, "x0"),
        ({"x0": [1j, 2]}, "x0"),
        ({"x0": [1, [2, 3]]}, "x0"),
        ({"bounds": [(0, 1)]}, "bounds has 1"),
        ({"bounds": [(0, 5), (3, 5)]}, r"x0 for x\[1\].*outside"),
        ({"bounds": [(0, 5), (3, 1)]}, r"bounds for x\[1\]"),
        ({"bounds": [(0, 5), (np.nan, 5)]}, r"bounds for x\[1\]"),
        ({"bounds": ([0, 0], [5, 5])}, r"zip\(lows, highs\)"),
        ({"x0": [1, 1, 1], "bounds": [[0, 0, 0], [5, 5, 5]]}, r"zip\(lows, highs\)"),
        ({"x0": None, "bounds": [(0, 1), (0, None)]}, "bounds must be finite"),
        ({"x0": {"rate": 1}, "bounds": {"rat": (0, 2)}}, "bounds.*did you mean 'rate'"),
        ({"method": "neldermead"}, "did you mean 'nelder-mead'"),
        ({"method": 3}, "method"),
        ({"method": "genetic", "options": {"populaton": 9}}, "did you mean 'population'"),
        ({"method": "genetic", "options": {"selection": "rulette"}}, "did you mean 'roulette'"),
        ({"method": "genetic", "options": {"population": 2}}, "population"),
        ({"method": "annealing", "options": {"temperature": -1}}, "temperature"),
        ({"method": "annealing", "options": {"step": [1, 2, 3]}}, "step"),
        ({"method": "l-bfgs", "options": {"memory": 2.5}}, "memory"),
        ({"method": "bfgs", "x0": np.ones(20_000)}, "use 'l-bfgs'"),
        ({"options": [1]}, "options"),
        ({"max_evals": -1}, "max_evals"),
        ({"max_evals": "9"}, "max_evals"),
        ({"max_time": np.nan}, "max_time"),
        ({"target": np.nan}, "target"),
        ({"seed": -1}, "seed"),
        ({"seed": 0.5}, "seed"),
        ({"jac": "exact"}, "jac"),
        ({"hess": 3, "jac": True}, "hess"),
        ({"callback": 3}, "callback"),
        ({"progress": "yes"}, "progress"),
    ],
)
def test_a_malformed_call_is_refused_before_any_evaluation(given, message):
    objective = Recorder(bowl)
    with pytest.raises((ValueError, TypeError), match=message):
        tw.minimize(objective, **{"x0": [1.0, 2.0]} | given)
    assert not objective.values


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"fun": lambda x: None}, "fun"),
        ({"fun": lambda x: x}, "fun"),
        ({"fun": lambda x: x[0] * 1j}, "fun"),
        ({"fun": lambda x: x[0], "jac": True}, "fun"),
        ({"fun": lambda x: x[0], "jac": lambda x: x[:1]}, "jac"),
    ],
)
def test_a_malformed_answer_is_an_error(given, message, compiled):
    functions = {
        name: numba.njit(item) if compiled and callable(item) else item for name, item in given.items()
    }
    with pytest.raises((ValueError, TypeError), match=message):
        tw.minimize(x0=[1.0, 2.0], **functions)


@pytest.mark.parametrize(
    "bounds",
    [
        [(None, 0.5), (-np.inf, None)],
        ((-9, 0.5), (-9, 9)),
        np.array([[-9, 0.5], [-9, 9]]),
        scipy.optimize.Bounds([-9, -9], [0.5, 9]),
        scipy.optimize.Bounds(-9, 0.5),
    ],
)
def test_spellings_of_bounds(bounds):
    np.testing.assert_allclose(tw.minimize(rosenbrock, (0, 0), bounds=bounds).x, [0.5, 0.25], atol=1e-8)


def test_names_give_dicts():
    result = tw.minimize(
        lambda p: (p["k"] - 2) ** 2 + (p["n"] - 3) ** 2,
        {"n": 0, "k": 0},
        bounds={"k": (0, 1)},
        jac=lambda p: {"k": 2 * (p["k"] - 2), "n": 2 * (p["n"] - 3)},
    )
    assert result.x == pytest.approx({"k": 1, "n": 3})
    assert result.names == ("n", "k")


def test_new_data_in_args_compiles_nothing():
    @numba.njit
    def misfit(x, data, weight):
        return weight * np.sum((data - x[0]) ** 2)

    tw.minimize(misfit, [0.0], args=(np.arange(3.0), 1.0))
    with event.install_recorder("numba:compile") as compilations:
        result = tw.minimize(misfit, [0.0], args=(np.arange(50.0), 2.0))
    assert not compilations.buffer
    assert result.x[0] == pytest.approx(24.5)


@pytest.mark.parametrize(
    ("function", "args"),
    [
        (numba.njit(lambda x, centre=2.0: (x[0] - centre) ** 2), ()),
        (numba.njit(lambda x, *rest: (x[0] - rest[0] - rest[1][1]) ** 2), (1, (True, 1.0))),
        (numba.njit("float64(float64[:])")(lambda x: (x[0] - 2) ** 2), ()),
        (numba.njit(lambda x: np.float32((x[0] - 2) ** 2)), ()),
        (numba.njit(lambda x, data: (x[0] - data[0]) ** 2), np.array([2])),
        (numba.njit(lambda x, other: other(x[0] - 2)), (numba.njit(lambda gap: gap**2),)),
    ],
    ids=["default", "star", "signature", "float32", "lone array", "function"],
)
@pytest.mark.filterwarnings("ignore:First-class function")
def test_forms_of_compiled_function(function, args):
    assert tw.minimize(function, 5, args=args).x[0] == pytest.approx(2)


def test_a_python_function_is_never_compiled():
    centre = [1.0]

    def objective(x):
        return (x[0] - centre[0] * 10**-3) ** 2

    assert tw.minimize(objective, [5.0]).x[0] == pytest.approx(1e-3)
    centre[0] = 2.0
    assert tw.minimize(objective, [5.0]).x[0] == pytest.approx(2e-3)


@pytest.mark.parametrize("method", ["auto", "newton"])
def test_jax_gives_exact_derivatives_in_double_precision(method):
    jax = pytest.importorskip("jax")

    def objective(x, centre):
        gap = x - centre
        return jax.numpy.sum(jax.numpy.cosh(gap) - 1 + gap**2) if x[0] > -100 else x[0] ** 2

    result = tw.minimize(objective, [0.0, 0.0], args=(1 / 3,), jac="jax", method=method)
    assert result.success
    assert result.njev > 0
    np.testing.assert_allclose(result.x, 1 / 3, rtol=1e-8)
    assert not jax.config.jax_enable_x64


def test_history_is_bounded_and_ends_at_the_best():
    descent = tw.methods.GradientDescent(rate=1e-5, max_iterations=20_000)
    result = tw.minimize("x^2 + y^2", [1.0, 2.0], method=descent)
    history = result.history
    assert 500 < len(history) <= 1025
    assert np.all(np.diff(history.nfev) > 0)
    assert np.all(np.diff(history.fun) < 0)
    assert (history.nfev[0], history.fun[0], history.fun[-1]) == (1, 5.0, result.fun)
    np.testing.assert_array_equal(history.fun, (history.x**2).sum(axis=1))
    assert pickle.loads(pickle.dumps(result)).fun == result.fun


@pytest.mark.parametrize("method", ["auto", "genetic"])
def test_max_time_is_noticed_within_a_batch(method):
    def slow(x):
        time.sleep(0.02)
        return rosenbrock(x)

    result = tw.minimize(slow, np.zeros(60), method=method, max_time=0.1)
    assert result.status == "max_time"
    assert result.nfev <= 7


def test_progress_appears_only_when_asked_or_on_a_terminal(capsys):
    for progress in (None, True):
        tw.minimize("x^2", bounds=[(-1, 1)], max_evals=1e15, max_time=1.5, progress=progress)
        printed = capsys.readouterr()
        assert not printed.out
        assert ("evaluations" in printed.err) == bool(progress)


SLOW_AFTER_FAST = """
import numba, numpy as np, thalweg as tw

@numba.njit
def objective(x, calls):
    calls[0] += 1
    if calls[0] == 300_000:
        print("slow now")
    total = x[0] ** 2
    for k in range(0 if calls[0] < 300_000 else 100_000):
        total += 1e-30 * np.sin(total + k)
    return total

calls = np.zeros(1)
try:
    tw.minimize(objective, bounds=[(1, 2)], args=(calls,), max_evals=1e12)
except tw.Interrupted as interruption:
    print(interruption.result.status, interruption.result.nfev == calls[0], interruption.result.fun < 1.1)
"""


def test_a_signal_interrupts_a_compiled_loop_that_has_slowed_down(interruptible):
    process = interruptible("-c", SLOW_AFTER_FAST)
    assert process.stdout.readline() == "slow now\n"
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=30)[0] == "interrupted True True\n"


def test_ask_and_tell_refuse_misuse_and_lose_nothing():
    optimizer = tw.Optimizer(bounds={"a": (0, 4)}, method="genetic", target=-0.01, maximize=True, seed=0)
    with pytest.raises(ValueError, match="ask"):
        optimizer.tell([1.0])
    told = []
    while not optimizer.done:
        points = optimizer.ask()
        with pytest.raises(ValueError, match="values"):
            optimizer.tell([0.0] * (len(points) + 1))
        assert optimizer.ask() == points
        values = [-((point["a"] - 1) ** 2) for point in points]
        optimizer.tell(values)
        told += values
    result = optimizer.result()
    assert (result.status, result.fun, result.nfev) == ("target", max(told), len(told))
    with pytest.raises(ValueError, match="ended"):
        optimizer.ask()


def test_minimizing_imports_no_heavy_library():
    script = "import sys, thalweg as tw; assert 'numpy' not in sys.modules; tw.methods.BFGS; tw.minimize(sum, [1], bounds=[(0, 2)]); print(*sys.modules)"  # noqa: E501
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "thalweg.optimize.api" in loaded
    assert not {"sklearn", "matplotlib", "polars", "sympy", "rich"} & set(loaded)
