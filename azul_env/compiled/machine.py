"""What compiled code needs from the machine: bit counts, and memory on the stack.

Each function is plain Python, followed by the instruction that replaces it when compiled.
Stack memory lasts until the calling function returns, so it must never be returned.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.extending import lower_builtin, type_callable
from numba.np.arrayobj import populate_array
from numpy.typing import NDArray

Ints = NDArray[np.int32]
Floats = NDArray[np.float32]


def _compiles_to(function: Any, argument: Any, result: Callable[[Any], Any]) -> Any:
    """Register code for `function`, given its argument's type and its result's."""
    type_callable(function)(
        lambda _: lambda value: result(value) if isinstance(value, argument) else None
    )
    return lower_builtin(function, argument)


def count_bits(bits: int) -> int:
    return int(bits).bit_count()


@_compiles_to(count_bits, types.Integer, lambda _: types.int64)
def _count_bits(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.ctpop(context.cast(builder, args[0], signature.args[0], types.int64))


def lowest_bit(bits: int) -> int:
    """The index of the lowest bit that is set. There must be one."""
    return (int(bits) & -int(bits)).bit_length() - 1


@_compiles_to(lowest_bit, types.Integer, lambda _: types.int64)
def _lowest_bit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    bits = context.cast(builder, args[0], signature.args[0], types.int64)
    return builder.cttz(bits, cgutils.false_bit)


def wide(number: Any) -> int:
    """A record's small integer at full width, where shifts and sums cannot overflow."""
    return int(number)


@_compiles_to(wide, types.Number, lambda _: types.int64)
def _wide(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return context.cast(builder, args[0], signature.args[0], types.int64)


def local_copy(record: Any) -> Any:
    """A copy of a record, on the stack."""
    return record.copy()


@_compiles_to(local_copy, types.Record, lambda record: record)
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


@_compiles_to(local_ints, types.IntegerLiteral, lambda _: types.int32[::1])
@_compiles_to(local_floats, types.IntegerLiteral, lambda _: types.float32[::1])
def _local_array(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    size = signature.args[0].literal_value
    item = context.get_data_type(signature.return_type.dtype)
    stride = context.get_constant(types.intp, context.get_abi_sizeof(item))
    array = context.make_array(signature.return_type)(context, builder)
    data = cgutils.alloca_once(builder, item, size=size)
    data.align = 64
    shape = [context.get_constant(types.intp, size)]
    populate_array(array, data=data, shape=shape, strides=[stride], itemsize=stride, meminfo=None)
    return array._getvalue()
