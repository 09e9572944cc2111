"""Tests of a minimum that is not a bowl: the method itself is sent down again from beside it."""

import dataclasses

import numpy as np

from thalweg.numerics.jit import Floats
from thalweg.optimize.check.site import Finding, Verdict
from thalweg.optimize.problem import Problem
from thalweg.optimize.protocol import Method, Task
from thalweg.optimize.run import Run

# How many times its starting size a parameter must have travelled, or grown, to be suspect.
_LONG_WAY, _LARGE_GROWTH = 10.0, 100.0


def probe_valleys(
    run: Run, first: Problem, verdict: Verdict, method: Method, has_crawled: bool
) -> Task[tuple[Finding, int]]:
    """The finding after all, and the parameter that a FLAT one is about. `first` is the problem as given."""
    weak, loose = verdict.weak_direction, verdict.loose_bounds
    if weak is None and loose is None and verdict.is_smooth:
        return Finding.MINIMUM, 0
    x, value, problem = run.best_x, run.best, verdict.restart()
    assert problem.measured
    # A short first step, which cannot jump straight back onto a bound.
    problem = dataclasses.replace(
        problem, measured=dataclasses.replace(problem.measured, scale=0.01 * problem.scale)
    )
    size = np.maximum(np.abs(x), 0.1 * problem.size)

    def descend(kick: Floats) -> Task[tuple[Floats, float]]:
        report = yield from run.follow(method, problem.starting_at(problem.clip(x + kick)))
        return report.final or (x, value)

    def has_led_down() -> bool:
        is_lower = run.best < value - min(verdict.tolerance, 0.01 * abs(value))
        return is_lower and bool(np.max(np.abs(run.best_x - x) / size) > 1e-3)

    kicks = []
    if weak is not None:
        weak = weak / np.max(np.abs(weak) / size)
        kicks += [0.1 * weak, -0.1 * weak]
    if loose is not None:
        inward = np.where(x - problem.lower < problem.upper - x, 1.0, -1.0) * np.minimum(size, problem.span)
        kicks += list(loose * inward * problem.generator.uniform(0.03, 0.1, (4, x.size)))
    for kick in kicks:
        yield from descend(kick)
        if has_led_down():
            return Finding.LOWER, 0

    if weak is not None:
        # Descent never travels along a valley that is truly level. If it has, and can go as far
        # again for nothing, the valley was falling until its slope was lost in rounding.
        travel = weak * (((x - first.x0) / size) @ (weak / size)) / ((weak / size) @ (weak / size))
        i = int(np.argmax(np.abs(travel) / first.size))
        if abs(travel[i]) > _LONG_WAY * first.size[i]:
            end, end_value = yield from descend(travel)
            if end_value <= value + 10.0 * verdict.noise and (end[i] - x[i]) / travel[i] > 0.5:
                return Finding.FLAT, i
            if has_led_down():
                return Finding.LOWER, 0
    i = int(np.argmax(np.abs(x) / first.size))
    if abs(x[i]) > _LARGE_GROWTH * first.size[i] and problem.lower[i] < x[i] < problem.upper[i]:
        (halfway,) = yield from run.values(np.where(np.arange(x.size) == i, 0.5 * x, x)[None])
        if halfway <= value + 30.0 * verdict.noise or (has_crawled and weak is not None):
            return Finding.FLAT, i
    return Finding.MINIMUM, 0
