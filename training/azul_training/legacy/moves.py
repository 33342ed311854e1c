"""The `moves` policy: each legal move is scored from its features and a shared context."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from azul_env.compiled.machine import Floats
from azul_env.legacy.moves.feature_table import LOOKAHEADS, NUM_FEATURES
from azul_env.legacy.moves.features import describe_moves
from azul_env.legacy.moves.network import trunk_limits
from azul_env.rules.state import States
from azul_training.sb3.policies import ILLEGAL, LegalMovePolicy

_MOVES_PER_BLOCK = 1024


class MovePolicy(LegalMovePolicy):
    """A function of the standard observation and mask. `MoveNetwork` mirrors its actor."""

    in_bfloat16 = False  # the layers that score each move, while learning

    def _add_layers(self, architecture: Mapping[str, Any], setting: Any = None) -> None:
        """Some saved models give a `setting`, which the spaces tell too."""
        self._lookahead = LOOKAHEADS.index(architecture["lookahead"])
        self._remembered: dict[bytes, Floats] = {}  # a rollout's features, for the update after it
        trunk, head = architecture["trunk"], architecture["head"]
        limits = torch.from_numpy(trunk_limits(self._setting))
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

    def choose_precision(self, precision: str) -> None:
        abilities: Any = getattr(torch.cpu, "get_capabilities", dict)()
        is_fast = self.device.type == "cpu" and bool(abilities.get("avx512_bf16"))
        self.in_bfloat16 = precision == "bfloat16" or (precision == "auto" and is_fast)

    def set_training_mode(self, mode: bool) -> None:
        if not mode:  # a rollout begins
            self._remembered.clear()
        super().set_training_mode(mode)

    def _evaluate(self, obs: Tensor, masks: Any, learning: bool = False) -> tuple[Tensor, Tensor]:
        states, obs = self._states(obs), obs.to(self.limits)
        masks = self._masks(obs, masks).cpu().numpy()
        features = torch.from_numpy(self._features(states, masks, learning)).to(self.limits)
        places = torch.from_numpy(np.flatnonzero(masks)).to(self.device)
        rows = places // masks.shape[1]

        summary = self.trunk(torch.minimum(obs, self.limits))
        context = self.context(summary)
        hidden = self._hidden(features, context, rows, learning and self.in_bfloat16)
        logits = obs.new_full((masks.size,), ILLEGAL)
        logits = logits.scatter(0, places, self.score(hidden)[:, 0])
        log_probs = logits.view(masks.shape).log_softmax(1)

        # The critic sees what the policy means to do: the mean hidden vector of its moves.
        probs = log_probs.detach().view(-1)[places].exp()
        intent = torch.zeros_like(context).index_add(0, rows, hidden * probs[:, None])
        return log_probs, self.critic(torch.cat([summary, intent], 1))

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
            return self.second(hidden).relu_()[:moves].to(context.dtype)

    def _features(self, states: States, masks: np.ndarray, remember: bool) -> Floats:
        packed = np.hstack([states[:, None].view(np.uint8), np.packbits(masks, axis=1)])
        keys = packed.view(f"V{packed.shape[1]}")[:, 0].tolist()  # each row's bytes
        if all(key in self._remembered for key in keys):
            return np.concatenate([self._remembered[key] for key in keys])
        features = describe_moves(states, masks, self._lookahead).features
        if remember:
            stops = masks.sum(1).cumsum().tolist()
            for key, start, stop in zip(keys, [0, *stops], stops, strict=False):
                self._remembered[key] = features[start:stop]
        return features
