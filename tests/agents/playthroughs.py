"""Agents' play in every setting, as text. Run this file to print the yardsticks', or a spec's."""

import sys

from azul_env import Game, load_agent
from azul_env.rules.setting import SETTINGS

YARDSTICKS = ("random", "greedy", "heuristic", "search")
EXPERT = "expert:nodes=3000"


def playthrough(spec):
    lines = []
    for setting in SETTINGS:
        game, agent, moves = Game(*setting, seed=7, max_rounds=6), load_agent(spec, seed=7), []
        while not game.is_over:
            moves.append(agent.act(game))
            game.play(moves[-1])
        lines += [f"{spec}, {setting}: {game.scores}", " ".join(map(str, moves))]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print("\n".join(map(playthrough, sys.argv[1:] or YARDSTICKS)), end="")
