"""`greedy`: the best own projected score after the move; then most tiles on a line; then chance."""

import numpy as np
from numpy.typing import NDArray

from azul_env.agents.one_ply import Ints, RankingBot, draw_best
from azul_env.agents.protocol import Actions, Rows, Streams
from azul_env.rules.board import floor_cost, room_on_line
from azul_env.rules.drafting import split_draft, takes_marker
from azul_env.rules.heaps import count_of
from azul_env.rules.jit import compiled, kernel
from azul_env.rules.machine import local_copy, local_ints, wide
from azul_env.rules.projection import project, project_lines
from azul_env.rules.setting import FLOOR, LINES, MAX_ACTIONS
from azul_env.rules.state import State, States
from azul_env.rules.tiling import NO_LINE
from azul_env.rules.turn import list_actions, play_until_deal

_POINT = LINES + 1  # in a rank, a point outweighs any number of tiles put on a line


class GreedyBot(RankingBot):
    name = "greedy"

    def choose(self, states: States, rows: Rows, streams: Streams, actions: Actions) -> None:
        _choose(states, rows, streams, actions)

    def _points(self, states: States, legal: Ints, values: Ints) -> NDArray[np.float64]:
        return (values[: _rank_first(states, legal, values)] // _POINT).astype(np.float64)


@kernel
def _choose(states: States, rows: Rows, streams: Streams, actions: Actions) -> None:
    legal, ranks = local_ints(MAX_ACTIONS), local_ints(MAX_ACTIONS)
    for row in rows:
        mover, count = states[row]["to_move"], _rank(states[row], legal, ranks)
        streams[row, mover], actions[row] = draw_best(legal, ranks, count, streams[row, mover])


@kernel
def _rank_first(states: States, legal: Ints, ranks: Ints) -> int:
    return _rank(states[0], legal, ranks)


@compiled
def _rank(state: State, legal: Ints, ranks: Ints) -> int:
    player, count = wide(state["to_move"]), list_actions(state, legal)
    _, points_now, slots_now = project_lines(state, player, NO_LINE, 0)
    for index in range(count):
        action = wide(legal[index])
        if not state["on_table"]:
            ranks[index] = _POINT * _score_after(state, action)
            continue
        source, colour, line = split_draft(action)
        taken, room = count_of(state["sources"][source], colour), room_on_line(state, player, line)
        fitting = min(taken, room)
        if taken == state["on_table"]:  # the round is scored
            score = _score_after(state, action)
        else:  # the same, without the cost of playing the move
            points, slots = points_now, slots_now
            if line != FLOOR and fitting == room:
                _, points, slots = project_lines(state, player, line, colour)
            slots += taken - fitting + (1 if takes_marker(state, source) else 0)
            score = wide(state["score"][player]) + points - floor_cost(slots)
        ranks[index] = _POINT * score + fitting
    return count


@compiled
def _score_after(state: State, action: int) -> int:
    after = local_copy(state)
    play_until_deal(after, action)
    return project(after, wide(state["to_move"]))[1]
