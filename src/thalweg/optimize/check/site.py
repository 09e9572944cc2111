"""The point under test, and what a check concludes about it."""

import enum
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from thalweg.numerics.jit import Bools, Floats
from thalweg.optimize.problem import Problem
from thalweg.optimize.protocol import Task
from thalweg.optimize.run import Run

EPSILON = float(np.finfo(np.float64).eps)
# The first probes lie this far out, relatively. Not a round number, which could land on a staircase's treads.
FIRST_STEP = 0.937e-3
# A Newton step below this share of the probes' steps ends the check.
SETTLED = 1e-3
# As a share of the rise at a first step: the worth of a relative move of 1e-12 in a bowl.
NEGLIGIBLE = 1e-18

# Uneven, so that periodic ripples and rounding patterns cannot line up with the samples.
_NOISE_OFFSETS = np.array([0.0, 0.83, 2.19, 2.91, 4.07, 5.31])
# Rows that annihilate every quadratic on those offsets, and so leave only noise.
_NOISE_FILTER = np.linalg.svd(np.vander(_NOISE_OFFSETS, 3))[0][:, 3:].T


class Finding(enum.Enum):
    MINIMUM = enum.auto()
    # A lower point turned up; it is now the best point.
    LOWER = enum.auto()
    # The objective is level for ever along some parameter or direction.
    FLAT = enum.auto()
    # The point lies against a cliff or an invalid region.
    EDGE = enum.auto()
    # No probe was lower, but kinks, steps or noise leave room for a way down between them.
    UNCERTAIN = enum.auto()


@dataclass(frozen=True)
class Verdict:
    finding: Finding
    # Makes the problem restarted from the best point, with what the probes measured.
    restart: Callable[[], Problem]
    # A drop in value up to this is not evidence of anything.
    tolerance: float
    noise: float
    is_smooth: bool = True
    # The parameter that FLAT or EDGE is about.
    culprit: int = 0
    # A direction with next to no curvature, along which a curved valley could lead further down.
    weak_direction: Floats | None = None
    # Marks parameters that lie on a bound with no slope to hold them there.
    loose_bounds: Bools | None = None


class Site:
    """The best point of a run at one moment, with the means to probe around it."""

    def __init__(self, run: Run, problem: Problem, size: Floats | None = None) -> None:
        self.run = run
        self.problem = problem
        self.x = run.best_x
        self.value = run.best
        self.steps = FIRST_STEP * np.maximum(np.abs(self.x), 0.1 * (problem.size if size is None else size))
        self.room_below = self.x - problem.lower
        self.room_above = problem.upper - self.x
        self.room = np.minimum(self.room_below, self.room_above)
        self.rounding = 4.0 * EPSILON * abs(self.value)
        # A change in value up to this may mean nothing.
        self.noise = self.rounding

    @property
    def drop(self) -> float:
        """How far below this site the probes have reached."""
        return self.value - self.run.best

    def rises(self, offsets: Floats) -> Task[Floats]:
        """The change in value at each row of `offsets`, as far as the bounds allow."""
        return (yield from self.run.values(self.x + offsets)) - self.value

    def reach(self, directions: Floats) -> Floats:
        """The multiple of each direction at which it meets a bound."""
        if not self.problem.has_bounds:
            return np.full(directions.shape[:-1], np.inf)
        room = np.where(directions > 0.0, self.room_above, self.room_below)
        return np.fmin.reduce(room / np.abs(directions), axis=-1, initial=np.inf)

    def main_parameter(self, direction: Floats) -> int:
        """The parameter that `direction` changes most, relatively."""
        return int(np.argmax(np.abs(direction) / self.steps))

    def is_coarse_beside(self, rise: float) -> bool:
        """Whether noise beyond rounding shows in a first step. It may be steps, which hide no gain."""
        return bool(self.noise > max(256.0 * self.rounding, 1e-3 * rise))

    def equalizing_shares(self, curvatures: Floats) -> Floats:
        """Shares of steps with these second differences that rise alike, so none drowns another."""
        goal = max(curvatures.min(initial=np.inf), 1e7 * self.noise)
        return np.fmax(np.fmin(np.sqrt(goal / curvatures), 1.0), 1e-4)

    def difference_share(self, curvature: Any) -> Any:
        """The best step for central differences, as a share of a step with this second difference."""
        return np.clip(10.0 * np.cbrt(self.noise / curvature), 1e-4, 1.0)

    def inward(self, offsets: Floats) -> Floats:
        """`offsets` with each component reversed that would cross the nearer bound."""
        if not self.problem.has_bounds:
            return offsets
        ahead = np.where(offsets > 0.0, self.room_above, self.room_below)
        crosses = (np.abs(offsets) > ahead) & (ahead < 0.5 * (self.room_above + self.room_below))
        return np.where(crosses, -offsets, offsets)

    def measure_noise(self, steps: Floats) -> Task[None]:
        """Set `noise` from the scatter along a short ray, which starts clear of any kink or spike here."""
        heading = steps * self.problem.generator.uniform(-1.0, 1.0, steps.size)
        for spacing in (1e-5, 1e-3, 0.02, 0.15):
            ray = self.inward(36.0 * spacing * heading)
            rises = yield from self.rises(np.multiply.outer((30.0 + _NOISE_OFFSETS) / 36.0, ray))
            scatter = 4.0 * float(np.abs(_NOISE_FILTER @ rises).max())
            # Repeated values are rounded ones, whose scatter shows only on a longer ray.
            if not scatter < np.inf or len(set(rises.tolist())) > 3:
                break
        # Scatter far below the rises themselves is their rounding or curvature, and not noise here.
        is_real = 1e-5 * float(np.abs(rises).max()) < scatter < np.inf
        self.noise = max(self.rounding, scatter if is_real else 0.0)
