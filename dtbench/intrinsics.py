"""Operations for kernels that Numba has no words for. Each is a few instructions of portable LLVM."""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.core.typing import signature
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

LOOK_AHEAD = 40  # rows: far enough ahead for memory to answer before they are reached
BYTES_AT_ONCE = 32
SMALL_TABLE = 256


@intrinsic
def prefetch(_typing: Any, array: Any, position: Any) -> Any:
    """Send for the element at a flat position: a node's rows lie too far apart for the processor to foresee."""

    def generate(context: Any, builder: Any, types: Any, arguments: Any) -> Any:
        data = context.make_array(types.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        read, keep_close, as_data = map(cgutils.int32_t, (0, 3, 1))
        call = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(call, [address, read, keep_close, as_data])
        return context.get_dummy_value()

    return numba.void(array, numba.int64), generate


@intrinsic
def choose(_typing: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """One of two integers, without the jump that the compiler might make of an `if`."""

    def generate(_context: Any, builder: Any, _types: Any, arguments: Any) -> Any:
        chosen = builder.select(*arguments)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return numba.int64(numba.boolean, numba.int64, numba.int64), generate


@intrinsic
def add_exactly(_typing: Any, total: Any, amount: Any) -> Any:
    """total + amount, for sums of weights. No order rounds those, so the compiler may add several at once."""

    def generate(_context: Any, builder: Any, _types: Any, arguments: Any) -> Any:
        return builder.fadd(*arguments, flags=("reassoc",))

    return numba.float64(numba.float64, numba.float64), generate


@intrinsic
def small_table(_typing: Any) -> Any:
    """SMALL_TABLE unfilled int32, which last until the caller returns."""

    def generate(context: Any, builder: Any, types: Any, _arguments: Any) -> Any:
        table = context.make_array(types.return_type)(context, builder)
        data = cgutils.alloca_once(builder, cgutils.int32_t, SMALL_TABLE)
        populate_array(table, data, [cgutils.intp_t(SMALL_TABLE)], [cgutils.intp_t(4)], 4, None)
        return table._getvalue()

    return numba.int32[::1](), generate


@intrinsic
def outside_ranges(_typing: Any, values: Any, first: Any, span: Any) -> Any:
    """Bit i is set unless first[i] <= values[i] <= first[i] + span[i]. Reads BYTES_AT_ONCE of each, however long."""

    def generate(context: Any, builder: Any, types: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), BYTES_AT_ONCE).as_pointer()
        arrays = (
            context.make_array(kind)(context, builder, each) for kind, each in zip(types.args, arguments, strict=True)
        )
        held, low, width = (builder.load(builder.bitcast(array.data, vector), align=1) for array in arrays)
        flags = builder.icmp_unsigned(">", builder.sub(held, low), width)
        return builder.zext(builder.bitcast(flags, ir.IntType(BYTES_AT_ONCE)), ir.IntType(64))

    return numba.int64(values, first, span), generate


@intrinsic
def window(_typing: Any, array: Any, start: Any, size: Any) -> Any:
    """array[start : start + size] of a flat array, without the clamping that costs more than a short slice's work."""

    def generate(context: Any, builder: Any, types: Any, arguments: Any) -> Any:
        make = context.make_array(types.return_type)
        whole, part = make(context, builder, arguments[0]), make(context, builder)
        data = builder.gep(whole.data, [arguments[1]])
        populate_array(part, data, [arguments[2]], whole.strides, whole.itemsize, whole.meminfo)
        return part._getvalue()

    return signature(array, array, numba.int64, numba.int64), generate
