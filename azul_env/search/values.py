"""The bots' values, and the evaluation of `heuristic` and `search`, a sum of named terms.

A value is in hundredths of a point, with a won or lost game beyond them all.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from azul_env.compiled.jit import compiled, inlined, overloadable
from azul_env.compiled.machine import count_bits, local_ints, wide
from azul_env.encoding.outlook import (
    dead_ends,
    homeless_tiles,
    known_starter,
    longest_row,
    tiles_on_table,
)
from azul_env.networks.value import CHANCES, Forecast
from azul_env.rules.board import room_on_line
from azul_env.rules.ending import lead_over_others, standing
from azul_env.rules.heaps import count_of, heap_of
from azul_env.rules.projection import best_column, project
from azul_env.rules.setting import COLOURS, COLUMNS, LINES, MAX_PLAYERS
from azul_env.rules.state import State, is_over, player_count
from azul_env.rules.wall import (
    FIRST_COLUMN,
    allowed_columns,
    column_of,
    printed_column,
    row_of,
    tile_points,
)

POINT = 100
WIN_BONUS = 10 * POINT  # what a win adds to the final margin
CERTAIN = 1 << 24
_MOST_POINTS = 10_000.0  # of a forecast

# From benchmarks/tune_heuristic.py. The yardstick bots rest on these: never change them.
TUNED = {
    "below_zero": 40,  # each projected point below 0, which the rules will forgive
    "homeless_tile": -70,  # each tile of the worst colour on the table that has no line
    "finishable_points": 64,  # the points of a line that the table can finish, by its fill
    "finishable_lack": -8,  # each tile that such a line lacks
    # The rest count only if another round will follow.
    "waiting_points": 9,  # the same two for a line that must wait
    "waiting_lack": -23,
    "waiting_line": -38,  # each such line
    "line_tile": 13,  # each tile on any unfinished line
    "starts_next": 149,
    "wall_tile": 0,  # for each round to come: each tile on the wall,
    "free_neighbour": 32,  # and each empty cell that is beside, above or below one
    "column_of_2": 48,
    "column_of_3": 97,
    "column_of_4": 184,
    "colour_of_3": 82,
    "colour_of_4": 207,
    "row_of_3": 46,
    "row_of_4": 22,
    "low_tile": 63,  # each tile in the two lowest rows, which are the hardest to fill
}
_DEAD_COLOUR, _DEAD_LINE = -100, -400  # on the grey wall; set by hand

WEIGHTS = np.dtype([(term, np.int64) for term in TUNED])
Weights = np.void  # one record of WEIGHTS

_LAST_COLUMN = FIRST_COLUMN << COLUMNS - 1
_EVERY_CELL = (1 << LINES * COLUMNS) - 1
_SIXTIETHS = np.array([60 // size for size in range(1, LINES + 1)])  # one tile's share of a line


@compiled
def final_lead(state: State, me: int) -> int:
    """A finished game's margin over the best other player, and the result."""
    rival = 1 if me == 0 else 0
    for player in range(wide(state["players"])):
        if player != me and standing(state, player) > standing(state, rival):
            rival = player
    margin = wide(state["score"][me]) - wide(state["score"][rival])
    return POINT * margin + WIN_BONUS * np.sign(standing(state, me) - standing(state, rival))


@inlined
def final_value(state: State, me: int) -> int:
    """A finished game's value: a win is above every forecast, and a loss below."""
    lead = final_lead(state, me)
    return lead + CERTAIN * np.sign(lead)


@inlined
def value_for(seen: Forecast, player: int, players: int, is_proved: bool) -> int:
    """A forecast's margin, with a bonus for the result. A proved win or loss is beyond them all."""
    chance = np.float64(seen[CHANCES + player])
    points = seen[player] + lead_over_others(chance, 1, players, WIN_BONUS / POINT)
    value = wide(POINT * max(-_MOST_POINTS, min(points, _MOST_POINTS)))
    if is_proved:
        value += CERTAIN if chance == 1 else -CERTAIN if chance == 0 else 0
    return value


def split_value(value: int) -> tuple[int, float]:
    """1 for a certain win, -1 for a certain loss or else 0, and the lead in points."""
    result = round(value / CERTAIN)
    return result, (value - result * CERTAIN) / POINT


def in_points(values: list[int]) -> list[float]:
    """Each value's lead, kept just below the lead of every move with a better certain result."""
    leads = [split_value(value) for value in values]
    return [
        min([lead, *(other - 1 / POINT for better, other in leads if better > result)])
        for result, lead in leads
    ]


def pack_weights(weights: Mapping[str, float]) -> NDArray[np.void]:
    return np.array([tuple(round(weights[term]) for term in TUNED)], WEIGHTS)


@overloadable
def evaluate(weights: Weights, state: State, me: int) -> int:
    """How far a player leads the mean of the others. The next deal may still be due."""
    if is_over(state):
        return final_value(state, me)
    players, table = player_count(state), tiles_on_table(state)
    walls, values, longest = local_ints(MAX_PLAYERS), local_ints(MAX_PLAYERS), 0
    for player in range(players):
        walls[player], score = project(state, player)
        values[player] = score * (POINT if score > 0 else weights["below_zero"])
        longest = max(longest, longest_row(wide(walls[player])))
    rounds_to_come, total = COLUMNS - longest, 0
    for player in range(players):
        wall = wide(walls[player])
        values[player] += _lines(state, player, wall, table, rounds_to_come, weights)
        if table:
            values[player] += weights["homeless_tile"] * homeless_tiles(state, player, table)[0]
        if rounds_to_come:
            values[player] += _prospects(state, player, wall, rounds_to_come, weights)
        total += values[player]
    return wide(lead_over_others(values[me], total, players))


@inlined
def _lines(
    state: State, player: int, wall: int, table: int, rounds_to_come: int, weights: Weights
) -> int:
    value = 0
    for line in range(1, LINES):
        tiles, lack = wide(state["line_count"][player, line]), room_on_line(state, player, line)
        if tiles == 0 or lack == 0:
            continue
        colour = wide(state["line_colour"][player, line])
        column = printed_column(line, colour)
        if state["grey"]:
            column = best_column(wall, line, allowed_columns(state, player, line, colour))
        points = tile_points(wall, line, column) * tiles * _SIXTIETHS[line]
        if count_of(table, colour) >= lack:
            value += weights["finishable_points"] * points // 60 + weights["finishable_lack"] * lack
        elif rounds_to_come:
            value += weights["waiting_points"] * points // 60 + weights["waiting_lack"] * lack
            value += weights["waiting_line"]
        if rounds_to_come:
            value += weights["line_tile"] * tiles
    return value


@inlined
def _prospects(state: State, player: int, wall: int, rounds_to_come: int, weights: Weights) -> int:
    """What a projected wall promises for later rounds."""
    free = _EVERY_CELL & ~wall
    beside = (wall & ~_LAST_COLUMN) << 1 | (wall & ~FIRST_COLUMN) >> 1
    neighbours = count_bits(beside & free) + count_bits((wall << COLUMNS | wall >> COLUMNS) & free)
    value = weights["wall_tile"] * count_bits(wall) + weights["free_neighbour"] * neighbours
    value *= min(rounds_to_come, 4)
    value += weights["low_tile"] * count_bits(wall >> 3 * COLUMNS)
    value += weights["starts_next"] * (known_starter(state) == player)

    finishing = 0  # a heap with the colour of each full line
    for line in range(LINES):
        finishing += heap_of(
            state["line_colour"][player, line], state["full_lines"][player] >> line & 1
        )
    for index in range(COLOURS):
        down, across = count_bits(column_of(wall, index)), count_bits(row_of(wall, index))
        alike = count_bits(state["wall_colours"][player, index]) + count_of(finishing, index)
        value += weights["column_of_2"] * (down == 2) * (rounds_to_come > 1)
        value += weights["column_of_3"] * (down == 3) + weights["column_of_4"] * (down == 4)
        value += weights["colour_of_3"] * (alike == 3) + weights["colour_of_4"] * (alike == 4)
        value += weights["row_of_3"] * (across == 3) + weights["row_of_4"] * (across == 4)
    if state["grey"]:
        colours, lines = dead_ends(state, player)
        value += _DEAD_COLOUR * colours + _DEAD_LINE * lines
    return value
