"""Small dense algebra as plain loops, which compile in a fraction of the time of `np.linalg`."""

import math

from thalweg.numerics.jit import Floats, kernel, summing_kernel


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
