"""Arithmetic on short vectors, which numba alone would do one number at a time.

Each function is plain Python, followed by the vector instructions that replace it when compiled.
`size` must be a constant.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from azul_env.compiled.machine import Floats, Ints, compiles_to

LANES = 64  # the floats that a loop can keep in vector registers
_CACHE_LINE = 64
_ROWS_AHEAD = 4


def aligned_zeros(*shape: int, dtype: Any = np.float32) -> NDArray[Any]:
    """An array that starts on a cache line, so that no vector lies across two."""
    memory = np.zeros(math.prod(shape) * np.dtype(dtype).itemsize + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory.data, -memory.ctypes.data % _CACHE_LINE)


def add_scaled(total: Floats, vector: Floats, scale: np.float32, size: int) -> None:
    total[:size] += scale * vector[:size]


@compiles_to(add_scaled, types.none, types.Array, types.Array, types.Float, types.IntegerLiteral)
def _add_scaled(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    size = signature.args[3].literal_value
    total, vector = (vector_at(context, builder, signature.args[i], args[i], size) for i in (0, 1))
    product = builder.fmul(in_every_lane(builder, args[2], size), builder.load(vector, align=4))
    builder.store(builder.fadd(builder.load(total, align=4), product), total, align=4)
    return context.get_dummy_value()


def positive_places(vector: Floats, size: int) -> int:
    """One bit for each number that is above 0. `size` is at most 64."""
    return sum(1 << place for place in range(size) if vector[place] > 0)


@compiles_to(positive_places, types.int64, types.Array, types.IntegerLiteral)
def _positive_places(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    size = signature.args[1].literal_value
    vector = builder.load(vector_at(context, builder, signature.args[0], args[0], size), align=4)
    above = builder.fcmp_ordered(">", vector, vector.type(None))
    return builder.zext(builder.bitcast(above, ir.IntType(size)), ir.IntType(64))


def differing_places(first: NDArray[Any], second: NDArray[Any], size: int) -> int:
    """One bit for each place where two vectors differ. `size` is at most 64."""
    return sum(1 << place for place in range(size) if first[place] != second[place])


@compiles_to(differing_places, types.int64, types.Array, types.Array, types.IntegerLiteral)
def _differing_places(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    size = signature.args[2].literal_value
    pointers = (vector_at(context, builder, signature.args[i], args[i], size) for i in (0, 1))
    differ = builder.icmp_unsigned("!=", *(builder.load(each, align=2) for each in pointers))
    return builder.zext(builder.bitcast(differ, ir.IntType(size)), ir.IntType(64))


def greatest(vector: Ints, size: int) -> np.int32:
    """`size` is a power of two."""
    return vector[:size].max()


@compiles_to(greatest, types.int32, types.Array, types.IntegerLiteral)
def _greatest(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    size, index = signature.args[1].literal_value, ir.IntType(32)
    vector = builder.load(vector_at(context, builder, signature.args[0], args[0], size), align=4)
    while size := size // 2:
        halves = (ir.VectorType(index, size)(list(range(at, at + size))) for at in (0, size))
        low, high = (builder.shuffle_vector(vector, vector, half) for half in halves)
        vector = builder.select(builder.icmp_signed(">", low, high), low, high)
    return builder.extract_element(vector, index(0))


def copy_vector(target: NDArray[Any], source: NDArray[Any], size: int) -> None:
    target[:size] = source[:size]


@compiles_to(copy_vector, types.none, types.Array, types.Array, types.IntegerLiteral)
def _copy_vector(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    size = signature.args[2].literal_value
    target, source = (vector_at(context, builder, signature.args[i], args[i], size) for i in (0, 1))
    builder.store(builder.load(source, align=2), target, align=2)
    return context.get_dummy_value()


def prefetch_ahead(rows: NDArray[Any], row: int) -> None:
    """Ask for the memory of a row that is soon to be written. Past the end, that does no harm."""


@compiles_to(prefetch_ahead, types.none, types.Array, types.Integer)
def _prefetch_ahead(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    rows = context.make_array(signature.args[0])(context, builder, args[0])
    size = builder.extract_value(rows.strides, 0)
    start = builder.mul(builder.add(args[1], size.type(_ROWS_AHEAD)), size)
    memory = builder.gep(builder.bitcast(rows.data, cgutils.voidptr_t), [start])
    hints = [cgutils.int32_t(each) for each in (1, 3, 1)]  # to write, in every cache, as data
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *(hint.type for hint in hints)])
    prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch")
    with cgutils.for_range_slice(builder, size.type(0), size, size.type(_CACHE_LINE)) as (at, _):
        builder.call(prefetch, [builder.gep(memory, [at]), *hints])
    return context.get_dummy_value()


def in_every_lane(builder: Any, number: Any, size: int) -> Any:
    index = ir.IntType(32)
    first = builder.insert_element(ir.VectorType(number.type, size)(None), number, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, size)(None))


def vector_at(context: Any, builder: Any, kind: Any, array: Any, size: int) -> Any:
    """A pointer to an array's first `size` numbers, as one vector."""
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(
        data, ir.VectorType(context.get_data_type(kind.dtype), size).as_pointer()
    )
