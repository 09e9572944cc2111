"""The check for up to about a hundred parameters: measure a quadratic model, and try its minimum.

The first pass probes along the parameters. If the model comes out ill-conditioned, the next probes
along its principal axes, each at a step of its own, which exposes narrow valleys at any angle.
"""

import numpy as np

from thalweg.numerics.jit import Floats
from thalweg.optimize.check.axes import Axes, survey_axes
from thalweg.optimize.check.kinks import surround_kink
from thalweg.optimize.check.lines import Lines, Shape, follow_inward, survey
from thalweg.optimize.check.model import measure_model
from thalweg.optimize.check.site import NEGLIGIBLE, SETTLED, Finding, Site, Verdict
from thalweg.optimize.problem import Problem
from thalweg.optimize.protocol import Task
from thalweg.optimize.run import Run

_MOST_PASSES = 8
_MOST_ROTATIONS = 2
# After a move of this many steps the directions are stale, and the method is the cheaper way on.
_DISTANT = 1e3
# As a share of the rise at a first step from a kink: the worth of a relative move of 1e-8.
_NEGLIGIBLE_AT_KINK = 1e-5


def check_by_quadratic(run: Run, problem: Problem) -> Task[Verdict]:
    """Probe around the best point, and take Newton steps for as long as they are short and help."""
    site = Site(run, problem)
    axes = yield from survey_axes(site)
    lines, rotations = axes.lines, 0
    for _ in range(_MOST_PASSES):
        current = _Pass(axes, site, lines)
        yield from current.probe()
        is_last = rotations >= _MOST_ROTATIONS
        if verdict := (yield from current.conclude(is_last)):
            return verdict
        directions = lines.directions
        if current.model.curvatures.min(initial=1.0) < max(1e-2, current.model.resolution):
            rotations += 1
            principal = current.model.principal_directions(axes.steps)
            directions = np.concatenate((principal, directions[lines.shapes != Shape.PARABOLA]))
        site = Site(run, problem)
        yield from site.measure_noise(axes.noise_steps)
        lines = yield from survey(site, directions, far=False)
    return current.verdict(Finding.LOWER)


class _Pass:
    """One model around one site: `probe` gathers the evidence, and `conclude` weighs it."""

    def __init__(self, axes: Axes, site: Site, lines: Lines) -> None:
        self.axes = axes
        self.site = site
        self.lines = lines
        self.is_regular = not (lines.shapes.any() or axes.held.size)

    def probe(self) -> Task[None]:
        axes, site, lines = self.axes, self.site, self.lines
        fitted = lines.shapes == Shape.PARABOLA
        derivatives = lines.derivatives[fitted]
        self.level_held = self.loose_held = axes.held
        if axes.held.size:
            is_level, is_loose = yield from follow_inward(site, axes.inward())
            self.level_held, self.loose_held = axes.held[is_level], axes.held[is_loose]
        self.model = yield from measure_model(site, lines.directions[fitted], derivatives)
        newton, promised = self.model.newton_step()
        length = float((np.abs(newton) / axes.steps).max())
        multiples = [1.0] if length <= 1.0 else [1.0, 0.3, 0.1, 3.0]
        multiples += [reach] if (reach := float(site.reach(newton))) < 1.0 else []
        points = site.x + np.concatenate((np.multiply.outer(multiples, newton), *self._stray_probes()))
        values = yield from site.run.values(points)
        if not site.run.exact_order:
            site.run.prefer(points[0], values[0])

        # A fourth difference below zero is the mark of a kink beside a parabola.
        is_kinked = lines.shapes >= Shape.ROUGH
        is_kinked[fitted] = derivatives[:, 3] < -np.maximum(1e-3 * derivatives[:, 1], 10.0 * site.noise)
        self.is_rough = bool(is_kinked.any())
        self.tolerance = max(site.rounding if axes.is_coarse else site.noise, NEGLIGIBLE * axes.least_rise)
        if self.is_rough:
            kink_rise = min(axes.least_rise, float(lines.first_rises[is_kinked].min()))
            self.tolerance = max(self.tolerance, _NEGLIGIBLE_AT_KINK * kink_rise)
        is_settled = length <= SETTLED and promised <= SETTLED**2 * derivatives[:, 1].min(initial=np.inf)
        self.has_moved = site.drop > self.tolerance + 2.0 * promised * is_settled
        # A model that promises a drop which is not there does not describe the objective.
        self.is_rough |= not (
            self.has_moved or is_settled or promised <= 10.0 * max(self.tolerance, site.noise)
        )

    def _stray_probes(self) -> list[Floats]:
        """Offsets that the model says nothing about: down a saddle, out of a corner, between soft lines."""
        model, site, steps = self.model, self.site, self.axes.steps
        probes = []
        if model.curvatures.min(initial=0.0) < -model.resolution:
            falling = model.principal_directions(steps)[0]
            probes.append(np.multiply.outer([1.0, -1.0, 30.0, -30.0], falling))
        if not self.is_regular:
            is_loose = (self.lines.shapes == Shape.SOFT) | (self.lines.shapes == Shape.HELD)
            loose = np.concatenate((self.lines.directions[is_loose], self.axes.inward()))
            generator, count = site.problem.generator, 6 + 2 * min(len(loose), 16)
            mixtures = generator.standard_normal((count, len(loose))) @ loose
            mixtures[:: 2 if len(loose) else 1] += steps * generator.standard_normal(steps.size)
            probes.append(site.inward(mixtures * 10.0 ** generator.uniform(-1.0, 1.0, (count, 1))))
        return probes

    def conclude(self, is_last: bool) -> Task[Verdict | None]:
        """The verdict, or None if another pass is needed."""
        axes, site, shapes = self.axes, self.site, self.lines.shapes
        if self.has_moved:
            x = site.run.best_x
            is_distant = (np.abs(x - site.x) / axes.steps).max() > _DISTANT
            is_on_bound = (x == site.problem.lower) | (x == site.problem.upper)
            is_stale = is_distant or axes.lines.shapes.any() or (is_on_bound != (site.room == 0.0)).any()
            return self.verdict(Finding.LOWER) if is_stale or self.is_rough else None
        if not self.is_regular:
            level = np.concatenate((self.level_held, axes.inner[axes.lines.shapes == Shape.LEVEL]))
            if level.size:
                return self.verdict(Finding.FLAT, int(level[0]))
            for shape, finding in ((Shape.OPEN, Finding.FLAT), (Shape.EDGE, Finding.EDGE)):
                for direction in self.lines.directions[shapes == shape]:
                    return self.verdict(finding, site.main_parameter(direction))
        if not is_last and self.model.curvatures.min(initial=1.0) <= self.model.resolution:
            return None
        if self.is_rough:
            return self.verdict((yield from surround_kink(site, *axes.equal_rise_steps(), self.tolerance)))
        return self.verdict(Finding.UNCERTAIN if axes.is_coarse and shapes.any() else Finding.MINIMUM)

    def verdict(self, finding: Finding, culprit: int = 0) -> Verdict:
        is_smooth = not (self.is_rough or self.axes.is_coarse)
        loose = np.isin(np.arange(self.site.x.size), self.loose_held) if self.loose_held.size else None
        weak = self._weak_direction()
        return Verdict(
            finding, self.axes.restart, self.tolerance, self.site.noise, is_smooth, culprit, weak, loose
        )

    def _weak_direction(self) -> Floats | None:
        """A direction whose rise is next to nothing beside that along the parameters, if there is one."""
        lines, model = self.lines, self.model
        if model.curvatures.min(initial=1.0) <= model.resolution:
            return model.axes[0]
        if self.is_regular and lines is self.axes.lines:
            return None
        lengths = (np.abs(lines.directions) / self.site.steps).max(axis=1)
        is_weak = lines.shapes == Shape.SOFT if lines is self.axes.lines else lines.shapes != Shape.PARABOLA
        is_weak |= (lines.shapes == Shape.PARABOLA) & (
            lines.derivatives[:, 1] < 1e-8 * self.axes.least_rise * lengths**2
        )
        if not is_weak.any():
            return None
        return (
            self.site.problem.generator.standard_normal(lengths.size) * is_weak / lengths
        ) @ lines.directions
