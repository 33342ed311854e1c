"""Afterstates: the position after each legal move, before any deal, as a policy reads it."""

import numpy as np
from numpy.typing import NDArray

from azul_env.compiled.jit import compiled, inlined, kernel
from azul_env.compiled.machine import Ints, local_copy, local_ints, wide
from azul_env.compiled.vectors import copy_vector
from azul_env.encoding.facts import (
    NOTHING,
    PLACES,
    Board,
    in_last_round,
    list_lead,
    list_line_facts,
    list_round_facts,
    list_wall_facts,
    offer_in,
    projected_board,
)
from azul_env.encoding.outlook import first_alike
from azul_env.rules.ending import lead_over_others, share_of_win, winners
from azul_env.rules.setting import DESTINATIONS, DRAFTS_PER_SOURCE, LINES, MAX_ACTIONS, MAX_PLAYERS
from azul_env.rules.state import State, States, is_over, num_sources, player_count, seat_after
from azul_env.rules.turn import list_actions, play_until_deal
from azul_env.rules.wall import full_rows

# Seats count from the player who chose the move.
AFTERSTATE = np.dtype(
    [
        ("facts", np.int16, (MAX_PLAYERS, PLACES)),
        ("margins", np.float32, MAX_PLAYERS),  # projected points over the mean of the others
        ("gains", np.float32, MAX_PLAYERS),  # what the move has added to them
        ("results", np.float32, MAX_PLAYERS),  # as the reward "win" pays them; 0 until the end
        ("action", np.int32),
        ("sources", np.int32),  # a bit for each source that offers the same move
        ("is_over", np.bool_),
        ("opens_group", np.bool_),  # it is the first of the moves that take the same tiles
    ],
    align=True,
)
Afterstate = np.void
Afterstates = NDArray[np.void]

_NO_FACTS = np.full(PLACES, NOTHING, np.int16)


def afterstates_of(states: States) -> tuple[Afterstates, Ints]:
    """Those of unfinished games. Game `i` has the ones from `starts[i]` to `starts[i + 1]`."""
    afterstates = np.empty(len(states) * MAX_ACTIONS, AFTERSTATE)
    starts = np.zeros(len(states) + 1, np.int32)
    _list(states, afterstates, starts)
    return afterstates[: starts[-1]], starts


@kernel
def _list(states: States, afterstates: Afterstates, starts: Ints) -> None:
    for game in range(len(states)):
        count = list_afterstates(states[game], afterstates[starts[game] :])
        starts[game + 1] = starts[game] + count


@compiled
def describe(after: State, chooser: int, out: Afterstate) -> None:
    """The facts and margins of one afterstate."""
    players, offer, is_last = player_count(after), offer_in(after), 0
    walls, scores, colours = (
        local_ints(MAX_PLAYERS),
        local_ints(MAX_PLAYERS),
        local_ints(MAX_PLAYERS),
    )
    for seat in range(players):
        board = projected_board(after, seat_after(after, chooser, seat))
        _, walls[seat], scores[seat], colours[seat] = board
        is_last = min(is_last + full_rows(board.wall), 1)
    for seat in range(players):
        player, facts = seat_after(after, chooser, seat), out["facts"][seat]
        board = Board(player, wide(walls[seat]), wide(scores[seat]), wide(colours[seat]))
        copy_vector(facts, _NO_FACTS, PLACES)
        list_wall_facts(after, board, facts)
        list_round_facts(after, board, offer, is_last, facts)
        for line in range(LINES):
            list_line_facts(after, board, line, offer, is_last, facts)
    list_lead(_lead(scores, players), is_last, out["facts"][0])
    _write_margins(scores, players, out)


@compiled
def list_afterstates(state: State, afterstates: Afterstates) -> int:
    """Returns how many there are. Most facts are the same for many moves, and are copied.

    A draft that does not end the round changes one line of one board, and what it leaves on the
    table does not depend on that line. So the moves of a group start from its move to the floor.
    """
    actions, count, now = local_ints(MAX_ACTIONS), 0, local_copy(afterstates[0])
    walls, scores = local_ints(MAX_PLAYERS), local_ints(MAX_PLAYERS)
    chooser, players = wide(state["to_move"]), player_count(state)
    _describe_walls(state, walls, scores, now)
    first, offer, was_last = now, offer_in(state), in_last_round(state)

    for index in range(list_actions(state, actions) - 1, -1, -1):
        action, out, after = wide(actions[index]), afterstates[count], local_copy(state)
        if first_alike(state, action // DRAFTS_PER_SOURCE) != action // DRAFTS_PER_SOURCE:
            continue
        play_until_deal(after, action)
        board, goes_on = projected_board(after, chooser), after["on_table"] > 0
        is_last = min(was_last + full_rows(board.wall), 1) if goes_on else in_last_round(after)
        out["opens_group"] = action % DESTINATIONS == LINES or not goes_on
        if out["opens_group"]:
            first, offer = out, offer_in(after)
        is_like_first = not out["opens_group"] and is_last == was_last

        for seat in range(players):
            facts = out["facts"][seat]
            copy_vector(facts, (first if is_like_first else now)["facts"][seat], PLACES)
            if seat and is_like_first:
                continue
            if seat:
                board = projected_board(after, seat_after(state, chooser, seat))
            scores[seat], is_new_wall = board.score, board.wall != walls[seat] or not goes_on
            if is_new_wall:
                list_wall_facts(after, board, facts)
            list_round_facts(after, board, offer, is_last, facts)
            for line in range(LINES):
                if is_new_wall or not is_like_first or line == action % DESTINATIONS:
                    list_line_facts(after, board, line, offer, is_last, facts)
        list_lead(_lead(scores, players), is_last, out["facts"][0])
        _describe_outcome(after, chooser, scores, now, out)
        out["action"], out["sources"] = action, _same_sources(state, action)
        count += 1
    return count


@compiled
def _describe_walls(state: State, walls: Ints, scores: Ints, now: Afterstate) -> None:
    """The position before the move: its walls with their facts, and its margins."""
    for seat in range(player_count(state)):
        board = projected_board(state, seat_after(state, wide(state["to_move"]), seat))
        walls[seat], scores[seat] = board.wall, board.score
        copy_vector(now["facts"][seat], _NO_FACTS, PLACES)
        list_wall_facts(state, board, now["facts"][seat])
    _write_margins(scores, player_count(state), now)


@compiled
def _describe_outcome(
    after: State, chooser: int, scores: Ints, now: Afterstate, out: Afterstate
) -> None:
    players, won = player_count(after), winners(after) if is_over(after) else 0
    _write_margins(scores, players, out)
    out["is_over"] = is_over(after)
    for seat in range(players):
        out["gains"][seat], out["results"][seat] = out["margins"][seat] - now["margins"][seat], 0
        if won:
            win_share = share_of_win(won, seat_after(after, chooser, seat))
            out["results"][seat] = lead_over_others(win_share, 1, players)


@inlined
def _write_margins(scores: Ints, players: int, out: Afterstate) -> None:
    total = 0
    for seat in range(players):
        total += scores[seat]
    for seat in range(players):
        out["margins"][seat] = lead_over_others(scores[seat], total, players)


@inlined
def _lead(scores: Ints, players: int) -> int:
    best_other = scores[1]
    for seat in range(2, players):
        best_other = max(best_other, scores[seat])
    return wide(scores[0] - best_other)


@inlined
def _same_sources(state: State, action: int) -> int:
    source = action // DRAFTS_PER_SOURCE
    same = 1 << source
    for later in range(source + 1, num_sources(state) if source else 0):
        same |= (1 if state["sources"][later] == state["sources"][source] else 0) << later
    return same
