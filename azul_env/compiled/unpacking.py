"""Spreading small numbers over an array, in a few vector instructions.

A loop over the bits that are set mispredicts its end, and an observation would have dozens.
Each function is plain Python, followed by the instructions that replace it when compiled. It
writes from `out[start]` on, and divides by `unit`. The sizes, `width` and `unit` are constants.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from azul_env.compiled.machine import Floats, Ints, compiles_to
from azul_env.compiled.vectors import in_every_lane, vector_at

_MOST_LANES = 16
_BIT, _INT = ir.IntType(1), ir.IntType(32)
_OUT, _CONSTANT = (types.Array, types.Integer), types.IntegerLiteral


def unpack(out: NDArray[Any], start: int, packed: int, fields: int, width: int, unit: int) -> None:
    """Write `fields` numbers of `width` bits each, the lowest first. They fit in 32 bits.

    `out` holds float32, unless `width` and `unit` are both 1.
    """
    numbers = [int(packed) >> width * field & (1 << width) - 1 for field in range(fields)]
    out[start : start + fields] = [number / unit for number in numbers]


@compiles_to(unpack, types.none, *_OUT, types.Integer, *[_CONSTANT] * 3)
def _unpack(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    call = _Call(context, builder, signature.args, args)
    fields, width, unit = call.constants(3)
    packed = context.cast(builder, args[2], signature.args[2], types.int32)
    for lanes in _windows(fields):
        if width == unit == 1:
            bits = builder.trunc(builder.lshr(packed, _INT(lanes.start)), ir.IntType(len(lanes)))
            call.write_flags(lanes, builder.bitcast(bits, ir.VectorType(_BIT, len(lanes))))
        else:
            everywhere = in_every_lane(builder, packed, len(lanes))
            call.write_counts(lanes, _fields(builder, everywhere, list(lanes), width), unit)
    return context.get_dummy_value()


def unpack_rows(out: Floats, start: int, packed: Ints, size: int, width: int, unit: int) -> None:
    """A square: `unpack` each of the first `size` integers into a row of `size` numbers."""
    for row in range(size):
        unpack(out, start + row * size, packed[row], size, width, unit)


@compiles_to(unpack_rows, types.none, *_OUT, types.Array, *[_CONSTANT] * 3)
def _unpack_rows(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    call = _Call(context, builder, signature.args, args)
    size, width, unit = call.constants(3)
    for lanes in _windows(size * size):
        packed, columns = call.by_row(2, lanes, size), [lane % size for lane in lanes]
        call.write_counts(lanes, _fields(builder, packed, columns, width), unit)
    return context.get_dummy_value()


def spread_rows(
    out: Floats, start: int, columns: NDArray[Any], counts: NDArray[Any], size: int, unit: int
) -> None:
    """A square of zeros, but for one count in each row, in that row's column."""
    for row in range(size):
        for column in range(size):
            out[start + row * size + column] = counts[row] / unit if columns[row] == column else 0


@compiles_to(spread_rows, types.none, *_OUT, types.Array, types.Array, *[_CONSTANT] * 2)
def _spread_rows(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    call = _Call(context, builder, signature.args, args)
    size, unit = call.constants(2)
    for lanes in _windows(size * size):
        columns, counts = call.by_row(2, lanes, size), call.by_row(3, lanes, size)
        is_there = builder.icmp_signed("==", columns, columns.type([each % size for each in lanes]))
        call.write_counts(lanes, builder.select(is_there, counts, counts.type(None)), unit)
    return context.get_dummy_value()


class _Call(NamedTuple):
    """A call that is being compiled, with its arguments' types and values."""

    context: Any
    builder: Any
    kinds: Any
    values: Any

    def constants(self, count: int) -> list[int]:
        return [kind.literal_value for kind in self.kinds[-count:]]

    def by_row(self, argument: int, lanes: range, size: int) -> Any:
        """For each lane of a square, an array argument's number for that lane's row."""
        context, builder, kinds, values = self
        place = vector_at(context, builder, kinds[argument], values[argument], size)
        rows = builder.load(place, align=1)
        return builder.shuffle_vector(rows, rows, _ints([lane // size for lane in lanes]))

    def write_flags(self, lanes: range, flags: Any) -> None:
        items = ir.VectorType(self.context.get_data_type(self.kinds[0].dtype), len(lanes))
        self._store(lanes, self.builder.select(flags, items([1] * len(lanes)), items(None)))

    def write_counts(self, lanes: range, counts: Any, unit: int) -> None:
        floats = ir.VectorType(ir.FloatType(), len(lanes))
        units = floats([float(unit)] * len(lanes))
        self._store(lanes, self.builder.fdiv(self.builder.sitofp(counts, floats), units))

    def _store(self, lanes: range, numbers: Any) -> None:
        context, builder, kinds, values = self
        data = context.make_array(kinds[0])(context, builder, values[0]).data
        start = builder.gep(data, [context.cast(builder, values[1], kinds[1], types.intp)])
        place = builder.gep(start, [_INT(lanes.start)])
        builder.store(numbers, builder.bitcast(place, numbers.type.as_pointer()), align=1)


def _windows(count: int) -> Iterator[range]:
    """Up to 32 numbers in whole vectors. Two that overlap cost less than three exact pieces."""
    lanes = min(count, _MOST_LANES)
    return (range(first, first + lanes) for first in sorted({0, count - lanes}))


def _fields(builder: Any, packed: Any, fields: list[int], width: int) -> Any:
    shifted = builder.lshr(packed, _ints([width * field for field in fields]))
    return builder.and_(shifted, _ints([(1 << width) - 1] * len(fields)))


def _ints(numbers: list[int]) -> Any:
    return ir.VectorType(_INT, len(numbers))(numbers)
