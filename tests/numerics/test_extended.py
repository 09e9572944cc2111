"""Extended precision against exact fractions."""

from fractions import Fraction

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from thalweg.numerics.extended import accumulate, exact_sum, extend, fold
from thalweg.numerics.triangle import Triangle

numbers = st.floats(-1e100, 1e100)
seeds = st.integers(0, 2**32)
exact = np.vectorize(Fraction, otypes=[object])


def random_extended(rng, *shape):
    high = rng.normal(size=shape)
    return np.array([high, 1e-17 * high * rng.normal(size=shape)])


def random_triangle(rng, size):
    columns, rows = np.nonzero(np.tril(rng.random((size, size)) < 0.5) | np.eye(size, dtype=bool))
    triangle = Triangle(size, rows.copy(), columns.copy(), random_extended(rng, rows.size))
    triangle.values[0, rows == columns] += 5
    matrix = np.zeros((size, size), object)
    matrix[rows, columns] = exact(triangle.values).sum(axis=0)
    return triangle, matrix


@given(numbers, numbers)
def test_exact_sum(a, b):
    high, low = exact_sum(a, b)
    assert high == a + b
    assert Fraction(high) + Fraction(low) == Fraction(a) + Fraction(b)


@given(seeds, st.integers(1, 70))
def test_fold(seed, size):
    values = random_extended(np.random.default_rng(seed), size)
    assert abs(exact(values).sum() - sum(map(Fraction, fold(*values)))) < 1e-29


def test_accumulate_keeps_what_a_double_would_lose():
    total = extend(np.array([[1.0]]))
    for addend in (1e-25, -1.0):
        accumulate(total, np.array([[addend]]))
    assert total.ravel().tolist() == [1e-25, 0.0]


@given(seeds)
def test_triangle_products(seed):
    rng = np.random.default_rng(seed)
    (triangle, matrix), vectors, factor = (
        random_triangle(rng, 6),
        random_extended(rng, 2, 6),
        random_extended(rng, 6),
    )
    v = exact(vectors).sum(axis=0)
    assert np.abs(exact(triangle.apply(vectors)).sum(axis=0) - v @ matrix.T).max() < 1e-29
    out = vectors.copy()
    triangle.add_transposed(out, factor, vectors)
    assert np.abs(exact(out).sum(axis=0) - v - v * exact(factor).sum(axis=0) @ matrix).max() < 1e-29


@given(seeds)
def test_triangle_division(seed):
    rng = np.random.default_rng(seed)
    triangle, other = random_triangle(rng, 6)[0], rng.normal(size=(6, 3))
    assert_allclose(triangle.dense() @ triangle.solve(other.copy()), other, atol=1e-13)
    assert_allclose(triangle.divide(other.T) @ triangle.dense(), other.T, atol=1e-13)
