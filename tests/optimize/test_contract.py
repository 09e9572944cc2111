"""What every registered method promises. A new method is tested here without further work."""

import math
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import thalweg as tw
from thalweg.optimize.plan import Auto
from thalweg.optimize.protocol import Method

from awkward import Recorder

pytestmark = pytest.mark.parametrize("method", sorted({Auto.name, *Method.registry}))

START = [3.0, -1.0, 0.5]
ANSWER = np.array([1.0, 2.0, -0.5])


def bowl(x):
    a, b, c = x[0] - 1.0, x[1] - 2.0, x[2] + 0.5
    return a * a + 3.0 * b * b + a * b + c * c + 0.1 * c * c * c * c


def bowl_gradient(x):
    a, b, c = x[0] - 1.0, x[1] - 2.0, x[2] + 0.5
    return np.array([2.0 * a + b, 6.0 * b + a, 2.0 * c + 0.4 * c * c * c])


compiled_bowl = numba.njit(bowl)
compiled_gradient = numba.njit(bowl_gradient)


def essence(result):
    return result.x.tolist(), result.fun, result.nfev, result.nit, result.message


def test_finds_and_verifies_the_minimum(method):
    objective = Recorder(bowl)
    result = tw.minimize(objective, START, method=method, seed=1)
    assert result.success
    np.testing.assert_allclose(result.x, ANSWER, atol=1e-6)
    assert result.fun == bowl(result.x) == min(objective.values)
    assert result.nfev == len(objective.values)
    assert {type(count) for count in (result.nfev, result.njev, result.nit, result.seed)} == {int}


@pytest.mark.parametrize(("units", "factor"), [([1e-10, 1.0, 1e8], 1.0), ([1.0, 1.0, 1.0], 1e-14)])
def test_units_do_not_matter(method, units, factor):
    result = tw.minimize(lambda x: factor * bowl(x / units), np.multiply(START, units), method=method, seed=1)
    assert result.success
    np.testing.assert_allclose(result.x / units, ANSWER, atol=1e-6)


def test_maximize_mirrors_minimize(method):
    lowest = tw.minimize(bowl, START, jac=bowl_gradient, method=method, seed=1)
    highest = tw.maximize(lambda x: -bowl(x), START, jac=lambda x: -bowl_gradient(x), method=method, seed=1)
    assert (highest.x.tolist(), highest.fun, highest.nfev) == (lowest.x.tolist(), -lowest.fun, lowest.nfev)


@given(budget=st.integers(1, 400), size=st.sampled_from([1, 2, 7, 50]))
def test_budget_is_never_exceeded(method, budget, size):
    objective = Recorder(lambda x: np.sum((x - 1.0) ** 4 + np.cos(3 * x)))
    result = tw.minimize(objective, np.full(size, 3.0), method=method, max_evals=budget, seed=budget)
    assert result.nfev == len(objective.values) <= budget
    assert result.fun == min(objective.values) == objective(result.x)
    assert result.success or result.status == "max_evals"


def test_budget_of_zero_returns_the_start(method):
    result = tw.minimize(lambda x: 1 / 0, START, method=method, max_evals=0)
    assert (result.x.tolist(), result.nfev, result.success, len(result.history)) == (START, 0, False, 0)
    assert math.isnan(result.fun)


def test_a_budget_leaves_room_for_the_check(method):
    assert tw.minimize(bowl, START, bounds=[(-5, 5)] * 3, method=method, max_evals=1500, seed=3).success


@given(
    boxes=st.lists(
        st.tuples(st.floats(-3, 3), st.sampled_from([0.0, 1e-9, 0.3, 4.0]), st.sampled_from([0.0, 0.4, 1.0])),
        min_size=1,
        max_size=4,
    ),
    with_gradient=st.booleans(),
)
def test_nothing_is_evaluated_outside_the_bounds(method, boxes, with_gradient):
    lower, width, share = np.transpose(boxes)
    upper = lower + width

    def inside(x):
        assert np.all((lower <= x) & (x <= upper))
        return x - 0.7

    result = tw.minimize(
        lambda x: np.sum(inside(x) ** 2),
        lower + share * width,
        bounds=np.column_stack((lower, upper)),
        jac=(lambda x: 2 * inside(x)) if with_gradient else None,
        method=method,
        max_evals=1500,
        seed=0,
    )
    np.testing.assert_allclose(result.x, np.clip(0.7, lower, upper), atol=1e-6)
    assert result.success, result.message


def test_seed_repeats_a_run_and_leaves_numpy_alone(method):
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    first = tw.minimize(compiled_bowl, bounds=[(-5, 5)] * 3, method=method)
    again = tw.minimize(compiled_bowl, bounds=[(-5, 5)] * 3, method=method, seed=first.seed)
    zeros = [tw.minimize(compiled_bowl, bounds=[(-5, 5)] * 3, method=method, seed=0) for _ in range(2)]
    assert essence(first) == essence(again)
    assert essence(zeros[0]) == essence(zeros[1])
    assert zeros[0].history.x[0].tolist() != first.history.x[0].tolist()
    assert np.array_equal(before, np.random.get_state()[1])  # noqa: NPY002


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e20])
@pytest.mark.parametrize("start", [START, [-1.0, -1.0, 0.5]], ids=["valid start", "invalid start"])
def test_invalid_regions_rank_worst(method, bad, start):
    objective = Recorder(lambda x: bad if x[0] < 0.8 or x[1] > 2.1 else bowl(x))
    result = tw.minimize(objective, start, method=method, max_evals=6000, seed=2)
    assert result.success, result.message
    np.testing.assert_allclose(result.x, ANSWER, atol=1e-6)
    assert np.isfinite(objective.points).all()


@pytest.mark.parametrize(
    ("objective", "status"),
    [(lambda x: np.nan, "invalid"), (lambda x: x[0] + x[1] ** 2, "unbounded"), (lambda x: 7.0, "flat")],
)
def test_no_minimum_is_no_success(method, objective, status):
    recorder = Recorder(objective)
    result = tw.minimize(recorder, [1.0, 1.0], method=method, seed=0)
    assert (result.success, result.status) == (False, status)
    assert np.isfinite(recorder.points).all()


def test_a_saddle_is_left(method):
    result = tw.minimize(lambda x: x[0] ** 2 + (x[1] ** 2 - 1) ** 2, [0.0, 0.0], method=method, seed=0)
    assert result.success
    assert result.fun < 1e-12


def test_the_objectives_exception_comes_out(method):
    error = StopIteration("even this one")

    def failing(x):
        if x[0] != START[0]:
            raise error
        return bowl(x)

    with pytest.raises(StopIteration) as caught:
        tw.minimize(failing, START, method=method)
    assert caught.value is error
    with pytest.raises(KeyError, match="from compiled code"):
        tw.minimize(compiled_failure, START, method=method)


@numba.njit
def compiled_failure(x):
    if x[0] != 3.0:
        raise KeyError("from compiled code")
    return x[1]


def scribbling(x):
    value = compiled_bowl(x)
    x[:] = np.nan
    return np.array([value])


compiled_scribbling = numba.njit(scribbling)


def test_the_objectives_habits_are_harmless(method):
    start = np.array(START)
    clean = essence(tw.minimize(bowl, start, method=method, max_evals=900, seed=4))
    for objective in (scribbling, compiled_scribbling):
        assert essence(tw.minimize(objective, start, method=method, max_evals=900, seed=4)) == clean
    assert start.tolist() == START


def test_python_compiled_and_ask_tell_agree(method):
    given = {"bounds": [(-5, 5), (-5, 1.5), (-5, 5)], "method": method, "max_evals": 3000, "seed": 5}
    plain = tw.minimize(bowl, START, **given)
    assert essence(tw.minimize(compiled_bowl, START, **given)) == essence(plain)
    optimizer = tw.Optimizer(START, **given)
    while not optimizer.done:
        optimizer.tell([bowl(x) for x in optimizer.ask()])
    assert essence(optimizer.result()) == essence(plain)

    with_gradient = essence(tw.minimize(bowl, START, jac=bowl_gradient, **given))
    assert essence(tw.minimize(compiled_bowl, START, jac=compiled_gradient, **given)) == with_gradient
    assert (
        essence(tw.minimize(lambda x: (bowl(x), bowl_gradient(x)), START, jac=True, **given)) == with_gradient
    )


def test_nested_and_concurrent_runs_do_not_interfere(method):
    def alone(seed):
        return essence(tw.minimize(compiled_bowl, START, method=method, max_evals=600, seed=seed))

    expected = [alone(seed) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(alone, range(8))) == expected

    def nesting(x):
        assert alone(1) == expected[1]
        return bowl(x)

    assert essence(tw.minimize(nesting, START, method=method, max_evals=600, seed=0)) == expected[0]


def test_target_stops_at_the_first_hit(method):
    objective = Recorder(bowl)
    result = tw.minimize(objective, START, method=method, target=0.1, seed=6)
    assert (result.success, result.status) == (True, "target")
    assert objective.values[-1] == result.fun <= 0.1 < min(objective.values[:-1])


def test_callback_sees_each_iteration_and_can_stop(method):
    seen = []

    def callback(so_far):
        seen.append(so_far)
        return so_far.nit == 3

    result = tw.minimize(compiled_bowl, START, method=method, callback=callback, seed=7)
    assert (result.success, result.status, result.nit) == (False, "stopped", 3)
    assert [so_far.nit for so_far in seen] == [1, 2, 3]
    assert all(so_far.fun == bowl(so_far.x) for so_far in seen)


def test_ctrl_c_keeps_the_best_point(method):
    def interrupting(x):
        if len(objective.values) == 13:
            raise KeyboardInterrupt
        return bowl(x)

    objective = Recorder(interrupting)
    with pytest.raises(KeyboardInterrupt) as caught:
        tw.minimize(objective, START, method=method, seed=8)
    result = caught.value.result
    assert (result.status, result.success, result.nfev) == ("interrupted", False, 13)
    assert result.fun == min(objective.values) == bowl(result.x)
