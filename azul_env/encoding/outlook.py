"""What the tiles on the table promise and threaten for a player."""

from azul_env.compiled.jit import compiled, inlined
from azul_env.compiled.machine import count_bits, wide
from azul_env.rules.board import room_on_line
from azul_env.rules.heaps import colours_in, count_of, heap_of
from azul_env.rules.setting import COLOURS, LINES
from azul_env.rules.state import State, num_sources
from azul_env.rules.turn import next_starter
from azul_env.rules.wall import allowed_columns, row_of


@compiled
def tiles_on_table(state: State) -> int:
    """All sources, poured into one heap."""
    heap = 0
    for source in range(num_sources(state)):
        heap += state["sources"][source]
    return heap


@compiled
def groups_on_table(state: State) -> int:
    """A group is one source's tiles of one colour. The round has at most this many drafts left."""
    groups = 0
    for source in range(num_sources(state)):
        groups += count_bits(colours_in(state["sources"][source]))
    return groups


@compiled
def accepts(state: State, player: int, line: int, colour: int) -> bool:
    return wide(state["allowed"][player]) & heap_of(colour, 1) << line != 0


@inlined
def most_room(state: State, player: int, colour: int) -> int:
    """The most tiles of a colour that one line would take."""
    most = 0
    for line in range(LINES):
        most = max(most, room_on_line(state, player, line) * accepts(state, player, line, colour))
    return most


@compiled
def homeless_tiles(state: State, player: int, table: int) -> tuple[int, int]:
    """How many tiles would drop if a colour came all at once: the worst colour, and the sum."""
    worst, total = 0, 0
    for colour in range(COLOURS):
        dropped = max(0, count_of(table, colour) - most_room(state, player, colour))
        worst, total = max(worst, dropped), total + dropped
    return worst, total


@compiled
def dead_ends(state: State, player: int) -> tuple[int, int]:
    """Colours that a row of the grey wall lacks but cannot take, and the lines waiting for them."""
    colours, lines = 0, 0
    for row in range(LINES):
        for colour in range(COLOURS):
            lacking = not row_of(state["wall_colours"][player, colour], row)
            if lacking and not allowed_columns(state, player, row, colour):
                colours += 1
                if state["line_count"][player, row] and state["line_colour"][player, row] == colour:
                    lines += 1
    return colours, lines


@compiled
def longest_row(wall: int) -> int:
    longest = 0
    for row in range(LINES):
        longest = max(longest, count_bits(row_of(wall, row)))
    return longest


@compiled
def known_starter(state: State) -> int:
    """Who starts the round to come, or NOBODY while the marker can still be taken."""
    return wide(state["marker"]) if state["on_table"] else next_starter(state)


@inlined
def first_alike(state: State, block: int) -> int:
    """The first factory that holds the same tiles. Any other block of actions gives itself."""
    if block < num_sources(state):
        for factory in range(1, block):
            if state["sources"][factory] == state["sources"][block]:
                return factory
    return block
