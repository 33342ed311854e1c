"""What bots that look one move ahead share: rank each legal action, and draw among the best."""

import abc

import numpy as np
from numpy.typing import NDArray

from azul_env.agents.protocol import BatchAgent
from azul_env.compiled.jit import compiled
from azul_env.compiled.machine import Ints, wide
from azul_env.rules.chance import Stream, draw_below
from azul_env.rules.game import Game
from azul_env.rules.move import Move
from azul_env.rules.setting import MAX_ACTIONS
from azul_env.rules.state import States


class RankingBot(BatchAgent):
    """A compiled bot that can put a value in points on each legal move."""

    compiled = True
    analysis = "points"

    @abc.abstractmethod
    def _points(self, states: States, legal: Ints, values: Ints) -> NDArray[np.float64]:
        """List the legal actions in `legal`, and return their values. `values` is scratch."""

    def analyse(self, game: Game) -> dict[Move, float]:
        legal, values = np.empty((2, MAX_ACTIONS), np.int32)
        points = self._points(self._playable(game), legal, values).tolist()
        return {game.to_move(action): value for action, value in zip(legal, points, strict=False)}


@compiled
def draw_best(legal: Ints, ranks: Ints, count: int, stream: Stream) -> tuple[Stream, int]:
    """One of the actions of highest rank. `legal` is overwritten."""
    best = ranks[0]
    for index in range(count):
        best = max(best, ranks[index])
    ties = 0
    for index in range(count):
        legal[ties] = legal[index]
        ties += 1 if ranks[index] == best else 0
    stream, index = draw_below(stream, ties)
    return stream, wide(legal[index])
