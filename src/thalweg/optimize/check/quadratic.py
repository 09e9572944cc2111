"""The check for up to about a hundred parameters: measure a quadratic model, and try its minimum.

The first pass probes along the parameters. If the model comes out ill-conditioned, the next probes
along its principal axes, each at a step of its own, which exposes narrow valleys at any angle.
"""

import dataclasses
from typing import NamedTuple

import numpy as np

from thalweg.numerics.jit import Floats, Ints
from thalweg.optimize.check.kinks import surround_kink
from thalweg.optimize.check.lines import Lines, Shape, follow_inward, survey
from thalweg.optimize.check.site import EPSILON, FIRST_STEP, Finding, Site, Verdict
from thalweg.optimize.problem import Measured, Problem
from thalweg.optimize.protocol import Task
from thalweg.optimize.run import Run

_MOST_PASSES = 8
_MOST_ROTATIONS = 2
# A Newton step below this share of the probes' steps ends the check; above that multiple, the method takes over.
_SETTLED, _DISTANT = 1e-3, 1e3
# Shares of the first probes' rise: the worth of a relative move of about 1e-12 in a bowl, and 1e-8 at a kink.
_NEGLIGIBLE, _NEGLIGIBLE_AT_KINK = 1e-18, 1e-5


class Model(NamedTuple):
    """A quadratic in principal axes, which are scaled so that each line it came from has curvature 1."""

    axes: Floats
    slopes: Floats
    curvatures: Floats
    # Curvatures below this are lost in the error of the measurement.
    resolution: float


def _measure_model(site: Site, directions: Floats, derivatives: Floats) -> Task[Model]:
    slopes, curvatures = derivatives[:, 0], derivatives[:, 1]
    count = len(directions)
    hessian = np.zeros((count, count))
    if count > 1 and site.run.exact_order:
        batch = yield from site.run.evaluate(site.x + np.concatenate((directions, -directions)), order=1)
        if np.isfinite(batch.values).all():
            hessian = 0.25 * (batch.gradients[:count] - batch.gradients[count:]) @ directions.T
    elif count > 1:
        i, j = np.tri(count, k=-1, dtype=np.bool_).nonzero()
        diagonals = 0.5 * (directions[i] + directions[j])
        rises = yield from site.rises(np.concatenate((diagonals, -diagonals)))
        hessian[i, j] = 2.0 * (rises[: i.size] + rises[i.size :]) - 0.5 * (curvatures[i] + curvatures[j])
    root = np.sqrt(curvatures)
    hessian = (hessian + hessian.T) / np.multiply.outer(root, root)
    hessian[~np.isfinite(hessian)] = 0.0
    np.fill_diagonal(hessian, 1.0)
    values, vectors = np.linalg.eigh(hessian)
    error = float(((np.abs(derivatives[:, 3]) + 4.0 * site.noise) / curvatures).max(initial=0.0))
    return Model(
        vectors.T @ (directions / root[:, None]),
        vectors.T @ (slopes / root),
        values,
        min(max(10.0 * error, 1e-5), 0.3),
    )


def _principal_directions(site: Site, model: Model, steps: Floats) -> Floats:
    """The model's axes, no longer than `steps` and shortened towards equal rises."""
    lengths = 1.0 / np.fmax.reduce(np.abs(model.axes) / steps, axis=1)
    rises = np.abs(model.curvatures) * lengths**2
    shortening = np.sqrt(max(rises.min(initial=np.inf), 1e7 * site.noise) / rises)
    return model.axes * (lengths * np.fmax(np.fmin(shortening, 1.0), 1e-2))[:, None]


def _stray_probes(site: Site, model: Model, others: Floats, steps: Floats) -> Floats:
    """Offsets that the lines and the model say nothing about: corners, and mixtures of soft lines."""
    generator = site.problem.generator
    falling = _principal_directions(site, model, steps)[model.curvatures < -model.resolution][:1]
    probes = [multiple * falling for multiple in (1.0, -1.0, 30.0, -30.0)] if len(falling) else []
    if len(others):
        count = 8 + 2 * min(len(others), 16)
        mixtures = generator.standard_normal((count, len(others))) @ others
        mixtures += generator.standard_normal((count, steps.size)) * steps * (np.arange(count) % 2)[:, None]
        probes.append(site.inward(mixtures * 10.0 ** generator.uniform(-1.0, 1.0, (count, 1))))
    return np.concatenate(probes) if probes else np.empty((0, steps.size))


def _restart(site: Site, inner: Ints, axes: Lines, steps: Floats) -> Problem:
    """The problem from the best point, in the units that the probes along the parameters found."""
    problem = site.problem
    size = problem.size.copy()
    longer, shorter = inner[axes.steps > 1.0], inner[(axes.steps < 1.0) & (axes.shapes == Shape.PARABOLA)]
    size[longer] = np.maximum(size, 10.0 * steps)[longer]
    size[shorter] = np.minimum(size, 10.0 * steps / FIRST_STEP)[shorter]
    scale = np.minimum(steps / FIRST_STEP, np.maximum(size, np.abs(site.x)))
    difference_steps = 1e-3 * steps
    difference_steps[inner[axes.shapes >= Shape.ROUGH]] *= 1e-3
    is_parabola = axes.shapes == Shape.PARABOLA
    if is_parabola.any():
        curved, curvatures = inner[is_parabola], axes.derivatives[is_parabola, 1]
        equal_rise = steps[curved] / np.sqrt(curvatures)
        scale[curved] = equal_rise * np.min(scale[curved] / equal_rise)
        # Central differences are best at the cube root of the relative noise.
        difference_steps[curved] = steps[curved] * np.clip(10.0 * np.cbrt(site.noise / curvatures), 1e-4, 1.0)
    return dataclasses.replace(
        problem, x0=site.run.best_x, size=size, measured=Measured(scale, difference_steps)
    )


def check_by_quadratic(run: Run, problem: Problem) -> Task[Verdict]:
    """Probe around the best point, and take Newton steps for as long as they are short and help."""
    site = first_site = Site(run, problem)
    is_free = problem.upper > problem.lower
    on_bound = np.minimum(site.room_below, site.room_above) <= 8.0 * EPSILON * np.abs(site.x)
    held, inner = (is_free & on_bound).nonzero()[0], (is_free & ~on_bound).nonzero()[0]
    inward = np.diag(site.inward(site.steps))[held] if held.size else np.empty((0, site.x.size))
    directions = np.diag(site.steps)[inner]
    lines = axes = yield from survey(site, directions, far=True)
    steps = site.steps * is_free
    steps[inner] *= axes.steps
    yield from site.measure_noise(steps)

    rises = axes.first_rises[axes.first_rises > 0.0]
    least_rise = float(rises.min()) if rises.size else 0.0
    # Noise that shows at the first step is not rounding, and cannot be assumed to hide every gain.
    is_coarse = site.noise > site.rounding and site.noise > 1e-3 * float(axes.first_rises.min(initial=np.inf))
    rotations, weak_direction = 0, None

    def verdict(finding: Finding, culprit: int = 0) -> Verdict:
        restart = (
            problem
            if finding == Finding.MINIMUM and is_smooth and weak_direction is None
            else _restart(first_site, inner, axes, np.where(is_free, steps, site.steps))
        )
        return Verdict(finding, restart, tolerance, is_smooth, int(culprit), weak_direction)

    for _ in range(_MOST_PASSES):
        is_level = (yield from follow_inward(site, inward)) if held.size else np.zeros(0, np.bool_)
        directions = directions * lines.steps[:, None]
        fitted = lines.shapes == Shape.PARABOLA
        derivatives = lines.derivatives[fitted]
        model = yield from _measure_model(site, directions[fitted], derivatives)
        resolved = model.curvatures > model.resolution
        moves = -model.slopes * resolved / np.maximum(model.curvatures, model.resolution)
        newton = moves @ model.axes
        predicted_drop = -0.5 * float(moves @ model.slopes)
        length = float(np.fmax.reduce(np.abs(newton) / steps, initial=0.0))
        is_settled = (
            predicted_drop <= _SETTLED**2 * float(derivatives[:, 1].min(initial=np.inf))
            and length <= _SETTLED
        )

        soft = directions[(lines.shapes == Shape.SOFT) | (lines.shapes == Shape.HELD)]
        multiples = [1.0] if length <= 1.0 else [1.0, 0.3, 0.1, 3.0]
        offsets = np.concatenate(
            (
                np.multiply.outer(multiples, newton),
                _stray_probes(site, model, np.concatenate((soft, inward)), steps),
            )
        )
        points = site.x + offsets
        values = yield from run.values(points)
        if not run.exact_order and length > 0.0:
            run.prefer(points[0], values[0])

        # A fourth difference below zero is the mark of a kink.
        has_kink = derivatives[:, 3] < -np.maximum(1e-3 * derivatives[:, 1], 10.0 * site.noise)
        is_rough = bool((lines.shapes >= Shape.ROUGH).any() or has_kink.any())
        tolerance = max(
            site.rounding if is_coarse else site.noise,
            least_rise * (_NEGLIGIBLE_AT_KINK if is_rough else _NEGLIGIBLE),
        )
        has_moved = site.drop > tolerance + (2.0 * predicted_drop if is_settled else 0.0)
        is_rough |= not (has_moved or is_settled or predicted_drop <= 10.0 * max(tolerance, site.noise))
        is_smooth = not (is_rough or is_coarse)

        is_weak = (lines.shapes == Shape.SOFT) | (lines.shapes == Shape.LEVEL)
        if is_weak.any():
            weak_direction = problem.generator.standard_normal(int(is_weak.sum())) @ directions[is_weak]
        elif not resolved.all() and (rotations or model.curvatures[0] < 1e-8):
            weak_direction = model.axes[0]

        if has_moved:
            moved_far = np.fmax.reduce(np.abs(run.best_x - site.x) / steps) > _DISTANT
            new_site = Site(run, problem, site.noise)
            is_bound_met = (np.minimum(new_site.room_below, new_site.room_above) > 0.0) != (
                np.minimum(site.room_below, site.room_above) > 0.0
            )
            if moved_far or is_rough or is_bound_met.any():
                return verdict(Finding.LOWER)
        elif is_level.any():
            return verdict(Finding.FLAT, held[is_level.argmax()])
        elif (flat := (lines.shapes == Shape.OPEN) | ((lines.shapes == Shape.LEVEL) & (lines is axes))).any():
            return verdict(Finding.FLAT, np.argmax(np.abs(directions[flat.argmax()]) / site.steps))
        elif (edge := lines.shapes == Shape.EDGE).any():
            return verdict(Finding.EDGE, np.argmax(np.abs(directions[edge.argmax()]) / site.steps))
        elif is_rough:
            rise = np.ones(site.x.size) * (least_rise or np.inf)
            rise[inner] = np.maximum(axes.first_rises, least_rise)
            finding = yield from surround_kink(
                site, site.steps * is_free * least_rise / rise, least_rise, tolerance
            )
            return verdict(finding)
        elif resolved.all() or rotations >= _MOST_ROTATIONS:
            return verdict(Finding.UNCERTAIN if is_coarse else Finding.MINIMUM)

        if not resolved.all() or model.curvatures.min(initial=1.0) < 1e-2:
            rotations += 1
            directions = np.concatenate((_principal_directions(site, model, steps), directions[~fitted]))
        site = Site(run, problem, site.noise)
        lines = yield from survey(site, directions, far=False)
    return verdict(Finding.LOWER)
