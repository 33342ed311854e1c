"""Fitting the value network to examples."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from azul_env.encoding.value_facts import NUM_FACTS
from azul_env.search.value_network import BOARD_WIDTH, HIDDEN_WIDTH, OUTPUT_POINTS
from azul_env.support.errors import AzulError
from azul_training.expert.config import Stage
from azul_training.expert.games import Examples
from azul_training.runs.torch_glue import sum_rows

_BATCH = 2048
_WEIGHT_DECAY = 0.05


class ValueNetwork(nn.Module):
    """`search/value_network.py` runs the same network in compiled code."""

    def __init__(self) -> None:
        super().__init__()
        self.facts = nn.Parameter(0.03 * torch.randn(NUM_FACTS, BOARD_WIDTH))
        self.hidden = nn.Parameter(torch.randn(2 * BOARD_WIDTH, HIDDEN_WIDTH) / BOARD_WIDTH**0.5)
        self.hidden_bias = nn.Parameter(torch.zeros(HIDDEN_WIDTH))
        self.output = nn.Parameter(torch.randn(HIDDEN_WIDTH) / HIDDEN_WIDTH**0.5)

    def forward(self, facts: NDArray[np.int16]) -> Tensor:
        """The points to add to the mover's projected lead."""
        boards = sum_rows(self.facts, facts.reshape(-1, facts.shape[2])).relu()
        hidden = torch.addmm(self.hidden_bias, boards.view(len(facts), -1), self.hidden).relu()
        return OUTPUT_POINTS * (hidden @ self.output)


def fit(
    network: ValueNetwork, examples: Examples, stage: Stage, seed: int, carry_on: Callable[[], bool]
) -> float | None:
    """Returns the last epoch's root mean square error in points, or None if it was stopped."""
    chance, size = np.random.default_rng(seed), len(examples.targets)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY)
    for epoch in range(stage.epochs):
        order, squares = chance.permutation(size), 0.0
        for start in range(0, size, _BATCH):
            if not carry_on():
                return None
            batch, done = order[start : start + _BATCH], (epoch + start / size) / stage.epochs
            optimiser.param_groups[0]["lr"] = stage.learning_rate * min(1 - done, 0.05 + 20 * done)
            errors = network(examples.facts[batch]) - torch.from_numpy(examples.targets[batch])
            loss = errors.square().mean()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            squares += loss.item() * len(batch)
    if not np.isfinite(squares):
        raise AzulError("The loss stopped being finite. Try a lower learning_rate.")
    return float(np.sqrt(squares / size))
