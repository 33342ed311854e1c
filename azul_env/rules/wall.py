"""The wall's geometry and scoring. A set of cells is an integer: bit `row * 5 + column`."""

import numpy as np

from azul_env.compiled.jit import compiled, inlined
from azul_env.compiled.machine import count_bits, lowest_bit, wide
from azul_env.rules.setting import COLOUR_BONUS, COLOURS, COLUMN_BONUS, COLUMNS, LINES, ROW_BONUS
from azul_env.rules.state import State

FIRST_ROW = 0b11111
FIRST_COLUMN = sum(1 << row * COLUMNS for row in range(LINES))


def _run_points(tiles: int, place: int) -> int:
    """The run through a new tile at `place`, in a row or column of five bits. Alone, it is 0."""
    low = high = place
    while low > 0 and tiles >> low - 1 & 1:
        low -= 1
    while tiles >> high + 1 & 1:
        high += 1
    return high - low + 1 if high > low else 0


RUN_POINTS = np.array(
    [[_run_points(tiles, place) for tiles in range(32)] for place in range(5)], np.uint8
)


@compiled
def cell(row: int, column: int) -> int:
    return 1 << row * COLUMNS + column


@compiled
def printed_column(row: int, colour: int) -> int:
    """Where the coloured wall wants a colour."""
    return row + colour - (COLUMNS if row + colour >= COLUMNS else 0)


def printed_colour(row: int, column: int) -> int:
    """The colour that the coloured wall wants in a cell."""
    return [printed_column(row, colour) for colour in range(COLOURS)].index(column)


@compiled
def row_of(cells: int, row: int) -> int:
    """One row as five bits, one for each column."""
    return wide(cells) >> row * COLUMNS & FIRST_ROW


@compiled
def column_of(cells: int, column: int) -> int:
    """One column as five bits. The product moves bit `5 * row` to `16 + row`, without carries."""
    return (wide(cells) >> column & FIRST_COLUMN) * 0x11111 >> 16 & FIRST_ROW


@compiled
def columns_used(cells: int) -> int:
    """The columns that hold any of these cells: the five rows, laid over each other."""
    return (cells | cells >> 5 | cells >> 10 | cells >> 15 | cells >> 20) & FIRST_ROW


@inlined
def tile_points(wall: int, row: int, column: int) -> int:
    """What a tile scores as it is placed."""
    across = wide(RUN_POINTS[np.uint8(column), row_of(wall, row)])
    down = wide(RUN_POINTS[np.uint8(row), column_of(wall, column)])
    return max(across + down, 1)


@compiled
def next_new_tile(wall: int, later_wall: int) -> tuple[int, int, int]:
    """The row, column and points of the next tile that a round added: it tiles from the top."""
    row, column = divmod(lowest_bit(later_wall ^ wall), COLUMNS)
    return row, column, tile_points(wall, row, column)


def new_tile_points(wall: int, later_wall: int) -> dict[tuple[int, int], int]:
    """What each tile that one round added scored, by row and column."""
    scored = {}
    while wall != later_wall:
        row, column, points = next_new_tile(wall, later_wall)
        scored[row, column] = points
        wall |= cell(row, column)
    return scored


@compiled
def full_rows(wall: int) -> int:
    """Shifting lays a row's cells over its first, which stays set only if all five are."""
    return count_bits(wall & wall >> 1 & wall >> 2 & wall >> 3 & wall >> 4 & FIRST_COLUMN)


@compiled
def full_columns(wall: int) -> int:
    return count_bits(wall & wall >> 5 & wall >> 10 & wall >> 15 & wall >> 20 & FIRST_ROW)


@compiled
def full_colours(state: State, player: int) -> int:
    full = 0
    for colour in range(COLOURS):
        full += count_bits(state["wall_colours"][player, colour]) == LINES
    return full


@compiled
def bonuses(wall: int, colours: int) -> tuple[int, int, int]:
    """The bonuses for rows, columns and colours of a wall with `colours` colours complete."""
    return ROW_BONUS * full_rows(wall), COLUMN_BONUS * full_columns(wall), COLOUR_BONUS * colours


@compiled
def bonus_points(wall: int, colours: int) -> int:
    for_rows, for_columns, for_colours = bonuses(wall, colours)
    return for_rows + for_columns + for_colours


@inlined
def allowed_columns(state: State, player: int, row: int, colour: int) -> int:
    """Where a colour that the row lacks may go, as five bits."""
    if not state["grey"]:
        return 1 << printed_column(row, colour)
    same_colour = columns_used(wide(state["wall_colours"][player, colour]))
    return FIRST_ROW & ~row_of(state["wall"][player], row) & ~same_colour
