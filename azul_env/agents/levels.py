"""`level:1` to `level:8`: opponents for people, from the weakest to the strongest.

A weak level sees less far, and takes any move that it thinks nearly as good as its best.
So its mistakes are those of a careless player, and never a move drawn blindly.
"""

import copy
import random
from typing import Any, NamedTuple

import numpy as np

from azul_env.agents.protocol import Actions, BatchAgent, Rows, Streams
from azul_env.agents.specs import batch_agent
from azul_env.rules.game import Game, game_view
from azul_env.rules.move import Move
from azul_env.rules.rng import derive_seed
from azul_env.rules.setting import FLOOR, Setting
from azul_env.rules.state import States
from azul_env.support.errors import AzulError


class Level(NamedTuple):
    spec: str
    slack: float = 0  # in points: the most by which it misjudges a move


LEVELS = (
    Level("greedy", 4),
    Level("greedy"),
    Level("heuristic"),
    Level("search:nodes=200"),
    Level("expert:nodes=1", 7),
    Level("expert:nodes=70"),
    Level("expert:nodes=700"),
    Level("expert"),
)


class LevelBot(BatchAgent):
    slow = True

    def __init__(self, level: int, seed: int | None = None) -> None:
        super().__init__(seed)
        if not 1 <= level <= len(LEVELS):
            raise AzulError(f"Choose from level:1 to level:{len(LEVELS)}, not level:{level}.")
        spec, self._slack = LEVELS[level - 1]
        self._agent: Any = batch_agent(spec, seed=seed)
        self.name = f"level:{level}"

    def weights_hash(self, setting: Setting) -> str | None:
        return self._agent.weights_hash(setting)

    def within(self, ms: float) -> BatchAgent:
        other = copy.copy(self)
        other._agent = self._agent.within(ms)
        return other

    def choose(self, states: States, rows: Rows, streams: Streams, actions: Actions) -> None:
        if not self._slack:
            self._agent.choose(states, rows, streams, actions)
            return
        for row in rows.tolist():
            game = game_view(states[row : row + 1])
            seed = derive_seed(int(streams[row, game.current_player]))
            streams[row, game.current_player] = np.uint64(seed)
            actions[row] = game.to_action(self._careless_move(game, random.Random(seed)))

    def _careless_move(self, game: Game, rng: random.Random) -> Move:
        """Nobody drops tiles on the floor by mistake, so those moves are never overrated."""
        values = self._agent.analyse(game)
        return max(
            values,
            key=lambda move: values[move] + self._slack * rng.random() * (move.line != FLOOR),
        )
