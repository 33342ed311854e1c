"""Arithmetic on short float32 vectors, which numba alone would do one number at a time.

Each function is plain Python, followed by the vector instructions that replace it when compiled.
`size` must be a constant.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import lower_builtin, type_callable

from azul_env.compiled.machine import Floats


def add_scaled(total: Floats, vector: Floats, scale: np.float32, size: int) -> None:
    total[:size] += scale * vector[:size]


type_callable(add_scaled)(lambda _: lambda total, vector, scale, size: _given(size, types.none))


@lower_builtin(add_scaled, types.Array, types.Array, types.float32, types.IntegerLiteral)
def _add_scaled(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    size = signature.args[3].literal_value
    total, vector = (_pointer(context, builder, signature.args[i], args[i], size) for i in (0, 1))
    lanes = ir.Constant(ir.VectorType(ir.IntType(32), size), None)  # all 0
    first = builder.insert_element(_floats(size)(None), args[2], ir.IntType(32)(0))
    scales = builder.shuffle_vector(first, first, lanes)
    product = builder.fmul(scales, builder.load(vector, align=4))
    builder.store(builder.fadd(builder.load(total, align=4), product), total, align=4)
    return context.get_dummy_value()


def positive_places(vector: Floats, size: int) -> int:
    """One bit for each number that is above 0. `size` is at most 64."""
    return sum(1 << place for place in range(size) if vector[place] > 0)


type_callable(positive_places)(lambda _: lambda vector, size: _given(size, types.int64))


@lower_builtin(positive_places, types.Array, types.IntegerLiteral)
def _positive_places(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    size = signature.args[1].literal_value
    vector = builder.load(_pointer(context, builder, signature.args[0], args[0], size), align=4)
    above = builder.fcmp_ordered(">", vector, _floats(size)(None))
    return builder.zext(builder.bitcast(above, ir.IntType(size)), ir.IntType(64))


def _given(size: Any, result: Any) -> Any:
    """The result's type, once numba offers the size as a constant."""
    return result if isinstance(size, types.IntegerLiteral) else None


def _floats(size: int) -> Any:
    return ir.VectorType(ir.FloatType(), size)


def _pointer(context: Any, builder: Any, kind: Any, array: Any, size: int) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(data, _floats(size).as_pointer())
