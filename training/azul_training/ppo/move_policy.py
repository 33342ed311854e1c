"""The `moves` policy: each legal move is scored from its features and a shared context."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from azul_env.compiled.machine import Floats
from azul_env.encoding.observation import decode, encode
from azul_env.legacy.moves.feature_table import LOOKAHEADS, NUM_FEATURES
from azul_env.legacy.moves.features import describe_moves
from azul_env.networks.policies import trunk_limits
from azul_env.rules.setting import Setting
from azul_training.ppo.algorithm import PolicyRecipe, TurnsPPO
from azul_training.ppo.config import Reward, TrainConfig
from azul_training.ppo.legal_move_policy import ILLEGAL, NO_HIDDEN_LAYERS, LegalMovePolicy

_MOVES_PER_BLOCK = 1024


class MovePPO(TurnsPPO):
    def __init__(self, config: TrainConfig, *args: Any) -> None:
        super().__init__(config, *args)
        abilities: Any = getattr(torch.cpu, "get_capabilities", dict)()
        is_fast = self.device.type == "cpu" and bool(abilities.get("avx512_bf16"))
        is_chosen = config.precision == "bfloat16" or (config.precision == "auto" and is_fast)
        cast(MovePolicy, self.policy).in_bfloat16 = is_chosen

    @staticmethod
    def policy_for(architecture: Mapping[str, Any], setting: Setting, _: Reward) -> PolicyRecipe:
        return MovePolicy, {"setting": setting, "architecture": architecture}


class MovePolicy(LegalMovePolicy):
    """A function of the standard observation and mask. `agents/networks.py` mirrors its actor."""

    in_bfloat16 = False  # the layers that score each move, while learning

    def __init__(self, *args: Any, setting: Setting, architecture: Mapping[str, Any]) -> None:
        with torch.random.fork_rng(devices=[]):  # the stock heads go, and leave no trace
            super().__init__(*args, **NO_HIDDEN_LAYERS)
        del self.action_net, self.value_net
        self._setting, self._lookahead = setting, LOOKAHEADS.index(architecture["lookahead"])
        self._remembered: dict[bytes, Floats] = {}  # a rollout's features, for the update after it
        trunk, head = architecture["trunk"], architecture["head"]
        limits = torch.from_numpy(trunk_limits(setting))
        self.limits: Tensor
        self.register_buffer("limits", limits, persistent=False)
        self.trunk = nn.Sequential(
            *(nn.Linear(len(limits), trunk), nn.LayerNorm(trunk), nn.ReLU()),
            *(nn.Linear(trunk, trunk), nn.LayerNorm(trunk), nn.ReLU()),
        )
        self.context = nn.Linear(trunk, head)
        self.first, self.second = nn.Linear(NUM_FEATURES, head), nn.Linear(head, head)
        self.score = nn.Linear(head, 1)
        self.critic = nn.Sequential(nn.Linear(trunk + head, trunk), nn.ReLU(), nn.Linear(trunk, 1))
        gains = {self.first: 2**0.5, self.second: 2**0.5, self.context: 0.3, self.score: 0.01}
        for layer, gain in gains.items():
            self.init_weights(layer, gain)
        self.optimizer = self.optimizer_class(self.parameters(), **self.optimizer_kwargs)

    def set_training_mode(self, mode: bool) -> None:
        if not mode:  # a rollout begins
            self._remembered.clear()
        super().set_training_mode(mode)

    def _evaluate(self, obs: Tensor, masks: Any, learning: bool = False) -> tuple[Tensor, Tensor]:
        seen = obs.cpu().numpy()
        if masks is None:
            masks = encode(decode(seen, self._setting), self._setting)[1]
        masks = torch.as_tensor(masks).cpu().numpy().reshape(len(seen), -1) != 0
        features = torch.from_numpy(self._features(seen, masks, learning)).to(self.device)
        places = torch.from_numpy(np.flatnonzero(masks)).to(self.device)
        rows = places // masks.shape[1]

        summary = self.trunk(torch.minimum(obs, self.limits))
        context = self.context(summary)
        hidden = self._hidden(features, context, rows, learning and self.in_bfloat16)
        logits = torch.full((masks.size,), ILLEGAL, device=self.device)
        logits = logits.scatter(0, places, self.score(hidden)[:, 0])
        log_chances = logits.view(masks.shape).log_softmax(1)

        # The critic sees what the policy means to do: the mean hidden vector of its moves.
        chances = log_chances.detach().view(-1)[places].exp()
        intent = torch.zeros_like(context).index_add(0, rows, hidden * chances[:, None])
        return log_chances, self.critic(torch.cat([summary, intent], 1))

    def _hidden(self, features: Tensor, context: Tensor, rows: Tensor, bfloat16: bool) -> Tensor:
        """Each move's hidden vector.

        torch builds and keeps a bfloat16 kernel for each shape that it meets, and the number of
        legal moves is never the same twice. Without padding, those kernels take gigabytes.
        """
        moves = len(rows)
        if bfloat16:
            spare = -moves % _MOVES_PER_BLOCK
            features, rows = pad(features, (0, 0, 0, spare)), pad(rows, (0, spare))
        with torch.autocast(self.device.type, torch.bfloat16, bfloat16):
            hidden = self.first(features)
            hidden = hidden.add_(context.to(hidden.dtype).index_select(0, rows)).relu_()
            return self.second(hidden).relu_()[:moves].float()

    def _features(self, seen: Floats, masks: np.ndarray, remember: bool) -> Floats:
        packed = np.hstack([np.ascontiguousarray(seen).view(np.uint8), np.packbits(masks, axis=1)])
        keys = packed.view(f"V{packed.shape[1]}")[:, 0].tolist()  # each row's bytes
        if all(key in self._remembered for key in keys):
            return np.concatenate([self._remembered[key] for key in keys])
        features = describe_moves(decode(seen, self._setting), masks, self._lookahead).features
        if remember:
            stops = masks.sum(1).cumsum().tolist()
            for key, start, stop in zip(keys, [0, *stops], stops, strict=False):
                self._remembered[key] = features[start:stop]
        return features
