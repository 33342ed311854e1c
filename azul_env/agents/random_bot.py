"""`random`: each legal move is as likely as any other."""

from azul_env.agents.protocol import Actions, BatchAgent, Rows, Streams
from azul_env.compiled.jit import kernel
from azul_env.rules.game import Game
from azul_env.rules.move import Move
from azul_env.rules.playout import random_action
from azul_env.rules.state import States


class RandomBot(BatchAgent):
    name = "random"
    compiled = True
    analysis = "probability"

    def choose(self, states: States, rows: Rows, streams: Streams, actions: Actions) -> None:
        _choose(states, rows, streams, actions)

    def analyse(self, game: Game) -> dict[Move, float]:
        self._playable(game)
        moves = game.legal_moves()
        return dict.fromkeys(moves, 1 / len(moves))


@kernel
def _choose(states: States, rows: Rows, streams: Streams, actions: Actions) -> None:
    for row in rows:
        mover = states[row]["to_move"]
        streams[row, mover], actions[row] = random_action(states[row], streams[row, mover])
