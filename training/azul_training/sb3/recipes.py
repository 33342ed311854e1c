"""From an architecture to sb3-contrib's kind of policy."""

from typing import Any

from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from azul_training.legacy.moves import MovePolicy
from azul_training.networks.building import NETWORKS, Architecture, users_class
from azul_training.ppo.config import RewardConfig
from azul_training.sb3.policies import NetworkPolicy


def is_network(name: str) -> bool:
    """Whether this names a plain torch module, for our learner. It imports a user's class."""
    if ":" in name:
        return not issubclass(users_class(name), MaskableActorCriticPolicy)
    return name in NETWORKS


def recipe_for(architecture: Architecture, reward: RewardConfig) -> tuple[Any, dict[str, Any]]:
    """A subclass of `MaskableActorCriticPolicy`, and its keywords."""
    name = architecture["name"]
    if is_network(name):
        return NetworkPolicy, {"architecture": architecture, "reward": [reward.margin, reward.win]}
    if name == "mlp":
        return MaskableActorCriticPolicy, {"net_arch": architecture["layers"]}
    if name == "moves":
        return MovePolicy, {"architecture": architecture}
    return users_class(name), dict(architecture.get("options", {}))
