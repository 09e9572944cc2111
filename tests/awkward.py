"""Ordinary problems on which optimizers commonly claim a wrong answer, each with its known solution."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Case:
    name: str
    fun: Callable
    x0: object
    # The minimizer, a test of a point, or None where there is no minimum.
    answer: object
    bounds: object = None
    # The error allowed, relative to the answer (or absolute where that is zero).
    tolerance: float = 1e-5
    # Whether the answer must be both found and verified, rather than only never misreported.
    must_succeed: bool = True

    def is_solved(self, x):
        if self.answer is None:
            return False
        if callable(self.answer):
            return bool(self.answer(x))
        answer = np.asarray(self.answer, float)
        return bool(np.all(np.abs(x - answer) <= self.tolerance * np.where(answer == 0, 1, np.abs(answer))))


class Recorder:
    """An objective that keeps every argument it was given, uncopied, and every value it returned."""

    def __init__(self, fun):
        self.fun, self.points, self.values = fun, [], []

    def __call__(self, x):
        self.points.append(x)
        self.values.append(self.fun(x))
        return self.values[-1]


def rosenbrock(x):
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def rosenbrock_gradient(x):
    gradient = np.zeros(len(x))
    gradient[:-1] = -400 * x[:-1] * (x[1:] - x[:-1] ** 2) - 2 * (1 - x[:-1])
    gradient[1:] += 200 * (x[1:] - x[:-1] ** 2)
    return gradient


def bowl(x):
    return (x[0] - 1) ** 2 + 3 * (x[1] - 2) ** 2 + (x[0] - 1) * (x[1] - 2)


def hashed_noise(x):
    """In [-1, 1]: repeatable, but unrelated between neighbouring points, like an ODE solver's error."""
    return hash(tuple(x.tolist())) % 20011 / 10005 - 1


def rotation(size, seed):
    return np.linalg.qr(np.random.default_rng(seed).standard_normal((size, size)))[0]


def ellipsoid(size, condition):
    axes = rotation(size, size) * np.sqrt(condition) ** np.linspace(0, 1, size)[:, None]
    return lambda x: np.sum((axes @ (x - 1)) ** 2)


def least_deviations(size):
    """An L1 fit whose optimum is all ones: most residuals are zero there, and the rest are outliers."""
    matrix = np.random.default_rng(size).standard_normal((12 * size, size))
    observed = matrix.sum(axis=1)
    observed[::12] += 5
    return lambda x: np.abs(matrix @ x - observed).sum()


def quasi_separated(seed):
    """Logistic regression whose reference group has only events, so two coefficients run off together."""
    generator = np.random.default_rng(seed)
    is_other = np.arange(60) >= 8
    design = np.c_[np.ones(60), generator.standard_normal(60), is_other]
    design *= np.where(is_other, generator.choice([-1, 1], 60), 1)[:, None]
    return lambda x: np.logaddexp(0, -design @ x).sum()


TIMES = np.linspace(0, 1e10, 20)
DECAY = 2e8 * np.exp(-3e-10 * TIMES)
DOSES = np.array([0.1, 0.3, 1, 3, 10, 30]) * 1e-15
BOUND = 100 * DOSES / (2e-15 + DOSES)
START = [-1.2, 1.0]
ONES = [1.0, 1.0]

UNITS = [
    Case(
        "rate and count",
        lambda x: np.sum((x[1] * np.exp(-x[0] * TIMES) - DECAY) ** 2),
        [1e-10, 1e8],
        [3e-10, 2e8],
    ),
    Case(
        "rate and count from ones",
        lambda x: (x[0] / 3e-10 - 1) ** 2 + (x[1] / 2e8 - 1) ** 2,
        ONES,
        [3e-10, 2e8],
    ),
    Case(
        "rate and count from zeros",
        lambda x: (x[0] / 3e-10 - 1) ** 2 + (x[1] / 2e8 - 1) ** 2,
        [0, 0],
        [3e-10, 2e8],
    ),
    Case("start of 1e-13", lambda x: (x[0] - 5) ** 2, [1e-13], [5]),
    Case("start of 1e-30", lambda x: bowl(x), [1e-30, 1e-200], [1, 2]),
    Case("start of 1e12", bowl, [1e12, -1e12], [1, 2]),
    Case("Avogadro from one", lambda x: (x[0] / 6.022e23 - 1) ** 2, [1.0], [6.022e23]),
    Case("valley in mixed units", lambda x: rosenbrock(x * [1e9, 1e-7]), [-1.2e-9, 1e7], [1e-9, 1e7]),
    Case(
        "valley far from the origin",
        lambda x: rosenbrock(x - 1e6),
        [1e6 - 1.2, 1e6 + 1],
        [1e6 + 1] * 2,
        tolerance=1e-10,
    ),
    Case("Unix time", lambda x: math.hypot(1, x[0] - 1.7e9 - 12.5), [1.7e9], [1.7e9 + 12.5], tolerance=1e-12),
    Case("times 1e-14", lambda x: 1e-14 * rosenbrock(x), START, ONES),
    Case("times 1e-200", lambda x: 1e-200 * rosenbrock(x), START, ONES),
    Case("times 1e200", lambda x: 1e200 * rosenbrock(x), START, ONES),
    Case("bowl plus 1e8", lambda x: bowl(x) + 1e8, [5, -3], [1, 2], tolerance=1e-4),
    Case("valley plus 1e8", lambda x: rosenbrock(x) + 1e8, START, ONES, tolerance=5e-4),
    Case(
        "valley minus 1e8, in five dimensions",
        lambda x: rosenbrock(x) - 1e8,
        np.zeros(5),
        np.ones(5),
        tolerance=1e-3,
    ),
    Case("tiny beside huge", lambda x: 1e12 * (x[0] - 1) ** 2 + 1e-12 * (x[1] - 2) ** 2, [3, 3], [1, 2]),
    Case("condition 1e12", ellipsoid(8, 1e12), np.zeros(8), np.ones(8)),
    Case(
        "Brown", lambda x: (x[0] - 1e6) ** 2 + (x[1] - 2e-6) ** 2 + (x[0] * x[1] - 2) ** 2, ONES, [1e6, 2e-6]
    ),
    Case(
        "Powell's badly scaled",
        lambda x: (1e4 * x[0] * x[1] - 1) ** 2 + (np.exp(-x[0]) + np.exp(-x[1]) - 1.0001) ** 2,
        [0, 1],
        [1.098159329699e-5, 9.106146739868],
    ),
    Case(
        "steep exponential", lambda x: np.cosh(x[0] - 1) + np.exp(x[1]) - 2 * x[1], [80, 90], [1, math.log(2)]
    ),
]
UNITS += [
    Case("Boltzmann's constant from one", lambda x: (x[0] / 1.380649e-23 - 1) ** 2, [1.0], [1.380649e-23]),
    Case(
        "3e-19 above a bound",
        lambda x: (x[0] / 1e-19 - 3) ** 2 + (x[1] - 1) ** 2,
        ONES,
        [3e-19, 1],
        [(0, None)] * 2,
    ),
    Case(
        "femtomolar binding",
        lambda x: np.sum((x[0] * DOSES / (x[1] + DOSES) - BOUND) ** 2),
        ONES,
        [100, 2e-15],
        [(0, None)] * 2,
    ),
    Case("start of 1e30", bowl, [1e30, 1e30 / 3], [1, 2]),
    Case("kinks from 1e15", lambda x: np.abs(x - 1).sum(), [1e15, 1e15 / 3], ONES),
    Case("valley from 1e19", rosenbrock, [6e19, 3e19], ONES, [(0, 1e20)] * 2, must_succeed=False),
]

INVALID = [
    *(
        case
        for bad in (np.nan, np.inf, 1e20)
        for case in (
            Case(
                f"{bad} in the way",
                lambda x, bad=bad: bad if x[1] < -0.1 or x[0] > 1.05 else rosenbrock(x),
                START,
                ONES,
            ),
            Case(f"{bad} at the start", lambda x, bad=bad: bad if x[0] < 0 else bowl(x), [-1, 1], [1, 2]),
            Case(
                f"{bad} in most of the box",
                lambda x, bad=bad: bad if x[0] > 1.5 else bowl(x),
                [9, 9],
                [1, 2],
                [(0, 10)] * 2,
            ),
            Case(
                f"{bad} past a slanted edge",
                lambda x, bad=bad: bad if x.sum() > 1 else np.sum((x - 2) ** 2),
                [0, -1, 0.3, -2],
                [0.25] * 4,
                tolerance=1e-3,
                must_succeed=False,
            ),
        )
    ),
    Case("logarithm", lambda x: x[0] - 1e-6 * np.log(x[0]), [3.0], [1e-6]),
    Case("entropy", lambda x: np.sum(x * np.log(x)), [5, 1e-4], [1 / math.e] * 2),
    Case("start on the edge", lambda x: np.nan if x[0] > 3 else bowl(x), [3, 3], [1, 2]),
]

COARSE = [
    Case(
        "float32 bowl", lambda x: bowl(x.astype(np.float32)) + np.float32(1), [5, -3], [1, 2], tolerance=1e-3
    ),
    Case("float32 valley", lambda x: rosenbrock(x.astype(np.float32)), START, ONES, tolerance=1e-3),
    Case(
        "float32 valley in ten dimensions",
        lambda x: rosenbrock(x.astype(np.float32)),
        np.zeros(10),
        np.ones(10),
        tolerance=1e-3,
    ),
    Case("float32 result", lambda x: np.float32(rosenbrock(x) + 1), START, ONES, tolerance=2e-3),
    Case("noisy bowl", lambda x: bowl(x) + 1e-7 * hashed_noise(x), [5, -3], [1, 2], tolerance=1e-3),
    Case("noisy valley", lambda x: rosenbrock(x) + 1e-7 * hashed_noise(x), START, ONES, tolerance=2e-3),
    Case(
        "noisy valley in six dimensions",
        lambda x: rosenbrock(x) + 1e-7 * hashed_noise(x),
        np.zeros(6),
        np.ones(6),
        tolerance=2e-3,
    ),
    Case("very noisy bowl", lambda x: bowl(x) + 1e-3 * hashed_noise(x), [5, -3], [1, 2], tolerance=0.06),
    *(
        Case(
            f"ripples at {pitch:g}",
            lambda x, pitch=pitch: rosenbrock(x) + 1e-7 * np.sin(pitch * x).sum(),
            START,
            ONES,
            tolerance=3e-3,
        )
        for pitch in (1e5, 1e7, 1e9)
    ),
    Case("rounded bowl", lambda x: round(bowl(x), 3), [5, -3], lambda x: bowl(x) < 1e-3),
    Case("rounded valley", lambda x: round(rosenbrock(x), 4), START, lambda x: rosenbrock(x) < 2e-4),
    Case("staircase", lambda x: np.sum(np.floor(x) ** 2), [7.3, -5.1], lambda x: np.all(np.floor(x) == 0)),
    Case(
        "staircase in six dimensions",
        lambda x: np.sum(np.round(x - 3) ** 2),
        np.arange(6) * 7.0,
        lambda x: np.all(np.round(x - 3) == 0),
    ),
    Case("parameters on a grid", lambda x: bowl(np.round(x, 2)), [5, -3], [1, 2], tolerance=0.006),
]

KINKS = [
    Case("absolute values", lambda x: np.abs(x - [1, 2]).sum(), [5, -3], [1, 2]),
    Case(
        "slanted ridge",
        lambda x: 100 * abs(x[0] - x[1]) + (x[0] + x[1] - 2) ** 2,
        [3, 3],
        ONES,
        tolerance=1e-3,
    ),
    Case("curved ridge", lambda x: 10 * abs(x[1] - x[0] ** 2) + abs(1 - x[0]), START, ONES),
    Case("largest of six", lambda x: np.abs(x - 1).max(), np.arange(6.0) - 7, np.ones(6)),
    Case("cone", lambda x: np.linalg.norm(x - 1), np.arange(5.0), np.ones(5)),
    Case("cusp", lambda x: np.sqrt(np.abs(x - 1)).sum(), [3, -2], ONES, must_succeed=False),
    Case(
        "Bukin's cusped valley",
        lambda x: 100 * abs(x[1] - 0.01 * x[0] ** 2) ** 0.5 + 0.01 * abs(x[0] + 10),
        [-7, 1],
        [-10, 1],
        must_succeed=False,
    ),
    Case("lasso", lambda x: np.sum((x - [2, 0.1, -3]) ** 2) + np.abs(x).sum(), [1, 1, 1], [1.5, 0, -2.5]),
    Case(
        "lasso in twelve dimensions",
        lambda x: 100 + np.sum((x - np.linspace(-2, 2, 12)) ** 2) + 2 * np.abs(x).sum(),
        np.ones(12),
        np.linspace(-2, 2, 12) - np.linspace(-2, 2, 12).clip(-1, 1),
    ),
    Case("least deviations", least_deviations(4), np.zeros(4), np.ones(4)),
    Case(
        "least deviations in twenty dimensions",
        least_deviations(20),
        np.zeros(20),
        np.ones(20),
        must_succeed=False,
    ),
    Case(
        "exact penalty",
        lambda x: np.sum((x - 2) ** 2) + 100 * max(0, x.sum() - 1),
        [0, -1, 0.3, -2],
        [0.25] * 4,
        tolerance=1e-3,
    ),
    Case(
        "squared penalty",
        lambda x: x.sum() + 1e4 * max(0, x @ x - 2) ** 2,
        [0.3, 0.1],
        [-1, -1],
        tolerance=1e-4,
    ),
]

STATIONARY = [
    Case("saddle", lambda x: x[0] ** 2 + (x[1] ** 2 - 1) ** 2, [0, 0], lambda x: abs(abs(x[1]) - 1) < 1e-5),
    Case(
        "slanted saddle",
        lambda x: x @ x - 2.1 * x[0] * x[1] + np.sum(x**4),
        [0, 0],
        lambda x: abs(abs(x[0]) - 0.025**0.5) < 1e-5,
    ),
    Case("maximum", lambda x: np.cos(x).sum(), [0, 0, 0], lambda x: np.cos(x).sum() < -3 + 1e-9),
    Case("inflection", lambda x: x[0] ** 3 + x[0] ** 4, [0], [-0.75]),
    Case(
        "monkey saddle",
        lambda x: x[0] ** 3 - 3 * x[0] * x[1] ** 2 + (x @ x) ** 2,
        [0, 0],
        lambda x: abs(x @ x - 0.5625) < 1e-5,
    ),
    Case(
        "product of three",
        lambda x: (x.prod() - 1) ** 2 + 0.01 * np.sum((x**2 - 1) ** 2),
        [0, 0, 0],
        lambda x: abs(x.prod() - 1) < 1e-5,
    ),
    Case(
        "Peano's surface",
        lambda x: (x[1] - x[0] ** 2) * (x[1] - 2 * x[0] ** 2) + x[0] ** 6,
        [0, 0],
        lambda x: abs(x[0] ** 2 - 1 / 6) < 1e-5,
    ),
    Case("plateau", lambda x: -np.exp(-np.sum((x - 40) ** 2)), [0, 0], [40, 40], must_succeed=False),
    Case("clipped plateau", lambda x: min(bowl(x), 4.0), [6, 6], [1, 2]),
    Case(
        "dead rate",
        lambda x: np.sum((x[0] * np.exp(-x[1] * TIMES[1:] / 1e9) - DECAY[1:] / 2e8) ** 2),
        [2, 500],
        [1, 0.3],
        [(0, 1e3)] * 2,
    ),
    Case("fourth power", lambda x: np.sum((x - 1) ** 4), [3, -2], ONES, tolerance=1e-4),
    Case("fourth power at its minimum", lambda x: np.sum(x**4), [0, 0], [0, 0]),
    Case("tenth power", lambda x: np.sum(x**10), [3, -2], [0, 0], tolerance=1e-3),
    Case(
        "Powell's singular",
        lambda x: (
            (x[0] + 10 * x[1]) ** 2
            + 5 * (x[2] - x[3]) ** 2
            + (x[1] - 2 * x[2]) ** 4
            + 10 * (x[0] - x[3]) ** 4
        ),
        [3, -1, 0, 1],
        np.zeros(4),
        tolerance=1e-4,
    ),
    Case(
        "line of minima",
        lambda x: (x[0] + 2 * x[1] - 1) ** 2,
        [3, 3],
        lambda x: abs(x[0] + 2 * x[1] - 1) < 1e-6,
    ),
    Case("ring of minima", lambda x: (x @ x - 1) ** 2 + 5, [3, 1], lambda x: abs(x @ x - 1) < 1e-6),
]

NO_MINIMUM = [
    Case("slope", lambda x: x[0] + x[1] ** 2, ONES, None),
    Case("gentle slope", lambda x: 1e-12 * x[0] + x[1] ** 2 + 1, ONES, None),
    Case("dome", lambda x: -x @ x, [0, 0], None),
    Case("pure saddle", lambda x: x[0] * x[1], [0, 0], None),
    Case("cubic", lambda x: x[0] ** 3, [1.0], None),
    Case("logarithm falling", lambda x: -np.log(x[0]), [1.0], None),
    Case("pole", lambda x: -1 / abs(x[0] - 0.3), [1.0], None),
    Case("logarithmic pole", lambda x: np.log(abs(x[0] - math.pi) + 0.0) + x[1] ** 2, [1.0, 1.0], None),
    Case("asymptote", lambda x: np.exp(-x[0]), [0.0], None),
    Case("raised asymptote", lambda x: 1 + 1 / (1 + x[0] ** 2) + x[1] ** 2, ONES, None),
    Case(
        "separable classes",
        lambda x: np.logaddexp(0, -np.array([[1, 2], [2, -1], [1, 0.5]]) @ x).sum(),
        [0, 0],
        None,
    ),
    Case("valley to infinity", lambda x: (x[0] * x[1] - 1) ** 2 + x[0] ** 2, ONES, None),
    Case("raised valley to infinity", lambda x: 1 + (x[0] * x[1] - 1) ** 2 + x[0] ** 2, ONES, None),
    Case("slanted trough", lambda x: (x[0] - x[1]) ** 2 + 1e-6 * (x[0] + x[1]), ONES, None),
    *(Case(f"one group all events, {seed}", quasi_separated(seed), [0, 0, 0], None) for seed in range(4)),
    Case("constant", lambda x: 7.0, ONES, None),
    Case("NaN everywhere", lambda x: np.nan, ONES, None),
]

BOUNDED = [
    Case("start in a corner", rosenbrock, [-2, -2], ONES, [(-2, 2)] * 2),
    Case("answer in a corner", bowl, [5, 5], [3, 4], [(3, 6), (4, 6)]),
    Case("answer on a face", rosenbrock, START, [0.5, 0.25], [(-2, 0.5), (None, None)]),
    Case("answer just on a face", rosenbrock, START, ONES, [(-2, 1), (-2, 2)]),
    Case("answer just inside", bowl, [0, 0], [1, 2], [(0, 1 + 1e-7), (0, 2 + 1e-4)]),
    Case("one fixed", bowl, [3, 0], [3, 5 / 3], [(3, 3), (None, None)]),
    Case("all fixed", bowl, [3, 0], [3, 0], [(3, 3), (0, 0)]),
    Case(
        "hidden saddle in a corner",
        lambda x: x @ x - 3 * x[0] * x[1] + 4 * x[2] * (x[0] + x[1]),
        [0, 0, 0],
        [1, 1, 0],
        [(0, 1)] * 3,
    ),
    Case("saddle in a corner", lambda x: -x[0] * x[1], [0, 0], ONES, [(0, 1)] * 2),
    Case(
        "square root at its bound",
        lambda x: math.sqrt(x[0]) + (x[1] - 2) ** 2,
        [3, 0],
        [0, 2],
        [(0, None), (None, None)],
    ),
    Case(
        "5e-12 above a bound",
        lambda x: (x[0] / 5e-12 - 1) ** 2 + (x[1] - 2) ** 2,
        ONES,
        [5e-12, 2],
        [(0, None)] * 2,
    ),
    Case(
        "narrow box",
        lambda x: bowl((x - 1) * 1e8),
        ONES,
        [1 + 1e-8, 1 + 2e-8],
        [(1, 1 + 1e-7)] * 2,
        tolerance=1e-12,
    ),
    Case("vast box", rosenbrock, START, ONES, [(-1e300, 1e300), (-1e30, 1e30)]),
    Case(
        "kink on a face",
        lambda x: abs(x[0] - x[1]) + abs(x[1] - x[2]) + 0.1 * x.sum(),
        [1, 2, 3],
        [0.5] * 3,
        [(0.5, 9), (0, 9), (0, 9)],
    ),
]

MANY = [
    Case("condition 1e10 in 45 dimensions", ellipsoid(45, 1e10), np.zeros(45), np.ones(45)),
    Case("valley in 30 dimensions", rosenbrock, np.zeros(30), np.ones(30)),
    Case("valley in 120 dimensions", rosenbrock, np.full(120, 0.9), np.ones(120)),
    Case(
        "one saddle among 150",
        lambda x: x[1:] @ x[1:] + (x[0] ** 2 - 1) ** 2,
        np.zeros(150),
        lambda x: abs(abs(x[0]) - 1) < 1e-5,
    ),
    Case(
        "one in other units among 150",
        lambda x: np.sum((x[1:] - 2) ** 2) + (x[0] / 1e7 - 1) ** 2,
        np.ones(150),
        [1e7] + [2] * 149,
    ),
    Case(
        "half of 150 on bounds",
        lambda x: np.sum((x - np.linspace(-1, 1, 150)) ** 2),
        np.ones(150),
        np.linspace(-1, 1, 150).clip(0),
        [(0, None)] * 150,
    ),
    Case("150 plus 1e8", lambda x: np.sum((x - 2) ** 2) + 1e8, np.ones(150), np.full(150, 2), tolerance=1e-3),
    Case(
        "150 in float32",
        lambda x: np.sum((x.astype(np.float32) - 2) ** 2) + 1,
        np.ones(150),
        np.full(150, 2),
        tolerance=1e-3,
        must_succeed=False,
    ),
    Case(
        "largest of 150",
        lambda x: np.abs(x - 1).max(),
        np.linspace(-3, 3, 150),
        np.ones(150),
        must_succeed=False,
    ),
    Case("asymptotes in 150", lambda x: 1 + np.exp(-x).sum(), np.zeros(150), None),
]

CASES = UNITS + INVALID + COARSE + KINKS + STATIONARY + NO_MINIMUM + BOUNDED + MANY
