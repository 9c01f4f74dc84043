"""Operations for kernels that Numba has no words for. Each is a few instructions of portable LLVM."""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.core.typing import signature
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from dtbench.runtime.jit import CHECKED

LOOK_AHEAD = 40  # rows: far enough ahead for memory to answer before they are reached
BYTES_AT_ONCE = 32
SMALL_TABLE = 256


def _address(context: Any, builder: Any, array_type: Any, array: Any, start: Any, size: Any) -> Any:
    """A pointer to `size` elements from a flat position of a contiguous array. Checked mode tests that it has them."""
    if array_type.layout != "C":
        raise numba.TypingError("a flat position needs a contiguous array")
    fields = context.make_array(array_type)(context, builder, array)
    if CHECKED:
        past_end = builder.add(fields.nitems, cgutils.intp_t(1))
        for bounded in (start, size, builder.add(start, size)):
            cgutils.do_boundscheck(context, builder, bounded, past_end)
    return builder.gep(fields.data, [start])


@intrinsic
def prefetch(_typing: Any, array: Any, position: Any) -> Any:
    """Send for the element at a flat position: a node's rows lie too far apart for the processor to foresee."""

    def generate(context: Any, builder: Any, types: Any, arguments: Any) -> Any:
        address = _address(context, builder, types.args[0], arguments[0], arguments[1], cgutils.intp_t(1))
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        read, keep_close, as_data = map(cgutils.int32_t, (0, 3, 1))
        call = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(call, [builder.bitcast(address, cgutils.voidptr_t), read, keep_close, as_data])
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
def outside_ranges(_typing: Any, values: Any, start: Any, first: Any, span: Any) -> Any:
    """Bit i is set unless first[i] <= v[i] <= first[i] + span[i], for the BYTES_AT_ONCE bytes v at a flat position."""

    def generate(context: Any, builder: Any, types: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), BYTES_AT_ONCE).as_pointer()

        def load(argument: int, position: Any) -> Any:
            size = cgutils.intp_t(BYTES_AT_ONCE)
            address = _address(context, builder, types.args[argument], arguments[argument], position, size)
            return builder.load(builder.bitcast(address, vector), align=1)

        above_first = builder.sub(load(0, arguments[1]), load(2, cgutils.intp_t(0)))
        flags = builder.icmp_unsigned(">", above_first, load(3, cgutils.intp_t(0)))
        return builder.zext(builder.bitcast(flags, ir.IntType(BYTES_AT_ONCE)), ir.IntType(64))

    return numba.int64(values, numba.int64, first, span), generate


@intrinsic
def window(_typing: Any, array: Any, start: Any, size: Any) -> Any:
    """array[start : start + size] of a flat array, without the clamping that costs more than a short slice's work."""

    def generate(context: Any, builder: Any, types: Any, arguments: Any) -> Any:
        make = context.make_array(types.return_type)
        whole = make(context, builder, arguments[0])
        part = make(context, builder)
        data = _address(context, builder, types.args[0], *arguments)
        populate_array(part, data, [arguments[2]], whole.strides, whole.itemsize, whole.meminfo)
        return part._getvalue()

    return signature(array, array, numba.int64, numba.int64), generate
