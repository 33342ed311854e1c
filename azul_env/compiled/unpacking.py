"""Spreading small numbers over an array, in a few vector instructions.

A loop over the bits that are set mispredicts its end, and an observation would have dozens.
Each function is plain Python, followed by the instructions that replace it when compiled. It
writes from `out[start]` on, and divides by `unit`. Its last three arguments are constants.
"""

from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from azul_env.compiled.machine import Floats, Ints, compiles_to
from azul_env.compiled.vectors import in_every_lane, vector_at

_MOST_LANES = 16
_INT = ir.IntType(32)
_CONSTANTS = [types.IntegerLiteral] * 3


def unpack(out: NDArray[Any], start: int, packed: int, fields: int, width: int, unit: int) -> None:
    """Write `fields` numbers of `width` bits each, the lowest first. They fit in 32 bits.

    `out` holds floats, unless `width` and `unit` are both 1.
    """
    numbers = [int(packed) >> width * field & (1 << width) - 1 for field in range(fields)]
    out[start : start + fields] = [number / unit for number in numbers]


@compiles_to(unpack, types.none, types.Array, types.Integer, types.Integer, *_CONSTANTS)
def _unpack(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    out = _Output(context, builder, signature, args)
    fields, width, unit = out.constants
    packed = context.cast(builder, args[2], signature.args[2], types.int32)
    for lanes in _windows(fields):
        everywhere = in_every_lane(builder, packed, len(lanes))
        if width == unit == 1:
            bits = builder.and_(everywhere, _ints([1 << lane for lane in lanes]))
            out.write_flags(lanes, builder.icmp_unsigned("!=", bits, bits.type(None)))
        else:
            out.write_counts(lanes, _fields(builder, everywhere, list(lanes), width))
    return context.get_dummy_value()


def unpack_rows(out: Floats, start: int, packed: Ints, size: int, width: int, unit: int) -> None:
    """A square: `unpack` each of the first `size` integers into a row of `size` numbers."""
    for row in range(size):
        unpack(out, start + row * size, packed[row], size, width, unit)


@compiles_to(unpack_rows, types.none, types.Array, types.Integer, types.Array, *_CONSTANTS)
def _unpack_rows(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    out = _Output(context, builder, signature, args)
    size, width, _ = out.constants
    for lanes in _windows(size * size):
        columns = [lane % size for lane in lanes]
        out.write_counts(lanes, _fields(builder, out.by_row(2, lanes), columns, width))
    return context.get_dummy_value()


def spread_rows(
    out: Floats, start: int, columns: NDArray[Any], counts: NDArray[Any], size: int, unit: int
) -> None:
    """A square of zeros, but for one count in each row, in that row's column."""
    for row in range(size):
        for column in range(size):
            out[start + row * size + column] = counts[row] / unit if columns[row] == column else 0


@compiles_to(
    spread_rows, types.none, types.Array, types.Integer, *[types.Array] * 2, *_CONSTANTS[1:]
)
def _spread_rows(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    out = _Output(context, builder, signature, args)
    size, _ = out.constants
    for lanes in _windows(size * size):
        columns, counts = out.by_row(2, lanes), out.by_row(3, lanes)
        is_there = builder.icmp_signed("==", columns, columns.type([each % size for each in lanes]))
        out.write_counts(lanes, builder.select(is_there, counts, counts.type(None)))
    return context.get_dummy_value()


class _Output:
    """The arguments of one call, as it is compiled."""

    def __init__(self, context: Any, builder: Any, signature: Any, args: Any) -> None:
        self._context, self._builder, self._kinds, self._args = (
            context,
            builder,
            signature.args,
            args,
        )
        first = 3 if isinstance(signature.args[3], types.Integer) else 4
        self.constants = [kind.literal_value for kind in signature.args[first:]]
        self._item = context.get_data_type(signature.args[0].dtype)
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        self._start = builder.gep(
            data, [context.cast(builder, args[1], self._kinds[1], types.intp)]
        )

    def by_row(self, argument: int, lanes: range) -> Any:
        """For each lane of a square, the array argument's number for that lane's row."""
        size, kind, array = self.constants[0], self._kinds[argument], self._args[argument]
        rows = self._builder.load(
            vector_at(self._context, self._builder, kind, array, size), align=1
        )
        return self._builder.shuffle_vector(rows, rows, _ints([lane // size for lane in lanes]))

    def write_flags(self, lanes: range, flags: Any) -> None:
        items = ir.VectorType(self._item, len(lanes))
        self._store(lanes, self._builder.select(flags, items([1] * len(lanes)), items(None)))

    def write_counts(self, lanes: range, counts: Any) -> None:
        items = ir.VectorType(self._item, len(lanes))
        units = items([float(self.constants[-1])] * len(lanes))
        self._store(lanes, self._builder.fdiv(self._builder.sitofp(counts, items), units))

    def _store(self, lanes: range, numbers: Any) -> None:
        place = self._builder.gep(self._start, [_INT(lanes.start)])
        self._builder.store(
            numbers, self._builder.bitcast(place, numbers.type.as_pointer()), align=1
        )


def _windows(count: int) -> Iterator[range]:
    """Up to 32 numbers in whole vectors. Two that overlap cost less than three exact pieces."""
    lanes = min(count, _MOST_LANES)
    return (range(first, first + lanes) for first in sorted({0, count - lanes}))


def _fields(builder: Any, packed: Any, fields: list[int], width: int) -> Any:
    shifted = builder.lshr(packed, _ints([width * field for field in fields]))
    return builder.and_(shifted, _ints([(1 << width) - 1] * len(fields)))


def _ints(numbers: list[int]) -> Any:
    return ir.VectorType(_INT, len(numbers))(numbers)
