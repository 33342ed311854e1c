"""AlphaZero on `Games`: a tree search in many games at once, and a network that learns from it.

Train, then measure:  python alphazero.py [GAMES] [TEST_GAMES]    (two players, coloured wall)
Watch the result:     azul watch alphazero.py:Player greedy

It differs from the original in three ways.

- The network reads the position after each move, and gives that move's logit and value.
- A tree ends with the round, so the search never meets a deal, and the players always alternate.
- Visits follow the policy as the values improve it, as in Gumbel AlphaZero, which needs only a few
  simulations. That improved policy is also what the network learns.
"""

import sys
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss

from azul_env import Game, Games, Move, load_agent, observation_sections

GAMES_AT_ONCE, SIMULATIONS = 128, 8
EPOCHS, MINIBATCH = 2, 128
LEARNING_RATE = 3e-3  # at the start; it falls to 0
LAMBDA = 0.8  # how far a value's target looks past the next search
TRUST = 4.0  # what a unit of value adds to a logit in the search
POINTS = 10  # of final margin, in a unit of value
WIDTH, WEIGHTS = 64, "alphazero.pt"

SECTIONS, ACTIONS, ILLEGAL = observation_sections(2, "coloured"), 180, -1e4
SCORES, ENDS = SECTIONS["projected_score"].slice, SECTIONS["end_reason"].slice


class Network(nn.Sequential):
    def __init__(self) -> None:
        inputs = Games(0).observe().shape[1]
        super().__init__(
            nn.Linear(inputs, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 32), nn.ReLU(), nn.Linear(32, 2)
        )

    def forward(self, games: Games) -> tuple[Tensor, Tensor, Tensor]:
        """Each action's logit, its value to the mover, and whether it ends the round."""
        moves = games.afterstates()
        after = torch.from_numpy(moves.observations)
        preference, to_come = super().forward(after).unbind(1)
        margin = -32 / POINTS * after[:, SCORES].diff()[:, 0]  # if the round were scored now
        values = margin + to_come * (1 - after[:, ENDS].sum(1))
        places = torch.from_numpy(moves.games * ACTIONS + moves.actions)

        def by_action(legal: Tensor, illegal: float) -> Tensor:
            every = legal.new_full((len(games) * ACTIONS,), illegal)
            return every.scatter_(0, places, legal).view(-1, ACTIONS)

        logits = by_action(5 * (values.detach() + preference), ILLEGAL)
        return logits, by_action(values, 0), by_action(torch.from_numpy(moves.ends_round), False)


class Trees:
    """A tree for each game. Node `i` is the root of game `i`, and all nodes lie in one `Games`."""

    def __init__(self, network: Network, games: Games, simulations: int) -> None:
        self.network, self.roots = network, torch.arange(len(games))
        self.nodes = Games.of([games] * (1 + simulations))
        shape = len(self.nodes), ACTIONS
        self.logits, self.values = torch.empty(shape), torch.empty(shape)
        self.ends_round = torch.empty(shape, dtype=torch.bool)
        self.visits, self.children = torch.zeros(shape), torch.zeros(shape, dtype=torch.int32)
        self.add(self.roots, games)
        for simulation in range(1, 1 + simulations):
            self.simulate(self.roots + simulation * len(games))

    @torch.no_grad()
    def add(self, nodes: Tensor, games: Games) -> None:
        self.nodes[nodes.numpy()] = games
        self.logits[nodes], self.values[nodes], self.ends_round[nodes] = self.network(games)

    def policy(self, nodes: Tensor) -> Tensor:
        return (self.logits[nodes] + TRUST * self.values[nodes]).softmax(1)

    def value(self, nodes: Tensor) -> Tensor:
        return (self.policy(nodes) * self.values[nodes]).sum(1)

    def simulate(self, new_nodes: Tensor) -> None:
        """Go down each tree to an untried move or the round's end, and take its value back up."""
        path, trees, nodes = [], self.roots, self.roots
        last_nodes, last_actions = torch.empty(2, len(trees), dtype=torch.int64)
        while len(trees):
            visits = self.visits[nodes]
            actions = (self.policy(nodes) - visits / (1 + visits.sum(1, keepdim=True))).argmax(1)
            path.append((trees, nodes, actions))
            last_nodes[trees], last_actions[trees] = nodes, actions
            children = self.children[nodes, actions].long()
            trees, nodes = trees[children > 0], children[children > 0]

        found = self.values[last_nodes, last_actions]  # for the player who made the last move
        grows = ~self.ends_round[last_nodes, last_actions]
        parents, actions, leaves = last_nodes[grows], last_actions[grows], new_nodes[grows]
        games = self.nodes[parents.numpy()]
        games.play(actions.numpy())
        self.add(leaves, games)
        self.children[parents, actions] = leaves.int()
        found[grows] = -self.value(leaves)

        for trees, nodes, actions in reversed(path):
            self.visits[nodes, actions] += 1
            error = found[trees] - self.values[nodes, actions]
            self.values[nodes, actions] += error / (1 + self.visits[nodes, actions])
            found[trees] *= -1


def search(network: Network, games: Games, simulations: int) -> tuple[Tensor, Tensor]:
    """The improved policy in each game, and the value of each action."""
    trees = Trees(network, games, simulations)
    return trees.policy(trees.roots), trees.values[trees.roots]


class Examples(NamedTuple):
    positions: Games
    policies: Tensor  # (positions, ACTIONS)
    actions: Tensor  # (positions, 1): those that were played
    returns: Tensor  # (positions, 1): their values, in hindsight


def self_play(network: Network, games: Games) -> Examples:
    turns = []
    while len(rows := np.flatnonzero(~games.is_over)):
        positions, played = games[rows], games[rows]
        policies, values = search(network, positions, SIMULATIONS)
        actions = policies.multinomial(1)
        played.play(actions[:, 0].numpy())
        games[rows] = played
        mean = (policies * values).sum(1, keepdim=True)
        turns.append((rows, positions, policies, actions, mean, values.gather(1, actions)))

    examples = []
    ahead = torch.tensor(-np.diff(games.scores) / POINTS).float()  # for seat 0
    for rows, positions, policies, actions, mean, chosen in reversed(turns):
        sign = torch.tensor(1 - 2 * positions.current_player)[:, None]
        returns = sign * ahead[rows]
        ahead[rows] = sign * (mean + LAMBDA * (returns - chosen))
        examples.append((positions, policies, actions, returns))
    positions, *tensors = zip(*examples, strict=True)
    return Examples(Games.of(positions), *map(torch.cat, tensors))


def train(total_games: int, seed: int = 0) -> Network:
    torch.manual_seed(seed)
    network = Network()
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    for number, played in enumerate(range(0, total_games, GAMES_AT_ONCE)):
        games = Games(min(GAMES_AT_ONCE, total_games - played), seed=seed * total_games + played)
        positions, policies, actions, returns = self_play(network, games)
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - played / total_games)
        for _ in range(EPOCHS):
            for batch in torch.randperm(len(positions)).split(MINIBATCH):
                logits, values, _ = network(positions[batch.numpy()])
                value_error = mse_loss(values.gather(1, actions[batch]), returns[batch])
                optimiser.zero_grad()
                (cross_entropy(logits, policies[batch]) + 4 * value_error).backward()
                optimiser.step()
        if number % 10 == 9:
            print(f"game {played:,}: {games.scores.mean():.1f} points a player", flush=True)
    return network


def shares_won(network: Network, opponent: str, count: int, simulations: int = 32) -> np.ndarray:
    """Each game's share of the win, from each seat in turn, on deals that training has not met."""
    games, bot = Games(count, seed=2**62), load_agent(opponent, seed=0)
    seats = np.arange(count) % 2
    while not games.is_over.all():
        actions, ours = bot.act(games), (games.current_player == seats) & ~games.is_over
        actions[ours] = search(network, games[ours], simulations)[0].argmax(1)
        games.play(actions)
    return games.winners[np.arange(count), seats] / games.winners.sum(1)


class Player:
    """The trained network as an agent for any command. One game at a time is far slower."""

    def __init__(self) -> None:
        self.network = Network()
        self.network.load_state_dict(torch.load(WEIGHTS))

    def act(self, game: Game) -> Move:
        return game.to_move(search(self.network, Games.of([game]), 32)[0].argmax().item())


if __name__ == "__main__":
    torch.set_num_threads(1)  # the tensors are small
    torch.set_flush_denormal(True)  # unlikely moves have tiny gradients, which are slow otherwise
    trained = train(int(sys.argv[1]) if len(sys.argv) > 1 else 20_000)
    torch.save(trained.state_dict(), WEIGHTS)
    count = int(sys.argv[2]) if len(sys.argv) > 2 else 400
    for name in ("greedy", "heuristic"):
        shares = shares_won(trained, name, count)
        doubt = 1.96 * shares.std() / count**0.5  # a rough 95% interval
        print(f"{shares.mean():.3f} ± {doubt:.3f} against {name} in {count} games")
