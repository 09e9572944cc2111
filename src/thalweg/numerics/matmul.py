"""Matrix products inside kernels: in register tiles while they are small, and by BLAS beyond."""

import functools
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import get_cython_function_address, intrinsic

from thalweg.numerics.jit import kernel, summing_kernel
from thalweg.numerics.simd import Reals, copy_bytes, like, window
from thalweg.numerics.tiles import HAS_FAST_TILES, tiled_product

# From this many multiplications on, the blocking and the threads of BLAS repay its packing.
_LARGE = 2**25 if HAS_FAST_TILES else 2**10
# Fewer rows than this do not repay transposing the other operand.
_FEW_ROWS = 6


class Multiplier(NamedTuple):
    """What the products need besides their operands."""

    zeros: Reals
    scratch: Reals
    # The address of BLAS's gemm. It is data, not code, so that kernels can be kept on disk.
    gemm: int


@functools.cache
def _gemm_address(dtype: np.dtype[Any]) -> int:
    name = "sgemm" if dtype == np.float32 else "dgemm"
    return int(get_cython_function_address("scipy.linalg.cython_blas", name))


def new_multiplier(rows: int, widest: int, largest: int, dtype: np.dtype[Any]) -> Multiplier:
    """For `rows` rows of up to `widest` numbers, against a matrix of up to `largest` numbers."""
    gemm = _gemm_address(dtype) if rows * largest >= _LARGE else 0
    return Multiplier(np.zeros(widest, dtype), np.empty(largest if rows >= _FEW_ROWS else 0, dtype), gemm)


@intrinsic
def _call_fortran(typing: Any, address: Any, arguments: Any) -> Any:
    """Call a subroutine, which takes everything by reference."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointers = [
            context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Array)
            else cgutils.alloca_once_value(builder, value)
            for kind, value in zip(arguments, cgutils.unpack_tuple(builder, values[1]), strict=True)
        ]
        kind = ir.FunctionType(ir.VoidType(), [pointer.type for pointer in pointers])
        builder.call(builder.inttoptr(values[0], kind.as_pointer()), pointers)

    return types.none(types.intp, arguments), emit


@kernel
def multiply(
    tools: Multiplier,
    c: Reals,
    start: Reals,
    a: Reals,
    b: Reals,
    shape: tuple[int, int, int],
    transposed: tuple[bool, bool],
) -> None:
    """c = start + a b, for a `shape` of (m, n, k): c is m by n, a is m by k and b is k by n.

    Matrices are flat, row after row, and `transposed` says whether a and b are stored as their
    transposes. `start` is c itself, one row to add to every row, or empty for zero.
    """
    m, n, k = shape
    start_row = n if start.size > n else 0
    if not start.size:
        start = tools.zeros
    if m * n * k >= _LARGE and tools.gemm:
        if start.ctypes.data != c.ctypes.data:
            for i in range(m):
                copy_bytes(window(c, i * n, n), start)
        _add_by_blas(tools.gemm, c, a, b, shape, transposed)
        return
    a_row, a_column = (1, m) if transposed[0] else (k, 1)
    if transposed[1]:
        if m < _FEW_ROWS:
            _dot_rows(c, start, a, b, (m, n, k, start_row, a_row, a_column))
            return
        _transpose(tools.scratch, b, n, k)
        b = tools.scratch
    tiled_product((c, start, a, b), (m, n, k, start_row, a_row, a_column))


@kernel
def _add_by_blas(
    gemm: int, c: Reals, a: Reals, b: Reals, shape: tuple[int, int, int], transposed: tuple[bool, bool]
) -> None:
    # Fortran sees every matrix transposed, so it is asked for c' = b' a'.
    m, n, k = np.int32(shape[0]), np.int32(shape[1]), np.int32(shape[2])
    plain, turned, one = np.uint8(78), np.uint8(84), like(c, 1)  # "N" and "T"
    a_form, a_stride = (turned, m) if transposed[0] else (plain, k)
    b_form, b_stride = (turned, k) if transposed[1] else (plain, n)
    _call_fortran(gemm, (b_form, a_form, n, m, k, one, b, b_stride, a, a_stride, one, c, n))


@summing_kernel
def _dot_rows(c: Reals, start: Reals, a: Reals, b: Reals, sizes: tuple[int, ...]) -> None:
    m, n, k, start_row, a_row, a_column = sizes
    for i in range(m):
        for j in range(n):
            total = start[i * start_row + j]
            left, right = window(a, i * a_row, k * a_column), window(b, j * k, k)
            for p in range(k):
                total += left[np.uint64(p * a_column)] * right[p]
            c[i * n + j] = total


@kernel
def _transpose(target: Reals, source: Reals, rows: int, columns: int) -> None:
    # Eight rows at a time, so that each cache line of the target is visited once or twice.
    whole = rows - rows % 8
    for first in range(0, whole, 8):
        for j in range(columns):
            piece = window(target, j * rows + first, 8)
            for i in range(8):
                piece[i] = source[np.uint64((first + i) * columns + j)]
    for i in range(whole, rows):
        for j in range(columns):
            target[np.uint64(j * rows + i)] = source[np.uint64(i * columns + j)]
