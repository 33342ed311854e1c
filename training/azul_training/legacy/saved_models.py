"""The policy that is named by a model which a callback saved with version 0.1."""

from typing import Any

from azul_training.sb3.policies import NetworkPolicy


class SavedAfterstatePolicy(NetworkPolicy):
    def _add_layers(self, architecture: Any, reward: Any, setting: Any = None) -> None:
        super()._add_layers(architecture, [reward.margin, reward.win])
