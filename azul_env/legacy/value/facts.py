"""What the lead network reads of a position: facts about each board, as rows of a table.

They are for two players on the coloured wall. Stored networks depend on them: never change them.
"""

import math

import numpy as np
from numpy.typing import NDArray

from azul_env.compiled.jit import compiled, inlined
from azul_env.compiled.machine import count_bits, wide
from azul_env.encoding.outlook import known_starter, longest_row, most_room
from azul_env.rules.board import room_on_line
from azul_env.rules.heaps import ONE_OF_EACH, colours_in, count_of, size_of
from azul_env.rules.projection import project
from azul_env.rules.setting import CENTRE, COLOURS, LINES
from azul_env.rules.state import NOBODY, State, num_sources
from azul_env.rules.wall import (
    FIRST_COLUMN,
    cell,
    column_of,
    printed_column,
    row_of,
    tile_points,
)

LeadFacts = NDArray[np.int32]

# Each kind of fact, and the sizes of the things that it tells apart.
_KINDS = {
    "nothing": (1,),  # fills the unused places
    "row": (5, 32),  # a row of the projected wall, and its cells
    "column": (5, 32),
    "colour": (32,),  # the rows that hold a colour
    "line": (5, 5, 6),  # a line, its colour and its tiles
    "empty_line": (5, 4, 2),  # a line, the colours on the table that could fill it; any at all
    "supply": (5, 6, 4),  # the tiles that a line lacks, and its colour on the table and in the bag
    "prize": (5, 9, 4),  # the tiles that a line lacks, its cell's points, the bonuses that it nears
    "offer": (2, 9, 4, 6),  # whether to move; a colour's tiles and groups, and the room for it
    "centre": (2, 8),  # whether to move, and the most tiles that a take from the centre would drop
    "floor": (8, 3),  # its slots; whether nobody yet, this player or the other starts next round
    "turn": (2, 21),  # whether to move, and the groups on the table
    "stage": (6, 6),  # the longest projected row of this player, and of the other
    "lead": (21,),  # in steps of two points
    "score": (12,),  # near 0, where the floor is forgiven
}
_SIZES = [math.prod(sizes) for sizes in _KINDS.values()]
(
    NOTHING, _ROW, _COLUMN, _COLOUR, _LINE, _EMPTY_LINE, _SUPPLY, _PRIZE,
    _OFFER, _CENTRE, _FLOOR, _TURN, _STAGE, _LEAD, _SCORE,
) = (sum(_SIZES[:kind]) for kind in range(len(_SIZES)))  # fmt: skip
NUM_FACTS = sum(_SIZES)
MOST_FACTS = 40  # of one board

_FOUR_COLUMNS = 0b01111 * FIRST_COLUMN

# The cells that the coloured wall prints in each colour.
PRINTED_CELLS = np.array(
    [sum(cell(row, printed_column(row, each)) for row in range(LINES)) for each in range(COLOURS)]
)


@compiled
def list_facts(state: State, movers: LeadFacts, others: LeadFacts) -> tuple[int, int, int]:
    """Write both boards' facts. Returns how many each has, and the mover's projected lead."""
    table, groups = 0, 0  # heaps: the tiles of each colour, and the sources that hold it
    for source in range(num_sources(state)):
        table += wide(state["sources"][source])
        groups += colours_in(state["sources"][source])
    mover = wide(state["to_move"])
    mine, theirs = project(state, mover), project(state, 1 - mover)
    return (
        _board_facts(state, mover, mine, theirs, table, groups, movers),
        _board_facts(state, 1 - mover, theirs, mine, table, groups, others),
        mine[1] - theirs[1],
    )


@compiled
def _board_facts(
    state: State,
    player: int,
    projection: tuple[int, int],
    other_projection: tuple[int, int],
    table: int,
    groups: int,
    facts: LeadFacts,
) -> int:
    (wall, score), (other_wall, other_score) = projection, other_projection
    to_move, starter = 1 if state["to_move"] == player else 0, known_starter(state)
    starts = 0 if starter == NOBODY else 1 if starter == player else 2
    facts[0] = _FLOOR + wide(state["floor_slots"][player]) * 3 + starts
    facts[1] = _TURN + to_move * 21 + min(size_of(groups), 20)
    facts[2] = _STAGE + longest_row(wall) * 6 + longest_row(other_wall)
    facts[3] = _LEAD + max(-10, min((score - other_score) // 2, 10)) + 10
    facts[4] = _SCORE + max(-4, min(score, 7)) + 4
    count, dropped = 5, 0
    for index in range(COLOURS):
        facts[count] = _ROW + index * 32 + row_of(wall, index)
        facts[count + 1] = _COLUMN + index * 32 + column_of(wall, index)
        facts[count + 2] = _COLOUR + _rows_holding(wall, index)
        room = most_room(state, player, index)
        tiles = to_move * 9 + min(count_of(table, index), 8)
        facts[count + 3] = _OFFER + (tiles * 4 + min(count_of(groups, index), 3)) * 6 + room
        dropped = max(dropped, count_of(state["sources"][CENTRE], index) - room)
        count += 4
    facts[count] = _CENTRE + to_move * 8 + min(dropped, 7)
    return _line_facts(state, player, wall, table, facts, count + 1)


@inlined
def _line_facts(
    state: State, player: int, wall: int, table: int, facts: LeadFacts, count: int
) -> int:
    for line in range(LINES):
        tiles, lack = wide(state["line_count"][player, line]), room_on_line(state, player, line)
        colour = wide(state["line_colour"][player, line])
        if tiles == 0:
            accepted = wide(state["allowed"][player]) >> line & ONE_OF_EACH
            enough = (table + (32 - lack) * ONE_OF_EACH) >> 5  # as in `colours_in`
            fillers = line * 4 + min(count_bits(accepted & enough), 3)
            facts[count] = _EMPTY_LINE + fillers * 2 + (accepted & colours_in(table) != 0)
        else:
            facts[count] = _LINE + (line * 5 + colour) * 6 + tiles
        count += 1
        if tiles and lack:
            offered, bagged = count_of(table, colour), count_of(state["bag"], colour)
            facts[count] = _SUPPLY + (lack * 6 + min(offered, 5)) * 4 + min(bagged // 3, 3)
            column = printed_column(line, colour)
            nears = (count_bits(column_of(wall, column)) >= 3) * 2
            nears += count_bits(wall & PRINTED_CELLS[colour]) >= 3
            points = min(tile_points(wall, line, column), 8)
            facts[count + 1] = _PRIZE + (lack * 9 + points) * 4 + nears
            count += 2
    return count


@inlined
def _rows_holding(wall: int, colour: int) -> int:
    """Adding 15 to a row's first four cells carries into its fifth if any of them is set."""
    cells = wall & PRINTED_CELLS[colour]
    return column_of((cells & _FOUR_COLUMNS) + _FOUR_COLUMNS | cells, 4)
