"""The projection: a board as it would stand if the round were scored now."""

import numpy as np

from azul_env.compiled.jit import compiled, inlined
from azul_env.compiled.machine import count_bits, lowest_bit, wide
from azul_env.rules.board import floor_cost
from azul_env.rules.ending import NO_LINE
from azul_env.rules.heaps import count_of, heap_of
from azul_env.rules.setting import COLUMNS, LINES
from azul_env.rules.state import State, is_over
from azul_env.rules.wall import (
    allowed_columns,
    bonus_points,
    cell,
    full_colours,
    printed_column,
    tile_points,
)

# What `project_lines` last gave for one board of one game. Zeros stand for nothing yet.
PROJECTION = np.dtype(
    [("stage", np.int64), ("wall", np.int32), ("points", np.int16), ("dropped", np.int16)]
)


@compiled
def project(state: State, player: int) -> tuple[int, int]:
    """The projected wall and score."""
    if is_over(state):
        return wide(state["wall"][player]), wide(state["score"][player])
    wall, points, slots = project_lines(state, player, NO_LINE, 0)
    return wall, wide(state["score"][player]) + points - floor_cost(slots)


@inlined
def project_again(state: State, player: int, last: np.void) -> tuple[int, int]:
    """Like `project`, but it tiles the lines only if they have changed since the last time.

    Within a round a full line stays as it is until it is tiled, so few moves change them.
    """
    if is_over(state):
        return wide(state["wall"][player]), wide(state["score"][player])
    slots = wide(state["floor_slots"][player])
    stage = wide(state["round"]) << 32 | wide(state["wall"][player]) << LINES
    stage |= wide(state["full_lines"][player])
    if stage != last["stage"]:
        last["wall"], last["points"], later_slots = project_lines(state, player, NO_LINE, 0)
        last["stage"], last["dropped"] = stage, later_slots - slots
    score = wide(state["score"][player]) + wide(last["points"])
    return wide(last["wall"]), score - floor_cost(slots + wide(last["dropped"]))


@compiled
def project_lines(
    state: State, player: int, extra_line: int, extra_colour: int
) -> tuple[int, int, int]:
    """Tile the full lines, as if `extra_line` too were full of `extra_colour`.

    Returns the wall, the points of its new tiles plus all its bonuses, and the floor slots in use.
    """
    wall, points, slots = wide(state["wall"][player]), 0, wide(state["floor_slots"][player])
    colours_complete = full_colours(state, player)
    placed = 0  # the columns that each colour has just gone to, six bits to a colour
    lines = wide(state["full_lines"][player]) | (0 if extra_line == NO_LINE else 1 << extra_line)
    while lines:
        line = lowest_bit(lines)
        lines &= lines - 1
        colour = extra_colour if line == extra_line else wide(state["line_colour"][player, line])
        if state["grey"]:
            columns = allowed_columns(state, player, line, colour) & ~count_of(placed, colour)
            if columns == 0:
                slots += line + 1
                continue
            column, gain = _best_tile(wall, line, columns)
        else:
            column = printed_column(line, colour)
            gain = tile_points(wall, line, column)
        points += gain
        wall |= cell(line, column)
        placed |= heap_of(colour, 1 << column)
        before = count_bits(state["wall_colours"][player, colour])
        colours_complete += before + count_bits(count_of(placed, colour)) == LINES
    return wall, points + bonus_points(wall, colours_complete), slots


@inlined
def best_column(wall: int, row: int, columns: int) -> int:
    """Of some columns, the one where a tile scores most; the lowest on a tie."""
    return _best_tile(wall, row, columns)[0]


@inlined
def _best_tile(wall: int, row: int, columns: int) -> tuple[int, int]:
    """The best column and its points. `8 * points - column` orders the columns by both."""
    best = 0
    for column in range(COLUMNS):
        best = max(best, (8 * tile_points(wall, row, column) - column) * (columns >> column & 1))
    return -best & 7, (best + 7) // 8
