"""Bringing columns to a common size, so that a model behaves the same in any units."""

import math
from typing import Self

import numpy as np

from thalweg.numerics.jit import Floats, entry
from thalweg.numerics.simd import Reals

# A column that is nearly always the same, such as a pixel at an image's edge, has a tiny deviation.
# Dividing by that would let its rare other values drown all the rest, so it may span at most this much.
# Stored models depend on the number.
WIDEST_SPAN = 6.0
# A column's scale stays open to later batches until it has varied and this many rows were seen.
_SETTLED_ROWS = 100


class Scaling:
    """x -> (x - centre) * factor, by column. `moments` has the rows count, mean, deviation, low, high."""

    def __init__(self, moments: Floats, widest_span: float = math.inf) -> None:
        self.moments, self._widest_span = moments, widest_span
        _, self.centre, deviation, low, high = moments
        self.varies = high - low > 1e-15 * np.abs(self.centre)
        self.unit = np.where(self.varies, np.maximum(deviation, (high - low) / widest_span), 0.0)
        # A constant column teaches nothing, and is ignored.
        self.factor = np.divide(1.0, self.unit, out=np.zeros_like(self.unit), where=self.varies)

    @classmethod
    def of(cls, table: Reals, weights: Floats, widest_span: float = math.inf) -> Self:
        """The scaling that suits the rows of a contiguous `table`."""
        moments = np.zeros((5, table.shape[1]))
        _measure(table, weights / weights.sum(), moments)
        return cls(moments, widest_span)

    @classmethod
    def fixed(cls, unit: Floats) -> Self:
        """Division by `unit`, whatever rows come later."""
        return cls(np.outer([math.inf, 0.0, 1.0, 0.0, 1.0], unit))

    def including(self, table: Reals, weights: Floats) -> Self:
        """The scaling after a further batch. Settled columns stay, as the weights depend on them."""
        is_open = (self.moments[0] < _SETTLED_ROWS) | ~self.varies
        if not is_open.any():
            return self
        old, new = self.moments[:, is_open], self.of(table, weights).moments[:, is_open]
        count, shift = old[0] + new[0], new[1] - old[1]
        share = new[0] / count
        within = np.hypot(np.sqrt(1.0 - share) * old[2], np.sqrt(share) * new[2])
        deviation = np.hypot(within, np.sqrt(share * (1.0 - share)) * shift)
        moments = self.moments.copy()
        low, high = np.minimum(old[3], new[3]), np.maximum(old[4], new[4])
        moments[:, is_open] = count, old[1] + share * shift, deviation, low, high
        return type(self)(moments, self._widest_span)

    def found_standard_columns(self) -> bool:
        """Whether every column that varies already has a mean near 0 and a deviation near 1."""
        deviation = self.moments[2, self.varies]
        is_centred = (np.abs(self.centre) < 0.25).all()
        return bool(deviation.size and is_centred and (np.abs(deviation - 1.0) < 0.25).all())

    def changes_nothing(self) -> bool:
        """Whether `apply` would only copy."""
        return bool((self.factor == 1.0).all() and not self.centre.any())

    def apply(self, table: Reals, scaled: Reals) -> bool:
        """Fill `scaled` from a contiguous `table`, and return whether all of it is finite."""
        return _apply(table, self.centre, self.factor, scaled)


@entry
def _measure(table: Reals, shares: Floats, moments: Floats) -> None:
    count, mean, deviation, low, high = moments[0], moments[1], moments[2], moments[3], moments[4]
    columns = table.shape[1]
    for j in range(columns):
        low[j], high[j] = np.inf, -np.inf
    rows = 0
    for i in range(len(table)):
        row, share = table[i], shares[i]
        if share:
            rows += 1
            for j in range(columns):
                mean[j] += share * row[j]
                low[j] = row[j] if row[j] < low[j] else low[j]
                high[j] = row[j] if row[j] > high[j] else high[j]
    # Squares are taken in units of the range, where they neither overflow nor vanish.
    per_range = count
    for j in range(columns):
        per_range[j] = 1.0 / (high[j] - low[j]) if high[j] > low[j] else 0.0
    for i in range(len(table)):
        row, share = table[i], shares[i]
        if share:
            for j in range(columns):
                deviation[j] += share * ((row[j] - mean[j]) * per_range[j]) ** 2
    for j in range(columns):
        count[j], deviation[j] = rows, math.sqrt(deviation[j]) * (high[j] - low[j])


@entry
def _apply(table: Reals, centre: Floats, factor: Floats, scaled: Reals) -> bool:
    faults = 0
    for i in range(len(table)):
        row, result = table[i], scaled[i]
        for j in range(row.size):
            result[j] = (row[j] - centre[j]) * factor[j]
            faults += not abs(result[j]) < np.inf
    return faults == 0
