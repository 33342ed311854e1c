"""Masked PPO by self-play in plain torch, from the observation and the mask alone.

Usage: python ppo_from_scratch.py [STEPS] [GAMES]    (two players, coloured wall)

The policy plays no move ahead and knows nothing of scoring. Its inputs are look-ups and counts of
the observation, such as a cell's neighbours and the tiles that a move takes beyond a line's room.
This is the one-file version of `azul_training.BoardNetwork`. It learns far faster than a stock MLP,
for three reasons.

- One small network reads every cell of both boards, and one head scores every legal move, so what
  is learnt about one colour, line or factory holds for all.
- The head also learns to forecast the move's reward, which is the change in projected margin.
- The critic values moves, which takes the luck of later exploration out of the advantages.
"""

import collections
import sys
from dataclasses import dataclass
from typing import NamedTuple

import gymnasium
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss, pad

import azul_env

ENVS, ROLLOUT = 256, 16  # each step of all envs is one minibatch, and is learnt from once
LEARNING_RATE = 4e-3  # at the start; it falls to 0
FIRST_ENTROPY, LAST_ENTROPY = 0.03, 0.003
CLIP, LAMBDA, CRITIC_WEIGHT = 0.2, 0.8, 4.0
POINTS = 10  # in one unit of reward
WIDTH = 32

SECTIONS = azul_env.observation_sections(2, "coloured")
ACTIONS, FLOOR = 180, 5  # an action is 30 * source + 6 * colour + line, and source 0 is the centre

# A cell is a line and a colour. AROUND[pattern, cell] marks the cells that lie around it on the
# wall: at five short distances, in its row, in its column, and of its colour.
LINE, COLOUR = torch.arange(25) // 5, torch.arange(25) % 5
COLUMN = (LINE + COLOUR) % 5
DOWN, ACROSS, OTHER_COLOUR = ((each[:, None] - each).abs() for each in (LINE, COLUMN, COLOUR))
NEAR = [DOWN.eq(d) & ACROSS.eq(a) for d, a in [(0, 1), (0, 2), (1, 0), (2, 0), (1, 1)]]
AROUND = torch.stack([*NEAR, DOWN == 0, ACROSS == 0, OTHER_COLOUR == 0]).float()


class Inputs(NamedTuple):
    cells: Tensor  # (games, players, lines, colours, features), the mover's board first
    colours: Tensor  # (games, colours, features)
    table: Tensor  # (games, features)
    moves: Tensor  # (legal moves, features)
    actions: Tensor  # (legal moves,): each one's place in a flattened (games, ACTIONS)
    targets: Tensor  # (legal moves,): likewise in (games, lines and floor, colours)


def describe(observations: np.ndarray, masks: np.ndarray) -> Inputs:
    flat = torch.as_tensor(observations)
    seen = {name: flat[:, each.slice].unflatten(1, each.shape) for name, each in SECTIONS.items()}
    sources = 4 * torch.cat([seen["centre"][:, None], seen["factories"]], 1)
    supply, largest, groups = sources.sum(1), sources.amax(1), (sources > 0).sum(1)
    stage = 2 * seen["round"] - 0.75

    lines, sizes = 4 * seen["lines"], torch.arange(1, 6)[:, None]
    wall = seen["projected_wall"][:, :, LINE, COLUMN].view_as(lines)
    near, counts = (wall.reshape(-1, 25) @ AROUND).view(-1, *lines.shape).split(len(NEAR))
    room = (sizes - lines) * (lines == lines.sum(3, keepdim=True)) * (1 - wall)
    is_open = room > 0
    cells = features(
        wall, *near, *(counts / 2 - 0.5), *(counts >= 4),
        sizes / 2 - 1.5, (COLUMN.view(5, 5) - 2).abs() - 1,
        lines / 2, room / 2, is_open, is_open & (lines > 0),
        *(is_open & (tiles[:, None, None] >= room) for tiles in (supply, largest)),
        *(each[:, None, None] for each in (supply / 4, seen["bag"], stage)),
    )  # fmt: skip

    most_room = room.amax(2).unbind(1)
    colours = features(
        supply / 4, supply > 0, groups / 2, largest / 3, seen["centre"], *most_room,
        *((tiles - fit).relu() / 3 for tiles in (supply, sources[:, 0]) for fit in most_room),
    )  # fmt: skip

    all_groups, longest_row = groups.sum(1, keepdim=True), wall.sum(3).amax(2)
    table = [
        seen["marker"], seen["floor"], seen["projected_score"], 2 * seen["projected_score"].diff(),
        stage, longest_row == 4, longest_row == 5, all_groups / 8, all_groups == sizes.T,
        (supply > 0).sum(1, keepdim=True) / 3, seen["factories"].sum((1, 2))[:, None] / 3,
    ]  # fmt: skip

    actions = np.flatnonzero(masks != 0)
    indices = np.unravel_index(actions, (len(masks), 6, 5, 6))
    game, source, colour, line = map(torch.as_tensor, indices)
    taken, space = sources[game, source, colour], pad(room[:, 0], (0, 0, 0, 1))[game, line, colour]
    lack, spare, left = (space - taken).relu(), (taken - space).relu(), supply[game, colour] - taken
    moves = features(
        taken / 2, (taken - spare) / 2, line == FLOOR, (lack == 0) & (line != FLOOR),
        lack / 2, lack == 1, spare / 2, spare > 0, spare * seen["floor"][game, 0],
        source == 0, (source == 0) & (seen["marker"].sum(1) == 0)[game],
        left / 4, left == 0, (lack > 0) & (left >= lack), (lack > 0) & (left > lack + 1),
    )  # fmt: skip
    targets = (game * 6 + line) * 5 + colour
    return Inputs(cells, colours, torch.cat(table, 1), moves, torch.as_tensor(actions), targets)


def features(*each: Tensor) -> Tensor:
    """Side by side along a new last axis. Stacking along the first is much faster."""
    return torch.stack(torch.broadcast_tensors(*(one.float() for one in each))).movedim(0, -1)


class Network(nn.Module):
    """Cells are pooled into colours and colours into the table. A move reads all three."""

    def __init__(self) -> None:
        super().__init__()
        self.cell = layer(23, WIDTH)
        self.colour = layer(2 * WIDTH + 11, 2 * WIDTH)
        self.table = layer(2 * WIDTH + 20, 4 * WIDTH)
        self.value = layer(4 * WIDTH, 1, gain=0.5)
        self.from_cell, self.from_line = layer(WIDTH, WIDTH), layer(WIDTH, WIDTH)
        self.from_colour, self.from_table = layer(2 * WIDTH, WIDTH), layer(4 * WIDTH, WIDTH, 0.5)
        self.move = layer(15, WIDTH)
        self.head = nn.Sequential(nn.ReLU(), layer(WIDTH, WIDTH), nn.ReLU(), layer(WIDTH, 3, 0.2))

    def forward(self, inputs: Inputs) -> tuple[Tensor, Tensor, Tensor]:
        """Each action's log probability, value and forecast reward: all (games, ACTIONS)."""
        cells = self.cell(inputs.cells.flatten(0, 3)).relu_().view(-1, 2, 5, 5, WIDTH)
        mine, theirs = (cells.sum(2) / 3).unbind(1)
        colours = self.colour(torch.cat([mine, theirs, inputs.colours], 2)).relu()
        table = self.table(torch.cat([colours.sum(1) / 3, inputs.table], 1)).relu()

        own = cells[:, 0].contiguous()
        on_lines = self.from_cell(own) + self.from_line(own.sum(2, keepdim=True) / 3)
        context = self.from_colour(colours) + self.from_table(table)[:, None]
        targets = pad(on_lines, (0, 0, 0, 0, 0, 1)) + context[:, None]  # the floor has no cells
        hidden = self.move(inputs.moves) + targets.flatten(0, 2).index_select(0, inputs.targets)
        preference, later, reward = self.head(hidden).unbind(1)

        def by_action(legal: Tensor, illegal: float = 0.0) -> Tensor:
            every = torch.full((len(table) * ACTIONS,), illegal)
            return every.scatter_(0, inputs.actions, legal).view(-1, ACTIONS)

        logits = by_action(5 * (reward.detach() + preference), illegal=-1e4)
        values = by_action(reward.detach() + later) + self.value(table)
        return logits.log_softmax(1), values, by_action(reward)


def layer(inputs: int, outputs: int, gain: float = 1.7) -> nn.Linear:
    linear = nn.Linear(inputs, outputs)
    linear.weight.data *= gain
    return linear


@dataclass
class Step:
    """One move in every game. The tensors are (ENVS, 1), and count for the player who moved."""

    inputs: Inputs
    action: Tensor
    log_chance: Tensor
    q: Tensor  # the value of that action
    v: Tensor  # the mean value of all, by their probabilities
    reward: Tensor | None = None
    link: Tensor | None = None  # 1 if the same player moves next, -1 if the other, 0 at the end
    target: Tensor | None = None  # the return


@torch.no_grad()
def choose(network: Network, inputs: Inputs) -> Step:
    log_chances, values, _ = network(inputs)
    chances = log_chances.softmax(1)
    action = chances.multinomial(1)
    v = (chances * values).sum(1, keepdim=True)
    return Step(inputs, action, log_chances.gather(1, action), values.gather(1, action), v)


def add_returns(steps: list[Step], following: Step) -> None:
    """Expected SARSA(λ): G = r + V' + λ·(G' − Q'). GAE would have G' − V' there."""
    following.target = following.q
    for step in reversed(steps):
        ahead = following.v + LAMBDA * (following.target - following.q)
        step.target, following = step.reward + step.link * ahead, step


def loss_of(network: Network, step: Step, spread: Tensor, entropy_weight: float) -> Tensor:
    log_chances, values, rewards = network(step.inputs)
    advantage = (step.target - step.v) / spread
    ratio = (log_chances.gather(1, step.action) - step.log_chance).exp()
    gain = torch.min(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage).mean()
    entropy = -(log_chances.softmax(1) * log_chances).sum(1).mean()
    value_error = mse_loss(values.gather(1, step.action), step.target)
    reward_error = mse_loss(rewards.gather(1, step.action), step.reward)
    return CRITIC_WEIGHT * (value_error + reward_error) - gain - entropy_weight * entropy


def train(total_steps: int, seed: int = 0) -> Network:
    torch.manual_seed(seed)
    network = Network()
    optimiser = torch.optim.Adam(network.parameters(), eps=1e-6, fused=True)
    envs = gymnasium.make_vec(
        "Azul-v0", ENVS, opponent=None, reward="margin", illegal="raise", autoreset_mode="same_step"
    )
    observations, infos = envs.reset(seed=seed * ENVS)
    final_scores = collections.deque(maxlen=1000)
    for update, played in enumerate(range(0, total_steps, ENVS * ROLLOUT)):
        steps = []
        for _ in range(ROLLOUT):
            step = choose(network, describe(observations, infos["action_mask"]))
            movers = infos["player"]
            observations, rewards, ended, _, infos = envs.step(step.action[:, 0].numpy())
            links = np.where(infos["player"] == movers, 1, -1) * ~ended
            step.reward = torch.tensor(rewards / POINTS).float()[:, None]
            step.link = torch.tensor(links)[:, None]
            steps.append(step)
            if ended.any():
                final_scores.extend(infos["final_info"]["scores"][ended])
        add_returns(steps, choose(network, describe(observations, infos["action_mask"])))

        left = 1 - played / total_steps
        optimiser.param_groups[0]["lr"] = left * LEARNING_RATE
        entropy_weight = LAST_ENTROPY + left * (FIRST_ENTROPY - LAST_ENTROPY)
        spread = torch.cat([step.target - step.v for step in steps]).std()
        for index in torch.randperm(ROLLOUT):
            optimiser.zero_grad()
            loss_of(network, steps[index], spread, entropy_weight).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
            optimiser.step()
        if update % 25 == 24:
            print(f"step {played:,}: {np.mean(final_scores):.1f} points a player", flush=True)
    return network


if __name__ == "__main__":
    torch.set_num_threads(1)  # the tensors are small
    torch.set_flush_denormal(True)  # unlikely moves have tiny gradients, which are slow otherwise
    trained = train(int(sys.argv[1]) if len(sys.argv) > 1 else 500_000)
    torch.save(trained.state_dict(), "ppo_from_scratch.pt")
    agent = azul_env.policy_agent(lambda *batch: trained(describe(*batch))[0], name="PPO")
    games = int(sys.argv[2]) if len(sys.argv) > 2 else 2000
    print(azul_env.evaluate(agent, vs=["greedy", "heuristic"], games=games))
