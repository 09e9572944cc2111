"""Each method does what its name says, against textbook behaviour and exact distributions."""

import itertools

import numba
import numpy as np
import pytest
import scipy.optimize
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import thalweg as tw
from thalweg.optimize.api import run_method
from thalweg.optimize.methods._moves import reflect

from awkward import Recorder, rosenbrock, rosenbrock_gradient, rotation

methods = tw.methods
DESCENTS = [methods.BFGS(), methods.LBFGS(), methods.ConjugateGradient(), methods.Newton()]


@numba.njit
def rastrigin(x):
    total = 0.0
    for value in x:
        total += (value - 1.3) ** 2 + 10.0 - 10.0 * np.cos(2.0 * np.pi * (value - 1.3))
    return total


@numba.njit
def double_well(x):
    return (x[0] ** 2 - 1.0) ** 2 + 0.3 * x[0] + 0.5 * (x[1] / 1e-6) ** 2


@pytest.mark.parametrize("bounds", [None, [(-0.8, 1.2), (0.0, 1.5e-6)]], ids=["open", "bounded"])
def test_metropolis_samples_the_boltzmann_distribution(bounds):
    temperature = 0.7
    sampler = methods.Metropolis(temperature=temperature, steps=2_000_000, thin=100)
    result = tw.minimize(double_well, [1.0, 1e-7], bounds=bounds, method=sampler, seed=0)
    assert result.chain.shape == (18_000, 2)
    assert 0.2 < result.acceptance_rate < 0.9
    assert result.chain_energy.tolist()[:50] == [double_well(x) for x in result.chain[:50]]
    for axis, limits in enumerate(bounds or [(-3, 3), (-6e-6, 6e-6)]):
        grid = np.linspace(*limits, 4001)
        weights = np.exp([-double_well(value * np.eye(2)[axis]) / temperature for value in grid])
        cumulative = scipy.integrate.cumulative_trapezoid(weights, initial=0)
        exact = np.interp(result.chain[:, axis], grid, cumulative / cumulative[-1])
        assert stats.kstest(exact, "uniform").pvalue > 0.001


def test_metropolis_acceptance_matches_its_chain():
    sampler = methods.Metropolis(temperature=1.0, step=[1.0, 3e-6], steps=5000, burn_in=0, polish=False)
    result = tw.minimize(double_well, [1.0, 0.0], method=sampler, seed=1)
    moves = np.diff(result.chain, axis=0, prepend=[[1.0, 0.0]])
    assert result.acceptance_rate == moves.any(axis=1).mean()
    assert np.all(np.abs(moves).max(axis=0) <= [1.0, 3e-6])
    assert (result.success, result.status) == (False, "unverified")


@given(value=st.floats(-50, 50), low=st.floats(-3, 3), width=st.floats(0.01, 5))
def test_reflection_matches_repeated_mirroring(value, low, width):
    mirrored = value
    while not low <= mirrored <= low + width:
        mirrored = 2 * low - mirrored if mirrored < low else 2 * (low + width) - mirrored
    assert reflect(value, low, low + width) == pytest.approx(mirrored, abs=1e-9)


def test_random_walk_moves_one_coordinate_downhill_until_its_patience_ends():
    objective = Recorder(lambda x: x @ x)
    tw.minimize(
        objective, [3.0, 4.0, 5.0], method=methods.RandomWalk(step=0.5, patience=25, polish=False), seed=0
    )
    here, value, fruitless = objective.points[1], objective.values[1], 0
    for point, new_value in zip(objective.points[2:], objective.values[2:], strict=True):
        assert np.count_nonzero(point - here) == 1
        assert fruitless < 25
        here, value, fruitless = (point, new_value, 0) if new_value < value else (here, value, fruitless + 1)
    assert fruitless == 25


@pytest.mark.parametrize(
    ("schedule", "middle", "last"),
    [
        ("geometric", 8 * 0.01 ** (100 / 199), 0.08),
        ("linear", 8 - 7.92 * 100 / 199, 0.08),
        ("logarithmic", 8 / np.log(np.e + 1000), 8 / np.log(np.e + 1990)),
        (lambda first, progress: first * (1 - progress) ** 2, 8 * (99 / 199) ** 2, 0.0),
    ],
)
def test_annealing_follows_its_schedule(schedule, middle, last):
    options = {"schedule": schedule, "temperature": 8, "cooling": 0.01, "steps": 2000}
    result = tw.minimize(rastrigin, [4.0], bounds=[(-5, 5)], method="annealing", options=options, seed=0)
    np.testing.assert_allclose(result.temperatures[[0, 100, -1]], [8, middle, last])
    assert result.acceptance_rates.shape == (200,)


def test_starting_temperature_is_in_the_objectives_units():
    def first_temperature(factor):
        result = tw.minimize(
            lambda x: factor * rastrigin(x), [4.0, 4.0], method="annealing", max_evals=900, seed=0
        )
        return result.temperatures[0]

    assert first_temperature(1e-12) == pytest.approx(1e-12 * first_temperature(1.0))


@pytest.mark.parametrize("method", ["annealing", "genetic", "auto"])
def test_global_searches_escape_the_valleys_that_trap_descent(method):
    bounds = [(-5.12, 5.12)] * 10
    assert tw.minimize(rastrigin, np.full(10, 4.3), bounds=bounds).fun > 10
    values = [tw.minimize(rastrigin, bounds=bounds, method=method, seed=seed).fun for seed in range(10)]
    assert sum(value < 1e-9 for value in values) >= 9


@pytest.mark.parametrize(
    ("selection", "crossover", "mutation"),
    list(
        itertools.product(
            ["tournament", "rank", "roulette"],
            ["blend", "uniform", "one-point", "two-point"],
            ["gaussian", "uniform"],
        )
    ),
)
def test_every_kind_of_genetic_algorithm_beats_blind_search(selection, crossover, mutation):
    breeder = methods.Genetic(selection=selection, crossover=crossover, mutation=mutation, polish=False)
    result = tw.minimize(rastrigin, bounds=[(-5, 5)] * 6, method=breeder, max_evals=20_000, seed=0)
    blind = min(map(rastrigin, np.random.default_rng(0).uniform(-5, 5, (20_000, 6))))
    assert result.fun < 0.5 * blind
    assert min(map(rastrigin, result.population)) <= result.fun + 0.5


@pytest.mark.parametrize(
    ("options", "chances"),
    [
        ({"selection": "rank"}, np.array([7, 5, 3, 1]) / 16),
        ({"selection": "tournament", "tournament_size": 3}, np.array([37, 19, 7, 1]) / 64),
        ({"selection": "roulette"}, np.array([9, 8, 5, 0]) / 22),
    ],
)
def test_selection_gives_each_quarter_its_chance(options, chances):
    breeder = methods.Genetic(population=20_000, crossover_rate=0, mutation_rate=0, elite=0, **options)
    optimizer = tw.Optimizer(bounds=[(0, 4)], method=breeder, seed=0)
    for _ in range(2):
        optimizer.tell(np.floor(optimizer.ask()[:, 0]) ** 2)
    shares = np.bincount(optimizer.ask()[:, 0].astype(int), minlength=4) / 20_000
    np.testing.assert_allclose(shares, chances, atol=0.02)


def test_elitism_keeps_the_best_member():
    breeder = methods.Genetic(
        population=10, generations=50, mutation="uniform", mutation_rate=1, polish=False
    )
    result = tw.minimize(rastrigin, bounds=[(-5, 5)] * 3, method=breeder, seed=0)
    assert result.x.tolist() in result.population.tolist()


@pytest.mark.parametrize("momentum", [0.0, 0.8])
def test_a_fixed_rate_is_the_textbook_rule(momentum):
    x, velocity = np.array([-1.2, 1.0]), 0.0
    descent = methods.GradientDescent(rate=1e-4, momentum=momentum, max_iterations=20)
    objective = Recorder(rosenbrock)
    result = tw.minimize(objective, x, jac=rosenbrock_gradient, method=descent)
    for _ in range(20):
        velocity = momentum * velocity - 1e-4 * rosenbrock_gradient(x)
        x = x + velocity
    np.testing.assert_allclose(objective.points[-1], x, rtol=1e-13)
    assert (result.status, result.nit) == ("max_iterations", 20)


def test_too_high_a_rate_is_reported():
    result = tw.minimize(lambda x: x @ x, [1.0], method="gradient-descent", options={"rate": 1.5})
    assert (result.success, result.status) == (False, "diverged")


def test_momentum_finds_its_own_rate():
    result = run_method(lambda x: 1e9 * rosenbrock(x), [-1.2, 1], methods.GradientDescent(momentum=0.9))
    np.testing.assert_allclose(result.x, 1, atol=1e-3)


@pytest.mark.parametrize("method", [*DESCENTS, methods.NelderMead()], ids=lambda method: method.name)
def test_methods_converge_without_help_from_the_check(method):
    result = run_method(rosenbrock, np.zeros(6), method, jac=rosenbrock_gradient)
    np.testing.assert_allclose(result.x, 1, atol=1e-6)
    assert result.nfev < {"cg": 800, "nelder-mead": 2500, "newton": 250}.get(method.name, 100)


@pytest.mark.parametrize("method", DESCENTS, ids=lambda method: method.name)
@given(seed=st.integers(0, 10**6), size=st.integers(2, 25))
def test_bounded_descent_matches_bounded_least_squares(method, seed, size):
    generator = np.random.default_rng(seed)
    matrix = rotation(size, seed) * generator.uniform(1, 10, (size, 1))
    goal = matrix @ generator.normal(0, 1.5, size)
    reference = scipy.optimize.lsq_linear(matrix, goal, (-1, 1), method="bvls", tol=1e-14).x
    result = tw.minimize(
        lambda x: np.sum((matrix @ x - goal) ** 2),
        generator.uniform(-1, 1, size),
        bounds=[(-1, 1)] * size,
        jac=lambda x: 2 * matrix.T @ (matrix @ x - goal),
        method=method,
    )
    assert result.success
    np.testing.assert_allclose(result.x, reference, atol=1e-6)


def test_newton_uses_the_hessian_and_leaves_a_saddle_by_itself():
    given = {"jac": scipy.optimize.rosen_der, "hess": scipy.optimize.rosen_hess}
    result = tw.minimize(rosenbrock, [-1.2, 1], method="newton", **given)
    assert result.success
    assert result.nit <= result.nhev < 30

    def gradient(x):
        return np.array([2 * x[0], 4 * x[1] ** 3 - 4 * x[1]])

    escaped = run_method(
        lambda x: x[0] ** 2 + (x[1] ** 2 - 1) ** 2, [1.0, 0.0], methods.Newton(), jac=gradient
    )
    assert escaped.fun < 1e-15


@numba.njit
def paired_valleys(x):
    total, gradient = 0.0, np.empty(x.size)
    for i in range(0, x.size, 2):
        gap = x[i + 1] - x[i] ** 2
        total += 100.0 * gap**2 + (1.0 - x[i]) ** 2
        gradient[i], gradient[i + 1] = -400.0 * x[i] * gap - 2.0 * (1.0 - x[i]), 200.0 * gap
    return total, gradient


def test_a_million_variables():
    result = tw.minimize(paired_valleys, np.tile([-1.2, 1.0], 500_000), jac=True)
    assert result.success
    assert np.abs(result.x - 1).max() < 1e-6
