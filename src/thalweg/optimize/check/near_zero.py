"""A closer look at parameters that ended far below their expected size.

The other probes cannot tell such a parameter from zero, although its true value may be 1e-23 and
matter greatly. A true zero is told apart by trying it: no smaller step then leads any lower.
"""

import dataclasses

import numpy as np

from thalweg.optimize.check.axes import along_axes
from thalweg.optimize.check.site import Site
from thalweg.optimize.problem import Problem
from thalweg.optimize.protocol import Task
from thalweg.optimize.run import Run

# As shares of the usual first step: what counts as near zero, and the steps that are tried there.
_NEAR_ZERO = 1e-2
_MOST_TRIED_SINGLY = 30
_RUNGS = 10.0 ** -np.arange(2.0, 42.0, 2.5)


def _unclear_change(site: Site) -> Task[float]:
    """What the last few digits of every parameter, and the objective's own noise, are worth."""
    jitter = site.problem.generator.standard_normal((4, site.x.size)) * 1e-12 * np.abs(site.x)
    return 4.0 * max(site.rounding, float(np.abs((yield from site.rises(jitter))).max()))


def look_near_zero(run: Run, problem: Problem, tolerance: float) -> Task[Problem | None]:
    """The problem with smaller sizes, if the objective has a shape of its own near zero; else None."""
    site = Site(run, problem)
    is_small = (np.abs(site.x) < _NEAR_ZERO * site.steps) & (problem.lower < problem.upper)
    if not is_small.any():
        return None
    unclear = yield from _unclear_change(site)

    def resized(least: float) -> Problem:
        x = run.best_x
        size = np.where(is_small, np.maximum(np.abs(x), least * site.steps), problem.size)
        return dataclasses.replace(problem, x0=x, size=size, measured=None, suggested_scale=None)

    if site.x[is_small].any():
        zeroed = np.where(is_small, 0.0, site.x)[None]
        (value,) = yield from run.values(zeroed)
        if value > site.value + unclear:
            size = np.where(is_small & (site.x != 0.0), np.abs(site.x), problem.size)
            return dataclasses.replace(resized(0.0), size=size)
        if site.drop > max(unclear, tolerance):
            return problem.starting_at(run.best_x)
        site = Site(run, problem)
        unclear = yield from _unclear_change(site)
    if is_small.sum() <= _MOST_TRIED_SINGLY:
        headings = along_axes(site.steps, is_small.nonzero()[0])
    else:
        headings = (site.steps * is_small * problem.generator.choice((-1.0, 1.0), site.x.size))[None]
    for rung in _RUNGS:
        rises = yield from site.rises(site.inward(rung * np.concatenate((headings, -headings))))
        if site.drop > unclear:
            return resized(rung)
        headings = headings[np.abs(rises).reshape(2, -1).max(axis=0) > unclear]
        if not len(headings):
            break
    return None
