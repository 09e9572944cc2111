import time

import numba
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from thalweg.numerics import dense, native, random


@numba.njit
def draw(stream, count):
    bits, normals = np.empty(count, np.uint64), np.empty(count)
    for i in range(count):
        bits[i] = random.random_bits(stream)
    for i in range(count):
        normals[i] = random.normal(stream)
    return bits, normals


def test_streams_are_numpys_sfc64_and_normals_are_normal():
    reference = np.random.SFC64(7)
    bits, normals = draw(reference.state["state"]["state"].copy(), 20_000)
    np.testing.assert_array_equal(bits, reference.random_raw(20_000))
    assert stats.kstest(normals, "norm").pvalue > 0.01


@numba.njit
def solve(matrix, shift, vector):
    factor = np.empty_like(matrix)
    is_definite = dense.cholesky(factor, matrix, shift)
    if is_definite:
        dense.solve_cholesky(factor, vector)
    return is_definite


@given(seed=st.integers(0, 10**6), size=st.integers(1, 20), shift=st.floats(0, 15))
def test_cholesky_agrees_with_lapack(seed, size, shift):
    generator = np.random.default_rng(seed)
    matrix, vector = generator.standard_normal((size, size)), generator.standard_normal(size)
    matrix += matrix.T
    shifted, solution = matrix + shift * np.eye(size), vector.copy()
    assert solve(matrix, shift, solution) == (np.linalg.eigvalsh(shifted)[0] > 0)
    if np.linalg.eigvalsh(shifted)[0] > 1e-3:
        np.testing.assert_allclose(solution, np.linalg.solve(shifted, vector), rtol=1e-8, atol=1e-10)


def test_reordered_sums_keep_nan_and_infinity():
    dot = numba.njit(lambda a, b: dense.dot(a, b))
    assert np.isnan(dot(np.r_[np.ones(50), np.nan], np.zeros(51)))
    assert dot(np.r_[np.ones(50), np.inf], np.ones(51)) == np.inf


def test_the_kernel_clock_is_pythons():
    clock = numba.njit(lambda: native.clock_ns())
    assert time.perf_counter_ns() <= clock() <= time.perf_counter_ns()
