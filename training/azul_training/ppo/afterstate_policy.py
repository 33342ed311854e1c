"""The `afterstate` policy in torch. `agents/afterstate_network.py` is the same in compiled code."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from azul_env.encoding.afterstates import Afterstates, afterstates_of
from azul_env.encoding.facts import KINDS, NOTHING, NUM_FACTS
from azul_env.encoding.observation import decode
from azul_env.networks.layers import LOGIT_SCALE, MARGIN_UNIT, WIN_POINTS
from azul_env.rules.setting import DRAFTS_PER_SOURCE, Setting
from azul_training.ppo.config import Reward
from azul_training.ppo.legal_move_policy import ILLEGAL, NO_HIDDEN_LAYERS, LegalMovePolicy
from azul_training.runs.torch_glue import read_afterstates

_MOST_ROWS_OF_A_COMMON_KIND = 1000


class AfterstatePolicy(LegalMovePolicy):
    """Scores each move, and values it for each seat, from the position that it leads to."""

    def __init__(
        self, *args: Any, setting: Setting, architecture: Mapping[str, Any], reward: Reward
    ) -> None:
        super().__init__(*args, **NO_HIDDEN_LAYERS)
        del self.action_net, self.value_net
        self._setting, self._reward = setting, reward
        players, width, hidden = setting.num_players, architecture["width"], architecture["hidden"]
        depth = architecture["depth"]
        self.facts = nn.Parameter(_first_table(width))
        self.boards = _uniform((players * width) ** -0.5, players, width, hidden)
        self.margins = _uniform(0.25, players, hidden)
        self.deeper = _uniform((3 / hidden) ** 0.5, depth - 1, hidden, hidden)
        self.biases = nn.Parameter(torch.zeros(depth, hidden))
        self.output = _uniform((4 * hidden) ** -0.5, hidden, 1 + players)
        self.gain = nn.Parameter(torch.ones(1))
        self.optimizer = torch.optim.Adam(self.parameters(), eps=1e-6, fused=True)

    def evaluate_afterstates(self, afterstates: Afterstates) -> tuple[Tensor, Tensor]:
        """Each one's logit, and what each seat will earn after it: (moves,), (moves, players)."""
        players = len(self.boards)
        margins, gains, results = (
            self.as_tensor(afterstates[name][:, :players])
            for name in ("margins", "gains", "results")
        )
        outputs = read_afterstates(self, afterstates["facts"][:, :players], margins)

        gain = (gains[:, 0] + WIN_POINTS * results[:, 0]) / MARGIN_UNIT
        values = outputs[:, 1:] - outputs[:, 1:].mean(1, keepdim=True)  # rewards sum to 0
        values = values * self.as_tensor(~afterstates["is_over"])[:, None]
        return LOGIT_SCALE * (outputs[:, 0] + self.gain * gain), values

    def _evaluate(self, obs: Tensor, masks: Any, learning: bool = False) -> tuple[Tensor, Tensor]:
        """Training reads the games' states and has no need of this."""
        afterstates, starts = afterstates_of(decode(obs.cpu().numpy(), self._setting))
        logits, to_come = self.evaluate_afterstates(afterstates)
        gains, results = afterstates["gains"][:, 0], afterstates["results"][:, 0]
        paid = self._reward.margin * gains + self._reward.win * results
        values = self.as_tensor(paid) + to_come[:, 0]

        shape = len(obs), self._setting.num_actions
        every_source = np.arange(shape[1] // DRAFTS_PER_SOURCE + 1)
        moves, sources = np.nonzero(afterstates["sources"][:, None] >> every_source & 1)
        rows = np.repeat(np.arange(len(obs)), np.diff(starts))[moves]
        actions = sources * DRAFTS_PER_SOURCE + afterstates["action"][moves] % DRAFTS_PER_SOURCE
        places = self.as_tensor(rows), self.as_tensor(actions)
        logits = logits.new_full(shape, ILLEGAL).index_put(places, logits[self.as_tensor(moves)])
        values = values.new_zeros(shape).index_put(places, values[self.as_tensor(moves)])
        if masks is not None:
            logits = logits.masked_fill(torch.as_tensor(masks).to(logits).view(shape) == 0, ILLEGAL)
        return logits.log_softmax(1), (logits.detach().softmax(1) * values).sum(1, keepdim=True)

    def as_tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(array)).to(self.device)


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
