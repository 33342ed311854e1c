"""Each legal move of many states, described by features that are scaled to about −1 to 1."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from azul_env.compiled.jit import compiled, kernel
from azul_env.compiled.machine import Floats, count_bits, local_copy, local_ints, wide
from azul_env.encoding.observation import Mask
from azul_env.encoding.outlook import (
    dead_ends,
    groups_on_table,
    homeless_tiles,
    longest_row,
    tiles_on_table,
)
from azul_env.legacy.moves.feature_table import FEATURES, NUM_FEATURES, REPLY, Features
from azul_env.legacy.moves.lookahead import (
    NO_DRAFT,
    WORTH_SIZE,
    Draft,
    Worth,
    best_reply,
    cell_points,
    compare_results,
    describe_lookahead,
    fill_worth,
    squash,
)
from azul_env.rules.board import floor_cost, room_on_line
from azul_env.rules.ending import line_to_place, place_on_wall
from azul_env.rules.heaps import count_of, size_of
from azul_env.rules.projection import best_column, project
from azul_env.rules.setting import CENTRE, COLUMNS, DESTINATIONS, FLOOR, LINES
from azul_env.rules.state import State, States, num_sources, seat_after
from azul_env.rules.turn import draft, first_column_action, is_legal, split_draft, takes_marker
from azul_env.rules.wall import allowed_columns, column_of, row_of, tile_points


class Moves(NamedTuple):
    """The moves of many states, state after state, in the order of their actions."""

    features: Floats  # (moves, NUM_FEATURES)
    rows: NDArray[np.int64]  # (moves,): each move's state
    actions: NDArray[np.int64]  # (moves,)


def describe_moves(states: States, masks: Mask, lookahead: int) -> Moves:
    """The moves that `masks` allow. One that the rules forbid has all features 0."""
    rows, actions = np.divmod(np.flatnonzero(masks), masks.shape[1])
    features = np.zeros((len(rows), NUM_FEATURES), np.float32)
    _describe_all(states, rows, actions, lookahead, features.view(FEATURES)[:, 0])
    return Moves(features, rows, actions)


@kernel
def _describe_all(
    states: States,
    rows: NDArray[np.int64],
    actions: NDArray[np.int64],
    lookahead: int,
    features: NDArray[np.void],
) -> None:
    worth, start = local_ints(WORTH_SIZE), 0
    while start < len(rows):
        state, stop = states[rows[start]], start
        fill_worth(state, worth)
        group, reply = wide(-1), NO_DRAFT
        while stop < len(rows) and rows[stop] == rows[start]:
            action = actions[stop]
            if is_legal(state, action):
                if lookahead >= REPLY and action // DESTINATIONS != group:
                    group, reply = action // DESTINATIONS, best_reply(state, worth, action)
                _describe(state, worth, action, reply, lookahead, features[stop])
            stop += 1
        compare_results(features[start:stop])
        start = stop


@compiled
def _describe(
    state: State, worth: Worth, action: int, reply: Draft, lookahead: int, out: Features
) -> None:
    me, after = wide(state["to_move"]), local_copy(state)
    if state["on_table"]:
        source, colour, line = split_draft(action)
        draft(after, me, source, colour, line)
        _describe_draft(state, after, source, colour, line, out)
        describe_lookahead(state, after, worth, action, reply, lookahead, out)
    else:
        line, column = line_to_place(state, me), action - first_column_action(state)
        wall, colour = wide(state["wall"][me]), wide(state["line_colour"][me, line])
        place_on_wall(after, me, line, column)
        out["is_column"], out["line"][line] = 1, 1
        out["cell_points"] = tile_points(wall, line, column) / 6
        _describe_cell(state, wall, line, column, colour, out)
    out["gain"] = (project(after, me)[1] - project(state, me)[1]) / 4
    _describe_boards(after, me, out)
    _describe_table(after, me, out)


@compiled
def _describe_draft(
    state: State, after: State, source: int, colour: int, line: int, out: Features
) -> None:
    me, taken = wide(state["to_move"]), count_of(state["sources"][source], colour)
    room, left = room_on_line(state, me, line), count_of(tiles_on_table(after), colour)
    slots_before, slots = wide(state["floor_slots"][me]), wide(after["floor_slots"][me])
    out["from_centre"] = source == CENTRE
    out["takes_marker"] = takes_marker(state, source)
    out["taken"] = taken / 4
    out["dropped"] = max(0, taken - room) / 2
    out["floor_cost"] = (floor_cost(slots) - floor_cost(slots_before)) / 4
    out["colour_on_table"] = left / 4
    if line == FLOOR:
        return

    lacks = max(0, room - taken)
    out["finishes_line"] = lacks == 0
    out["starts_line"] = room == line + 1
    out["still_lacks"] = lacks / 2
    out["table_can_finish"] = 0 < lacks <= left
    for other in range(num_sources(after)):
        if 0 < lacks <= count_of(after["sources"][other], colour):
            out["group_can_finish"] = 1
    out["colour_to_come"] = _expected_in_next_deal(state, colour) / 4 if lacks else 0
    out["cell_points"] = cell_points(state, me, line, colour) / 6

    wall, columns = project(state, me)[0], allowed_columns(state, me, line, colour)
    out["line"][line] = 1
    if columns:
        _describe_cell(state, wall, line, best_column(wall, line, columns), colour, out)


@compiled
def _expected_in_next_deal(state: State, colour: int) -> float:
    dealt, in_bag = 4 * (num_sources(state) - 1), size_of(state["bag"])
    if in_bag >= dealt:
        return count_of(state["bag"], colour) * dealt / in_bag
    from_lid = min(1.0, (dealt - in_bag) / (size_of(state["lid"]) + dealt / 2))
    return count_of(state["bag"], colour) + count_of(state["lid"], colour) * from_lid


@compiled
def _describe_cell(
    state: State, wall: int, row: int, column: int, colour: int, out: Features
) -> None:
    """`wall` is the mover's, without the new tile."""
    me, down = wide(state["to_move"]), column_of(wall, column)
    same_colour, waiting = wide(state["wall_colours"][me, colour]), 0
    colour_tiles = count_bits(same_colour)
    for line in range(LINES):
        held = wide(state["line_colour"][me, line])
        if line != row and state["line_count"][me, line]:
            full = state["line_count"][me, line] > line
            colour_tiles += held == colour and full
            waiting += not full and allowed_columns(state, me, line, held) >> column & 1 == 1
    beside = (0b101 << column >> 1) & ~row_of(wall, row) & 0b11111
    above_and_below = (0b101 << row >> 1) & ~down & 0b11111

    out["column"][column] = 1
    out["row_tiles"] = count_bits(row_of(wall, row)) / 4
    out["column_tiles"] = count_bits(down) / 4
    out["colour_tiles"] = colour_tiles / 4
    out["column_waiting"] = waiting / 2
    out["free_neighbours"] = (count_bits(beside) + count_bits(above_and_below)) / 4
    out["lower_rows_done"] = count_bits((down | 1 << row) >> 3) / 2
    out["columns_allowed"] = count_bits(allowed_columns(state, me, row, colour)) / 4


@compiled
def _describe_boards(after: State, me: int, out: Features) -> None:
    wall, score = project(after, me)
    best_other, others_row = _others_projected(after, me)
    ends = max(longest_row(wall), others_row) == COLUMNS or after["round"] >= after["max_rounds"]
    empty = 0
    for line in range(LINES):
        empty += after["line_count"][me, line] == 0
    out["floor_slots"] = after["floor_slots"][me] / 4
    out["empty_lines"] = empty / 4
    out["below_zero"] = max(0, -score) / 4
    out["lead"] = (score - best_other) / 20
    out["round"] = min(after["round"], 7) / 4
    out["longest_row"] = longest_row(wall) / 4
    out["others_longest_row"] = others_row / 4
    out["game_ends"] = ends
    out["winning"] = squash((score - best_other) / 4) if ends else 0
    if after["grey"]:
        colours, lines = dead_ends(after, me)
        out["dead_colours"], out["dead_lines"] = colours / 2, lines


@compiled
def _others_projected(state: State, me: int) -> tuple[int, int]:
    """The best of the other players' projected scores, and the longest of their rows."""
    best, longest = -100, 0
    for distance in range(1, wide(state["players"])):
        wall, score = project(state, seat_after(state, me, distance))
        best, longest = max(best, score), max(longest, longest_row(wall))
    return best, longest


@compiled
def _describe_table(after: State, me: int, out: Features) -> None:
    table, groups = tiles_on_table(after), groups_on_table(after)
    out["round_ends"] = groups == 0
    out["groups"] = groups / 8
    out["last_group_is_mine"] = 0 < groups <= 8 and groups % after["players"] == 0
    out["centre_tiles"] = size_of(after["sources"][CENTRE]) / 8

    worst, total = homeless_tiles(after, me, table)
    out["worst_drop"], out["all_drops"] = worst / 4, total / 8
    finishable, stuck, lacking = _unfinished_lines(after, me, table)
    out["finishable"], out["stuck"], out["stuck_lack"] = finishable / 2, stuck / 2, lacking / 4

    following = seat_after(after, me, 1)
    worst, total = homeless_tiles(after, following, table)
    out["next_worst_drop"], out["next_all_drops"] = worst / 4, total / 8
    finishable, stuck, _ = _unfinished_lines(after, following, table)
    out["next_finishable"], out["next_stuck"] = finishable / 2, stuck / 2


@compiled
def _unfinished_lines(state: State, player: int, table: int) -> tuple[int, int, int]:
    """Started lines that the table can finish, those that it cannot, and what the latter lack."""
    finishable, stuck, lacking = 0, 0, 0
    for line in range(LINES):
        room = room_on_line(state, player, line)
        if 0 < room <= line:
            if count_of(table, state["line_colour"][player, line]) >= room:
                finishable += 1
            else:
                stuck, lacking = stuck + 1, lacking + room
    return finishable, stuck, lacking
