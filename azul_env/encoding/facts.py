"""Facts about one player's board, in any setting. Each fact selects a row of a network's table.

A fact joins a few small numbers, so that a network can give each combination its own meaning.
Walls and scores are projected. Stored networks depend on the facts: never change them.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from azul_env.compiled.jit import compiled, inlined
from azul_env.compiled.machine import count_bits, lowest_bit, wide
from azul_env.encoding.outlook import known_starter, longest_row
from azul_env.rules.board import room_on_line
from azul_env.rules.heaps import FIELD, ONE_OF_EACH, colours_in, count_of, heap_of, size_of
from azul_env.rules.projection import best_column, project
from azul_env.rules.setting import CENTRE, COLOUR_BONUS, COLOURS, COLUMN_BONUS, LINES, ROW_BONUS
from azul_env.rules.state import NOBODY, State, is_over, num_sources, player_count, seat_after
from azul_env.rules.wall import (
    FIRST_COLUMN,
    FIRST_ROW,
    allowed_columns,
    column_of,
    columns_used,
    full_rows,
    printed_column,
    row_of,
    tile_points,
)

Facts = NDArray[np.int16]  # (PLACES,): the rows that one board selects
PLACES = 64
NOTHING = 0  # fills the places that have no fact


class Kind(NamedTuple):
    first_place: int
    first_row: int
    sizes: tuple[int, ...]


KINDS: list[Kind] = [Kind(0, NOTHING + 1, ())]  # in order, and last where the next would begin


def _kind(places: int, **sizes: int) -> Kind:
    place, row, _ = KINDS.pop()
    KINDS.append(Kind(place, row, (*sizes.values(), 1, 1, 1, 1, 1)[:6]))
    KINDS.append(Kind(place + places, row + math.prod(sizes.values()), ()))
    return KINDS[-2]


# How many facts of each kind a board has, and how many values each of its numbers can take.
# The last value also stands for all larger ones. `wait` is the turns until this player moves,
# `room` the free spaces on a line that accepts a colour, and `lack` those of a given line.

# The board as a whole:
_FLOOR = _kind(1, slots=8, next_starter=5)
_SCORE = _kind(1, points_above_minus_4=12)  # near 0, the floor is forgiven
_STAGE = _kind(1, round=7, longest_row=6, ending=3)  # going on, in the last round, over
_TURN = _kind(1, wait=4, groups_on_table=24)
_PACE = _kind(1, wait=4, colours_on_table=6, factories_left=5)
_CENTRE = _kind(1, wait=4, groups_on_table=6, most_tiles_without_room=8)
_SAFETY = _kind(1, wait=4, colours_on_table=6, those_with_room_for_all=6)
# Each row, column and colour of the wall:
_ROW = _kind(5, row=5, cells=32)
_COLUMN = _kind(5, column=5, cells=32)
_COLOUR = _kind(5, rows_that_hold_it=32)
_GREY_ROW = _kind(5, row=5, tiles=5, colours_with_no_column=3, colours_with_one=3)
# Each pattern line. An empty one tells how many colours could fill it, and a started one its cell.
_LINE = _kind(5, line=5, fillers_or_cell=6, tiles=6)
_SUPPLY = _kind(5, lack=4, on_table=6, threes_in_bag=4)  # of a started line's colour
_PRIZE = _kind(5, lack=4, points=9, in_column_over_2=3, of_colour_over_2=3)
# If the table has the tiles to fill it: the worth of its best cell, bonuses included,
_FINISH = _kind(5, wait=2, is_last_round=2, lack=5, none_larger_or_exact=3, worth=12, fills_row=2)
# and how hard that is to prevent.
_RACE = _kind(5, wait=3, worth=12, groups_that_fill_it=4, tiles_to_spare=3)
# Each colour on the table:
_OFFER = _kind(5, wait=4, tiles=8, groups=4, most_room=6)
_FIT = _kind(5, wait=2, set_of_rooms=32, set_of_factory_sizes=8, in_centre=5)
# One board of a position is also compared with the best other:
_LEAD = _kind(1, is_last_round=2, points_above_minus_20=41)

NUM_FACTS = KINDS[-1].first_row

# A set of sizes has the bit `size - 1` for each. Like a count, it fits a colour's field of a heap.
_LARGEST = np.array([sizes.bit_length() for sizes in range(1 << FIELD)], np.uint8)
_FOUR_COLUMNS = 0b01111 * FIRST_COLUMN


class Board(NamedTuple):
    player: int
    wall: int
    score: int
    colours: int  # a heap of the wall's tiles


class Offer(NamedTuple):
    """What is on the table. A group is one source's tiles of one colour."""

    tiles: int  # a heap
    groups: tuple[int, ...]  # heaps: the groups of at least 1, 2, and so on to 6 tiles
    factory_sizes: int  # for each colour, the set of its groups' sizes there; 3 stands for 4 too
    factories_left: int


@compiled
def projected_board(state: State, player: int) -> Board:
    (wall, score), colours = project(state, player), 0
    for index in range(COLOURS):
        is_new = count_bits(row_of(wall ^ state["wall"][player], index))
        colours += heap_of(state["line_colour"][player, index], is_new)
        colours += heap_of(index, count_bits(state["wall_colours"][player, index]))
    return Board(player, wall, score, colours)


@compiled
def offer_in(state: State) -> Offer:
    tiles, ones, twos, threes, fours, sizes, factories = 0, 0, 0, 0, 0, 0, 0
    for source in range(num_sources(state)):
        heap = wide(state["sources"][source])
        one, two, three = _at_least(heap, 1), _at_least(heap, 2), _at_least(heap, 3)
        tiles, ones, twos, threes = tiles + heap, ones + one, twos + two, threes + three
        fours += _at_least(heap, 4)
        if source != CENTRE:
            sizes |= one ^ two | (two ^ three) << 1 | three << 2
            factories += heap != 0
    centre = wide(state["sources"][CENTRE])
    groups = ones, twos, threes, fours, _at_least(centre, 5), _at_least(centre, 6)
    return Offer(tiles, groups, sizes, factories)


@compiled
def in_last_round(state: State) -> int:
    """1 if some projected wall has a full row, else 0."""
    rows = 0
    for player in range(player_count(state)):
        rows += full_rows(project(state, player)[0])
    return min(rows, 1)


@compiled
def list_wall_facts(state: State, board: Board, facts: Facts) -> None:
    columns, rows = 0, 0  # those that hold each colour, in its field
    for index in range(COLOURS):
        cells = _cells_of(state, board, index)
        columns += heap_of(index, columns_used(cells))
        rows += heap_of(index, _rows_used(cells))
        _note(facts, _ROW, index, index, row_of(board.wall, index))
        _note(facts, _COLUMN, index, index, column_of(board.wall, index))
        _note(facts, _COLOUR, index, count_of(rows, index))
    for row in range(LINES if state["grey"] else 0):
        filled, dead, forced = row_of(board.wall, row), 0, 0
        for colour in range(COLOURS):
            options = count_bits(FIRST_ROW & ~filled & ~count_of(columns, colour))
            lacking = ~count_of(rows, colour) >> row & 1
            dead, forced = dead + lacking * (options == 0), forced + lacking * (options == 1)
        _note(facts, _GREY_ROW, row, row, count_bits(filled), dead, forced)


@compiled
def list_round_facts(state: State, board: Board, offer: Offer, is_last: int, facts: Facts) -> None:
    """Those of the board as a whole, and of each colour on the table."""
    player, starter = board.player, known_starter(state)
    wait, rooms = _turns(state, state["to_move"], player), _rooms(state, player)
    dropped, safe = 0, 0
    for colour in range(COLOURS):
        tiles, groups = count_of(offer.tiles, colour), count_of(offer.groups[0], colour)
        in_centre, most_room = count_of(state["sources"][CENTRE], colour), _largest(rooms, colour)
        sizes = count_of(offer.factory_sizes, colour)
        _note(facts, _OFFER, colour, wait, tiles, groups, most_room)
        _note(facts, _FIT, colour, wait, count_of(rooms, colour), sizes, in_centre)
        dropped = max(dropped, in_centre - most_room)
        safe += (tiles > 0) & (tiles <= most_room)
    groups, colours = size_of(offer.groups[0]), count_bits(colours_in(offer.tiles))
    starts = 0 if starter == NOBODY else 1 + _turns(state, starter, player)
    _note(facts, _FLOOR, 0, wide(state["floor_slots"][player]), starts)
    _note(facts, _SCORE, 0, max(board.score + 4, 0))
    ending = 2 if is_over(state) else is_last
    _note(facts, _STAGE, 0, wide(state["round"]) - 1, longest_row(board.wall), ending)
    _note(facts, _TURN, 0, wait, groups)
    _note(facts, _PACE, 0, wait, colours, offer.factories_left)
    _note(facts, _CENTRE, 0, wait, groups, dropped)
    _note(facts, _SAFETY, 0, wait, colours, safe)


@compiled
def list_line_facts(
    state: State, board: Board, line: int, offer: Offer, is_last: int, facts: Facts
) -> None:
    player, wall = board.player, board.wall
    tiles, lack = wide(state["line_count"][player, line]), room_on_line(state, player, line)
    accepted = wide(state["allowed"][player]) >> line & ONE_OF_EACH
    fillers = accepted & _at_least(offer.tiles, lack)
    facts[_SUPPLY.first_place + line] = facts[_PRIZE.first_place + line] = NOTHING
    facts[_FINISH.first_place + line] = facts[_RACE.first_place + line] = NOTHING
    if tiles == 0:
        can_start = min(accepted & colours_in(offer.tiles), 1)
        _note(facts, _LINE, line, line, can_start + count_bits(fillers), tiles)
    else:
        colour = wide(state["line_colour"][player, line])
        options, column, points = _best_cell(state, board, line, colour)
        _note(facts, _LINE, line, line, options if state["grey"] else column, tiles)
        if lack:
            on_table, in_bag = count_of(offer.tiles, colour), count_of(state["bag"], colour)
            down, alike = count_bits(column_of(wall, column)), count_of(board.colours, colour)
            _note(facts, _SUPPLY, line, lack - 1, on_table, in_bag // 3)
            _note(facts, _PRIZE, line, lack - 1, points, max(down - 2, 0), max(alike - 2, 0))

    if fillers:
        _list_prospects(state, board, line, offer, is_last, fillers, facts)


@inlined
def _list_prospects(
    state: State, board: Board, line: int, offer: Offer, is_last: int, fillers: int, facts: Facts
) -> None:
    """`fillers` has one tile of each colour that the line accepts and the table has enough of."""
    lack, fills_row = room_on_line(state, board.player, line), row_of(board.wall, line)
    fills_row = 1 if count_bits(fills_row) == 4 else 0
    enough, too_large = offer.groups[lack - 1], offer.groups[lack]
    fits = colours_in(enough) + colours_in(enough - too_large)
    best = 0  # a worth, a fit and a colour, which order the same way as one number
    while fillers:
        colour = lowest_bit(fillers) // FIELD
        fillers &= fillers - 1
        options, column, worth = _best_cell(state, board, line, colour)
        worth += ROW_BONUS * fills_row + COLOUR_BONUS * (count_of(board.colours, colour) == 4)
        worth += COLUMN_BONUS * (count_bits(column_of(board.wall, column)) == 4)
        best = max(best, (worth << 5 | count_of(fits, colour) << 3 | colour) * min(options, 1))
    if best:
        worth, fit, colour = best >> 5, best >> 3 & 3, best & 7
        worth = min(worth - 1, 4 + worth // 3)  # from 7 points on, in steps of 3
        wait, spare = _turns(state, state["to_move"], board.player), count_of(offer.tiles, colour)
        _note(facts, _FINISH, line, wait, is_last, lack - 1, fit, worth, fills_row)
        _note(facts, _RACE, line, wait, worth, count_of(enough, colour), spare - lack)


@inlined
def list_lead(lead: int, is_last: int, facts: Facts) -> None:
    _note(facts, _LEAD, 0, is_last, max(lead + 20, 0))


@inlined
def _note(
    facts: Facts, kind: Kind, index: int,
    a: int, b: int = 0, c: int = 0, d: int = 0, e: int = 0, f: int = 0,
) -> None:  # fmt: skip
    """Write a board's `index`th fact of a kind, from its numbers in the order of the table."""
    sizes = kind.sizes
    row = min(a, sizes[0] - 1) * sizes[1] + min(b, sizes[1] - 1)
    row = (row * sizes[2] + min(c, sizes[2] - 1)) * sizes[3] + min(d, sizes[3] - 1)
    row = (row * sizes[4] + min(e, sizes[4] - 1)) * sizes[5] + min(f, sizes[5] - 1)
    facts[kind.first_place + index] = kind.first_row + row


@inlined
def _turns(state: State, first: int, player: int) -> int:
    """How many seats a player sits after another."""
    return seat_after(state, player, player_count(state) - wide(first))


@inlined
def _best_cell(state: State, board: Board, line: int, colour: int) -> tuple[int, int, int]:
    """How many columns a colour may go to, the best of them, and the points there."""
    if not state["grey"]:
        column = printed_column(line, colour)
        return 1, column, tile_points(board.wall, line, column)
    columns = allowed_columns(state, board.player, line, colour)
    column = best_column(board.wall, line, columns)
    return count_bits(columns), column, tile_points(board.wall, line, column) if columns else 0


@inlined
def _rooms(state: State, player: int) -> int:
    """For each colour, the set of rooms on the lines that accept it."""
    rooms = 0
    for line in range(LINES):
        accepted = wide(state["allowed"][player]) >> line & ONE_OF_EACH
        rooms |= accepted << room_on_line(state, player, line) >> 1
    return rooms


@inlined
def _largest(sets: int, colour: int) -> int:
    return wide(_LARGEST[count_of(sets, colour)])


@inlined
def _cells_of(state: State, board: Board, colour: int) -> int:
    """The cells of the projected wall that hold a colour."""
    player, rows = board.player, 0
    for line in range(LINES):
        rows |= (FIRST_ROW if state["line_colour"][player, line] == colour else 0) << 5 * line
    new = board.wall & ~wide(state["wall"][player])
    return wide(state["wall_colours"][player, colour]) | new & rows


@inlined
def _rows_used(cells: int) -> int:
    """Adding 15 to a row's first four cells carries into its fifth if any of them is set."""
    return column_of((cells & _FOUR_COLUMNS) + _FOUR_COLUMNS | cells, 4)


@inlined
def _at_least(heap: int, count: int) -> int:
    """One tile of each colour that has so many. Adding `32 - count` sets their top bits."""
    return (heap + (32 - count) * ONE_OF_EACH) >> 5 & ONE_OF_EACH
