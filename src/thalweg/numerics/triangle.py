"""A sparse upper triangular matrix with extended entries: a change of coordinates that loses no digits."""

from typing import NamedTuple

import numpy as np

from thalweg.numerics.extended import exact_sum, plus, times
from thalweg.numerics.jit import Floats, Ints, entry


@entry
def _add_product(out: Floats, rows: Ints, columns: Ints, values: Floats, vectors: Floats) -> None:
    for k in range(out.shape[1]):
        for e in range(rows.size):
            i, j = rows[e], columns[e]
            product = times((values[0, e], values[1, e]), (vectors[0, k, j], vectors[1, k, j]))
            high, low = plus((out[0, k, i], out[1, k, i]), product)
            out[0, k, i], out[1, k, i] = exact_sum(high, low)


@entry
def _substitute(matrix: Floats, rows: Ints, columns: Ints, values: Floats) -> None:
    for e in range(rows.size):
        target, source, value = matrix[rows[e]], matrix[columns[e]], values[e]
        if rows[e] == columns[e]:
            for k in range(target.size):
                target[k] /= value
        else:
            for k in range(target.size):
                target[k] -= value * source[k]


class Triangle(NamedTuple):
    """The matrix T. Its entries are listed column by column, each column ending on the diagonal."""

    size: int
    rows: Ints
    columns: Ints
    values: Floats

    def apply(self, vectors: Floats) -> Floats:
        """T v for each row v of an extended matrix."""
        out = np.zeros(vectors.shape)
        _add_product(out, self.rows, self.columns, self.values, vectors)
        return out

    def add_transposed(self, out: Floats, factor: Floats, vectors: Floats) -> None:
        """out += T' v, for each row v of `vectors` after its elementwise product with `factor`."""
        scaled, diagonal = np.zeros(vectors.shape), np.arange(self.size)
        _add_product(scaled, diagonal, diagonal, factor, vectors)
        _add_product(out, self.columns, self.rows, self.values, scaled)

    def solve(self, matrix: Floats) -> Floats:
        """T⁻¹ matrix, written over `matrix`."""
        _substitute(matrix, self.rows[::-1].copy(), self.columns[::-1].copy(), self.values[0, ::-1].copy())
        return matrix

    def divide(self, matrix: Floats) -> Floats:
        """matrix T⁻¹"""
        out = np.array(matrix.T, order="C")
        _substitute(out, self.columns, self.rows, self.values[0])
        return out.T

    def dense(self) -> Floats:
        """T, rounded."""
        matrix = np.zeros((self.size, self.size))
        matrix[self.rows, self.columns] = self.values[0]
        return matrix

    def with_first_row(self, row: Floats) -> "Triangle":
        """A copy with other values in the first row, which must have an entry in every column."""
        values, first = self.values.copy(), self.rows == 0
        values[0, first], values[1, first] = row, 0.0
        return self._replace(values=values)
