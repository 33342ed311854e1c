"""OpenSpiel's MCTSBot as one of our agents, and one of our agents as an OpenSpiel bot.

One game in OpenSpiel:  python examples/openspiel_mcts.py
The bot's score here:   azul eval examples/openspiel_mcts.py:mcts --vs greedy --games 40
"""

import numpy as np
import pyspiel
from open_spiel.python.algorithms.evaluate_bots import evaluate_bots
from open_spiel.python.algorithms.mcts import MCTSBot, RandomRolloutEvaluator

from azul_env import playouts
from azul_env.openspiel import AgentBot, game_of, state_of


class CompiledRollouts(RandomRolloutEvaluator):
    """The same random games as OpenSpiel's evaluator plays, but far faster. Equal scores tie."""

    def evaluate(self, state):
        scores = playouts(game_of(state), self.n_rollouts, seed=np.random.randint(2**31))
        is_best = scores == scores.max(axis=1, keepdims=True)
        win_shares = (is_best / is_best.sum(axis=1, keepdims=True)).mean(axis=0)
        return (win_shares * len(win_shares) - 1) / (len(win_shares) - 1)  # as `returns` are


def mcts_bot(rules):
    rng = np.random.RandomState(np.random.randint(2**31))  # `azul eval` seeds NumPy for each deal
    evaluator = CompiledRollouts(n_rollouts=16)
    return MCTSBot(rules, uct_c=0.5, max_simulations=200, evaluator=evaluator, random_state=rng)


def mcts(game):
    state = state_of(game)
    return game.to_move(mcts_bot(state.get_game()).step(state))


if __name__ == "__main__":
    np.random.seed(0)
    rules = pyspiel.load_game("python_azul")
    bots = [mcts_bot(rules), AgentBot("heuristic", seed=0)]
    returns = evaluate_bots(state := rules.new_initial_state(), bots, np.random)
    print(f"MCTSBot against heuristic: scores {game_of(state).scores}, returns {returns}")
