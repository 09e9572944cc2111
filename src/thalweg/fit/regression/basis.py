"""A stable basis for the powers of each column: Newton's, on Leja points.

The term of power k + 1 is that of power k times (x - node), and the node is the value in the data where
the term of power k is largest. This is Gaussian elimination with pivoting on the matrix of powers, so
the terms are well conditioned however the data are spread, and they end when the distinct values do.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thalweg.numerics.extended import exact_sum, plus, times
from thalweg.numerics.jit import Floats, Ints, entry
from thalweg.numerics.triangle import Triangle

EPSILON = 2.0**-52
# Values this close, relative to their size, differ by rounding alone: 0.1 + 0.2 and 0.3.
ROUNDING = 2 * EPSILON
_BLOCK_VALUES = 32_000  # fits a second-level cache several times
_LEAST_WIDE_BLOCK_ROWS, _LEAST_BLOCK_ROWS, _MOST_BLOCK_ROWS = 32, 200, 2000
_MEDIAN_SAMPLE = 25


def _row_blocks(rows: int, width: int) -> Iterator[slice]:
    least = _LEAST_BLOCK_ROWS if rows > width else _LEAST_WIDE_BLOCK_ROWS
    step = min(max(_BLOCK_VALUES // width, least), _MOST_BLOCK_ROWS)
    return (slice(start, start + step) for start in range(0, rows, step))


def _column_blocks(X: NDArray[Any], width: int) -> Iterator[tuple[slice, Floats]]:
    """Some rows at a time, as doubles and transposed, so that X is never copied whole."""
    for rows in _row_blocks(len(X), width):
        yield rows, np.array(X[rows].T, np.float64, order="C")


@entry
def _find_peaks(
    columns: Floats, nodes: Floats, scales: Floats, power: int, peaks: Floats, heights: Floats
) -> None:
    """Raise peaks[j] to the height and the place of the largest value of column j's term of this power."""
    for j in range(columns.shape[0]):
        x = columns[j]
        for i in range(x.size):
            heights[i] = 1.0
        for k in range(power):
            node, scale = nodes[j, k], scales[j, k]
            for i in range(x.size):
                distance = abs(x[i] - node)
                heights[i] *= distance * scale if distance > ROUNDING * abs(node) else 0.0
        peak = peaks[j, 0]
        for i in range(x.size):
            if heights[i] > peak:
                peak = peaks[j, 0] = heights[i]
                peaks[j, 1] = x[i]


@entry
def _expand(columns: Floats, nodes: Floats, scales: Floats, places: Ints, terms: Floats) -> None:
    for j in range(places.shape[0]):
        x = columns[j]
        for k in range(places.shape[1]):
            if places[j, k] < 0:
                break
            node, scale = nodes[j, k], scales[j, k]
            high, low = terms[0, places[j, k]], terms[1, places[j, k]]
            for i in range(x.size):
                distance, rest = exact_sum(x[i], -node)
                high[i], low[i] = distance * scale, rest * scale
            if k > 0:
                last_high, last_low = terms[0, places[j, k - 1]], terms[1, places[j, k - 1]]
                for i in range(x.size):
                    high[i], low[i] = times((high[i], low[i]), (last_high[i], last_low[i]))


@entry
def _multiply_out(nodes: Floats, scales: Floats, origins: Floats, units: Floats, out: Floats) -> None:
    """out[:, j, k, m] becomes the coefficient of u^m in column j's term of power k."""
    for j in range(nodes.shape[0]):
        high, low = out[0, j], out[1, j]
        high[0, 0] = 1.0
        for k in range(nodes.shape[1]):
            offset, slope = exact_sum(origins[j], -nodes[j, k]), units[j] * scales[j, k]
            offset = offset[0] * scales[j, k], offset[1] * scales[j, k]
            for m in range(k + 2):
                total = times(offset, (high[k, m], low[k, m]))
                if m > 0:
                    total = plus(total, (slope * high[k, m - 1], slope * low[k, m - 1]))
                high[k + 1, m], low[k + 1, m] = exact_sum(total[0], total[1])


class Basis:
    """The intercept, if any, then the terms of power 1 of all columns, then those of power 2, and so on.

    `nodes` and `scales` have a row for each column of X and a column for each power. A scale is a power
    of two, so it causes no rounding; it is zero where a column has no such term.
    """

    def __init__(self, nodes: Floats, scales: Floats, intercept: bool) -> None:
        self.nodes, self.scales = (
            np.array(nodes, np.float64, order="C"),
            np.array(scales, np.float64, order="C"),
        )
        self.intercept = int(intercept)
        self.degree = nodes.shape[1]
        # The column and the power, counted from 0, of each term but the intercept.
        self.powers, self.columns = np.nonzero(scales.T)
        self.size = self.intercept + self.columns.size
        self.places = np.full(nodes.shape, -1)
        self.places[self.columns, self.powers] = np.arange(self.intercept, self.size)

    @classmethod
    def choose(cls, X: NDArray[Any], degree: int, intercept: bool, beyond_rows: bool = False) -> "Basis":
        """The basis for X, with no higher powers than a column's distinct values support.

        With `beyond_rows`, every column keeps all its powers, unless it only tells two groups apart.
        """
        nodes, scales = np.zeros((X.shape[1], degree + 1)), np.ones((X.shape[1], degree + 1))
        if intercept:
            sample = np.sort(X[:: math.ceil(len(X) / _MEDIAN_SAMPLE)], axis=0)
            nodes[:, 0] = sample[len(sample) // 2]
        for k in range(degree):
            peaks = np.zeros((X.shape[1], 2))
            for _, columns in _column_blocks(X, X.shape[1]):
                _find_peaks(columns, nodes, scales, k + 1, peaks, np.empty(columns.shape[1]))
            heights, nodes[:, k + 1] = peaks.T
            spent = heights == 0.0
            if k == 0:
                heights[spent] = np.abs(nodes[spent, 0])
            scales[:, k] = np.ldexp(1.0, -np.maximum(np.frexp(heights)[1], -1000))
            if k == 0:
                scales[spent, 1:] = 0.0
            elif beyond_rows and (k > 1 or len(X) <= 2):
                nodes[spent, k + 1], scales[spent, k] = nodes[spent, 0], scales[spent, k - 1]
            else:
                scales[spent, k] = 0.0
        return cls(nodes[:, :degree], scales[:, :degree], intercept)

    def size_at(self, degree: int) -> int:
        """How many terms have at most this power."""
        return self.intercept + int(self.powers.searchsorted(degree))

    def truncated(self, degree: int) -> "Basis":
        """The basis of a lower degree."""
        return Basis(self.nodes[:, :degree], self.scales[:, :degree], bool(self.intercept))

    def blocks(self, X: NDArray[Any]) -> Iterator[tuple[slice, Floats]]:
        """Some rows of X at a time, and their extended terms, one to a row. The buffer is reused."""
        terms = np.empty((2, 0, 0))
        for rows, columns in _column_blocks(X, max(self.size, X.shape[1])):
            if terms.shape[2] != columns.shape[1]:
                terms = np.empty((2, self.size, columns.shape[1]))
            if self.intercept:
                terms[0, 0], terms[1, 0] = 1.0, 0.0
            _expand(columns, self.nodes, self.scales, self.places, terms)
            yield rows, terms

    def evaluate(self, X: NDArray[Any], coefficients: Floats) -> Floats:
        """The sum of the terms times each row of `coefficients`, for each row of X."""
        sums = np.empty((len(X), len(coefficients)))
        if self.degree == 1:  # needs no transposing, which would take most of the time
            constants, slopes = self.arrange(coefficients, 1)
            slopes *= self.scales[:, 0]
            for rows in _row_blocks(len(X), self.size):
                sums[rows] = np.subtract(X[rows], self.nodes[:, 0], order="C") @ slopes.T + constants
        else:
            for rows, terms in self.blocks(X):
                sums[rows] = (coefficients @ terms[0]).T
        return sums

    def to_powers(self, origins: Floats, units: Floats) -> Triangle:
        """Takes coefficients of the terms to those of the powers of u = (x - origin) / unit."""
        expanded = np.zeros((2, len(self.nodes), self.degree + 1, self.degree + 1))
        _multiply_out(self.nodes, self.scales, origins, units, expanded)
        # A term of power k has entries for the powers 0 to k; that for power 0 belongs to the intercept.
        terms, lower = np.nonzero(np.arange(-self.intercept, self.degree) <= self.powers[:, None])
        lower -= self.intercept
        columns = self.columns[terms]
        entries = self.intercept + terms.size
        indices = np.zeros((2, entries), np.int64)
        triangle = Triangle(self.size, indices[0], indices[1], np.zeros((2, entries)))
        triangle.values[0, : self.intercept] = 1.0
        triangle.values[:, self.intercept :] = expanded[:, columns, self.powers[terms] + 1, lower + 1]
        triangle.rows[self.intercept :] = np.where(lower < 0, 0, self.places[columns, lower])
        triangle.columns[self.intercept :] = terms + self.intercept
        return triangle

    @cached_property
    def to_reported(self) -> Triangle:
        """Takes coefficients of the terms to those of the powers of x itself."""
        return self.to_powers(np.zeros(len(self.nodes)), np.ones(len(self.nodes)))

    def arrange(self, values: Floats, degree: int) -> tuple[Floats, Floats]:
        """Values by term, on the last axis, as the intercept's and those of x1, x1², ..., x2, x2², ..."""
        slopes = np.zeros((*values.shape[:-1], len(self.nodes) * degree))
        slopes[..., self.columns * degree + self.powers] = values[..., self.intercept :]
        return values[..., 0] if self.intercept else np.zeros(values.shape[:-1]), slopes
