"""Calls by address, and a clock, for use inside kernels.

Calling by address is what lets the driver, each method and each objective be compiled once, apart,
rather than once for every combination. All calls follow Numba's convention, so exceptions propagate.
"""

import sys
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from thalweg.numerics.jit import Ints

_CLOSURE_WORDS = 512


def new_closure() -> Ints:
    """Room for `bind` to fill."""
    return np.empty(_CLOSURE_WORDS, np.int64)


def _call(context: Any, builder: Any, address: Any, returns: Any, kinds: Any, values: Any) -> Any:
    convention = context.call_conv
    callee = builder.inttoptr(address, convention.get_function_type(returns, kinds).as_pointer())
    status, result = convention.call_function(builder, callee, returns, kinds, values)
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return result


@intrinsic
def bind(typing: Any, closure: Any, function: Any, arguments: Any) -> Any:
    """Fix all arguments of the kernel `function(*arguments, number) -> int` but the last.

    Returns a handle for `call_bound`, valid while the caller keeps `closure` and `arguments` alive.
    """
    call = function.get_call_type(typing, (*arguments, types.float64), {})

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word = context.get_value_type(types.intp)
        layout = ir.LiteralStructType([word, values[2].type])
        if context.get_abi_sizeof(layout) > 8 * _CLOSURE_WORDS:
            raise TypeError(f"too many arrays to bind in {arguments}")

        convention = context.call_conv
        thunk_type = convention.get_function_type(types.intp, (types.intp, types.float64))
        thunk = ir.Function(builder.module, thunk_type, builder.module.get_unique_name("thunk"))
        thunk.linkage = "internal"
        body = ir.IRBuilder(thunk.append_basic_block())
        handle, number = convention.get_arguments(thunk)
        stored = body.extract_value(body.load(body.inttoptr(handle, layout.as_pointer())), 1)
        result = context.get_function(function, call)(body, [*cgutils.unpack_tuple(body, stored), number])
        convention.return_value(body, context.cast(body, result, call.return_type, types.intp))

        memory = context.make_array(closure)(context, builder, values[0]).data
        contents = cgutils.make_anonymous_struct(builder, [builder.ptrtoint(thunk, word), values[2]])
        builder.store(contents, builder.bitcast(memory, layout.as_pointer()))
        return builder.ptrtoint(memory, word)

    return types.intp(closure, function, arguments), emit


@intrinsic
def call_bound(typing: Any, handle: Any, number: Any) -> Any:
    """Call what `bind` stored, with `number` as its last argument."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        thunk = builder.load(builder.inttoptr(values[0], values[0].type.as_pointer()))
        return _call(context, builder, thunk, types.intp, signature.args, values)

    return types.intp(types.intp, types.float64), emit


@intrinsic
def call_address(typing: Any, address: Any, like: Any, arguments: Any) -> Any:
    """Call a function that was compiled for the types of `arguments` and returns the type of `like`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        unpacked = cgutils.unpack_tuple(builder, values[2])
        return _call(context, builder, values[0], like, tuple(arguments), unpacked)

    return like(types.intp, like, arguments), emit


@intrinsic
def call_python(typing: Any, identity: Any) -> Any:
    """Call, with no arguments, the Python function whose `id` is given. The caller keeps it alive."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        python = context.get_python_api(builder)
        gil = python.gil_ensure()
        result = python.call_function_objargs(builder.inttoptr(values[0], python.pyobj), [])
        python.decref(result)
        python.gil_release(gil)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, result)):
            context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    return types.none(types.intp), emit


@intrinsic
def zero_if_nan(typing: Any, number: Any) -> Any:
    """`number`, or 0 for NaN, without the branch that would slow down compiling."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered("ord", values[0], values[0]), values[0], values[0].type(0))

    return types.float64(types.float64), emit


def address_of(compiled: Any) -> int:
    """The address, for `call_address`, of one of a Numba dispatcher's `overloads`."""
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


@intrinsic
def clock_ns(typing: Any) -> Any:
    """`time.perf_counter_ns()`, without the GIL."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        ticks = ir.IntType(64)
        if sys.version_info < (3, 13):
            read = cgutils.get_or_insert_function(
                builder.module, ir.FunctionType(ticks, []), "_PyTime_GetPerfCounter"
            )
            return builder.call(read, [])
        slot = cgutils.alloca_once(builder, ticks)
        read = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(ir.IntType(32), [slot.type]), "PyTime_PerfCounterRaw"
        )
        builder.call(read, [slot])
        return builder.load(slot)

    return types.int64(), emit
