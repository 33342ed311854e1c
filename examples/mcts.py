"""Monte Carlo tree search over `Game`, within the round, with random playouts at the leaves.

Run one game:  python examples/mcts.py
Measure it:    azul eval examples/mcts.py:agent --vs greedy --games 100
"""

import math
import random

from azul_env import Game, Move, load_agent, playouts


class Node:
    def __init__(self, game: Game, in_this_round: bool) -> None:
        self.game = game
        # The tree stops at the next deal, which nobody knows. Playouts draw their own deals.
        self.untried = game.legal_moves() if in_this_round else []
        self.children: dict[Move, Node] = {}
        self.visits = 0
        self.margins = [0.0] * game.num_players  # summed over the visits, for each seat


class MCTS:
    def __init__(self, simulations: int = 400, exploration: float = 3.0) -> None:
        self.simulations, self.exploration = simulations, exploration

    def act(self, game: Game) -> Move:
        root = Node(game, in_this_round=True)
        for _ in range(self.simulations):
            path = self.descend(root)
            margins = self.estimate(path[-1].game)
            for node in path:
                node.visits += 1
                node.margins = [a + b for a, b in zip(node.margins, margins, strict=True)]
        return max(root.children, key=lambda move: root.children[move].visits)

    def descend(self, root: Node) -> list[Node]:
        """Follow the most promising moves, and add one new node at the end."""
        path = [node := root]
        while node.children and not node.untried:
            path.append(node := self.most_promising(node))
        if node.untried:
            move = node.untried.pop(random.randrange(len(node.untried)))
            after = node.game.copy(seed=random.getrandbits(63))
            after.play(move)
            node.children[move] = Node(after, after.round == root.game.round)
            path.append(node.children[move])
        return path

    def most_promising(self, node: Node) -> Node:
        mover, log_visits = node.game.current_player, math.log(node.visits)

        def upper_bound(child: Node) -> float:
            doubt = math.sqrt(log_visits / child.visits)
            return child.margins[mover] / child.visits + self.exploration * doubt

        return max(node.children.values(), key=upper_bound)

    def estimate(self, game: Game) -> list[float]:
        """Each seat's mean points above the table's mean, in random play from here."""
        scores = playouts(game, 8, seed=random.getrandbits(63)).mean(axis=0)
        return (scores - scores.mean()).tolist()


agent = MCTS()

if __name__ == "__main__":
    random.seed(0)  # `azul eval` does this for each deal
    game, players = Game(seed=0), [agent, load_agent("random", seed=0)]
    while not game.is_over:
        game.play(players[game.current_player].act(game))
    print("MCTS {}, random {}".format(*game.scores))
