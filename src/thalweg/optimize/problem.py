"""What a method is told about the problem: a start, a box, and the size of each parameter."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from thalweg.numerics.jit import Floats, Ints

# A start this small says no more about a parameter's size than zero does.
_AS_ZERO = 1e-100


@dataclass(frozen=True)
class Measured:
    """What a check of an earlier answer learned about the objective, for the next attempt."""

    # Steps along each parameter that change the objective equally.
    scale: Floats
    # Steps for central differences that stand clear of the objective's noise.
    difference_steps: Floats


@dataclass(frozen=True)
class Problem:
    """A start inside a box. `free` lists the parameters whose bounds leave them room to move."""

    x0: Floats
    lower: Floats
    upper: Floats
    free: Ints
    has_bounds: bool
    # A positive length over which each parameter matters.
    size: Floats
    generator: np.random.Generator
    # The evaluations that a stochastic search should plan for, if the caller set a budget.
    budget: int | None = None
    measured: Measured | None = None
    # The units that a derivative method settled on, until a check has measured better ones.
    suggested_scale: Floats | None = None

    @classmethod
    def guess(cls, x0: Floats, lower: Floats, upper: Floats, generator: np.random.Generator) -> "Problem":
        """Take each size from the start (1 where that is zero), but no wider than the bounds."""
        width = upper - lower
        size = np.abs(x0)
        size[size < _AS_ZERO] = 1.0
        np.minimum(size, width, out=size, where=width > _AS_ZERO)
        has_bounds = bool(lower.max() > -np.inf or upper.min() < np.inf)
        return cls(x0, lower, upper, width.nonzero()[0], has_bounds, size, generator)

    def starting_at(self, x0: Floats) -> "Problem":
        """The same problem from another start."""
        return dataclasses.replace(self, x0=x0)

    @property
    def scale(self) -> Floats:
        """The units in which a derivative method should measure its steps."""
        if self.measured:
            return self.measured.scale
        return self.size if self.suggested_scale is None else self.suggested_scale

    @property
    def span(self) -> Floats:
        """The width of the region to search: that of the bounds, or else twice the size."""
        width = self.upper - self.lower
        return np.where(width < np.inf, width, 2.0 * self.size)

    def clip(self, points: Floats) -> Floats:
        """`points` moved into the bounds."""
        return np.minimum(np.maximum(points, self.lower), self.upper)

    def scatter(self, count: int, span: Floats) -> Floats:
        """Uniform points in a box of width `span`, centred on the start as far as the bounds allow."""
        span = np.minimum(span, self.upper - self.lower)
        corner = np.maximum(np.minimum(self.x0 - span / 2, self.upper - span), self.lower)
        return corner + span * self.generator.random((count, self.x0.size))
