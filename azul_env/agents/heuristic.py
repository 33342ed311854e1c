"""`heuristic`: the move that leaves the best evaluation."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from azul_env.agents.protocol import Actions, RankingBot, Rows, Streams, draw_best
from azul_env.compiled.jit import compiled, kernel
from azul_env.compiled.machine import Ints, local_copy, local_ints, wide
from azul_env.rules.setting import MAX_ACTIONS
from azul_env.rules.state import State, States
from azul_env.rules.turn import list_actions, play_until_deal
from azul_env.search.values import TUNED, Weights, evaluate, in_points, pack_weights


class HeuristicBot(RankingBot):
    name = "heuristic"

    def __init__(self, seed: int | None = None, *, weights: Mapping[str, float] = TUNED) -> None:
        super().__init__(seed)
        self._weights = pack_weights(weights)

    def choose(self, states: States, rows: Rows, streams: Streams, actions: Actions) -> None:
        _choose(states, rows, streams, actions, self._weights)

    def _points(self, states: States, legal: Ints, values: Ints) -> NDArray[np.float64]:
        count = _rank_first(states, legal, values, self._weights)
        return np.array(in_points(values[:count].tolist()))


@kernel
def _choose(
    states: States, rows: Rows, streams: Streams, actions: Actions, weights: NDArray[np.void]
) -> None:
    legal, ranks = local_ints(MAX_ACTIONS), local_ints(MAX_ACTIONS)
    for row in rows:
        mover, count = states[row]["to_move"], _rank(states[row], legal, ranks, weights[0])
        streams[row, mover], actions[row] = draw_best(legal, ranks, count, streams[row, mover])


@kernel
def _rank_first(states: States, legal: Ints, ranks: Ints, weights: NDArray[np.void]) -> int:
    return _rank(states[0], legal, ranks, weights[0])


@compiled
def _rank(state: State, legal: Ints, ranks: Ints, weights: Weights) -> int:
    count = list_actions(state, legal)
    for index in range(count):
        after = local_copy(state)
        play_until_deal(after, wide(legal[index]))
        ranks[index] = evaluate(weights, after, wide(state["to_move"]))
    return count
