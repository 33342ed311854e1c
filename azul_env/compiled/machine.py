"""What compiled code needs from the machine: bit counts, and memory on the stack.

Each function is plain Python, followed by the instruction that replaces it when compiled.
Stack memory lasts until the calling function returns, so it must never be returned.
"""

import functools
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable
from numpy.typing import NDArray

Ints = NDArray[np.int32]
Floats = NDArray[np.float32]


def compiles_to(function: Any, result: Any, *arguments: Any) -> Any:
    """Register code for `function`, given its result's type and the kinds of its arguments.

    A `result` of None is the first argument's type. Arrays must be contiguous.
    """

    @functools.wraps(function)
    def result_type(*given: Any) -> Any:
        contiguous = all(getattr(each, "layout", "C") == "C" for each in given)
        if contiguous and all(map(isinstance, given, arguments)):
            return given[0] if result is None else result
        return None

    type_callable(function)(lambda _: result_type)
    return lower_builtin(function, *arguments)


def count_bits(bits: int) -> int:
    return int(bits).bit_count()


@compiles_to(count_bits, types.int64, types.Integer)
def _count_bits(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.ctpop(context.cast(builder, args[0], signature.args[0], types.int64))


def lowest_bit(bits: int) -> int:
    """The index of the lowest bit that is set. There must be one."""
    return (int(bits) & -int(bits)).bit_length() - 1


@compiles_to(lowest_bit, types.int64, types.Integer)
def _lowest_bit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    bits = context.cast(builder, args[0], signature.args[0], types.int64)
    return builder.cttz(bits, cgutils.false_bit)


def wide(number: Any) -> int:
    """A record's small integer at full width, where shifts and sums cannot overflow."""
    return int(number)


@compiles_to(wide, types.int64, types.Number)
def _wide(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return context.cast(builder, args[0], signature.args[0], types.int64)


def local_copy(record: Any) -> Any:
    """A copy of a record, on the stack."""
    return record.copy()


@compiles_to(local_copy, None, types.Record)
def _local_copy(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    copy = cgutils.alloca_once(builder, args[0].type.pointee)
    copy.align = 64
    size = context.get_constant(types.intp, signature.return_type.size)
    cgutils.raw_memcpy(builder, copy, args[0], size, 1)
    return copy


def local_ints(size: int) -> Ints:
    """An array on the stack, not initialised. `size` must be a constant."""
    return np.empty(size, np.int32)


def local_floats(size: int) -> Floats:
    """Like `local_ints`."""
    return np.empty(size, np.float32)


@compiles_to(local_ints, types.int32[::1], types.IntegerLiteral)
@compiles_to(local_floats, types.float32[::1], types.IntegerLiteral)
def _local_array(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    size = signature.args[0].literal_value
    item = context.get_data_type(signature.return_type.dtype)
    stride = context.get_constant(types.intp, context.get_abi_sizeof(item))
    array = context.make_array(signature.return_type)(context, builder)
    data = cgutils.alloca_once(builder, item, size=size)
    data.align = 64
    shape = [context.get_constant(types.intp, size)]
    context.populate_array(array, data=data, shape=shape, strides=[stride], itemsize=stride,
                           meminfo=None)  # fmt: skip
    return array._getvalue()
