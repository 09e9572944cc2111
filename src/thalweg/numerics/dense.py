"""Small dense algebra as plain loops, which compile in a fraction of the time of `np.linalg`."""

import math

import numpy as np

from thalweg.numerics.jit import Floats, kernel, summing_kernel

# The variance inflation past which a column counts as a combination of the others.
_MOST_INFLATION = 1e12


@summing_kernel
def dot(a: Floats, b: Floats) -> float:
    """The inner product over the length of `a`."""
    total = 0.0
    for i in range(a.size):
        total += a[i] * b[i]
    return total


@kernel
def copy(target: Floats, source: Floats) -> None:
    """target = source"""
    for i in range(target.size):
        target[i] = source[i]


@kernel
def multiply(target: Floats, factor: float) -> None:
    """target *= factor"""
    for i in range(target.size):
        target[i] *= factor


@summing_kernel
def add_multiple(target: Floats, factor: float, source: Floats) -> None:
    """target += factor * source"""
    for i in range(target.size):
        target[i] += factor * source[i]


@kernel
def clip(value: float, low: float, high: float) -> float:
    """`value` moved into [low, high]. NaN stays NaN."""
    value = low if value < low else value
    return high if value > high else value


@kernel
def cholesky(factor: Floats, matrix: Floats, shift: float) -> bool:
    """Fill the lower triangle of `factor` with L, where L L' = matrix + shift I; False if there is none."""
    for i in range(matrix.shape[0]):
        row = factor[i]
        for j in range(i):
            row[j] = (matrix[i, j] - dot(row[:j], factor[j])) / factor[j, j]
        pivot = matrix[i, i] + shift - dot(row[:i], row)
        if not pivot > 0.0:
            return False
        row[i] = math.sqrt(pivot)
    return True


@kernel
def invert_gram(inverse: Floats, factor: Floats, gram: Floats, scales: Floats) -> None:
    """Invert J'J over the columns whose `scales` are not zero on entry; the others get zeros.

    A column that the others explain all but for rounding gets an infinite diagonal entry.
    """
    size = scales.size
    for i in range(size):
        scales[i] = (
            np.inf if scales[i] and not gram[i, i] > 0.0 else scales[i] and 1.0 / math.sqrt(gram[i, i])
        )
    for i in range(size):
        for j in range(size):
            weight = scales[i] * scales[j]
            inverse[i, j] = (
                gram[i, j] * scales[i] * scales[j] if 0.0 < weight < np.inf else np.float64(i == j)
            )
    ridge = 0.0
    while not cholesky(factor, inverse, ridge) and ridge < 1.0:
        ridge = max(10.0 * ridge, 1e-14)
    for i in range(size):
        for j in range(size):
            inverse[i, j] = np.float64(i == j)
        solve_cholesky(factor, inverse[i])
        is_lost = scales[i] == np.inf or not inverse[i, i] < _MOST_INFLATION
        for j in range(size):
            inverse[i, j] *= scales[i] * scales[j] if max(scales[i], scales[j]) < np.inf else 0.0
        if is_lost:
            inverse[i, i] = np.inf


@kernel
def solve_lower(factor: Floats, vector: Floats) -> None:
    """Replace `vector` by the solution of L z = vector."""
    for i in range(vector.size):
        vector[i] = (vector[i] - dot(vector[:i], factor[i])) / factor[i, i]


@kernel
def solve_cholesky(factor: Floats, vector: Floats) -> None:
    """Replace `vector` by the solution of L L' z = vector."""
    solve_lower(factor, vector)
    for i in range(vector.size - 1, -1, -1):
        vector[i] /= factor[i, i]
        add_multiple(vector[:i], -vector[i], factor[i])
