"""sb3-contrib's interface of a policy, for those that score each legal move with one head."""

import abc
from typing import Any

import torch
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor

NO_HIDDEN_LAYERS: dict[str, Any] = {"net_arch": [], "ortho_init": False}
ILLEGAL = -1e8  # the logit of an illegal action


class LegalMovePolicy(MaskableActorCriticPolicy):
    """A function of the standard observation. Without masks, it works out the legal moves."""

    @abc.abstractmethod
    def _evaluate(self, obs: Tensor, masks: Any, learning: bool = False) -> tuple[Tensor, Tensor]:
        """The log chances, (states, actions), and the mover's values, (states, 1)."""

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_chances, values = self._evaluate(obs, action_masks, learning=True)
        if deterministic:
            actions = log_chances.argmax(1, keepdim=True)
        else:  # a uniform draw falls into one action's stretch of the running total
            totals = log_chances.softmax(1).cumsum(1)
            drawn = (1 - torch.rand_like(totals[:, :1])) * totals[:, -1:]
            actions = (totals < drawn).sum(1, keepdim=True)
        return actions[:, 0], values, log_chances.gather(1, actions)[:, 0]

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_chances, values = self._evaluate(obs, action_masks, learning=True)
        entropy = -(log_chances.softmax(1) * log_chances).sum(1)
        return values, log_chances.gather(1, actions[:, None])[:, 0], entropy

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        return self.action_dist.proba_distribution(self._evaluate(obs, action_masks)[0])

    def predict_values(self, obs: Any) -> Tensor:
        return self._evaluate(obs, None)[1]
