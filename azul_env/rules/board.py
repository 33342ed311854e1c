"""Changes to one player's board. They keep `allowed`, `full_lines` and `floor_slots` true."""

import numpy as np

from azul_env.compiled.jit import compiled, inlined
from azul_env.compiled.machine import wide
from azul_env.rules.heaps import ONE_OF_EACH, heap_of
from azul_env.rules.setting import COLOURS, FLOOR, FLOOR_SLOT_COSTS, FLOOR_SLOTS
from azul_env.rules.state import State
from azul_env.rules.wall import cell, row_of

FLOOR_COST = np.cumsum((0, *FLOOR_SLOT_COSTS))  # by the number of slots in use
# The slots at which the cost of a slot goes up, once for each point that it goes up by.
_RISES = tuple(np.repeat(range(FLOOR_SLOTS), np.diff((0, *FLOOR_SLOT_COSTS))).astype(np.int32))


@compiled
def floor_cost(slots: int) -> int:
    return wide(FLOOR_COST[min(slots, FLOOR_SLOTS)])


@inlined
def floor_cost_in_lane(slots: np.int32) -> np.int32:
    """`floor_cost` without its table, for loops that become vector instructions."""
    used, cost = min(slots, np.int32(FLOOR_SLOTS)), np.int32(0)
    for slot in _RISES:
        cost = np.int32(cost + max(np.int32(used - slot), np.int32(0)))
    return cost


@compiled
def room_on_line(state: State, player: int, line: int) -> int:
    """How many more tiles a line takes. The floor, as a line, takes none."""
    return 0 if line == FLOOR else line + 1 - wide(state["line_count"][player, line])


@inlined
def add_to_line(state: State, player: int, line: int, colour: int, count: int) -> None:
    state["line_colour"][player, line] = colour
    state["line_count"][player, line] += count
    full = 1 if state["line_count"][player, line] > line else 0
    state["full_lines"][player] |= full << line
    # `allowed` gives each colour six bits, as a heap does, so a shifted heap names a line.
    closed = ONE_OF_EACH - heap_of(colour, 1 - full)
    state["allowed"][player] &= ~(closed << line)


@inlined
def add_to_floor(state: State, player: int, colour: int, count: int) -> None:
    """Tiles that do not fit go to the lid."""
    fitting = min(count, FLOOR_SLOTS - wide(state["floor_slots"][player]))
    state["floor_slots"][player] += fitting
    state["floor"][player] += heap_of(colour, fitting)
    state["lid"] += heap_of(colour, count - fitting)


@compiled
def take_marker(state: State, player: int) -> None:
    state["marker"] = player
    state["floor_slots"][player] = min(state["floor_slots"][player] + 1, FLOOR_SLOTS)


@compiled
def add_to_wall(state: State, player: int, row: int, column: int, colour: int) -> None:
    state["wall"][player] |= cell(row, column)
    state["wall_colours"][player, colour] |= cell(row, column)
    state["allowed"][player] &= ~(heap_of(colour, 1) << row)


@compiled
def clear_line(state: State, player: int, line: int) -> None:
    """Empty a line, which opens it to the colours that its wall row lacks."""
    state["line_colour"][player, line] = 0
    state["line_count"][player, line] = 0
    state["full_lines"][player] &= ~(1 << line)
    for colour in range(COLOURS):
        lacking = 0 if row_of(state["wall_colours"][player, colour], line) else 1
        state["allowed"][player] |= heap_of(colour, lacking) << line
