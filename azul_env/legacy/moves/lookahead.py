"""A quick, rough model of the rest of the round, and the move features that come from it.

Each line has a fixed worth for each colour and fill, and a draft gains the change in that worth
less its floor cost. Values are in eighths of a point. Nothing here looks past the round's end.
"""

import numpy as np
from numpy.typing import NDArray

from azul_env.compiled.jit import compiled, inlined, kernel
from azul_env.compiled.machine import count_bits, local_copy, lowest_bit, wide
from azul_env.encoding.outlook import accepts, groups_on_table
from azul_env.legacy.moves.feature_table import ENDGAME, PLAYOUT, REPLY, Features
from azul_env.rules.board import floor_cost
from azul_env.rules.ending import NO_LINE
from azul_env.rules.heaps import FIELD, colours_in, count_of
from azul_env.rules.projection import project, project_lines
from azul_env.rules.setting import COLOURS, FLOOR, LINES, MAX_PLAYERS
from azul_env.rules.state import State, num_sources, seat_after
from azul_env.rules.turn import draft, split_draft
from azul_env.rules.wall import full_rows

EIGHTHS = 8
_FILLS = LINES + 1
WORTH_SIZE = MAX_PLAYERS * LINES * COLOURS * _FILLS
Worth = NDArray[np.int32]  # flat, by player, line, colour and number of tiles

_TILE = 2  # for each tile on a line, and against each that an unfinished line lacks
_WIN_EIGHTHS = 4 * EIGHTHS
_SOLVED_GROUPS = 6  # the most groups on the table from which "endgame" solves the round
_FAR = 1 << 20
_LINE_BITS = (1 << LINES) - 1

Draft = tuple[int, int, int, int]  # gain, source, colour and line
NO_DRAFT = (-_FAR, 0, 0, 0)


@inlined
def worth_at(player: int, line: int, colour: int) -> int:
    return ((player * LINES + line) * COLOURS + colour) * _FILLS


@compiled
def cell_points(state: State, player: int, line: int, colour: int) -> int:
    """What the projection would gain if this line were full of this colour."""
    _, points_now, slots_now = project_lines(state, player, NO_LINE, wide(0))
    _, points, slots = project_lines(state, player, line, colour)
    return points - points_now - floor_cost(slots) + floor_cost(slots_now)


@compiled
def fill_worth(state: State, worth: Worth) -> None:
    """Work out the entries that this round can still reach."""
    for player in range(wide(state["players"])):
        for line in range(LINES):
            for colour in range(COLOURS):
                if accepts(state, player, line, colour):
                    at, size = worth_at(player, line, colour), line + 1
                    full = EIGHTHS * (cell_points(state, player, line, colour) + 1)
                    worth[at], worth[at + size] = 0, full + _TILE * size
                    for tiles in range(1, size):
                        share = wide(0.75 * full * (tiles / size) ** 2)
                        worth[at + tiles] = share + _TILE * tiles - _TILE * (size - tiles)


@inlined
def best_line(state: State, worth: Worth, player: int, colour: int, count: int) -> tuple[int, int]:
    """The gain from the best place for some tiles, and that line."""
    slots = wide(state["floor_slots"][player])
    best, most = FLOOR, -EIGHTHS * floor_cost(slots + count)
    lines = count_of(state["allowed"][player], colour) & _LINE_BITS
    while lines:
        line = lowest_bit(lines)
        lines &= lines - 1
        have = wide(state["line_count"][player, line])
        at, fitting = worth_at(player, line, colour) + have, min(count, line + 1 - have)
        gain = worth[at + fitting] - worth[at] - EIGHTHS * floor_cost(slots + count - fitting)
        best, most = line if gain > most else best, max(gain, most)
    return most + EIGHTHS * floor_cost(slots), best


@compiled
def best_draft(state: State, worth: Worth, player: int) -> Draft:
    """A player's best draft, or NO_DRAFT from an empty table."""
    best, seen = NO_DRAFT, 0
    for source in range(num_sources(state)):
        tiles = wide(state["sources"][source])
        colours = colours_in(tiles)
        while colours:
            colour = lowest_bit(colours) // FIELD
            colours &= colours - 1
            count = count_of(tiles, colour)
            kind = 1 << min(count, 11) * COLOURS + colour  # groups of a kind gain the same
            if not seen & kind:
                seen |= kind
                gain, line = best_line(state, worth, player, colour, count)
                if gain > best[0]:
                    best = (gain, source, colour, line)
    return best


@compiled
def play_out_round(state: State, worth: Worth, player: int, best: Draft) -> None:
    """Empty the table, starting with `player`'s `best`, each taking the draft that gains most."""
    while state["on_table"]:
        _, source, colour, line = best
        draft(state, player, source, colour, line)
        player = seat_after(state, player, 1)
        best = best_draft(state, worth, player)


@compiled
def waiting_worth(state: State, worth: Worth, player: int) -> int:
    """The worth of a player's unfinished lines."""
    total = 0
    for line in range(1, LINES):
        tiles = wide(state["line_count"][player, line])
        if 0 < tiles <= line:
            total += worth[worth_at(player, line, wide(state["line_colour"][player, line])) + tiles]
    return total


@compiled
def round_result(state: State, worth: Worth, me: int) -> int:
    """A player's lead if the round were scored now: by the result, if the game would end."""
    players, ends = wide(state["players"]), state["round"] >= state["max_rounds"]
    mine, others, best_other, waiting = 0, 0, 0, 0
    for player in range(players):
        wall, score = project(state, player)
        score, ends = EIGHTHS * max(0, score), ends or full_rows(wall) > 0
        if player == me:
            mine = score
            waiting += waiting_worth(state, worth, player) * (players - 1)
        else:
            others, best_other = others + score, max(best_other, score)
            waiting -= waiting_worth(state, worth, player)
    if ends:
        return mine - best_other + _WIN_EIGHTHS * np.sign(mine - best_other)
    return mine + wide((waiting - others) / (players - 1))


@kernel
def solve_round(state: State, worth: Worth, me: int, player: int, low: int, high: int) -> int:
    """`round_result` after best play against `me`, if each group goes to its `best_line`."""
    if not state["on_table"]:
        return round_result(state, worth, me)
    following = seat_after(state, player, 1)
    for source in range(num_sources(state)):
        colours = colours_in(state["sources"][source])
        while colours and low < high:
            colour = lowest_bit(colours) // FIELD
            colours &= colours - 1
            count = count_of(state["sources"][source], colour)
            after = local_copy(state)
            draft(after, player, source, colour, best_line(state, worth, player, colour, count)[1])
            value = solve_round(after, worth, me, following, low, high)
            if player == me:
                low = max(low, value)
            else:
                high = min(high, value)
    return low if player == me else high


@compiled
def best_reply(state: State, worth: Worth, action: int) -> Draft:
    """The next player's. It is the same wherever the mover puts the tiles."""
    if not state["on_table"]:
        return NO_DRAFT
    me, after = wide(state["to_move"]), local_copy(state)
    source, colour, line = split_draft(action)
    draft(after, me, source, colour, line)
    return best_draft(after, worth, seat_after(state, me, 1))


@compiled
def describe_lookahead(
    state: State, after: State, worth: Worth, action: int, reply: Draft, level: int, out: Features
) -> None:
    """The features of a draft that leads to `after`, as far ahead as `level` looks."""
    me = wide(state["to_move"])
    if level >= REPLY:
        _describe_replies(state, after, worth, action, reply, out)
    if level >= PLAYOUT:
        _describe_playout(state, after, worth, split_draft(action)[2], reply, out)
    if level >= ENDGAME and groups_on_table(state) <= _SOLVED_GROUPS:
        result = solve_round(after, worth, me, seat_after(state, me, 1), wide(-_FAR), wide(_FAR))
        out["solved"], out["solved_result"] = 1, _as_gain(state, worth, result)


@compiled
def _describe_replies(
    state: State, after: State, worth: Worth, action: int, reply: Draft, out: Features
) -> None:
    me, (source, colour, line) = wide(state["to_move"]), split_draft(action)
    following, taken = seat_after(state, me, 1), count_of(state["sources"][source], colour)
    if line != FLOOR:
        at = worth_at(me, line, colour)
        had, has = wide(state["line_count"][me, line]), wide(after["line_count"][me, line])
        out["rough_gain"] = (worth[at + has] - worth[at + had]) / (4 * EIGHTHS)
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
def compare_results(moves: NDArray[np.void]) -> None:
    """Say how far each move's results fall short of the best among one state's moves."""
    best, best_solved = moves[0]["end_result"], moves[0]["solved_result"]
    for index in range(len(moves)):
        best = max(best, moves[index]["end_result"])
        best_solved = max(best_solved, moves[index]["solved_result"])
    for index in range(len(moves)):
        move = moves[index]
        move["end_regret"] = 2 * squash(2 * (best - move["end_result"]))
        move["solved_regret"] = 2 * squash(2 * (best_solved - move["solved_result"]))


@compiled
def squash(value: float) -> float:
    """Like tanh, with arithmetic alone, so that it is the same on every platform."""
    return value / (1 + abs(value))
