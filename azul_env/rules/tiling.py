"""Moving tiles from full lines to the wall, and charging the floors."""

from azul_env.compiled.jit import compiled
from azul_env.compiled.machine import lowest_bit, wide
from azul_env.rules.board import add_to_floor, add_to_wall, clear_line, floor_cost
from azul_env.rules.heaps import heap_of
from azul_env.rules.setting import LINES
from azul_env.rules.state import State
from azul_env.rules.wall import allowed_columns, tile_points

NO_LINE = -1


@compiled
def columns_for_line(state: State, player: int, line: int) -> int:
    return allowed_columns(state, player, line, wide(state["line_colour"][player, line]))


@compiled
def line_to_place(state: State, player: int) -> int:
    """The topmost full line that has an allowed column, or NO_LINE."""
    for line in range(LINES):
        if state["full_lines"][player] >> line & 1 and columns_for_line(state, player, line):
            return line
    return NO_LINE


@compiled
def place_on_wall(state: State, player: int, line: int, column: int) -> None:
    colour = wide(state["line_colour"][player, line])
    state["score"][player] += tile_points(wide(state["wall"][player]), line, column)
    state["lid"] += heap_of(colour, line)  # all of the line's tiles but one
    add_to_wall(state, player, line, column, colour)
    clear_line(state, player, line)


@compiled
def tile_until_choice(state: State, player: int) -> bool:
    """Tile a player's full lines from the top. True if it stopped for them to choose a column."""
    while state["full_lines"][player]:
        line = lowest_bit(state["full_lines"][player])
        columns = columns_for_line(state, player, line)
        if columns == 0:
            add_to_floor(state, player, wide(state["line_colour"][player, line]), line + 1)
            clear_line(state, player, line)
        elif state["grey"]:
            return True
        else:
            place_on_wall(state, player, line, lowest_bit(columns))
    return False


@compiled
def charge_floor(state: State, player: int) -> None:
    cost = floor_cost(wide(state["floor_slots"][player]))
    state["score"][player] = max(0, state["score"][player] - cost)
    state["lid"] += state["floor"][player]
    state["floor"][player] = 0
    state["floor_slots"][player] = 0
