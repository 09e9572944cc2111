import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from thalweg.numerics.jit import entry
from thalweg.numerics.matmul import multiply, new_multiplier
from thalweg.numerics.simd import exp

sizes = st.integers(1, 110)
compiled_multiply = entry(multiply)


@entry
def exponentiate(values):
    for i in range(values.size):
        values[i] = exp(values[i])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@given(m=sizes, n=sizes, k=sizes, transposed=st.tuples(st.booleans(), st.booleans()))
def test_products_are_exact_on_whole_numbers_and_stay_in_bounds(dtype, m, n, k, transposed):
    random = np.random.default_rng(m)
    a, b, bias = (random.integers(-9, 9, shape).astype(dtype) for shape in ((m, k), (k, n), n))
    stored = [
        (matrix.T if turned else matrix).ravel() for matrix, turned in zip((a, b), transposed, strict=True)
    ]
    room, tools = np.full(m * n + 32, 7, dtype), new_multiplier(m, n, n * k, np.dtype(dtype))
    compiled_multiply(tools, room[: m * n], bias, *stored, (m, n, k), transposed)
    np.testing.assert_array_equal(room, [*(a @ b + bias).ravel(), *[7] * 32])


@pytest.mark.parametrize(("dtype", "limit"), [(np.float32, 87), (np.float64, 708)])
def test_exp_is_right_to_the_last_places(dtype, limit):
    values = np.append(np.linspace(-limit, limit, 10_001), np.nan).astype(dtype)
    expected = np.exp(values.astype(np.float64))
    exponentiate(values)
    np.testing.assert_allclose(values, expected, rtol=2 * np.finfo(dtype).eps)
