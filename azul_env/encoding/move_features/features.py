"""Each legal move of many states, described by its features."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from azul_env.compiled.jit import compiled, kernel
from azul_env.compiled.machine import Floats, count_bits, local_copy, local_ints, wide
from azul_env.encoding.move_features.effects import (
    Features,
    describe_boards,
    describe_cell,
    describe_draft,
    describe_table,
    squash,
)
from azul_env.encoding.move_features.feature_table import (
    ENDGAME,
    FEATURES,
    NUM_FEATURES,
    PLAYOUT,
    REPLY,
)
from azul_env.encoding.move_features.lookahead import (
    EIGHTHS,
    NO_DRAFT,
    WORTH_SIZE,
    Draft,
    Worth,
    best_draft,
    best_line,
    fill_worth,
    play_out_round,
    round_result,
    solve_round,
    waiting_worth,
    worth_at,
)
from azul_env.encoding.observation import Mask
from azul_env.encoding.outlook import groups_on_table
from azul_env.rules.drafting import draft, split_draft
from azul_env.rules.heaps import count_of
from azul_env.rules.projection import project
from azul_env.rules.setting import DESTINATIONS, FLOOR
from azul_env.rules.state import State, States, seat_after
from azul_env.rules.tiling import line_to_place, place_on_wall
from azul_env.rules.turn import first_column_action, is_legal
from azul_env.rules.wall import full_rows, tile_points

_SOLVED_GROUPS = 6  # the most groups on the table from which "endgame" solves the round
_FAR = 1 << 20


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
                    group, reply = action // DESTINATIONS, _best_reply(state, worth, action)
                _describe(state, worth, action, reply, lookahead, features[stop])
            stop += 1
        _compare_results(features[start:stop])
        start = stop


@compiled
def _best_reply(state: State, worth: Worth, action: int) -> Draft:
    """The next player's. It is the same wherever the mover puts the tiles."""
    if not state["on_table"]:
        return NO_DRAFT
    me, after = wide(state["to_move"]), local_copy(state)
    source, colour, line = split_draft(action)
    draft(after, me, source, colour, line)
    return best_draft(after, worth, seat_after(state, me, 1))


@compiled
def _describe(
    state: State, worth: Worth, action: int, reply: Draft, lookahead: int, out: Features
) -> None:
    me, after = wide(state["to_move"]), local_copy(state)
    if state["on_table"]:
        source, colour, line = split_draft(action)
        draft(after, me, source, colour, line)
        describe_draft(state, after, source, colour, line, out)
        if lookahead >= REPLY:
            _describe_replies(state, after, worth, action, reply, out)
        if lookahead >= PLAYOUT:
            _describe_playout(state, after, worth, line, reply, out)
        if lookahead >= ENDGAME and groups_on_table(state) <= _SOLVED_GROUPS:
            result = solve_round(
                after, worth, me, seat_after(state, me, 1), wide(-_FAR), wide(_FAR)
            )
            out["solved"], out["solved_result"] = 1, _as_gain(state, worth, result)
    else:
        line, column = line_to_place(state, me), action - first_column_action(state)
        wall, colour = wide(state["wall"][me]), wide(state["line_colour"][me, line])
        place_on_wall(after, me, line, column)
        out["is_column"], out["line"][line] = 1, 1
        out["cell_points"] = tile_points(wall, line, column) / 6
        describe_cell(state, wall, line, column, colour, out)
    out["gain"] = (project(after, me)[1] - project(state, me)[1]) / 4
    describe_boards(after, me, out)
    describe_table(after, me, out)


@compiled
def _describe_replies(
    state: State, after: State, worth: Worth, action: int, reply: Draft, out: Features
) -> None:
    me, (source, colour, line) = wide(state["to_move"]), split_draft(action)
    following, taken = seat_after(state, me, 1), count_of(state["sources"][source], colour)
    if line != FLOOR:
        at = worth_at(me, line, colour)
        gain = worth[at + after["line_count"][me, line]] - worth[at + state["line_count"][me, line]]
        out["rough_gain"] = gain / (4 * EIGHTHS)
    out["denied"] = best_line(state, worth, following, colour, taken)[0] / (4 * EIGHTHS)
    if after["on_table"]:
        out["reply_gain"] = reply[0] / (4 * EIGHTHS)
        out["follow_up_gain"] = best_draft(after, worth, me)[0] / (4 * EIGHTHS)


@compiled
def _describe_playout(
    state: State, after: State, worth: Worth, line: int, reply: Draft, out: Features
) -> None:
    me, end, players = wide(state["to_move"]), local_copy(after), wide(state["players"])
    play_out_round(end, worth, seat_after(state, me, 1), reply)
    wall, score = project(end, me)
    ends, others_gain, best_other = full_rows(wall) > 0, 0, -_FAR
    for distance in range(1, players):
        other = seat_after(state, me, distance)
        other_wall, other_score = project(end, other)
        others_gain += other_score - project(state, other)[1]
        ends, best_other = ends or full_rows(other_wall) > 0, max(best_other, other_score)
    out["end_gain"] = (score - project(state, me)[1]) / 8
    out["end_others_gain"] = others_gain / (players - 1) / 8
    out["end_waiting"] = waiting_worth(end, worth, me) / (2 * EIGHTHS)
    out["end_line_full"] = line != FLOOR and end["line_count"][me, line] > line
    out["end_marker"] = end["marker"] == me
    out["end_wall_tiles"] = count_bits(end["full_lines"][me]) / 4
    out["end_game_ends"] = ends
    out["end_winning"] = squash((score - best_other) / 4) if ends else 0
    out["end_result"] = _as_gain(state, worth, round_result(end, worth, me))


@compiled
def _as_gain(state: State, worth: Worth, result: int) -> float:
    return (result - round_result(state, worth, wide(state["to_move"]))) / (8 * EIGHTHS)


@compiled
def _compare_results(moves: NDArray[np.void]) -> None:
    """Say how far each move's results fall short of the best among one state's moves."""
    best, best_solved = moves[0]["end_result"], moves[0]["solved_result"]
    for index in range(len(moves)):
        best = max(best, moves[index]["end_result"])
        best_solved = max(best_solved, moves[index]["solved_result"])
    for index in range(len(moves)):
        move = moves[index]
        move["end_regret"] = 2 * squash(2 * (best - move["end_result"]))
        move["solved_regret"] = 2 * squash(2 * (best_solved - move["solved_result"]))
