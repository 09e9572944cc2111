"""The shape of the objective along lines through a site.

Each line gets four probes, at -2, -1, 1 and 2 steps. Where they fit a parabola, that is all.
Elsewhere the step goes up and down a ladder until they do, or until it is clear why they cannot.
"""

import enum
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from thalweg.numerics.jit import Bools, Floats, Ints
from thalweg.optimize.check.site import EPSILON, FIRST_STEP, Site
from thalweg.optimize.protocol import Task

STENCIL = np.array([-2.0, -1.0, 1.0, 2.0])
# Rises at the stencil, times this, give the first to fourth derivatives per step.
DERIVATIVES = np.array([[1, -8, 8, -1], [-1, 16, 16, -1], [-6, 12, -12, 6], [12, -48, -48, 12]]).T / 12.0

# The higher derivatives' share of the second: for a clean parabola, and for one that is still of use.
_CLEAN, _USABLE = 1e-3, 0.1
# How far a level line is followed, in sizes of the parameters, if it is level on one side or on both.
_FAR, _VERY_FAR = 1e6, 1e30


class Shape(enum.IntEnum):
    PARABOLA = 0
    # Rises more slowly than a parabola at first, like x**4.
    SOFT = 1
    # Stopped by a bound.
    HELD = 2
    # Level for ever on both sides, and on one.
    LEVEL = 3
    OPEN = 4
    # Leads well away downhill.
    SLOPE = 5
    # A kink, steps or heavy noise.
    ROUGH = 6
    # A cliff or an invalid region on one side.
    EDGE = 7


class Lines(NamedTuple):
    """For each direction: the multiple of it that suits, the derivatives per such step, and the shape."""

    steps: Floats
    # The directions at those steps.
    directions: Floats
    derivatives: Floats
    shapes: Ints
    # The larger rise at one step of the directions as given.
    first_rises: Floats


def _misfit(site: Site, derivatives: Sequence[float]) -> float:
    _, curvature, third, fourth = derivatives
    excess = abs(fourth) + 0.02 * abs(third) + 2.0 * site.noise
    return excess / curvature if 0.0 < curvature < np.inf and excess < np.inf else np.inf


def survey(site: Site, directions: Floats, *, far: bool) -> Task[Lines]:
    """Find the shape along each row of `directions`. `far` follows level lines a long way."""
    count = len(directions)
    steps, first_directions = np.ones(count), directions
    if site.problem.has_bounds:
        steps = np.minimum(steps, 0.5 * np.minimum(site.reach(directions), site.reach(-directions)))
        first_directions = directions * steps[:, None]
    offsets = (STENCIL[:, None] * first_directions[:, None, :]).reshape(4 * count, site.x.size)
    rises = (yield from site.rises(offsets)).reshape(count, 4)
    derivatives, shapes = rises @ DERIVATIVES, np.zeros(count, np.int64)
    # Beside a bound the first step was a short one.
    first_rises = np.maximum(rises[:, 1], rises[:, 2]) / steps**2
    for k, row in enumerate(derivatives.tolist()):
        if _misfit(site, row) > _CLEAN:
            first_step = steps[k]
            shapes[k], steps[k], line_rises = yield from _Line(site, directions[k]).scan(
                first_step, rises[k], far
            )
            derivatives[k] = line_rises @ DERIVATIVES
            if shapes[k] == Shape.PARABOLA:
                first_rises[k] = min(first_rises[k], max(line_rises[1:3]) / steps[k] ** 2)
            else:
                # A cliff on one side says nothing of the objective's own size.
                first_rises[k] = min(first_rises[k], 1e4 * np.abs(rises[k, 1:3]).min() or np.inf) * first_step
    return Lines(steps, directions * steps[:, None], derivatives, shapes, first_rises)


def follow_inward(site: Site, directions: Floats) -> Task[tuple[Bools, Bools]]:
    """Probe from bounds along `directions`, and return which are level for ever, and which have no slope.

    A rise proves nothing until it is in proportion to the step: a dip could lie nearer the bound.
    """
    rises = yield from site.rises(directions)
    is_level = np.zeros(len(directions), np.bool_)
    for k in (rises <= site.noise).nonzero()[0]:
        line = _Line(site, directions[k])
        is_level[k] = (yield from line.walk(1.0, rises[k], 0.0, line.very_far)) is None
    is_loose = ~(rises > site.noise)
    unsettled = (~is_loose).nonzero()[0]
    rises = rises[unsettled]
    for step in 0.01 ** np.arange(1, 16):
        if not unsettled.size:
            break
        earlier, rises = rises, (yield from site.rises(step * directions[unsettled]))
        is_loose[unsettled] |= rises < 0.005 * earlier
        goes_on = (rises > site.noise) & ~(np.abs(100.0 * rises / earlier - 1.0) < 0.5)
        unsettled, rises = unsettled[goes_on], rises[goes_on]
    return is_level, is_loose


class _Line:
    """The slow, careful look at one line."""

    def __init__(self, site: Site, direction: Floats) -> None:
        self.site = site
        self.direction = direction
        self.behind = float(site.reach(-direction))
        self.ahead = float(site.reach(direction))
        self.near = 10.0 / FIRST_STEP / float((np.abs(direction) / site.steps).max())
        # A tiny start says nothing of how far the answer is.
        self.very_far = _VERY_FAR * max(1.0 / FIRST_STEP, 1e-20 / float(np.abs(direction).max()))

    def _rises(self, steps: Floats | list[float]) -> Task[Floats]:
        return self.site.rises(np.multiply.outer(steps, self.direction))

    def walk(self, step: float, rise: float, lowest: float, limit: float) -> Task[float | None]:
        """Go out from a signed `step` until the value climbs; None if it stays level up to `limit`."""
        noise, room = self.site.noise, self.ahead if step > 0.0 else self.behind
        level_steps = 0
        while not rise > lowest + noise:
            level_steps = level_steps + 1 if rise >= lowest - noise else 0
            lowest = min(lowest, rise)
            if abs(step) >= room:
                return None if level_steps and room > 2.0 else room
            if level_steps and abs(step) > limit:
                return None
            inner, step = step, step * (4.0 if level_steps < 16 else 100.0)
            (rise,) = yield from self._rises([step])
        # A valley can hide between the last level probe and the first that climbs.
        for _ in range(8 if level_steps else 0):
            middle = inner * np.sqrt(step / inner)
            (rise,) = yield from self._rises([middle])
            inner, step = (inner, middle) if rise > lowest + noise else (middle, step)
        return abs(step)

    def scan(self, step: float, rises: Floats, far: bool) -> Task[tuple[Shape, float, Floats]]:
        """The shape of the line, the step that shows it best, and the rises at that step."""
        if not step:
            return Shape.HELD, 1.0, rises
        best_before = self.site.run.best - self.site.noise
        for limit in (_FAR / FIRST_STEP, self.very_far) if far else (self.near,):
            left = yield from self.walk(-2.0 * step, rises[0], min(rises[1], 0.0), limit)
            right = yield from self.walk(2.0 * step, rises[3], min(rises[2], 0.0), limit)
            if left is not None or right is not None:
                break
        if left is None or right is None:
            return Shape.LEVEL if left is right else Shape.OPEN, left or right or 1.0, rises
        room = 0.5 * min(self.behind, self.ahead)
        is_slope = self.site.run.best < best_before and max(left, right) > 30.0 * step
        base = max(step, 0.5 * left, 0.5 * right)
        rungs = {step: rises} if step <= room else {}
        best, best_misfit = base, np.inf
        for rung in self._ladder(base, room, rungs):
            if rung not in rungs:
                rungs[rung] = yield from self._rises(rung * STENCIL)
            misfit = _misfit(self.site, rungs[rung] @ DERIVATIVES)
            if misfit < best_misfit:
                best, best_misfit = rung, misfit
            if misfit <= _CLEAN:
                break
        if best_misfit <= _USABLE:
            return Shape.PARABOLA, best, rungs[best]
        shape = Shape.SLOPE if is_slope else self._classify(rungs)
        if room < 1.0 and min(rises[0], rises[3]) <= self.site.noise:
            shape = Shape.HELD
        return shape, base, rungs.get(base, rises)

    def _ladder(self, base: float, room: float, rungs: dict[float, Floats]) -> Iterator[float]:
        """Longer steps first, because noise that looks smooth under a lens must not pass for a minimum."""
        yield from (rung for rung in (base, 10.0 * base, 100.0 * base) if rung <= room)
        moving = self.direction != 0.0
        resolution = 8.0 * EPSILON * np.min(np.abs(self.site.x[moving] / self.direction[moving]))
        rung = 0.1 * min(base, 10.0 * room)
        while rung > max(resolution, 1e-24):
            yield rung
            if np.abs(rungs[rung]).max() <= self.site.noise:
                return
            rung *= 0.1

    def _classify(self, rungs: dict[float, Floats]) -> Shape:
        """Why no step gives a parabola."""
        noise = self.site.noise
        fine_first = [rungs[rung] for rung in sorted(rungs)]
        for rung, rises, coarser in zip(sorted(rungs), fine_first, fine_first[1:], strict=False):
            low, high = sorted(np.abs(rises[[0, 3]]))
            # A rise that does not shrink with the step is a jump.
            if rung <= 1e-3 and high > 1e4 * (low + noise) and high >= 0.5 * coarser.max():
                return Shape.EDGE
        clear = [rises for rises in fine_first if rises.min() > 1e3 * noise]
        if clear and clear[0][0] + clear[0][3] >= 4.0 * (clear[0][1] + clear[0][2]):
            return Shape.SOFT
        return Shape.ROUGH
