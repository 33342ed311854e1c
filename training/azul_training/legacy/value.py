"""The `value` network in torch, for the expert runs that began with it."""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from azul_env.agents.search import SearchBot
from azul_env.compiled.jit import kernel
from azul_env.compiled.machine import Floats
from azul_env.legacy.value import facts as lead_facts
from azul_env.legacy.value.facts import list_facts
from azul_env.legacy.value.network import BOARD_WIDTH, HIDDEN_WIDTH, OUTPUT_POINTS
from azul_env.networks.checkpoint import Tensors
from azul_env.networks.layers import OUTPUTS
from azul_env.networks.value import CHANCES
from azul_env.rules.setting import Setting
from azul_env.rules.state import States
from azul_env.search.values import POINT, WIN_BONUS, split_value
from azul_training.networks.facts import sum_rows
from azul_training.networks.value import Choosers, Examples
from azul_training.runs.torch_glue import tensors_of

_DECISIVE_LEAD = 20  # in points: about the spread of a game's result


class LeadNetwork(nn.Module):
    """It has the attributes and methods of `ValueNetwork`."""

    batch, table_rate = 2048, 1.0
    names = frozenset({"facts", "targets"})
    places, num_facts = lead_facts.MOST_FACTS, lead_facts.NUM_FACTS

    def __init__(self, setting: Setting) -> None:
        super().__init__()
        self.facts = nn.Parameter(0.03 * torch.randn(lead_facts.NUM_FACTS, BOARD_WIDTH))
        self.hidden = nn.Parameter(torch.randn(2 * BOARD_WIDTH, HIDDEN_WIDTH) / BOARD_WIDTH**0.5)
        self.hidden_bias = nn.Parameter(torch.zeros(HIDDEN_WIDTH))
        self.output = nn.Parameter(torch.randn(HIDDEN_WIDTH) / HIDDEN_WIDTH**0.5)

    def forward(self, facts: NDArray[np.int16]) -> Tensor:
        """The points to add to the mover's projected lead."""
        boards = sum_rows(self.facts, torch.from_numpy(facts).int().flatten(0, 1)).relu()
        hidden = torch.addmm(self.hidden_bias, boards.view(len(facts), -1), self.hidden).relu()
        return OUTPUT_POINTS * (hidden @ self.output)

    def losses(self, batch: Examples) -> tuple[Tensor, Tensor]:
        squares = (self(batch["facts"]) - torch.from_numpy(batch["targets"])).square().mean()
        return squares, squares

    def weights(self) -> Tensors:
        return tensors_of(self)

    @staticmethod
    def examples(states: States, choosers: Choosers, forecasts: Floats) -> Examples:
        """The mover's board comes first. `targets` has the points to add to its projected lead."""
        boards = np.full((len(states), 2, lead_facts.MOST_FACTS), lead_facts.NOTHING, np.int32)
        leads = np.empty(len(states), np.float32)
        _describe_leads(states, boards, leads)
        results = forecasts[:, CHANCES] - forecasts[:, CHANCES + 1]
        targets = (1 - 2 * states["to_move"]) * (forecasts[:, 0] + WIN_BONUS / POINT * results)
        return {"facts": boards.astype(np.int16), "targets": targets - leads}


def search_for_lead(bot: SearchBot, states: States) -> tuple[int, Floats]:
    """The best action and a forecast, whose chances follow from a lead with the bonus for a win."""
    found, seen = bot.search(states), np.zeros(OUTPUTS, np.float32)
    lead = split_value(found["values"][0])[1] * (1 - 2 * int(states["to_move"][0]))
    result = math.tanh(lead / _DECISIVE_LEAD)
    margin = lead - WIN_BONUS / POINT * result
    seen[:2], seen[CHANCES : CHANCES + 2] = (margin, -margin), ((1 + result) / 2, (1 - result) / 2)
    return found["actions"][0], seen


@kernel
def _describe_leads(states: States, boards: NDArray[np.int32], leads: Floats) -> None:
    for row in range(len(states)):
        leads[row] = list_facts(states[row], boards[row, 0], boards[row, 1])[2]
