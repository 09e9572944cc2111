"""What a loop needs in order to vectorize in either precision, and to stay fast on tiny numbers."""

import math
import platform
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array
from numpy.typing import DTypeLike, NDArray

# float32 or float64.
Reals: TypeAlias = NDArray[Any]

_CACHE_LINE = 64
_IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
_FLUSH_TO_ZERO, _DENORMALS_ARE_ZERO = 0x8000, 0x40
# ln 2 in two parts. The first is short, so that its multiples are exact.
_LN2_HEAD, _LN2_TAIL = 0.693359375, -2.1219444005469058e-4


def aligned_zeros(size: int, dtype: DTypeLike) -> Reals:
    """Zeros that begin on a cache line, so that no vector load straddles two."""
    itemsize = np.dtype(dtype).itemsize
    room = np.zeros(size + _CACHE_LINE // itemsize, dtype)
    start = -room.ctypes.data % _CACHE_LINE // itemsize
    return room[start : start + size]


@intrinsic
def like(typing: Any, array: Any, number: Any) -> Any:
    """`number` in the precision of `array`. A plain constant would widen a float32 loop to float64."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.cast(builder, values[1], number, array.dtype)

    return array.dtype(array, number), emit


@intrinsic
def window(typing: Any, array: Any, start: Any, size: Any) -> Any:
    """`array.ravel()[start : start + size]` of a contiguous array, without the cost of clipping the ends."""
    flat = array.copy(ndim=1)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole = context.make_array(array)(context, builder, values[0])
        part = context.make_array(flat)(context, builder)
        data = builder.gep(whole.data, [values[1]])
        populate_array(part, data, [values[2]], [whole.itemsize], whole.itemsize, meminfo=None)
        return part._getvalue()

    return (flat(array, types.intp, types.intp), emit) if array.layout == "C" else None


@intrinsic
def copy_bytes(typing: Any, target: Any, source: Any) -> Any:
    """`target[:] = source` by `memcpy`, which beats a loop on short rows."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        to, origin = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, values, strict=True)
        )
        cgutils.raw_memcpy(builder, to.data, origin.data, to.nitems, to.itemsize)

    return (types.none(target, source), emit) if target.dtype == source.dtype else None


@intrinsic
def exp(typing: Any, x: Any) -> Any:
    """e^x to two units in the last place, with no call or branch. It saturates instead of overflowing."""
    limit, degree, mantissa_bits, bias = (87.0, 7, 23, 127) if x.bitwidth == 32 else (708.0, 13, 52, 1023)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value, real, word = values[0], values[0].type, ir.IntType(x.bitwidth)
        fused = builder.module.declare_intrinsic("llvm.fmuladd", [real], ir.FunctionType(real, [real] * 3))
        for comparison, edge in ((">", real(limit)), ("<", real(-limit))):
            value = builder.select(builder.fcmp_ordered(comparison, value, edge), edge, value)
        # x = n ln 2 + r. Adding a huge number rounds n, and leaves n + bias in the lowest bits.
        huge = real(1.5 * 2.0**mantissa_bits + bias)
        shifted = builder.call(fused, [value, real(1.0 / math.log(2.0)), huge])
        n = builder.fsub(shifted, huge)
        for part in (_LN2_HEAD, _LN2_TAIL):
            value = builder.call(fused, [n, real(-part), value])
        series = real(1.0 / math.factorial(degree))
        for power in reversed(range(degree)):
            series = builder.call(fused, [series, value, real(1.0 / math.factorial(power))])
        two_to_the_n = builder.shl(builder.bitcast(shifted, word), word(mantissa_bits))
        return builder.fmul(series, builder.bitcast(two_to_the_n, real))

    return x(x), emit


def _control_register(builder: Any, instruction: str, value: Any) -> Any:
    if not _IS_X86:  # other processors take denormals at full speed
        return value
    slot = cgutils.alloca_once_value(builder, value)
    kind = ir.FunctionType(ir.VoidType(), [slot.type])
    builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.sse.{instruction}"), [slot])
    return builder.load(slot)


@intrinsic
def flush_denormals(typing: Any) -> Any:
    """Make this thread treat denormal numbers as zero. Hand the result to `restore_denormals`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        before = _control_register(builder, "stmxcsr", ir.IntType(32)(0))
        flushing = builder.or_(before, before.type(_FLUSH_TO_ZERO | _DENORMALS_ARE_ZERO))
        _control_register(builder, "ldmxcsr", flushing)
        return before

    return types.int32(), emit


@intrinsic
def restore_denormals(typing: Any, before: Any) -> Any:
    """Undo `flush_denormals`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        _control_register(builder, "ldmxcsr", values[0])

    return types.none(types.int32), emit
