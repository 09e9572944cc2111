"""What probes along each parameter show: its units, its noise, and whether a bound holds it."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from thalweg.numerics.jit import Floats, Ints
from thalweg.optimize.check.lines import Lines, Shape, survey
from thalweg.optimize.check.site import FIRST_STEP, Site
from thalweg.optimize.problem import Measured, Problem
from thalweg.optimize.protocol import Task


@dataclass(frozen=True)
class Axes:
    site: Site
    # The free parameters that lie on a bound, and the others, which `lines` describes.
    held: Ints
    inner: Ints
    lines: Lines
    # The step that shows each parameter's curvature best.
    steps: Floats
    noise_steps: Floats
    # The smallest rise that a first step brought, as a measure of the objective's own size.
    least_rise: float
    is_coarse: bool

    def inward(self) -> Floats:
        """A first step into the box for each held parameter."""
        return along_axes(self.site.inward(self.site.steps), self.held)

    def equal_rise_steps(self) -> tuple[Floats, float]:
        """The first steps, changed so that each kink rises as a typical one does, and no parabola more."""
        rises, is_kink = self.lines.first_rises, self.lines.shapes >= Shape.ROUGH
        is_kink &= (rises > 0.0) & (rises < np.inf)
        rise = float(np.median(rises[is_kink])) if is_kink.any() else self.least_rise
        steps = self.site.steps * (self.site.problem.upper > self.site.problem.lower)
        steps[self.inner] *= np.fmin(rise / np.fmax(rises, 0.0), np.where(is_kink, np.inf, 1.0))
        return steps, rise

    def restart(self) -> Problem:
        """The problem from the best point, in the units found here."""
        site, inner, lines, steps = self.site, self.inner, self.lines, self.steps
        is_parabola = lines.shapes == Shape.PARABOLA
        size = np.minimum(site.problem.size, 10.0 * site.steps / FIRST_STEP)
        longer, shorter = inner[lines.steps > 1.0], inner[(lines.steps < 1.0) & is_parabola]
        size[longer] = np.maximum(size, 10.0 * steps)[longer]
        size[shorter] = np.minimum(size, 10.0 * steps / FIRST_STEP)[shorter]
        size = np.maximum(size, np.abs(site.run.best_x - site.x))
        scale = np.minimum(steps / FIRST_STEP, np.maximum(size, np.abs(site.x)))
        difference_steps = 1e-3 * steps
        difference_steps[inner[lines.shapes >= Shape.ROUGH]] *= 1e-3
        if is_parabola.any():
            curved, curvatures = inner[is_parabola], lines.derivatives[is_parabola, 1]
            equal_rise = steps[curved] / np.sqrt(curvatures)
            scale[curved] = equal_rise * np.min(scale[curved] / equal_rise)
            difference_steps[curved] = steps[curved] * site.difference_share(curvatures)
        measured = Measured(scale, difference_steps)
        return dataclasses.replace(site.problem, x0=site.run.best_x, size=size, measured=measured)


def along_axes(steps: Floats, parameters: Ints) -> Floats:
    directions = np.zeros((parameters.size, steps.size))
    directions[np.arange(parameters.size), parameters] = steps[parameters]
    return directions


def _least(rises: Floats) -> float:
    """The smallest that is positive and finite, or else zero."""
    return min((rise for rise in rises.tolist() if 0.0 < rise < np.inf), default=0.0)


def survey_axes(site: Site) -> Task[Axes]:
    """Probe along every free parameter, then measure the noise."""
    free = site.problem.free
    is_held = (site.room <= 1e-11 * np.abs(site.x))[free]
    held, inner = free[is_held], free[~is_held]
    lines = yield from survey(site, along_axes(site.steps, inner), far=True)
    # A guessed size can be far too large, and a parabola along its axis does not show that.
    shares = np.sqrt(max(_least(lines.first_rises), 1e7 * site.noise) / lines.first_rises)
    enough = np.fmax(site.steps[inner] * shares.clip(1e-12), FIRST_STEP * np.abs(site.x[inner]))
    is_oversized = (lines.shapes == Shape.PARABOLA) & (enough < 1e-2 * site.steps[inner]) & (shares < 1e-2)
    if is_oversized.any():
        site.steps[inner[is_oversized]] = enough[is_oversized]
        lines = yield from survey(site, along_axes(site.steps, inner), far=True)
    steps, noise_steps = _suitable_steps(site, inner, lines)
    yield from site.measure_noise(noise_steps)
    is_coarse = site.is_coarse_beside(float(lines.first_rises.min(initial=np.inf)))
    if is_coarse:
        # Noise can mimic a parabola, until it is known for what it is.
        lines = yield from survey(site, along_axes(site.steps, inner), far=True)
        steps, noise_steps = _suitable_steps(site, inner, lines)
    return Axes(site, held, inner, lines, steps, noise_steps, _least(lines.first_rises), is_coarse)


def _suitable_steps(site: Site, inner: Ints, lines: Lines) -> tuple[Floats, Floats]:
    """Each parameter's step that shows its curvature best, and that step shortened to an equal rise."""
    steps, is_parabola = site.steps.copy(), lines.shapes == Shape.PARABOLA
    steps[inner] *= lines.steps
    equalized = steps.copy()
    equalized[inner[is_parabola]] *= site.equalizing_shares(lines.derivatives[is_parabola, 1])
    return steps, equalized
