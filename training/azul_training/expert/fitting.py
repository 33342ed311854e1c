"""Fitting the value network to examples."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from azul_env.legacy.value import facts as lead_facts
from azul_env.legacy.value.network import BOARD_WIDTH, HIDDEN_WIDTH, OUTPUT_POINTS
from azul_env.networks.checkpoint import Tensors, read_shipped
from azul_env.networks.layers import MARGIN_UNIT
from azul_env.rules.setting import Setting
from azul_env.support.errors import AzulError
from azul_training.expert.config import Stage
from azul_training.expert.examples import Examples
from azul_training.runs.torch_glue import read_afterstates, sum_rows, tensors_of

_WEIGHT_DECAY = 0.05
_CHANCE_WEIGHT = 200  # of the cross-entropy, beside squared points


class ValueNetwork(nn.Module):
    """`search/value_network.py` runs the same network in compiled code.

    It starts from `ppo`'s layers, with that critic's values as the logits of the chances.
    """

    batch, table_rate = 1024, 0.3  # the table has learnt much already, and could learn by rote

    def __init__(self, setting: Setting) -> None:
        super().__init__()
        ppo = {
            name: torch.tensor(each).float()
            for name, each in read_shipped("ppo", setting).tensors.items()
        }
        width, critic = len(ppo["output"]), ppo["output"][:, 1:]
        self.facts, self.boards, self.margins = (
            nn.Parameter(ppo[name]) for name in ("facts", "boards", "margins")
        )
        # If `ppo` has one hidden layer, the second starts out as no change.
        self.deeper = nn.Parameter(torch.cat([ppo["deeper"], torch.eye(width)[None]])[:1])
        self.biases = nn.Parameter(torch.cat([ppo["biases"], torch.zeros(1, width)])[:2])
        self.output = nn.Parameter(torch.cat([torch.zeros_like(critic), critic], 1))

    def forward(self, facts: NDArray[np.int16], margins: Tensor) -> tuple[Tensor, Tensor]:
        """Each seat's final margin, and the logit of its chance."""
        gains, logits = read_afterstates(self, facts, margins).chunk(2, 1)
        return margins + MARGIN_UNIT * (gains - gains.mean(1, keepdim=True)), logits

    def losses(self, batch: Examples) -> tuple[Tensor, Tensor]:
        """The loss, and the part of it that is the mean squared error in points."""
        margins, logits = self(batch["facts"], torch.from_numpy(batch["margins"]))
        squares = (margins - torch.from_numpy(batch["targets"])).square().mean()
        surprise = nn.functional.cross_entropy(logits, torch.from_numpy(batch["chances"]))
        return squares + _CHANCE_WEIGHT * surprise, squares

    def weights(self) -> Tensors:
        return {**tensors_of(self), "facts": self.facts.detach().half().numpy()}


class LeadNetwork(nn.Module):
    """`search/lead_network.py` in torch, for the runs that began with it."""

    batch, table_rate = 2048, 1.0

    def __init__(self) -> None:
        super().__init__()
        self.facts = nn.Parameter(0.03 * torch.randn(lead_facts.NUM_FACTS, BOARD_WIDTH))
        self.hidden = nn.Parameter(torch.randn(2 * BOARD_WIDTH, HIDDEN_WIDTH) / BOARD_WIDTH**0.5)
        self.hidden_bias = nn.Parameter(torch.zeros(HIDDEN_WIDTH))
        self.output = nn.Parameter(torch.randn(HIDDEN_WIDTH) / HIDDEN_WIDTH**0.5)

    def forward(self, facts: NDArray[np.int16]) -> Tensor:
        """The points to add to the mover's projected lead."""
        boards = sum_rows(self.facts, facts.reshape(-1, facts.shape[2])).relu()
        hidden = torch.addmm(self.hidden_bias, boards.view(len(facts), -1), self.hidden).relu()
        return OUTPUT_POINTS * (hidden @ self.output)

    def losses(self, batch: Examples) -> tuple[Tensor, Tensor]:
        squares = (self(batch["facts"]) - torch.from_numpy(batch["targets"])).square().mean()
        return squares, squares

    def weights(self) -> Tensors:
        return tensors_of(self)


def fit(
    network: ValueNetwork | LeadNetwork,
    examples: Examples,
    stage: Stage,
    seed: int,
    carry_on: Callable[[], bool],
) -> float | None:
    """Returns the last epoch's root mean square error in points, or None if it was stopped."""
    chance, size = np.random.default_rng(seed), len(examples["targets"])
    table, *layers = network.parameters()
    groups = [{"params": [table], "share": network.table_rate}, {"params": layers, "share": 1}]
    optimiser = torch.optim.AdamW(groups, weight_decay=_WEIGHT_DECAY, fused=True)
    for epoch in range(stage.epochs):
        order, squares = chance.permutation(size), 0.0
        for start in range(0, size, network.batch):
            if not carry_on():
                return None
            batch, done = (
                order[start : start + network.batch],
                (epoch + start / size) / stage.epochs,
            )
            for group in optimiser.param_groups:
                group["lr"] = group["share"] * stage.learning_rate * min(1 - done, 0.05 + 20 * done)
            loss, error = network.losses(
                {name: each.take(batch, 0) for name, each in examples.items()}
            )
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            squares += error.item() * len(batch)
    if not np.isfinite(squares):
        raise AzulError("The loss stopped being finite. Try a lower learning_rate.")
    return float(np.sqrt(squares / size))
