"""Spreading the fields of an integer over an array, in a few vector instructions.

A loop over the bits that are set mispredicts its end, and an observation would have dozens.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from azul_env.compiled.machine import compiles_to
from azul_env.compiled.vectors import in_every_lane


def unpack(out: NDArray[Any], start: int, packed: int, fields: int, width: int, unit: int) -> None:
    """Write `fields` numbers of `width` bits each, the lowest first, divided by `unit`.

    The last three are constants, the fields fit in 32 bits, and `out` is contiguous.
    """
    numbers = [int(packed) >> width * field & (1 << width) - 1 for field in range(fields)]
    out[start : start + fields] = [number / unit for number in numbers]


@compiles_to(unpack, types.none, types.Array, *[types.Integer] * 2, *[types.IntegerLiteral] * 3)
def _unpack(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array_type = signature.args[0]
    fields, width, unit = (constant.literal_value for constant in signature.args[3:])
    start = context.cast(builder, args[1], signature.args[1], types.intp)
    packed = context.cast(builder, args[2], signature.args[2], types.int32)

    ints = ir.VectorType(packed.type, fields)
    numbers = in_every_lane(builder, packed, fields)
    numbers = builder.lshr(numbers, ints([width * field for field in range(fields)]))
    numbers = builder.and_(numbers, ints([(1 << width) - 1] * fields))

    items = ir.VectorType(context.get_data_type(array_type.dtype), fields)
    if isinstance(array_type.dtype, types.Float):
        numbers = builder.fdiv(builder.sitofp(numbers, items), items([float(unit)] * fields))
    else:
        numbers = builder.trunc(builder.udiv(numbers, ints([unit] * fields)), items)
    data = context.make_array(array_type)(context, builder, args[0]).data
    builder.store(numbers, builder.bitcast(builder.gep(data, [start]), items.as_pointer()), align=1)
    return context.get_dummy_value()
