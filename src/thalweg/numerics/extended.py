"""Arithmetic to about 32 digits, on numbers held as the sum of two doubles (Dekker, 1971).

An `Extended` is a pair (high, low). An array of them keeps the two parts along its first axis.
None of this survives fast-math, which would simplify every rounding error to zero.
"""

from typing import Any, TypeAlias

import numpy as np
from numba.core import types
from numba.extending import intrinsic

from thalweg.numerics.jit import Floats, entry, kernel

Extended: TypeAlias = tuple[float, float]


def extend(values: Floats) -> Floats:
    """`values` as an extended array."""
    extended = np.zeros((2, *values.shape))
    extended[0] = values
    return extended


@intrinsic
def _multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, rounded once."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fma(*values)

    return types.float64(types.float64, types.float64, types.float64), emit


@kernel
def exact_sum(a: float, b: float) -> Extended:
    """a + b, rounded, and what the rounding lost."""
    high = a + b
    part = high - a
    return high, (a - (high - part)) + (b - part)


@kernel
def plus(a: Extended, b: Extended) -> Extended:
    """a + b. After cancellation the low part may be the larger: `exact_sum` of the two restores the order."""
    high, low = exact_sum(a[0], b[0])
    return high, low + (a[1] + b[1])


@kernel
def times(a: Extended, b: Extended) -> Extended:
    """a * b"""
    high = a[0] * b[0]
    low = _multiply_add(a[0], b[0], -high)
    return high, _multiply_add(a[0], b[1], _multiply_add(a[1], b[0], low))


@kernel
def fold(high: Floats, low: Floats) -> Extended:
    """The sum of one or more numbers, which are overwritten. Adding half to half lets it vectorize."""
    size = high.size
    while size > 1:
        half = size // 2
        size -= half
        far_high, far_low = high[size:], low[size:]
        for i in range(half):
            high[i], low[i] = plus((high[i], low[i]), (far_high[i], far_low[i]))
    return high[0], low[0]


@entry
def accumulate(total: Floats, addend: Floats) -> None:
    """total += addend, for an extended matrix and a plain one."""
    for i in range(addend.shape[0]):
        for j in range(addend.shape[1]):
            high, low = exact_sum(total[0, i, j], addend[i, j])
            total[0, i, j], total[1, i, j] = exact_sum(high, low + total[1, i, j])
