"""Candidate starts for any model, in any units, with only x and y to go by."""

import math

import numpy as np

from thalweg.fit.curves.curve import predict
from thalweg.fit.curves.design import Candidates, Design
from thalweg.numerics.jit import Floats, Ints

# A parameter's size is taken to be a power of x's: that power, and how often it is tried.
_POWERS, _POWER_SHARES = (0, 1, -1, -2, -3, 2), (0.32, 0.2, 0.32, 0.08, 0.05, 0.03)
_LOCATION_SHARE, _POSITIVE_SHARE = 0.17, 0.75


def from_rule(design: Design, start: Floats, tries: int) -> Candidates:
    """A built-in's candidates, with the values in `start` that are not NaN put in."""
    model = design.model
    assert model.rule is not None
    given = model.rule.starts(design.data[model.variables[0]])
    values = np.zeros((len(next(iter(given.values()))), start.size))
    linear, known = [], start.tolist()
    is_partial = any(map(math.isnan, known))
    for j, name in enumerate(model.parameters):
        if design.lower[j] == design.upper[j] or (name in given and is_partial and not math.isnan(known[j])):
            values[:, j] = known[j]
        elif name in given:
            values[:, j] = given[name]
        else:
            linear.append(j)
    return _candidates(design, values, np.array(linear, np.int64), tries)


def _candidates(design: Design, values: Floats, linear: Ints, tries: int) -> Candidates:
    inside = np.minimum(np.maximum(values, design.lower), design.upper)
    return Candidates(np.ascontiguousarray(design.coordinates(inside).T), linear, tries)


def find_linear(design: Design) -> Ints:
    """The free parameters in which the model is, jointly, a straight line."""
    model = design.model
    if model.linear is None:
        model.linear = _test_linearity(design)
    return np.array([j for j in model.linear if design.lower[j] < design.upper[j]], np.int64)


def _test_linearity(design: Design) -> list[int]:
    size, generator, data = design.lower.size, np.random.default_rng(0), design.data
    if design.model.text:
        # Near 1 nothing saturates, and so nothing passes for linear that is not.
        data = {name: design.model.origin + generator.uniform(0.5, 1.5, 8) for name in data}
    curve, _keep = design.model.new_curve(data, np.full(size, -np.inf), np.full(size, np.inf), forgiving=True)
    reach = max(float(np.abs(values - design.model.origin).max()) for values in data.values()) or 1.0

    def at(parameters: Floats) -> Floats:
        curve.parameters[:] = parameters
        predict(curve, False)
        return curve.predicted.copy()

    trials = generator.uniform(0.3, 3.0, (24, size)) * reach ** generator.integers(-1, 2, (24, size))
    trials[12:] *= generator.choice((-1.0, 1.0), (12, size))
    trials = trials[[np.isfinite(at(trial)).all() for trial in trials]][:8]

    def is_straight(chosen: list[int], trial: Floats) -> bool:
        others = trial * ~np.isin(np.arange(size), chosen)
        step = (trial - others) * generator.uniform(0.5, 2.0, size)
        zero, once, twice = at(others), at(others + step), at(others + 2.0 * step)
        return bool(np.abs(twice - 2.0 * once + zero).max() <= 1e-11 * np.abs((zero, twice)).max() < np.inf)

    linear: list[int] = []
    for j in range(size):
        if len(trials) and all(is_straight([*linear, j], trial) for trial in trials):
            linear.append(j)
    return linear


def draw(design: Design, linear: Ints, count: int, generator: np.random.Generator) -> Floats:
    """Random values, one candidate to a row: among the x, or of a size that x and y suggest."""
    shape = count, design.lower.size
    columns = np.array(list(design.data.values()))
    variable = generator.integers(len(columns), size=shape)
    low, high = columns.min(axis=1)[variable], columns.max(axis=1)[variable]
    magnitudes = np.abs(columns)
    largest = np.where(magnitudes.max(axis=1) > 0.0, magnitudes.max(axis=1), 1.0)
    smallest = np.minimum(magnitudes.min(axis=1, where=magnitudes > 0.0, initial=np.inf), largest)
    finest = np.minimum(smallest, np.maximum(np.ptp(columns, axis=1), 1e-9 * largest) / 300.0)
    lengths = np.exp(generator.uniform(np.log(finest[variable]), np.log(10.0 * largest[variable])))
    powers = generator.choice(_POWERS, shape, p=_POWER_SHARES)
    values = np.where(powers == 0, 10.0 ** generator.normal(0.0, 0.7, shape), lengths**powers)
    values *= np.where(generator.random(shape) < _POSITIVE_SHARE, 1.0, -1.0)
    is_location = generator.random(shape) < _LOCATION_SHARE
    values = np.where(is_location, low + (high - low) * generator.uniform(-0.1, 1.1, shape), values)
    if len(design.y) == 1:
        # With no linear parameter to carry the units of y, some of the others must.
        share = 0.05 if linear.size else 0.5
        y_powers = generator.choice((0, 1, -1), (count, 1), p=(1 - share, share / 2, share / 2))
        values *= (float(np.abs(design.y).max()) or 1.0) ** (y_powers * (generator.random(shape) < 0.6))
    return _into_bounds(design, values, generator)


def _into_bounds(design: Design, values: Floats, generator: np.random.Generator) -> Floats:
    lower, upper = design.lower, design.upper
    anywhere = lower + (upper - lower) * generator.random(values.shape)
    beside_bound = np.where(lower > -np.inf, lower + np.abs(values), upper - np.abs(values))
    is_usable = (lower <= beside_bound) & (beside_bound <= upper) & (generator.random(values.shape) < 0.7)
    replacement = np.where(is_usable | ~np.isfinite(anywhere), beside_bound, anywhere)
    return np.where((lower <= values) & (values <= upper), values, replacement)


def at_random(
    design: Design, start: Floats, count: int, tries: int, generator: np.random.Generator
) -> Candidates:
    """Fresh candidates, with the values in `start` that are not NaN put in."""
    linear = find_linear(design)
    values = np.where(np.isnan(start), draw(design, linear, count, generator), start)
    return _candidates(design, values, linear, tries)


def around(
    design: Design, best: Floats, count: int, tries: int, generator: np.random.Generator
) -> Candidates:
    """Candidates that keep most of `best`, with one or two of its nonlinear parameters drawn anew."""
    linear = find_linear(design)
    nonlinear = np.setdiff1d((design.lower < design.upper).nonzero()[0], linear)
    fresh, values, rows = draw(design, linear, count, generator), np.tile(best, (count, 1)), np.arange(count)
    for columns in generator.choice(nonlinear, (2, count)):
        values[rows, columns] = fresh[rows, columns]
    return _candidates(design, values, linear, tries)
