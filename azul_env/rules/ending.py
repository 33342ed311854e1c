"""The end of a round, with its tiling and floors, and the end of the game, with its winners."""

import numpy as np

from azul_env.compiled.jit import compiled, inlined
from azul_env.compiled.machine import count_bits, lowest_bit, wide
from azul_env.rules.board import add_to_floor, add_to_wall, clear_line, floor_cost
from azul_env.rules.heaps import count_of, heap_of
from azul_env.rules.setting import COLOURS, COLUMNS, LINES
from azul_env.rules.state import BLOCKED, PLAYING, ROUND_LIMIT, ROW, State, player_count
from azul_env.rules.wall import (
    allowed_columns,
    bonus_points,
    full_colours,
    full_rows,
    row_of,
    tile_points,
)

NO_LINE = -1

# Five bits name a set of columns, so 32 bits name a family of such sets.
_SETS_WITHOUT = np.array(
    [sum(1 << used for used in range(32) if not used >> column & 1) for column in range(COLUMNS)]
)


@compiled
def columns_for_line(state: State, player: int, line: int) -> int:
    return allowed_columns(state, player, line, wide(state["line_colour"][player, line]))


@compiled
def line_to_place(state: State, player: int) -> int:
    """The topmost full line that has an allowed column, or NO_LINE."""
    lines = wide(state["full_lines"][player])
    while lines:
        if columns_for_line(state, player, lowest_bit(lines)):
            return lowest_bit(lines)
        lines &= lines - 1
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


@compiled
def reason_to_end(state: State) -> int:
    """Checked once a round, after the floors are charged."""
    for player in range(player_count(state)):
        if full_rows(wide(state["wall"][player])):
            return ROW
    if _is_blocked(state):
        return BLOCKED
    return ROUND_LIMIT if state["round"] >= state["max_rounds"] else PLAYING


@compiled
def _is_blocked(state: State) -> bool:
    for player in range(player_count(state)):
        for row in range(LINES):
            if _can_finish(state, player, row):
                return False
    return True


@compiled
def _can_finish(state: State, player: int, row: int) -> bool:
    """Whether each colour that the row lacks has a tile in play and a column of its own."""
    in_play = wide(state["bag"] + state["lid"])
    ways = 1  # the sets of columns that the colours so far could fill; at first, the empty set
    for colour in range(COLOURS):
        if row_of(state["wall_colours"][player, colour], row):
            continue
        if count_of(in_play, colour) == 0:
            return False
        columns = allowed_columns(state, player, row, colour)
        extended = 0
        for column in range(COLUMNS):
            if columns >> column & 1:  # adding a column to a set adds `1 << column` to its name
                extended |= (ways & _SETS_WITHOUT[column]) << (1 << column)
        ways = extended
    return ways != 0


@compiled
def add_bonuses(state: State, player: int) -> None:
    state["score"][player] += bonus_points(wide(state["wall"][player]), full_colours(state, player))


@compiled
def standing(state: State, player: int) -> int:
    """Orders the players of a finished game: by score, then by full rows."""
    return wide(state["score"][player]) * (LINES + 1) + full_rows(wide(state["wall"][player]))


@compiled
def winners(state: State) -> int:
    """The winners of a finished game, as one bit for each seat."""
    best, seats = -1, 0
    for player in range(player_count(state)):
        rank = standing(state, player)
        if rank > best:
            best, seats = rank, 0
        if rank == best:
            seats |= 1 << player
    return seats


@inlined
def share_of_win(won: int, seat: int) -> float:
    """1 for a sole winner, 1/2 for one of two, and 0 for a loser. `won` is from `winners`."""
    return (won >> seat & 1) / count_bits(won)


@inlined
def lead_over_others(own: float, total: float, players: int, weight: float = 1) -> float:
    """`weight` times a seat's lead over the mean of the others. `total` includes its `own`.

    The seats' leads sum to 0. Rewards, critics and searches all use this, and so agree.
    """
    return weight * (own * players - total) / (players - 1)
