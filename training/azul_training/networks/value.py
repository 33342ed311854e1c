"""`expert`'s value network. `azul_env/networks/value.py` runs the same in compiled code."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from azul_env.compiled.jit import kernel
from azul_env.compiled.machine import Floats, wide
from azul_env.encoding.afterstates import AFTERSTATE, Afterstates, describe
from azul_env.encoding.facts import NUM_FACTS, PLACES
from azul_env.networks.checkpoint import Tensors, read_shipped
from azul_env.networks.layers import MARGIN_UNIT
from azul_env.networks.value import CHANCES
from azul_env.rules.setting import Setting
from azul_env.rules.state import States
from azul_training.networks.afterstate import AfterstateLayers
from azul_training.runs.torch_glue import tensors_of

Examples = dict[str, NDArray[Any]]  # each has a row for each position
Choosers = NDArray[np.int8]

_CHANCE_WEIGHT = 200  # of the cross-entropy, beside squared points


class ValueNetwork(AfterstateLayers):
    """It starts from `ppo`'s layers, with that critic's values as the logits of the chances."""

    batch, table_rate = 1024, 0.3  # the table has learnt much already, and could learn by rote
    names = frozenset({"facts", "margins", "targets", "chances"})  # of its examples
    places, num_facts = PLACES, NUM_FACTS

    def __init__(self, setting: Setting) -> None:
        super().__init__()
        ppo = {
            name: torch.tensor(each).float()
            for name, each in read_shipped("ppo", setting).tensors.items()
        }
        self.facts, self.boards, self.margins, self.deeper, self.biases = (
            nn.Parameter(ppo[name]) for name in ("facts", "boards", "margins", "deeper", "biases")
        )
        critic = ppo["output"][:, 1:]
        self.output = nn.Parameter(torch.cat([torch.zeros_like(critic), critic], 1))

    def forward(self, facts: Tensor, margins: Tensor) -> tuple[Tensor, Tensor]:
        """Each seat's final margin, and the logit of its chance."""
        gains, logits = self.outputs(facts, margins).chunk(2, 1)
        return margins + MARGIN_UNIT * (gains - gains.mean(1, keepdim=True)), logits

    def losses(self, batch: Examples) -> tuple[Tensor, Tensor]:
        """The loss, and the part of it that is the mean squared error in points."""
        margins, logits = self(
            torch.from_numpy(batch["facts"]).int(), torch.from_numpy(batch["margins"])
        )
        squares = (margins - torch.from_numpy(batch["targets"])).square().mean()
        cross_entropy = nn.functional.cross_entropy(logits, torch.from_numpy(batch["chances"]))
        return squares + _CHANCE_WEIGHT * cross_entropy, squares

    def weights(self) -> Tensors:
        return {**tensors_of(self), "facts": self.facts.detach().half().numpy()}

    @staticmethod
    def examples(states: States, choosers: Choosers, forecasts: Floats) -> Examples:
        """From afterstates and the forecasts that they should get. Seats count from the chooser."""
        players, seen = int(states["players"][0]), np.empty(len(states), AFTERSTATE)
        _describe(states, choosers, seen)
        seats = (choosers[:, None] + np.arange(players)) % players
        return {
            "facts": seen["facts"][:, :players].copy(),
            "margins": seen["margins"][:, :players].copy(),
            "targets": np.take_along_axis(forecasts, seats, 1),
            "chances": np.take_along_axis(forecasts, CHANCES + seats, 1),
        }


@kernel
def _describe(states: States, choosers: Choosers, seen: Afterstates) -> None:
    for row in range(len(states)):
        describe(states[row], wide(choosers[row]), seen[row])
