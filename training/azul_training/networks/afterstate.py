"""The `afterstate` network, which scores each move from the position that it leads to.

`azul_env/networks/` runs the same layers in compiled code, for speed and to play without torch.
To try other layers, copy this file and name your class in `policy.name`.
"""

import itertools

import torch
from torch import Tensor, nn

from azul_env.encoding.facts import KINDS, NOTHING, NUM_FACTS
from azul_env.networks.layers import LOGIT_SCALE, MARGIN_UNIT, MOST_MARGIN, WIN_POINTS
from azul_training.networks.facts import sum_rows

_MOST_ROWS_OF_A_COMMON_KIND = 1000


class AfterstateLayers(nn.Module):
    """The layers that the policy shares with `expert`'s value network."""

    facts: Tensor  # (NUM_FACTS, width)
    boards: Tensor  # (players, width, hidden)
    margins: Tensor  # (players, hidden)
    deeper: Tensor  # (depth - 1, hidden, hidden)
    biases: Tensor  # (depth, hidden)
    output: Tensor  # (hidden, outputs)

    def outputs(self, facts: Tensor, margins: Tensor) -> Tensor:
        """From facts, (positions, players, places), and margins, (positions, players)."""
        boards = sum_rows(self.facts, facts.flatten(0, 1)).relu()
        weights = self.boards.flatten(0, 1)
        hidden = torch.addmm(self.biases[0], boards.view(len(facts), len(weights)), weights)
        margins = margins.clamp(-MOST_MARGIN, MOST_MARGIN) / MARGIN_UNIT
        hidden = hidden.addmm_(margins, self.margins).relu_()
        for layer in range(len(self.deeper)):
            hidden = torch.addmm(self.biases[layer + 1], hidden, self.deeper[layer]).relu_()
        return hidden @ self.output


class AfterstateNetwork(AfterstateLayers):
    reads = "facts"

    def __init__(
        self, num_players: int, wall: str, width: int = 64, hidden: int = 64, depth: int = 1
    ) -> None:
        super().__init__()
        self.facts = nn.Parameter(_first_table(width))
        self.boards = _uniform((num_players * width) ** -0.5, num_players, width, hidden)
        self.margins = _uniform(0.25, num_players, hidden)
        self.deeper = _uniform((3 / hidden) ** 0.5, depth - 1, hidden, hidden)
        self.biases = nn.Parameter(torch.zeros(depth, hidden))
        self.output = _uniform((4 * hidden) ** -0.5, hidden, 1 + num_players)
        self.gain = nn.Parameter(torch.ones(1))

    def forward(
        self, facts: Tensor, margins: Tensor, gains: Tensor, results: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Each move's logit, (moves,), and what each seat will earn after it, (moves, players)."""
        outputs = self.outputs(facts, margins)
        gain = (gains[:, 0] + WIN_POINTS * results[:, 0]) / MARGIN_UNIT
        return LOGIT_SCALE * (outputs[:, 0] + self.gain * gain), outputs[:, 1:]


def _first_table(width: int) -> Tensor:
    """Rows that are seldom met start at 0, so that they add no noise until they are learnt."""
    table = 0.03 * torch.randn(NUM_FACTS, width)
    table[NOTHING] = 0
    for kind, following in itertools.pairwise(KINDS):
        if following.first_row - kind.first_row > _MOST_ROWS_OF_A_COMMON_KIND:
            table[kind.first_row : following.first_row] = 0
    return table


def _uniform(bound: float, *shape: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(shape).uniform_(-bound, bound))
