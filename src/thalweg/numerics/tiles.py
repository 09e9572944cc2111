"""The product of small matrices, one tile of vector registers at a time.

BLAS first repacks its operands, which costs as much as the arithmetic when they are small, and Numba's
loops do not keep a tile in registers. So this loop nest is written in LLVM's portable vector types.
"""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

_FEATURES = get_host_cpu_features() if numba.config.CPU_FEATURES is None else numba.config.CPU_FEATURES
# Without masked loads the tiles are still right, but slow.
HAS_FAST_TILES = "+avx2" in _FEATURES
# The tallest tile, three vectors wide, leaves just enough of the 32 or 16 registers for its operands.
_VECTOR_BITS, _HEIGHTS = (512, (8, 4, 1)) if "+avx512f" in _FEATURES else (256, (4, 1))
_WIDEST = 3
_INDEX, _LANE = ir.IntType(64), ir.IntType(32)


class _Writer:
    """Writes the body of the function that `tiled_product` calls."""

    def __init__(self, function: Any, bits: int) -> None:
        self.builder = ir.IRBuilder(function.append_basic_block())
        self.c, self.start, self.a, self.b = function.args[:4]
        self.m, self.n, self.k, self.start_row, self.a_row, self.a_column = function.args[4:]
        self.lanes = _VECTOR_BITS // bits
        self.vector = ir.VectorType(self.c.type.pointee, self.lanes)
        self.suffix = f"v{self.lanes}f{bits}"
        self.alignment = bits // 8

    def write(self) -> None:
        builder, done = self.builder, _INDEX(0)
        for height in _HEIGHTS:
            end = builder.sub(self.m, builder.urem(self.m, _INDEX(height)))
            with cgutils.for_range_slice(builder, done, end, _INDEX(height)) as (row, _):
                self._strip(row, height)
            done = end
        builder.ret_void()

    def _strip(self, row: Any, height: int) -> None:
        builder, lanes = self.builder, self.lanes
        with cgutils.for_range_slice(builder, _INDEX(0), self.n, _INDEX(_WIDEST * lanes)) as (column, _):
            left = builder.sub(self.n, column)
            needed = builder.udiv(builder.add(left, _INDEX(lanes - 1)), _INDEX(lanes))
            for width in range(1, _WIDEST + 1):
                with builder.if_then(
                    builder.icmp_signed("==" if width < _WIDEST else ">=", needed, _INDEX(width))
                ):
                    in_last = builder.trunc(builder.sub(left, _INDEX((width - 1) * lanes)), _LANE)
                    numbers = ir.VectorType(_LANE, lanes)(list(range(lanes)))
                    last = builder.icmp_signed("<", numbers, self._spread(in_last))
                    self._tile(row, column, height, [last.type([1] * lanes)] * (width - 1) + [last])

    def _tile(self, row: Any, column: Any, height: int, masks: list[Any]) -> None:
        builder = self.builder
        rows = [builder.add(row, _INDEX(i)) for i in range(height)]
        columns = [(builder.add(column, _INDEX(j * self.lanes)), mask) for j, mask in enumerate(masks)]
        sums = [
            [
                cgutils.alloca_once_value(builder, start)
                for start in self._load(self.start, i, self.start_row, columns)
            ]
            for i in rows
        ]
        with cgutils.for_range(builder, self.k) as loop:
            b = self._load(self.b, loop.index, self.n, columns)
            a_column = builder.mul(loop.index, self.a_column)
            for i, slots in zip(rows, sums, strict=True):
                a = self._spread(builder.load(self._element(self.a, i, self.a_row, a_column)))
                for slot, vector in zip(slots, b, strict=True):
                    builder.store(self._call("fmuladd", self.vector, a, vector, builder.load(slot)), slot)
        for i, slots in zip(rows, sums, strict=True):
            for slot, (j, mask) in zip(slots, columns, strict=True):
                place = self._element(self.c, i, self.n, j)
                self._call(
                    "masked.store", ir.VoidType(), builder.load(slot), place, _LANE(self.alignment), mask
                )

    def _element(self, matrix: Any, row: Any, stride: Any, column: Any) -> Any:
        return self.builder.gep(matrix, [self.builder.add(self.builder.mul(row, stride), column)])

    def _load(self, matrix: Any, row: Any, stride: Any, columns: list[tuple[Any, Any]]) -> list[Any]:
        places = [(self._element(matrix, row, stride, j), mask) for j, mask in columns]
        return [
            self._call("masked.load", self.vector, place, _LANE(self.alignment), mask, self.vector(None))
            for place, mask in places
        ]

    def _spread(self, scalar: Any) -> Any:
        empty = ir.VectorType(scalar.type, self.lanes)(None)
        first = self.builder.insert_element(empty, scalar, _LANE(0))
        return self.builder.shuffle_vector(first, empty, ir.VectorType(_LANE, self.lanes)(None))

    def _call(self, operation: str, returns: Any, *operands: Any) -> Any:
        name = f"llvm.{operation}.{self.suffix}{'.p0' if operation.startswith('masked') else ''}"
        kind = ir.FunctionType(returns, [operand.type for operand in operands])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, kind, name), operands)


@intrinsic
def tiled_product(typing: Any, matrices: Any, sizes: Any) -> Any:
    """c = start + a b, given (c, start, a, b) and (m, n, k, start_row, a_row, a_column).

    All four are flat. c (m by n) and b (k by n) lie row after row; the last three sizes are strides.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        arrays = zip(matrices, cgutils.unpack_tuple(builder, values[0]), strict=True)
        operands = [context.make_array(kind)(context, builder, array).data for kind, array in arrays]
        operands += cgutils.unpack_tuple(builder, values[1])
        kind = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        real = matrices[0].dtype
        function = cgutils.get_or_insert_function(builder.module, kind, f"thalweg_tiled_product_{real}")
        if function.is_declaration:
            function.linkage = "linkonce_odr"
            function.attributes.add("noinline")
            _Writer(function, real.bitwidth).write()
        builder.call(function, operands)

    return types.none(matrices, types.UniTuple(types.int64, 6)), emit
